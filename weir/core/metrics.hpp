// A job's own metrics. A handle is only a name: it may be global, a member or a capture, and it counts for the operator
// and the subtask that use it. docs/monitoring.md has an example.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "weir/core/monitor.hpp"

namespace weir::metrics {

class Metric {
 protected:
  Metric(Sample::Kind kind, const std::string& name, const Labels& labels, const std::vector<double>& bounds = {});
  /// Throws outside a function that an operator calls.
  detail::MetricCell& cell() const;

 private:
  struct Definition;
  const Definition* definition_;
};

class Counter : Metric {
 public:
  explicit Counter(const std::string& name, const Labels& labels = {}) : Metric(Sample::Kind::counter, name, labels) {}
  void add(double amount = 1) const { cell().add(amount); }
};

class Gauge : Metric {
 public:
  explicit Gauge(const std::string& name, const Labels& labels = {}) : Metric(Sample::Kind::gauge, name, labels) {}
  void set(double value) const { cell().set(value); }
};

class Histogram : Metric {
 public:
  /// `bounds` are the highest value of each bucket. One more bucket takes all above them.
  Histogram(const std::string& name, const std::vector<double>& bounds, const Labels& labels = {})
      : Metric(Sample::Kind::histogram, name, labels, bounds) {}
  void observe(double value) const { cell().observe(value); }
};

}  // namespace weir::metrics
