// Conditions travel down the plan until something stops them. One that can fail stops at whatever drops rows.
#include <algorithm>
#include <ranges>

#include "weir/sql/plan/conditions.hpp"
#include "weir/sql/plan/optimizer.hpp"

namespace weir::sql {
namespace {

using Conditions = std::vector<Expr>;

/// Takes out the conditions that `may_move`. One that can fail stays behind any that stays, which may be its guard.
template <class Test>
Conditions take_movable(Conditions& conditions, const Test& may_move) {
  Conditions moved;
  Conditions kept;
  for (Expr& condition : conditions) {
    const bool moves = condition->is_deterministic && may_move(condition) && (kept.empty() || may_run_early(condition));
    (moves ? moved : kept).push_back(std::move(condition));
  }
  conditions = std::move(kept);
  return moved;
}

/// Those on the columns `ids` alone, for the input of an operator that passes all its rows on or `drops_rows`.
Conditions take_within(Conditions& conditions, const ColumnIds& ids, bool drops_rows = false) {
  return take_movable(conditions, [&](const Expr& condition) {
    return (!drops_rows || may_run_early(condition)) &&
           std::ranges::all_of(columns_of(condition), [&](ColumnId id) { return contains(ids, id); });
  });
}

void append(Conditions& to, const Conditions& more) { to.insert(to.end(), more.begin(), more.end()); }

/// Narrows the rank's range if `condition` compares it with a number.
bool limit_rank(rel::Rank& rank, const Expr& condition) {
  if (condition->arguments.size() != 2) return false;
  const bool is_flipped = condition->arguments[1]->kind == Expression::Kind::column;
  const Expression& place = *condition->arguments[is_flipped ? 1 : 0];
  const auto* const number = std::get_if<std::int64_t>(&condition->arguments[is_flipped ? 0 : 1]->value);
  if (place.kind != Expression::Kind::column || place.column != rank.ranking.calls[0].call.result || number == nullptr)
    return false;
  std::string test = condition->function;
  if (test != "=" && test != "<" && test != "<=" && test != ">" && test != ">=") return false;
  if (is_flipped && test != "=") test[0] = test[0] == '<' ? '>' : '<';
  const std::int64_t bound = std::clamp<std::int64_t>(*number, 0, INT64_MAX - 1);
  if (test[0] != '>') rank.last = std::min(rank.last, bound - (test == "<" ? 1 : 0));
  if (test[0] != '<') rank.first = std::max(rank.first, bound + (test == ">" ? 1 : 0));
  return true;
}

void find_top_n(Relation& node, Conditions& conditions) {
  const rel::Over& over = *node.as<rel::Over>();
  if (over.calls[0].kind < OverCall::Kind::row_number || over.calls[0].kind > OverCall::Kind::dense_rank) return;
  rel::Rank rank{over, 1, INT64_MAX};
  Conditions others = conditions;
  std::erase_if(others, [&](const Expr& condition) { return limit_rank(rank, condition); });
  if (rank.last == INT64_MAX) return;
  conditions = std::move(others);
  node.op = std::move(rank);
}

class Pusher {
 public:
  Pusher(Columns& columns, bool enters_scans) : columns_(columns), enters_scans_(enters_scans) {}

  /// Gives what to read in place of `node`, which is what `node` gives under `conditions`.
  Rel push(const Rel& node, Conditions conditions) {
    if (node->readers <= 1) return push_into(node, std::move(conditions));
    if (!done_.contains(node)) {
      Rel replacement = enters_scans_ ? node : push_into(node, {});
      done_[node] = std::move(replacement);
    }
    return keep_above(done_.at(node), std::move(conditions));
  }

 private:
  static Rel keep_above(Rel node, Conditions conditions) {
    const bool is_updating = node->is_updating;
    Rel above = filtered(std::move(node), std::move(conditions));
    above->is_updating = is_updating;
    return above;
  }

  Rel push_into(const Rel& node, Conditions conditions) {
    if (const auto* filter = node->as<rel::Filter>()) {
      // The ON of an inner join is a filter, and so is the WHERE that joins a list of tables.
      const Rel& input = node->inputs[0];
      if (is_plain_inner_join(*input) && input->readers <= 1 && input->as<rel::Join>()->conditions.empty())
        return reorder_joins(*input, filter->conditions, conditions);
      conditions.insert(conditions.begin(), filter->conditions.begin(), filter->conditions.end());
      return push(input, std::move(conditions));
    }
    if (auto* scan = node->as<rel::Scan>(); scan != nullptr && enters_scans_)
      append(scan->filter, take_within(conditions, node->output));
    if (enters_scans_ && node->as<rel::Project>() == nullptr) return keep_above(node, std::move(conditions));
    if (is_plain_inner_join(*node)) return reorder_joins(*node, {}, conditions);
    if (node->as<rel::Join>() != nullptr) {
      push_into_join(*node, conditions);
    } else if (const auto* all = node->as<rel::Union>()) {
      const Conditions moved = take_within(conditions, node->output);
      for (std::size_t input = 0; input < node->inputs.size(); ++input) {
        Conditions sources;
        for (const ColumnId id : all->sources[input]) sources.push_back(columns_.reference(id));
        node->inputs[input] = push(node->inputs[input], translated(moved, node->output, sources));
      }
    } else if (!node->inputs.empty()) {
      Conditions moved = pass_through(*node, conditions);
      node->inputs[0] = push(node->inputs[0], std::move(moved));
    }
    return keep_above(node, std::move(conditions));
  }

  static Conditions translated(const Conditions& conditions, const ColumnIds& ids, std::span<const Expr> values) {
    Conditions result;
    for (const Expr& condition : conditions) append(result, conjuncts(substituted(condition, ids, values)));
    return result;
  }

  /// Takes out the conditions that hold just as well of the node's one input.
  static Conditions pass_through(Relation& node, Conditions& conditions) {
    if (const auto* project = node.as<rel::Project>()) {
      ColumnIds copies;
      for (std::size_t index = 0; index < node.output.size(); ++index) {
        if (project->values[index]->kind != Expression::Kind::call) copies.push_back(node.output[index]);
      }
      return translated(take_within(conditions, copies), node.output, project->values);
    }
    if (node.as<rel::Over>() != nullptr) find_top_n(node, conditions);
    // A group without keys has a row whatever its input is.
    if (const auto* aggregate = node.as<rel::Aggregate>())
      return aggregate->keys.empty() ? Conditions{} : take_within(conditions, aggregate->keys);
    if (const auto* over = node.as<rel::Over>()) return take_within(conditions, over->partition);
    if (const auto* rank = node.as<rel::Rank>())
      return take_within(conditions, rank->ranking.partition, rank->first > 1 || rank->last < 1);
    const auto* window = node.as<rel::Window>();
    const bool adds_columns = node.as<rel::Unnest>() != nullptr || (window != nullptr && window->grid);
    return adds_columns ? take_within(conditions, node.inputs[0]->output, true) : Conditions{};
  }

  static bool is_plain_inner_join(const Relation& node) {
    const auto* join = node.as<rel::Join>();
    return join != nullptr && join->kind == JoinKind::inner && !join->as_of;
  }

  void push_into_join(Relation& node, Conditions& conditions) {
    rel::Join& join = *node.as<rel::Join>();
    // A condition in WHERE may go to a side that is never padded, and one in ON to a side that is never preserved.
    const bool pads_left = join.kind == JoinKind::right || join.kind == JoinKind::full;
    const bool preserves_left =
        join.kind != JoinKind::inner && join.kind != JoinKind::right && join.kind != JoinKind::semi;
    const bool drops_left = join.kind != JoinKind::left && join.kind != JoinKind::mark;
    Conditions left = pads_left ? Conditions{} : take_within(conditions, node.inputs[0]->output, drops_left);
    Conditions right = join.kind == JoinKind::right ? take_within(conditions, node.inputs[1]->output) : Conditions{};
    if (!preserves_left) append(left, take_within(join.conditions, node.inputs[0]->output, true));
    if (!pads_left && !join.as_of) append(right, take_within(join.conditions, node.inputs[1]->output, true));
    if (join.kind == JoinKind::inner) {
      const bool has_on = !join.conditions.empty();
      append(join.conditions, has_on ? take_within(conditions, node.output, true) : std::exchange(conditions, {}));
    }
    node.inputs = {push(node.inputs[0], std::move(left)), push(node.inputs[1], std::move(right))};
  }

  struct Operand {
    Rel rel;
    ast::Position position;
  };

  static void flatten(const Relation& node, std::vector<Operand>& operands, Conditions& conditions) {
    for (const Rel& input : node.inputs) {
      is_plain_inner_join(*input) && input->readers <= 1 ? flatten(*input, operands, conditions)
                                                         : operands.push_back({input, node.position});
    }
    append(conditions, node.as<rel::Join>()->conditions);
  }

  static bool links(const Expr& condition, const Relation& left, const Relation& right) {
    if (!equates_columns(condition)) return false;
    const Expr& one = condition->arguments[0];
    const Expr& other = condition->arguments[1];
    return (left.has_all(one) && right.has_all(other)) || (left.has_all(other) && right.has_all(one));
  }

  /// Whether each table has a key to another.
  static bool are_linked(const std::vector<Operand>& operands, const Conditions& conditions) {
    return std::ranges::all_of(operands, [&](const Operand& operand) {
      return std::ranges::any_of(conditions, [&](const Expr& condition) {
        return equates_columns(condition) &&
               operand.rel->has_all(condition->arguments[0]) != operand.rel->has_all(condition->arguments[1]);
      });
    });
  }

  /// For a join that others follow. What can fail waits for those, unless it is a key or may guard one.
  static Conditions take_for_early_join(const Relation& join, Conditions& conditions) {
    auto guards =
        std::ranges::find_if(conditions | std::views::reverse,
                             [&](const Expr& condition) {
                               return !may_run_early(condition) && links(condition, *join.inputs[0], *join.inputs[1]);
                             })
            .base() -
        conditions.begin();
    Conditions taken;
    for (Expr& condition : std::exchange(conditions, {})) {
      const bool is_due = guards-- > 0 || may_run_early(condition);
      (is_due && join.has_all(condition) ? taken : conditions).push_back(std::move(condition));
    }
    return taken;
  }

  // The tables keep the order in which they are written, but one without a key to those before it waits for one.
  Rel reorder_joins(const Relation& node, const Conditions& on, Conditions above) {
    std::vector<Operand> operands;
    Conditions conditions;
    flatten(node, operands, conditions);
    append(conditions, on);
    // A key is computed for every row, so one that can fail is taken from above only if a table lacks a key.
    const bool has_keys = are_linked(operands, conditions);
    append(conditions, has_keys ? take_within(above, node.output, true) : std::exchange(above, {}));
    for (Operand& operand : operands)
      operand.rel = push(operand.rel, take_within(conditions, operand.rel->output, true));

    Rel result = operands.front().rel;
    operands.erase(operands.begin());
    while (!operands.empty()) {
      auto next = std::ranges::find_if(operands, [&](const Operand& operand) {
        return std::ranges::any_of(conditions,
                                   [&](const Expr& condition) { return links(condition, *result, *operand.rel); });
      });
      if (next == operands.end()) next = operands.begin();
      result = joined({}, result, next->rel, next->position);
      operands.erase(next);
      result->as<rel::Join>()->conditions = operands.empty() ? conditions : take_for_early_join(*result, conditions);
    }
    return filtered(result, std::move(above));
  }

  Columns& columns_;
  bool enters_scans_;  // and nothing else but projections
  std::map<Rel, Rel> done_;
};

}  // namespace

void push_filters(std::span<const Rel> roots, Columns& columns) {
  inputs_first(roots);
  Pusher pusher(columns, false);
  for (const Rel& root : roots) root->inputs[0] = pusher.push(root->inputs[0], {});
}

Rel push_into_scan(const Rel& filter, Columns& columns) {
  const Relation* below = filter->inputs[0].get();
  while (below->readers == 1 && below->as<rel::Project>() != nullptr) below = below->inputs[0].get();
  const bool is_direct = below->readers == 1 && below->as<rel::Scan>() != nullptr;
  return is_direct ? Pusher(columns, true).push(filter, {}) : filter;
}

}  // namespace weir::sql
