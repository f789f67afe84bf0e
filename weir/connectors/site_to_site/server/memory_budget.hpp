// Bounds the memory that all of a server's incoming transactions hold together.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "weir/core/error.hpp"
#include "weir/core/text.hpp"

namespace weir::site_to_site::server {

class MemoryBudget {
 public:
  /// One transaction's part, given back when it is destroyed.
  class Share {
   public:
    explicit Share(MemoryBudget& budget) : budget_(budget) {}
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share() { release(); }

    /// Throws rather than wait, since transactions that waited for each other's memory would never end.
    void claim(std::uint64_t bytes) {
      needed_ += bytes;
      if (needed_ <= taken_) return;
      const std::uint64_t more = std::max(needed_ - taken_, step);
      taken_ += more;
      if (budget_.used_.fetch_add(more) + more <= 2 * budget_.half_) return;
      release();
      throw Error(ErrorKind::transient, "the transactions under way hold more than " + format_bytes(2 * budget_.half_) +
                                            " together; send fewer at a time, or smaller ones");
    }
    void release() {
      budget_.used_ -= taken_;
      needed_ = taken_ = 0;
    }

   private:
    static constexpr std::uint64_t step = std::uint64_t{64} << 10U;

    MemoryBudget& budget_;
    std::uint64_t needed_ = 0;
    std::uint64_t taken_ = 0;
  };

  /// Makes room for two transactions of this size. One thread at a time calls it.
  void allow_for(std::uint64_t transaction_bytes) {
    half_ = std::max(half_.load(), std::min(transaction_bytes, UINT64_MAX / 4));
  }
  /// No transaction should begin, so that those under way can end.
  bool is_tight() const { return used_ >= half_; }

 private:
  std::atomic<std::uint64_t> half_ = std::uint64_t{32} << 20U;
  std::atomic<std::uint64_t> used_ = 0;
};

}  // namespace weir::site_to_site::server
