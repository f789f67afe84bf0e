#include "weir/core/monitor.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <mutex>
#include <tuple>

#include "weir/core/error.hpp"
#include "weir/core/text.hpp"

namespace weir {
namespace {

constexpr std::size_t max_uncollected_events = 32;

void check_metric_name(const std::string& name) {
  const auto is_allowed = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
  if (!name.empty() && std::isdigit(static_cast<unsigned char>(name[0])) == 0 && std::ranges::all_of(name, is_allowed))
    return;
  throw_usage("'" + name + "' cannot name a metric or a label; use letters, digits and '_', and no digit first");
}

}  // namespace

void check_metric(const std::string& name, const Labels& labels, const std::vector<double>& bounds) {
  check_metric_name(name);
  for (const char* prefix : {"cluster_", "job_", "subtask_", "operator_"}) {
    if (name.starts_with(prefix)) throw_usage("the metric '" + name + "' begins with " + prefix + ", as Weir's own do");
  }
  for (const auto& [label, value] : labels) {
    check_metric_name(label);
    constexpr std::array<std::string_view, 5> own{"job_id", "job_name", "operator", "subtask", "le"};
    if (label.starts_with("__") || std::ranges::count(own, label) > 0) {
      throw_usage("the metric '" + name + "' cannot have the label '" + label + "', which is reserved");
    }
  }
  if (std::ranges::adjacent_find(bounds, std::greater_equal<>()) != bounds.end() ||
      !std::ranges::all_of(bounds, [](double bound) { return std::isfinite(bound); })) {
    throw_usage("the bounds of the histogram '" + name + "' must rise, and be finite");
  }
}

class detail::MonitorState {
 public:
  using OwnerAndName = std::pair<std::string, std::string>;
  struct Metric {
    Sample::Kind kind;
    std::shared_ptr<MetricCell> cell;
  };

  /// Runs `change` under the lock, and then says that there is news.
  template <class Change>
  void update(const Change& change) {
    {
      const std::lock_guard lock(mutex);
      change();
    }
    is_in_use = true;
    if (notify) notify();
  }

  std::shared_ptr<MetricCell> metric(const std::string& owner, const std::string& name, const Labels& labels,
                                     Sample::Kind kind, std::vector<double> bounds = {}) {
    const std::lock_guard lock(mutex);
    if (const auto found = metrics.find(std::tie(owner, name, labels)); found != metrics.end()) {
      if (found->second.kind != kind) throw_usage("two kinds of metric are named '" + name + "'");
      return found->second.cell;
    }
    check_metric(name, labels, bounds);
    if (metrics.size() >= max_metrics) {
      throw_usage("the metric '" + name + "' is past the limit of " + format_count(max_metrics) +
                  " in a subtask; do not label metrics with keys or ids");
    }
    auto cell = std::make_shared<MetricCell>();
    if (kind == Sample::Kind::histogram) cell->counts = std::vector<std::atomic<std::uint64_t>>(bounds.size() + 1);
    cell->bounds = std::move(bounds);
    metrics.emplace(std::tuple(owner, name, labels), Metric{kind, cell});
    is_in_use = true;
    return cell;
  }

  void add_event(const std::string& owner, std::string text) {
    if (events.size() < max_uncollected_events) events.push_back({owner, std::move(text)});
  }

  std::function<void()> notify;
  std::atomic<bool> is_in_use = false;
  std::mutex mutex;
  std::map<std::tuple<std::string, std::string, Labels>, Metric, std::less<>> metrics;
  std::vector<Remark> events;
  std::map<OwnerAndName, std::string> troubles;
  std::map<OwnerAndName, std::string> own_posts;
  Board board;
};

void detail::MetricCell::observe(double seen) {
  const auto bucket = static_cast<std::size_t>(std::ranges::lower_bound(bounds, seen) - bounds.begin());
  counts[bucket].fetch_add(1, std::memory_order_relaxed);
  add(seen);
}

Monitor::Monitor(std::function<void()> notify) : state_(std::make_shared<detail::MonitorState>()) {
  state_->notify = std::move(notify);
}

Monitor Monitor::for_operator(std::string name) const {
  Monitor other = *this;
  other.owner_ = std::move(name);
  return other;
}

Counter Monitor::counter(const std::string& name, const Labels& labels) const {
  return {state_->metric(owner_, name, labels, Sample::Kind::counter)};
}

Gauge Monitor::gauge(const std::string& name, const Labels& labels) const {
  return {state_->metric(owner_, name, labels, Sample::Kind::gauge)};
}

Histogram Monitor::histogram(const std::string& name, std::vector<double> bounds, const Labels& labels) const {
  return {state_->metric(owner_, name, labels, Sample::Kind::histogram, std::move(bounds))};
}

void Monitor::forget(const Labels& labels) const {
  state_->update([&] {
    std::erase_if(state_->metrics, [&](const auto& metric) {
      return std::get<0>(metric.first) == owner_ && std::get<2>(metric.first) == labels;
    });
  });
}

void Monitor::event(std::string text) const {
  state_->update([&] { state_->add_event(owner_, std::move(text)); });
}

void Monitor::set_trouble(const std::string& subject, std::string text) const {
  {
    // Callers take a trouble back after every success, so that must be cheap.
    const std::lock_guard lock(state_->mutex);
    if (text.empty() && !state_->troubles.contains({owner_, subject})) return;
  }
  state_->update([&] {
    if (text.empty()) {
      if (state_->troubles.erase({owner_, subject}) > 0) state_->add_event(owner_, subject + " works again");
    } else if (state_->troubles.insert_or_assign({owner_, subject}, text).second) {
      state_->add_event(owner_, std::move(text));
    }
  });
}

void Monitor::post(const std::string& topic, std::string text) const {
  state_->update([&] { state_->own_posts[{owner_, topic}] = std::move(text); });
}

std::vector<std::string> Monitor::posts(const std::string& topic) const {
  const std::lock_guard lock(state_->mutex);
  const auto found = state_->board.find(topic);
  return found == state_->board.end() ? std::vector<std::string>() : found->second;
}

Observations Monitor::collect() const {
  const std::lock_guard lock(state_->mutex);
  Observations seen{.events = std::exchange(state_->events, {})};
  for (const auto& [id, metric] : state_->metrics) {
    const auto& [owner, name, labels] = id;
    const detail::MetricCell& cell = *metric.cell;
    seen.samples.push_back(
        {owner, name, labels, metric.kind, cell.value, cell.bounds, {cell.counts.begin(), cell.counts.end()}});
  }
  for (const auto& [id, text] : state_->troubles) seen.troubles.push_back({id.first, text});
  for (const auto& [id, text] : state_->own_posts) seen.posts[id.second].push_back(text);
  return seen;
}

bool Monitor::is_in_use() const { return state_->is_in_use; }

void Monitor::set_board(Board board) const {
  const std::lock_guard lock(state_->mutex);
  state_->board = std::move(board);
}

}  // namespace weir
