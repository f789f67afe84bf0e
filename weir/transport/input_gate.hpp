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
    bool is_awake() const { return !is_idle && !has_ended; }

    InputChannel wiring;
    std::size_t team = 0;
    std::deque<Element> queue;
    bool is_aligning = false;  // its barrier has come, and it waits for the others
    bool is_idle = false;
    bool has_ended = false;
    Timestamp idle_watermark = start_of_time;  // the last that came while its team was idle
    std::size_t window = initial_window;
    std::size_t batches_owed = 0;
    std::size_t rows_owed = 0;
  };

  /// A channel whose wiring names no team is one by itself.
  struct Team {
    std::vector<std::size_t> members;
    std::size_t awake = 0;
  };

  bool is_ahead(std::size_t index) const;
  void take_from(std::size_t index, Instant now);
  void take_batch(std::size_t index, Batch batch, Instant now);
  void wait_for_team(Channel& channel, Batch& batch);
  void take_barrier(const Barrier& barrier);
  void set_awake(std::size_t index, bool is_awake);
  void end_channel(std::size_t index);
  void on_status_change(const InputChannel& changed);

  Links& links_;
  bool aligns_;
  std::deque<Channel> channels_;
  std::vector<Team> teams_;
  std::deque<std::size_t> ready_;   // the channels that have something and may be read, in turn
  std::vector<std::size_t> ahead_;  // those that have something and wait for the others
  Lockstep lockstep_;
  std::deque<Element> out_;
  std::size_t aligning_ = 0;
  WatermarkMerger watermarks_;
  bool is_idle_ = false;

  // Counts of channels, so that the end or idleness of one does not cost a look at all others.
  std::size_t open_ = 0;  // not ended
  std::size_t timed_ = 0;
  std::size_t open_timed_ = 0;
  std::vector<std::size_t> awake_by_input_;

  Pace pace_;
  std::uint64_t rows_taken_ = 0;
  std::size_t last_rows_ = 0;
  Instant last_taken_;
};

}  // namespace weir
