// An aggregate with few groups would count each group's distinct values on one subtask. So they are first made distinct
// by an aggregate whose key includes them, which all subtasks share. Plain calls, which combine, then do the rest:
//
//   COUNT(*), COUNT(DISTINCT x) by day   =>   COUNT(*) of the first branch, COUNT(x) of the second, by day
//                                             over (all rows) UNION ALL (SELECT DISTINCT day, x)
//
// One row's parts take different branches, so the results on the way are not those of any rows. A stream shows these,
// and is therefore split only if there is one branch.
#include <algorithm>

#include "weir/sql/plan/optimizer.hpp"

namespace weir::sql {
namespace {

// Each costs a pass over the rows, where one operator for all would look its group up once.
constexpr std::size_t most_unasked_branches = 3;

/// The calls whose rows are distinct in the same columns, or all calls that are not distinct.
struct Branch {
  std::optional<ColumnIds> distinct_in;
  std::vector<rel::Call*> calls;
};

std::optional<ColumnIds> distinct_columns(const rel::Call& call) {
  if (!call.is_distinct) return std::nullopt;
  ColumnIds ids;
  for (const Expr& argument : call.function.arguments) ids.push_back(argument->column);
  if (call.filter) ids.push_back(*call.filter);
  return ids;
}

std::vector<Branch> branches_of(Relation& node) {
  std::vector<Branch> branches;
  for (rel::Call& call : node.as<rel::Aggregate>()->calls) {
    if (!node.needed.contains(call.result)) continue;
    const std::optional<ColumnIds> ids = distinct_columns(call);
    const auto found = std::ranges::find(branches, ids, &Branch::distinct_in);
    (found != branches.end() ? *found : branches.emplace_back(Branch{ids})).calls.push_back(&call);
  }
  return branches;
}

bool can_split(const Relation& node, const std::vector<Branch>& branches) {
  const auto combines = [](const rel::Call& call) {
    const auto function = call.function.make(false);
    return function->is_order_free() && function->can_merge();
  };
  const rel::Aggregate& aggregate = *node.as<rel::Aggregate>();
  return !aggregate.window && std::ranges::all_of(aggregate.calls, combines) &&
         std::ranges::any_of(branches, [](const Branch& branch) { return branch.distinct_in.has_value(); }) &&
         (node.closing == Closing::end || (node.closing == Closing::never && branches.size() == 1));
}

/// There are no statistics, so only the types can tell. Rows that come together are mostly of one day.
bool has_few_groups(const rel::Aggregate& aggregate, const Columns& columns) {
  return std::ranges::all_of(aggregate.keys, [&](ColumnId key) {
    return columns[key].type.id == TypeId::date || columns[key].type.id == TypeId::boolean;
  });
}

/// Gives each branch columns of its own, which are NULL in the others' rows, and points its calls at those.
class BranchUnion {
 public:
  BranchUnion(const ColumnIds& keys, std::size_t branches, Columns& columns)
      : columns_(columns), output_(keys), values_(branches) {
    for (std::vector<Expr>& values : values_) {
      for (const ColumnId key : keys) values.push_back(columns.reference(key));
    }
  }

  void add(const Branch& branch, Rel rows) {
    for (rel::Call* call : branch.calls) {
      for (Expr& argument : call->function.arguments) argument = columns_.reference(carry(argument));
      call->filter =
          carry(call->filter ? columns_.reference(*call->filter) : literal(std::int64_t{1}, {TypeId::boolean}));
    }
    carried_.clear();
    inputs_.push_back(std::move(rows));
  }

  Rel finish() {
    rel::Union all;
    for (std::size_t index = 0; index < inputs_.size(); ++index) {
      ColumnIds& ids = all.sources.emplace_back();
      for (const ColumnId id : output_) ids.push_back(columns_.add(columns_[id].name, columns_[id].type));
      inputs_[index] = make_rel(rel::Project{values_[index]}, {inputs_[index]}, ids);
    }
    return make_rel(std::move(all), inputs_, output_);
  }

 private:
  ColumnId carry(const Expr& value) {
    const auto known = std::ranges::find_if(carried_, [&](const auto& entry) { return same(entry.first, value); });
    if (known != carried_.end()) return known->second;
    for (std::size_t index = 0; index < values_.size(); ++index)
      values_[index].push_back(index == inputs_.size() ? value : literal({}, value->type));
    return carried_.emplace_back(value, output_.emplace_back(columns_.add(value))).second;
  }

  Columns& columns_;
  ColumnIds output_;
  std::vector<std::vector<Expr>> values_;  // for each branch
  std::vector<Rel> inputs_;
  std::vector<std::pair<Expr, ColumnId>> carried_;  // of the branch that is being added
};

/// It is part of the meaning of each part's state, so that an edit keeps all of them or none.
std::string describe_calls(const std::vector<Branch>& branches, const Columns& columns) {
  ColumnIds results;
  for (const Branch& branch : branches) {
    for (const rel::Call* call : branch.calls) results.push_back(call->result);
  }
  return columns.describe(results);
}

void split(Relation& node, const std::vector<Branch>& branches, Columns& columns) {
  rel::Aggregate& aggregate = *node.as<rel::Aggregate>();
  aggregate.split_for = describe_calls(branches, columns);
  const Rel input = node.inputs[0];
  // The branches share this and not the input, which may be a filter that its table will take over.
  const Rel shared = make_rel(identity_of(input->output, columns), {input}, input->output);
  shared->is_updating = input->is_updating;
  const auto rows_of = [&](const Branch& branch) {
    if (!branch.distinct_in) return Rel(shared);
    Rel distinct =
        grouped({.keys = concatenated(aggregate.keys, *branch.distinct_in), .split_for = aggregate.split_for}, shared,
                node.position);
    distinct->closing = node.closing;
    distinct->is_updating = input->is_updating;
    return distinct;
  };
  for (rel::Call& call : aggregate.calls) call.is_distinct = false;
  if (branches.size() == 1) return void(node.inputs[0] = rows_of(branches[0]));
  BranchUnion all(aggregate.keys, branches.size(), columns);
  for (const Branch& branch : branches) all.add(branch, rows_of(branch));
  node.inputs[0] = all.finish();
}

}  // namespace

void split_distinct(std::span<const Rel> roots, Columns& columns, const Settings& settings) {
  for (const Rel& node : inputs_first(roots)) {
    const auto* const aggregate = node->as<rel::Aggregate>();
    if (aggregate == nullptr) continue;
    const std::vector<Branch> branches = branches_of(*node);
    // Not in a stream: under a time to live, a value would expire before its group, and be counted again.
    const bool is_safe_gain = node->closing == Closing::end && branches.size() <= most_unasked_branches &&
                              has_few_groups(*aggregate, columns);
    if (settings.splits_distinct.value_or(is_safe_gain) && can_split(*node, branches)) split(*node, branches, columns);
  }
}

}  // namespace weir::sql
