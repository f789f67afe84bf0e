// The base of operators that act on the passing of time: windows, joins and process functions. It walks each batch
// from mark to mark, keeps the watermark as state, and yields whenever enough has been done.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <span>

#include "weir/operators/output.hpp"

namespace weir {

/// The watermark that one subtask had reached.
struct StoredWatermark {
  GroupRange groups;
  Timestamp time;
};
WEIR_RECORD(StoredWatermark, groups, time)

inline constexpr const char* watermark_state_name = "watermark";

/// What "event time" is to an operator.
enum class TimeSource : std::uint8_t {
  input,  // the input's timestamps and watermarks, if it has any
  clock,  // each record is stamped on arrival, and the watermark follows the wall clock
};

class TimedOperator : public Operator {
 public:
  TimedOperator(OperatorContext& context, TimeSource source);

  void open() override;
  void on_batch(Batch batch) final;
  bool has_work() const final { return batch_ || !steps_.empty() || output_.has_deferred(); }
  void work() final;
  void on_wake() final;
  void on_end() final;
  void on_barrier(const Barrier& barrier) override;
  void add_vitals(OperatorVitals& vitals) const override;

 protected:
  /// Takes rows from `first` on, at least one and none from `end` on. Returns the first that it did not take.
  /// Every row has a timestamp: on an input without them, the moment after the watermark.
  virtual std::size_t on_rows(Batch& batch, std::size_t first, std::size_t end) = 0;
  /// Does what is due at or before `time`. Returns false if it yielded before it was done.
  virtual bool on_time(TimeDomain domain, Timestamp time) = 0;
  /// Nothing is due before this.
  virtual std::optional<Timestamp> deadline(TimeDomain domain) const = 0;
  /// Whether its deadlines in event time are the ends of windows.
  virtual bool has_windows() const { return false; }
  /// All input and all timers are done.
  virtual void on_drained() {}
  /// Passes a watermark on, after all that was due by then. An operator may hold it back.
  virtual void pass_mark(Timestamp time) { output_.mark(time); }
  /// The turn is over: what the operator has gathered outside its state and the output must go there now.
  virtual void settle() {}

  /// Its watermark stays this far behind its input's.
  void trail_input(Duration lag) { input_lag_ = lag; }

  Output& output() { return output_; }
  Timestamp watermark() const { return watermark_; }
  /// The input has ended, and the pending processing-time timers fire early, once each.
  bool is_draining_clock() const { return draining_clock_; }
  /// The watermarks of the subtasks that this one took its keys from.
  std::span<const StoredWatermark> restored_watermarks() const { return restored_; }
  /// What all of its keys had reached.
  Timestamp lowest_restored_watermark() const { return lowest_restored_; }
  Timestamp highest_restored_watermark() const { return highest_restored_; }

 private:
  struct Step {
    TimeDomain domain;
    Timestamp time;
  };

  bool take_step(const Step& step);
  void advance_in_batch();
  void raise_watermark(Timestamp time);
  void schedule_wake();

  TimeSource source_;
  Duration input_lag_{0};
  Output output_;
  Column& stored_;
  std::vector<StoredWatermark> restored_;  // in the order of their groups
  Timestamp lowest_restored_ = start_of_time;
  Timestamp highest_restored_ = start_of_time;
  Timestamp watermark_ = start_of_time;

  std::optional<Batch> batch_;
  std::size_t next_row_ = 0;
  std::size_t next_mark_ = 0;
  std::deque<Step> steps_;  // time that has passed and is not yet acted on
  bool ending_ = false;
  bool draining_clock_ = false;
};

}  // namespace weir
