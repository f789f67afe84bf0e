#include "weir/core/metrics.hpp"

#include <map>
#include <mutex>
#include <tuple>

#include "weir/core/error.hpp"
#include "weir/core/operator_scope.hpp"
#include "weir/core/text.hpp"

namespace weir::metrics {

/// Equal handles share one, so a handle that is made for each record takes no more memory.
struct Metric::Definition {
  Sample::Kind kind;
  std::string name;
  Labels labels;
  std::vector<double> bounds;
  std::size_t number;

  std::shared_ptr<detail::MetricCell> open(const Monitor& monitor) const {
    if (kind == Sample::Kind::counter) return monitor.counter(name, labels).cell;
    if (kind == Sample::Kind::gauge) return monitor.gauge(name, labels).cell;
    return monitor.histogram(name, bounds, labels).cell;
  }
};

Metric::Metric(Sample::Kind kind, const std::string& name, const Labels& labels, const std::vector<double>& bounds) {
  static std::mutex mutex;
  static std::map<std::tuple<Sample::Kind, std::string, Labels, std::vector<double>>, Definition, std::less<>> all;
  const std::lock_guard lock(mutex);
  auto found = all.find(std::tie(kind, name, labels, bounds));
  if (found == all.end()) {
    if (all.size() >= detail::max_metrics) {
      throw_usage("the metric '" + name + "' is past the limit of " + format_count(detail::max_metrics) +
                  " in a job; do not label metrics with keys or ids");
    }
    found = all.try_emplace({kind, name, labels, bounds}, Definition{kind, name, labels, bounds, all.size()}).first;
  }
  definition_ = &found->second;
}

// A wrong name is refused here and not by the constructor, since a global's exception would end the process.
detail::MetricCell& Metric::cell() const {
  OperatorScope* const scope = OperatorScope::current();
  if (scope == nullptr) {
    throw_usage("the metric '" + definition_->name + "' is used outside the functions that the job's operators call");
  }
  if (scope->cells.size() <= definition_->number) scope->cells.resize(definition_->number + 1);
  std::shared_ptr<detail::MetricCell>& cell = scope->cells[definition_->number];
  if (!cell) cell = definition_->open(scope->monitor);
  return *cell;
}

}  // namespace weir::metrics
