// Finds a join's keys, and whether it is a window, interval, temporal or lookup join.
#include <algorithm>

#include "weir/sql/functions/failures.hpp"
#include "weir/sql/plan/conditions.hpp"
#include "weir/sql/plan/optimizer.hpp"

namespace weir::sql {
namespace {

using enum TimeRole::Kind;
using Method = rel::Join::Method;

/// Whether values of the two types are equal exactly when their bits are.
bool compare_as_bits(const DataType& one, const DataType& other) {
  if (one.is_integer() || one.layout() == Layout::real)
    return one.is_integer() == other.is_integer() && one.layout() == other.layout();
  if (one.id != other.id || one.scale != other.scale) return false;
  if (one.is_timestamp() || one.id == TypeId::time) return one.ticks_per_second() == other.ticks_per_second();
  return !one.is_nested() || one == other;
}

/// Gives `value` a column of `input`, and keeps what is known of the others.
ColumnId key_column(Rel& input, const Expr& value, Columns& columns) {
  const Rel before = input;
  const ColumnId id = materialize(input, {&value, 1}, columns)[0];
  input->is_updating = before->is_updating;
  if (input != before) input->roles = before->roles;
  return id;
}

/// A key is computed for all rows of `side`, so it is NULL for those that an `earlier` condition would have kept from
/// it.
Expr guarded_key(const Expr& key, const Relation& side, const std::vector<Expr>& earlier) {
  if (cannot_fail(key)) return key;
  std::vector<Expr> guards = earlier;
  std::erase_if(guards, [&](const Expr& guard) { return !guard->is_deterministic || !side.has_all(guard); });
  return choice({conjunction(std::move(guards)), key, literal({}, key->type)});
}

void find_keys(Relation& node, Columns& columns, const ColumnIds* only_right) {
  rel::Join& join = *node.as<rel::Join>();
  std::vector<Expr> earlier;
  const auto add_key = [&](const Expr& condition) {
    const bool matches_null = condition->is_call("IS NOT DISTINCT FROM");
    if ((!matches_null && !condition->is_call("=")) || !condition->is_deterministic) return false;
    if (!equates_columns(condition) && !cannot_fail(condition)) return false;
    Expr left = condition->arguments[0];
    Expr right = condition->arguments[1];
    if (!node.inputs[0]->has_all(left) || !node.inputs[1]->has_all(right)) std::swap(left, right);
    if (!node.inputs[0]->has_all(left) || !node.inputs[1]->has_all(right) || !compare_as_bits(left->type, right->type))
      return false;
    if (only_right != nullptr) {
      // A key may have been widened for the comparison.
      const Expression& key = right->is_call("CAST") ? *right->arguments[0] : *right;
      if (key.kind != Expression::Kind::column || !contains(*only_right, key.column)) return false;
    }
    left = guarded_key(left, *node.inputs[0], earlier);
    right = guarded_key(right, *node.inputs[1], earlier);
    join.keys.push_back(
        {key_column(node.inputs[0], left, columns), key_column(node.inputs[1], right, columns), matches_null});
    return true;
  };
  for (const Expr& condition : std::exchange(join.conditions, {})) {
    if (!add_key(condition)) join.conditions.push_back(condition);
    earlier.push_back(condition);
  }
}

bool joins_windows(const Relation& node) {
  ColumnIds bounds;
  for (const rel::JoinKey& key : node.as<rel::Join>()->keys) {
    const auto& left = node.inputs[0]->roles;
    const auto& right = node.inputs[1]->roles;
    if (left.contains(key.left) && right.contains(key.right) && left.at(key.left) == right.at(key.right))
      bounds.push_back(key.left);
  }
  return has_window_bounds(*node.inputs[0], bounds);
}

/// Looks for conditions that bound the right side's time from both ends, relative to the left's.
bool find_interval(Relation& node, TimeRole::Kind kind) {
  rel::Join& join = *node.as<rel::Join>();
  struct Bounds {
    std::optional<Duration> lower;
    std::optional<Duration> upper;
  };
  std::map<std::pair<ColumnId, ColumnId>, Bounds> found;
  const auto are_times = [&](ColumnId left, ColumnId right) {
    return node.inputs[0]->has_role(left, kind) && node.inputs[1]->has_role(right, kind);
  };
  for (const rel::JoinKey& key : join.keys) {
    if (are_times(key.left, key.right)) found[{key.left, key.right}] = {Duration{0}, Duration{0}};
  }
  for (const Expr& condition : join.conditions) {
    const std::string& test = condition->function;
    if (test != "<" && test != "<=" && test != ">" && test != ">=") continue;
    std::optional<ShiftedTime> right = as_shifted_time(condition->arguments[0]);
    std::optional<ShiftedTime> left = as_shifted_time(condition->arguments[1]);
    if (!left || !right) continue;
    const bool is_flipped = !are_times(left->column, right->column);
    if (is_flipped) std::swap(left, right);
    if (!are_times(left->column, right->column)) continue;
    Bounds& bounds = found[{left->column, right->column}];
    const Duration limit = left->shift - right->shift;
    const Duration margin{test.size() == 1 ? 1 : 0};
    if ((test[0] == '<') != is_flipped) {
      bounds.upper = std::min(bounds.upper.value_or(Duration::max()), limit - margin);
    } else {
      bounds.lower = std::max(bounds.lower.value_or(Duration::min()), limit + margin);
    }
  }
  for (const auto& [times, bounds] : found) {
    if (!bounds.lower || !bounds.upper) continue;
    std::tie(join.left_time, join.right_time) = times;
    join.follows_clock = kind == processing_time;
    join.lower = *bounds.lower;
    join.upper = std::max(*bounds.upper, join.lower);  // The conditions stay, and match nothing if it was less.
    return true;
  }
  return false;
}

struct Versions {
  ColumnId time;
  ColumnIds key;
};

/// Turns a table with a primary key, or a view of each key's latest row, into the history of its rows.
std::optional<Versions> expose_versions(Rel& node, Columns& columns) {
  if (const auto* watermark = node->as<rel::Watermark>()) {
    return watermark->primary_key.empty() ? std::nullopt
                                          : std::optional(Versions{watermark->time, watermark->primary_key});
  }
  if (const auto* rank = node->as<rel::Rank>()) {
    const rel::Over& ranking = rank->ranking;
    if (rank->last != 1 || !rank->prefers_later || ranking.order.empty() ||
        !node->inputs[0]->has_role(ranking.order[0].column, event_time))
      return std::nullopt;
    Versions versions{ranking.order[0].column, ranking.partition};
    rel::Project all;
    for (const ColumnId id : node->output)
      all.values.push_back(node->inputs[0]->has(id) ? columns.reference(id)
                                                    : literal(std::int64_t{1}, columns[id].type));
    node = make_rel(std::move(all), node->inputs, node->output);
    return versions;
  }
  auto* project = node->as<rel::Project>();
  std::optional<Versions> versions = project != nullptr ? expose_versions(node->inputs[0], columns) : std::nullopt;
  if (!versions) return std::nullopt;
  node->is_updating = node->inputs[0]->is_updating;
  const auto carry_up = [&](ColumnId& id) {
    const Expr value = columns.reference(id);
    const auto index = static_cast<std::size_t>(
        std::ranges::find_if(project->values, [&](const Expr& known) { return same(known, value); }) -
        project->values.begin());
    if (index == node->output.size()) project->values.push_back(columns.reference(node->output.emplace_back(id)));
    id = node->output[index];
  };
  carry_up(versions->time);
  std::ranges::for_each(versions->key, carry_up);
  return versions;
}

void classify_as_of(Relation& node, Columns& columns, bool batch_mode) {
  rel::Join& join = *node.as<rel::Join>();
  const Relation& left = *node.inputs[0];
  node.is_updating = left.is_updating;
  node.roles = left.roles;
  const bool is_column = join.as_of->kind == Expression::Kind::column;
  if (join.as_of->is_call("PROCTIME") || (is_column && left.has_role(join.as_of->column, processing_time))) {
    join.method = Method::lookup;
    return find_keys(node, columns, nullptr);
  }
  if (!is_column || !(batch_mode ? join.as_of->type.is_timestamp() : left.has_role(join.as_of->column, event_time))) {
    ast::fail(node.position,
              "FOR SYSTEM_TIME AS OF takes the left side's time column with a WATERMARK, or its PROCTIME()");
  }
  const std::optional<Versions> versions = expose_versions(node.inputs[1], columns);
  if (!versions) {
    ast::fail(node.position,
              "the right side of a temporal join is a table with a PRIMARY KEY and a WATERMARK, or a view of "
              "each key's latest row by event time (ROW_NUMBER() ... DESC = 1) with no other filter");
  }
  join.method = Method::temporal;
  join.left_time = join.as_of->column;
  join.right_time = versions->time;
  std::erase_if(node.roles, [&](const auto& entry) { return entry.second.kind >= window_start; });
  find_keys(node, columns, &versions->key);
  if (join.keys.size() < versions->key.size()) {
    ast::fail(node.position, "a temporal join needs an equality on each column of the right side's key: " +
                                 columns.describe(versions->key));
  }
}

}  // namespace

void classify_join(Relation& node, Columns& columns, bool batch_mode) {
  rel::Join& join = *node.as<rel::Join>();
  if (join.as_of) return classify_as_of(node, columns, batch_mode);
  find_keys(node, columns, nullptr);
  const Relation& left = *node.inputs[0];
  const Relation& right = *node.inputs[1];
  const bool only_appends = !left.is_updating && !right.is_updating;
  const auto take_roles = [&](const Relation& side, bool with_bounds) {
    for (const auto& [id, role] : side.roles) {
      if (node.has(id) && (with_bounds || role.kind < window_start)) node.roles[id] = role;
    }
  };
  const bool pads_left = join.kind == JoinKind::right || join.kind == JoinKind::full;
  const bool pads_right = join.kind == JoinKind::left || join.kind == JoinKind::full;
  if (batch_mode) {
    node.closing = Closing::end;
    // So that a temporal join further up still knows its time.
    take_roles(left, false);
    take_roles(right, false);
  } else if (only_appends && joins_windows(node)) {
    node.closing = Closing::window;
    if (!pads_left) take_roles(left, true);
    if (!pads_right) take_roles(right, true);
  } else if (only_appends && join.kind <= JoinKind::full &&
             (find_interval(node, event_time) || find_interval(node, processing_time))) {
    join.method = Method::interval;
    if (!pads_left) node.roles[join.left_time] = left.roles.at(join.left_time);
    if (!pads_right) node.roles[join.right_time] = right.roles.at(join.right_time);
  } else {
    node.is_updating = !only_appends || (join.kind != JoinKind::inner && join.kind != JoinKind::semi);
  }
}

}  // namespace weir::sql
