// The sending end of one channel: it gathers rows into batches and sends them as credit allows.
#pragma once

#include <cstddef>
#include <deque>

#include "weir/transport/channel.hpp"

namespace weir {

class OutputChannel {
 public:
  OutputChannel(Links& links, Endpoint receiver, std::size_t batch_size)
      : links_(&links), receiver_(receiver), batch_size_(batch_size) {}
  OutputChannel(OutputChannel&&) = default;
  OutputChannel& operator=(OutputChannel&&) = default;
  ~OutputChannel() = default;

  /// The batch being gathered, ready for rows for this input. Call send_if_full() after adding to it.
  Batch& gathering(std::size_t input);
  void send_if_full();
  /// Adds a whole batch, without copying its rows if it can go as it is.
  void add(Batch batch);
  void add_marks(const std::vector<Mark>& marks);
  /// Sends an element that is not a batch, after all that came before it.
  void send(Element control);
  /// Sends what is gathered, if there is credit for it.
  void flush();
  void on_credit(const Credit& credit);

  /// Something is waiting for credit, so the task should produce no more.
  bool is_blocked() const { return !waiting_.empty(); }
  /// The share of its window that is taken.
  double load() const;

 private:
  bool has_credit() const { return batches_in_flight_ < max_batches_in_flight && rows_in_flight_ < window_; }
  std::size_t full_size() const;
  void seal();
  void send_waiting();

  Links* links_;
  Endpoint receiver_;
  std::size_t batch_size_;
  Batch gathering_;
  std::deque<Element> waiting_;
  std::size_t batches_in_flight_ = 0;
  std::size_t rows_in_flight_ = 0;
  std::size_t window_ = initial_window;
};

}  // namespace weir
