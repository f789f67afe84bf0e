// What an operator tells the people who run its job: metrics, events, and what is standing in its way.
#pragma once

#include <atomic>
#include <compare>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "weir/core/record.hpp"
#include "weir/core/vitals.hpp"

namespace weir {

using Labels = std::map<std::string, std::string>;

/// A metric at one moment.
struct Sample {
  enum class Kind : std::uint8_t { counter, gauge, histogram };

  std::string owner;  // the operator's name
  std::string name;
  Labels labels;
  Kind kind = Kind::counter;
  double value = 0;                   // of a histogram: the sum
  std::vector<double> bounds;         // of a histogram: the highest value of each bucket but the last
  std::vector<std::uint64_t> counts;  // in each bucket

  bool operator==(const Sample&) const = default;
};
WEIR_RECORD(Sample, owner, name, labels, kind, value, bounds, counts)

/// A sentence about an operator.
struct Remark {
  std::string owner;
  std::string text;

  auto operator<=>(const Remark&) const = default;
};
WEIR_RECORD(Remark, owner, text)

/// What the subtasks of a job have posted for each other, by topic.
using Board = std::map<std::string, std::vector<std::string>>;

/// All that the operators of one task have to tell.
struct Observations {
  std::vector<Sample> samples;
  std::vector<Remark> events;  // since the last time
  std::vector<Remark> troubles;
  Board posts;
  Vitals vitals;

  bool operator==(const Observations&) const = default;
};
WEIR_RECORD(Observations, samples, events, troubles, posts, vitals)

namespace detail {

struct MetricCell {
  void add(double amount) { value.fetch_add(amount, std::memory_order_relaxed); }
  void set(double now) { value.store(now, std::memory_order_relaxed); }
  void observe(double seen);

  std::atomic<double> value = 0;
  std::vector<double> bounds;
  std::vector<std::atomic<std::uint64_t>> counts;
};
class MonitorState;
inline constexpr std::size_t max_metrics = 10'000;

}  // namespace detail

// Any thread may use these three, and copies count together. They start at zero with each attempt.

struct Counter {
  void add(double amount = 1) const { cell->add(amount); }
  std::shared_ptr<detail::MetricCell> cell;
};

struct Gauge {
  void set(double value) const { cell->set(value); }
  std::shared_ptr<detail::MetricCell> cell;
};

struct Histogram {
  void observe(double value) const { cell->observe(value); }
  std::shared_ptr<detail::MetricCell> cell;
};

/// Throws a usage error for a name that Prometheus would refuse or Weir uses itself, and for bounds that do not rise.
void check_metric(const std::string& name, const Labels& labels, const std::vector<double>& bounds);

/// One operator's handle. Any thread may use a copy, also after the operator is gone.
class Monitor {
 public:
  /// `notify` is called from any thread when there is news other than a changed value.
  explicit Monitor(std::function<void()> notify);
  Monitor() : Monitor(nullptr) {}
  /// A handle whose observations are collected together with this one's.
  Monitor for_operator(std::string name) const;
  const std::string& owner() const { return owner_; }

  // The same name and labels give the same metric. Throws what check_metric() does, and past 10,000 metrics in a task.
  Counter counter(const std::string& name, const Labels& labels = {}) const;
  Gauge gauge(const std::string& name, const Labels& labels = {}) const;
  Histogram histogram(const std::string& name, std::vector<double> bounds, const Labels& labels = {}) const;
  /// Removes the metrics with exactly these labels, such as those of a peer that has left.
  void forget(const Labels& labels) const;

  /// Goes to the log and the job's status. Of a flood, only the first are kept.
  void event(std::string text) const;
  /// Says why the operator cannot go on for now, until an empty `text` for the same `subject` takes it back. The
  /// beginning and the end of a trouble are events too.
  void set_trouble(const std::string& subject, std::string text) const;

  /// Replaces this operator's post on the topic. Within about half a second, all subtasks of the job can read it.
  void post(const std::string& topic, std::string text) const;
  std::vector<std::string> posts(const std::string& topic) const;

  // For the runtime.
  Observations collect() const;
  bool is_in_use() const;
  void set_board(Board board) const;

 private:
  std::shared_ptr<detail::MonitorState> state_;
  std::string owner_;
};

}  // namespace weir
