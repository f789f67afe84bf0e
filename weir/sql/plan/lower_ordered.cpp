// OVER, top-N and ORDER BY.
#include <algorithm>

#include "weir/core/text.hpp"
#include "weir/sql/operators/rank.hpp"
#include "weir/sql/plan/binder.hpp"
#include "weir/sql/plan/lower_keyed.hpp"

namespace weir::sql {
namespace {

// A top-N keeps a key's rows in one piece, which it rewrites for each batch.
constexpr std::int64_t most_ranks_in_one_piece = 1000;

ColumnIds columns_in(const std::vector<rel::OrderKey>& order) {
  ColumnIds ids;
  for (const rel::OrderKey& key : order) ids.push_back(key.column);
  return ids;
}

std::vector<SortOrder> place_order(const std::vector<rel::OrderKey>& order, const FrameStream& input) {
  std::vector<SortOrder> placed;
  for (const rel::OrderKey& key : order) placed.push_back({input.place(key.column), key.descending, key.nulls_first});
  return placed;
}

}  // namespace

std::string Lowering::describe(const std::vector<rel::OrderKey>& order) const {
  std::vector<std::string> keys;
  for (const auto& [column, descending, nulls_first] : order) {
    keys.push_back(columns_[column].name + (descending ? " DESC" : "") +
                   (nulls_first != descending ? ""
                    : nulls_first             ? " NULLS FIRST"
                                              : " NULLS LAST"));
  }
  return join(keys);
}

FrameStream Lowering::lower_op(const Relation& node, const rel::Over& over) {
  const auto* rank = node.as<rel::Rank>();
  const bool follows_time = over.method == OverSpec::Order::event_time;
  const std::vector<rel::OrderKey> order =
      over.method == OverSpec::Order::arrival ? std::vector<rel::OrderKey>{} : over.order;
  ColumnIds used = concatenated(over.partition, columns_in(order));
  for (const rel::WindowCall& call : over.calls) add_columns_of(call.call, used);
  KeyedInput input{lower_input(node, 0, used), over.partition,
                   follows_time ? std::optional(order[0].column) : std::nullopt};
  const FrameStream& rows = input.stream;

  OverSpec spec{over.method, rows.row, place_order(order, rows), over.is_range, over.lower, over.upper};
  std::vector<AggregateCall> aggregates;
  ColumnIds results;
  for (const rel::WindowCall& call : over.calls) {
    OverCall& placed =
        spec.calls.emplace_back(OverCall{.kind = call.kind, .aggregate = aggregates.size(), .count = call.count});
    const std::vector<Expr>& arguments = call.call.function.arguments;
    if (call.kind == OverCall::Kind::aggregate)
      aggregates.push_back(place_call(call.call, rows, !over.lower.is_unbounded, true));
    if (!arguments.empty()) placed.argument = rows.place(arguments[0]->column);
    if (arguments.size() == 2) placed.fallback = rows.place(arguments[1]->column);
    results.push_back(call.call.result);
  }
  spec.accumulator = std::make_shared<const Accumulator>(std::move(aggregates));
  spec.wants_only_first =
      follows_time && rank != nullptr && rank->last == 1 && over.calls[0].kind == OverCall::Kind::row_number;

  Node window = keyed_node(
      node, "over " + tables_under(node) + (over.partition.empty() ? "" : " by " + columns_.describe(over.partition)),
      {&input, 1});
  const auto bound = [](const FrameBound& end) {
    return end.is_unbounded      ? "unbounded"
           : is_null(end.offset) ? "0"
                                 : "offset " + format_id(checksum(pack({&end.offset, 1}))).substr(0, 6);
  };
  window.meaning += "; order by (" + describe(order) + ") " + (over.is_range ? "range " : "rows ") + bound(over.lower) +
                    " to " + bound(over.upper) + "; keeps (" + sql::describe(rows.row) + "); computes (" +
                    sql::describe(row_of(results)) + ")";
  if (spec.wants_only_first) window.meaning += "; only the first row";
  window.needs_end = over.method == OverSpec::Order::sorted;
  if (!follows_time) window.order = Order::arrival;
  window.make = over_operator(std::move(spec));
  FrameStream stream = add_node(std::move(window), concatenated(ids_in(rows), results), false, node.needs_time);
  set_key(stream, over.partition);
  return stream;
}

FrameStream Lowering::lower_op(const Relation& node, const rel::Rank& rank) {
  const rel::Over& ranking = rank.ranking;
  const ColumnId place = ranking.calls[0].call.result;
  const bool is_final_at_once = ranking.method != OverSpec::Order::sorted;
  const bool is_long =
      rank.last > most_ranks_in_one_piece && (is_final_at_once || (batch_mode_ && !rank.prefers_later));
  if (is_long || ranking.method == OverSpec::Order::event_time || (is_final_at_once && node.needs_time)) {
    const auto limit = [&](const char* test, std::int64_t number) {
      return bind_call(test, {columns_.reference(place), literal(number, {TypeId::bigint})}, {});
    };
    return add_filter(lower_op(node, ranking), std::array{limit("<=", rank.last), limit(">=", rank.first)},
                      needed_of(node), node.needs_time);
  }
  KeyedInput input{lower_input(node, 0, concatenated(ranking.partition, columns_in(ranking.order))), ranking.partition};
  const FrameStream& rows = input.stream;
  RankSpec spec{rows.row,           place_order(ranking.order, rows), ranking.calls[0].kind, rank.first,  rank.last,
                rank.prefers_later, node.needed.contains(place),      rows.is_updating,      node.closing};
  Node top = keyed_node(
      node,
      "top of " + tables_under(node) + (ranking.partition.empty() ? "" : " by " + columns_.describe(ranking.partition)),
      {&input, 1});
  top.meaning += "; " + columns_[place].name + " from " + std::to_string(rank.first) + " to " +
                 std::to_string(rank.last) + " by (" + describe(ranking.order) +
                 (rank.prefers_later ? ") and lateness" : ")") + "; keeps (" + sql::describe(rows.row) + ")" +
                 (node.closing == Closing::never ? "; as it goes" : "; once closed");
  if (rows.is_updating) top.meaning += "; from changes";
  if (ranking.order.empty()) top.order = Order::arrival;
  const ColumnIds output = spec.shows_rank ? concatenated(ids_in(rows), {place}) : ids_in(rows);
  top.make = rank_operator(std::move(spec));
  FrameStream stream = add_node(std::move(top), output, node.is_updating, node.needs_time);
  set_key(stream, ranking.partition);
  return stream;
}

FrameStream Lowering::lower_op(const Relation& node, const rel::Sort& sort) {
  const Relation* below = node.inputs[0].get();
  // In a stream, ORDER BY with LIMIT is a top-N, whose changes have no order.
  if (!batch_mode_ && below->as<rel::Rank>() != nullptr && node.is_updating) return lower(node.inputs[0]);
  const bool starts_with_clock =
      node.inputs[0]->has_role(sort.order[0].column, TimeRole::Kind::processing_time) && !sort.order[0].descending;
  if (starts_with_clock) return lower(node.inputs[0]);
  if (!batch_mode_ && (node.is_updating || !sort.follows_time)) {
    ast::fail(node.position,
              "in a stream, ORDER BY needs a LIMIT, or begins with a time column that has a WATERMARK, ascending");
  }
  KeyedInput input{lower_input(node, 0, columns_in(sort.order)),
                   {},
                   sort.follows_time ? std::optional(sort.order[0].column) : std::nullopt};
  Node sorter = keyed_node(node, "sort of " + tables_under(node), {&input, 1});
  sorter.meaning = "order by (" + describe(sort.order) + "); keeps (" + sql::describe(input.stream.row) + ")";
  sorter.needs_end = !sort.follows_time;
  sorter.make = sort_operator({input.stream.row, place_order(sort.order, input.stream), sort.follows_time});
  return add_node(std::move(sorter), ids_in(input.stream), false, node.needs_time);
}

}  // namespace weir::sql
