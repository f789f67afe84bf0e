// The supply of `weir site-to-site send`. Each transaction's packets are encoded back to back in one block of memory,
// so a packet costs no allocation.
#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>

#include "weir/connectors/site_to_site/queues.hpp"
#include "weir/node/site_to_site/supervisor.hpp"

namespace weir::site_to_site {

struct EncodedBatch {
  /// Where at least `count` more bytes can be written.
  char* room_for(std::size_t count);
  void append(std::string_view more) { size += more.copy(room_for(more.size()), more.size()); }

  std::string bytes;  // never shrinks, so a batch that is used again need not be zeroed
  std::size_t size = 0;
  std::vector<std::size_t> ends;  // of each packet
};

class BatchSupply final : public Supply {
 public:
  BatchSupply(Supervisor& supervisor, std::uint32_t transactions)
      : supervisor_(supervisor), most_batches_(transactions + 1) {}

  /// Waits until there is room for it, and gives back an empty batch.
  EncodedBatch add(EncodedBatch batch);

  std::uint64_t backlog() const override;
  /// A batch as it was added, since whoever made it has kept to the limits.
  std::unique_ptr<Loan> borrow(const BatchLimits& limits, Duration patience, const std::stop_token& stop) override;

 private:
  class BatchLoan;

  Supervisor& supervisor_;
  std::size_t most_batches_;
  mutable std::mutex mutex_;
  std::condition_variable_any has_more_;
  std::deque<EncodedBatch> waiting_;
  std::vector<EncodedBatch> spares_;  // their memory is mapped already
  // Of all that is not settled.
  std::size_t batches_ = 0;
  std::uint64_t packets_ = 0;
  std::uint64_t bytes_ = 0;
};

}  // namespace weir::site_to_site
