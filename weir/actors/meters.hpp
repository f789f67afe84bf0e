// Measure a task and its operators for their Vitals, at a cost for each batch and none for each row.
#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "weir/core/vitals.hpp"
#include "weir/operators/graph.hpp"
#include "weir/state/manifest.hpp"

namespace weir {

/// A few keys of each of the latest batches.
class KeySample {
 public:
  void take_from(const KeyColumn& keys);
  /// Fills in the commonest key, if it has a good part of the sample.
  void describe(const Node& node, OperatorVitals& vitals) const;

 private:
  struct Taken {
    std::uint64_t hash = 0;
    std::string bytes;
    bool is_whole = true;
  };

  std::array<Taken, 128> ring_;
  std::uint64_t count_ = 0;
};

class OperatorMeter {
 public:
  explicit OperatorMeter(const Node& node);

  void on_input(const Batch& batch);
  void on_output(const Batch& batch, std::size_t port);
  /// What one of its steps has added to the subtask's counters.
  void on_step(const Counters& before, const Counters& after);
  void charge(Instant::duration time) { charged_ += time; }
  Instant::duration charged() const { return charged_; }

  /// Ends an interval of this length.
  OperatorVitals read(Instant::duration interval);

 private:
  const Node& node_;
  OperatorVitals now_;
  std::uint64_t rows_in_before_ = 0;
  std::uint64_t rows_out_before_ = 0;
  Instant::duration charged_{};
  KeySample keys_;
};

/// Divides a task's time. The wait for a thread counts as busy, so a bottleneck shows also when tasks outnumber cores.
class TaskMeter {
 public:
  enum class Activity : std::uint8_t { idle, busy, back_pressured };

  static constexpr auto interval = std::chrono::seconds{1};

  void start(Instant now) { began_ = since_ = now; }
  /// Returns how long the last activity went on.
  Instant::duration change_to(Activity activity, Instant now);
  /// Something has changed that the next reading should show.
  void stir(Instant now);
  /// When the interval ends; never while the last reading would only be repeated.
  Instant next_reading() const { return is_at_rest_ ? never : began_ + interval; }
  /// Ends the interval, and returns its length.
  Instant::duration read(Instant now, Vitals& vitals);

 private:
  Instant began_;
  Instant since_;
  Activity activity_ = Activity::idle;
  std::array<Instant::duration, 3> spent_{};
  bool has_stirred_ = true;  // in this interval
  bool is_at_rest_ = false;
};

/// `part` of `whole`, in whole percent, so that an idle task has nothing new to report.
double share_of(Instant::duration part, Instant::duration whole);

}  // namespace weir
