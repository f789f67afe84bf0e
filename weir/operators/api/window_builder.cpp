#include <algorithm>

#include "weir/core/text.hpp"
#include "weir/operators/api/stream_core.hpp"
#include "weir/operators/windows/sliced_window.hpp"

namespace weir::detail {
namespace {

/// Adds the field under `names`: itself if there is one name, and else its parts.
void add_fields(Type& type, const Field& field, const std::vector<std::string>& names) {
  for (std::size_t i = 0; i < names.size(); ++i) {
    Field added =
        names.size() == 1 ? field : Field{{}, field.type->fields[i].type, field.offset + field.type->fields[i].offset};
    added.name = names[i];
    for (int number = 2; std::ranges::count(type.fields, added.name, &Field::name) > 0; ++number) {
      added.name = names[i] + "_" + std::to_string(number);
    }
    type.fields.push_back(std::move(added));
  }
}

}  // namespace

WindowBuilder::WindowBuilder(StreamCore input, std::shared_ptr<const WindowAssigner> assigner,
                             std::optional<StreamCore> second)
    : input_(std::move(input)), second_(std::move(second)), rules_{std::move(assigner)} {}

WindowBuilder::WindowBuilder(const WindowBuilder& other) = default;
WindowBuilder::~WindowBuilder() = default;

void WindowBuilder::set_assigner(std::shared_ptr<const WindowAssigner> assigner) {
  rules_.assigner = std::move(assigner);
  if (second_ && second_->timed_ != input_.timed_ && !is_global()) {
    throw_usage("only one side of a window join has timestamps; add .event_time(...) to the other");
  }
  set_allowed_lateness(rules_.allowed_lateness);
}

void WindowBuilder::set_allowed_lateness(Duration lateness) {
  if (lateness < Duration::zero()) throw_usage("allowed_lateness cannot be negative");
  if (lateness > Duration::zero() && time_source() == TimeSource::clock) {
    throw_usage("allowed_lateness needs a stream with .event_time(...)");
  }
  rules_.allowed_lateness = lateness;
}

bool WindowBuilder::is_global() const {
  const auto* grid = dynamic_cast<const WindowGrid*>(rules_.assigner.get());
  return grid != nullptr && grid->is_global();
}

TimeSource WindowBuilder::time_source() const {
  return input_.timed_ || is_global() ? TimeSource::input : TimeSource::clock;
}

Node WindowBuilder::window_node(const char* kind, const std::string& function) const {
  std::vector<std::string> parts{rules_.assigner->describe()};
  if (time_source() == TimeSource::clock) parts[0] += " in processing time";
  if (rules_.trigger) parts.push_back("trigger " + rules_.trigger->describe());
  if (rules_.allowed_lateness > Duration::zero())
    parts.push_back("lateness " + format_duration(rules_.allowed_lateness));
  if (!function.empty()) parts.push_back(function);
  Node node = input_.stateful_node(kind, join(parts, "; "));
  node.reads_marks = rules_.plain_grid() != nullptr ? rules_.plain_grid()->mark_need() : MarkNeed::all();
  if (is_global() && !rules_.trigger) node.reads_marks = MarkNeed::none();
  node.drops_late = is_global() || time_source() == TimeSource::clock;  // There are none.
  node.needs_end = is_global() && !rules_.trigger;
  // A record at the very end of a session still extends it, so the session must not have closed just before.
  if (rules_.assigner->merges()) node.sorted_mark_lag = Duration{2};
  input_.add_late_ports(node, second_ ? &*second_ : nullptr);
  return node;
}

StreamCore WindowBuilder::add(Node node, const Type& result) const {
  // What comes out at the end of the input has no time.
  const bool timed = input_.timed_ && !node.needs_end;
  return input_.add(std::move(node), result, timed, second_ ? &*second_ : nullptr);
}

const Type& WindowBuilder::shown_type(const Type& result, const std::vector<std::string>& labels) const {
  Type shown = result;
  shown.fields.clear();
  shown.plain = false;
  add_fields(shown, result.fields[0], input_.key_names_);
  if (!is_global()) {
    add_fields(shown, result.fields[1], {"window_start"});
    add_fields(shown, result.fields[2], {"window_end"});
  }
  add_fields(shown, result.fields[3], labels);
  return *input_.graph_->derived_types.emplace_back(std::make_shared<const Type>(std::move(shown)));
}

StreamCore WindowBuilder::aggregate(const Type& result, const std::vector<std::string>& labels,
                                    const AggregationSpec& aggregation, ContentsFactory listed) const {
  Node node = window_node(is_global() && !rules_.trigger ? "group" : "window", join(labels));
  const WindowGrid* const grid = rules_.plain_grid();
  if (grid != nullptr && !listed && (aggregation.any_order || !grid->overlaps())) {
    node.make = sliced_window_operator(*grid, aggregation, time_source());
    if (aggregation.any_order) node.order = is_global() ? Order::irrelevant : Order::time;
    if (aggregation.any_order && time_source() == TimeSource::input) {
      node.make_combiner = combiner_operator(*grid, aggregation);
      node.partial_type = aggregation.accumulator_type;
      node.input_types = {aggregation.accumulator_type};
    }
  } else {
    if (rules_.assigner->merges() && !listed && !aggregation.can_merge) {
      throw_usage("sessions merge, and " + join(labels) + " cannot; give the aggregate a merge(), or use process()");
    }
    node.make =
        general_window_operator(rules_, listed ? std::move(listed) : aggregated_contents(aggregation), time_source());
  }
  StreamCore results = add(std::move(node), result);
  results.shown_ = &shown_type(result, labels);
  return results;
}

StreamCore WindowBuilder::apply(const char* function, const Type& result, ContentsFactory contents, Order order) const {
  Node node = window_node(function, {});
  node.make = general_window_operator(rules_, std::move(contents), time_source());
  if (node.needs_end) node.order = order;
  return add(std::move(node), result);
}

}  // namespace weir::detail
