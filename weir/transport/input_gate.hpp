// All incoming channels of a task as one ordered stream: it merges watermarks, aligns barriers and returns credit.
#pragma once

#include <cstddef>
#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "weir/core/pace.hpp"
#include "weir/core/watermark_merger.hpp"
#include "weir/transport/lockstep.hpp"
#include "weir/transport/wiring.hpp"

namespace weir {

class InputGate {
 public:
  /// `aligns` is false only in tests that prove the simulator notices.
  InputGate(std::span<const InputChannel> channels, Links& links, std::size_t batch_size, bool aligns = true);

  void receive(ChannelMessage message);
  /// The next element. Call it only when the task has dealt with the last, since the time between sizes the credit.
  std::optional<Element> next(Instant now);
  /// After next() has had nothing: when it may have something although no message has come.
  Instant next_wake() const { return ahead_.empty() ? never : lockstep_.next_check(); }
  std::uint64_t rows_taken() const { return rows_taken_; }

 private:
  struct Channel {
    InputChannel wiring;
    std::deque<Element> queue;
    bool is_aligning = false;  // its barrier has come, and it waits for the others
    bool is_idle = false;
    bool has_ended = false;
    bool holds_watermark = true;
    Timestamp idle_watermark = start_of_time;  // the last that came while its team was idle
    std::size_t window = initial_window;
    std::size_t batches_owed = 0;
    std::size_t rows_owed = 0;
  };

  bool is_ahead(std::size_t index) const;
  void take_from(std::size_t index, Instant now);
  void take_batch(std::size_t index, Batch batch, Instant now);
  void wait_for_team(Channel& channel, Batch& batch);
  void update_activity(std::size_t index);
  void take_barrier(const Barrier& barrier);
  void on_status_change(std::size_t index);

  Links& links_;
  bool aligns_;
  std::deque<Channel> channels_;
  std::deque<std::size_t> ready_;   // the channels that have something and may be read, in turn
  std::vector<std::size_t> ahead_;  // those that have something and wait for the others
  Lockstep lockstep_;
  Timestamp watermark_ = start_of_time;
  std::deque<Element> out_;
  std::size_t aligning_ = 0;
  WatermarkMerger watermarks_;
  bool is_idle_ = false;

  Pace pace_;
  std::uint64_t rows_taken_ = 0;
  std::size_t last_rows_ = 0;
  Instant last_taken_;
};

}  // namespace weir
