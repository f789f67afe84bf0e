// The operators without state, and what adds any node to the graph.
#include "weir/sql/plan/lowering.hpp"

#include <algorithm>
#include <numeric>

#include "weir/operators/time_assigners.hpp"
#include "weir/sql/data/row_codec.hpp"
#include "weir/sql/operators/watermark_readers.hpp"

namespace weir::sql {
namespace {

// So few that even rows which each give thousands make a batch of a bearable size.
constexpr std::size_t rows_to_expand = 256;

/// Where the input's key is in an output whose columns are copies of these places, or nothing if it is not all there.
std::vector<std::set<std::size_t>> moved_key(const FrameStream& input,
                                             std::span<const std::optional<std::size_t>> sources) {
  std::vector<std::set<std::size_t>> key;
  for (const std::set<std::size_t>& part : input.key) {
    std::set<std::size_t>& places = key.emplace_back();
    for (std::size_t place = 0; place < sources.size(); ++place) {
      if (sources[place] && part.contains(*sources[place])) places.insert(place);
    }
  }
  return key;
}

}  // namespace

std::map<ColumnId, std::size_t> places_in(const ColumnIds& ids) {
  std::map<ColumnId, std::size_t> places;
  for (std::size_t place = 0; place < ids.size(); ++place) places.emplace(ids[place], place);
  return places;
}

std::vector<std::size_t> FrameStream::places_of(const ColumnIds& ids) const {
  std::vector<std::size_t> all;
  for (const ColumnId id : ids) all.push_back(place(id));
  return all;
}

FrameStream Lowering::lower(const Rel& relation) {
  if (const auto found = done_.find(relation.get()); found != done_.end()) return found->second;
  FrameStream stream = std::visit([&](const auto& op) { return lower_op(*relation, op); }, relation->op);
  return done_[relation.get()] = std::move(stream);
}

RowType Lowering::row_of(const ColumnIds& ids) const {
  RowType row;
  for (const ColumnId id : ids) row.push_back(columns_[id]);
  return row;
}

const Type& Lowering::frame_type(const RowType& row, bool is_updating) {
  return *graph_.derived_types.emplace_back(make_frame_type(row, is_updating));
}

ColumnIds Lowering::needed_of(const Relation& node) {
  ColumnIds ids = node.output;
  std::erase_if(ids, [&](ColumnId id) { return !node.needed.contains(id); });
  return ids;
}

FrameStream Lowering::add_node(Node node, const ColumnIds& ids, bool is_updating, bool is_timed) {
  FrameStream stream{graph_.nodes.size(), 0, row_of(ids), places_in(ids), is_updating, is_timed};
  node.ports.insert(node.ports.begin(), {.type = &frame_type(stream.row, is_updating), .timed = is_timed});
  graph_.nodes.push_back(std::move(node));
  return stream;
}

void Lowering::connect(Node& node, const FrameStream& from, Edge edge) const {
  edge.from = from.node;
  edge.port = from.port;
  if (edge.input == node.input_types.size()) node.input_types.push_back(graph_.nodes[from.node].ports[from.port].type);
  node.inputs.push_back(std::move(edge));
}

FrameStream Lowering::add_calc(const FrameStream& input, const std::string& name, OperatorFactory make,
                               const ColumnIds& ids, bool is_timed, bool extends) {
  Node node{.name = name, .make = std::move(make)};
  node.is_transform = true;
  connect(node, input);
  if (!extends) return add_node(std::move(node), ids, input.is_updating, is_timed);
  FrameStream stream = input;
  for (const ColumnId id : ids) {
    stream.places[id] = stream.row.size();
    stream.row.push_back(columns_[id]);
  }
  std::tie(stream.node, stream.port, stream.is_timed) = std::tuple(graph_.nodes.size(), 0, is_timed);
  node.ports = {{.type = &frame_type(stream.row, stream.is_updating), .timed = is_timed}};
  graph_.nodes.push_back(std::move(node));
  return stream;
}

Evaluator Lowering::evaluator_for(const std::map<ColumnId, std::size_t>& places, std::span<const Expr> values) {
  // Columns with the same place become one, and a part that several values share stays one.
  std::map<const Expression*, Expr> placed;
  const std::function<Expr(const Expr&)> place = [&](const Expr& value) {
    Expr& known = placed[value.get()];
    if (known) return known;
    if (value->kind == Expression::Kind::column)
      return known = column(static_cast<ColumnId>(places.at(value->column)), value->type);
    return known = rewrite(value, [&](const Expr& part) { return part == value ? nullptr : place(part); });
  };
  std::vector<Expr> outputs(values.size());
  std::ranges::transform(values, outputs.begin(), place);
  std::size_t width = 0;
  for (const auto& [column, at] : places) width = std::max(width, at + 1);
  ColumnIds inputs(width);
  std::iota(inputs.begin(), inputs.end(), 0);
  return {outputs, inputs};
}

FrameStream Lowering::add_projection(const FrameStream& input, const ColumnIds& ids, std::span<const Expr> values,
                                     bool is_timed) {
  FrameStream stream = add_calc(
      input, "select", calc_operator(steps_.emplace_back(project(evaluator_for(input.places, values)))), ids, is_timed);
  std::vector<std::optional<std::size_t>> sources;
  for (const Expr& value : values) {
    sources.push_back(value->kind == Expression::Kind::column ? std::optional(input.place(value->column))
                                                              : std::nullopt);
  }
  stream.key = moved_key(input, sources);
  return stream;
}

FrameStream Lowering::add_filter(const FrameStream& input, std::span<const Expr> conditions, const ColumnIds& kept,
                                 bool is_timed) {
  const std::vector<std::size_t> places = input.places_of(kept);
  FrameStream stream = add_calc(
      input, "where", calc_operator(steps_.emplace_back(filter(evaluator_for(input.places, conditions), places))), kept,
      is_timed);
  stream.key = moved_key(input, std::vector<std::optional<std::size_t>>(places.begin(), places.end()));
  graph_.nodes.back().remark = columns_.describe(conjunction({conditions.begin(), conditions.end()}));
  return stream;
}

FrameStream Lowering::narrowed(const FrameStream& input, const ColumnIds& ids) {
  const std::vector<std::size_t> places = input.places_of(ids);
  if (places.size() == input.row.size() && std::ranges::adjacent_find(places, std::greater_equal<>()) == places.end()) {
    FrameStream same = input;
    same.places = places_in(ids);
    return same;
  }
  std::vector<Expr> values;
  for (const ColumnId id : ids) values.push_back(columns_.reference(id));
  return add_projection(input, ids, values, input.is_timed);
}

FrameStream Lowering::lower_op(const Relation& node, const rel::Project& project) {
  FrameStream input = lower(node.inputs[0]);
  ColumnIds ids;
  std::vector<Expr> values;
  for (std::size_t index = 0; index < node.output.size(); ++index) {
    if (!node.needed.contains(node.output[index])) continue;
    ids.push_back(node.output[index]);
    values.push_back(project.values[index]);
  }
  if (std::ranges::any_of(values, [](const Expr& value) { return value->kind != Expression::Kind::column; })) {
    return add_repeatable_projection(node, input, ids, values);
  }
  std::map<ColumnId, std::size_t> places;
  for (std::size_t index = 0; index < ids.size(); ++index) places[ids[index]] = input.place(values[index]->column);
  input.places = std::move(places);
  return input;
}

FrameStream Lowering::lower_op(const Relation& node, const rel::Filter& filter) {
  const FrameStream input = lower(node.inputs[0]);
  const Expr condition = conjunction(filter.conditions);
  const ColumnIds kept = needed_of(node);
  FrameStream stream;
  if (!input.is_updating || condition->is_deterministic) {
    stream = add_filter(input, filter.conditions, kept, node.needs_time);
  } else {
    std::vector<Expr> values{condition};
    for (const ColumnId id : kept) values.push_back(columns_.reference(id));
    const ColumnId passes = columns_.add(condition);
    stream = add_filter(add_repeatable_projection(node, input, concatenated({passes}, kept), values),
                        std::array{columns_.reference(passes)}, kept, false);
  }
  if (node.inputs[0]->as<rel::Aggregate>() != nullptr) graph_.nodes[stream.node].name = "having";
  return stream;
}

FrameStream Lowering::add_event_time(const FrameStream& input, ColumnId time, Duration delay, bool spares_deletions) {
  const BatchFunction stamp = stamp_from(input.place(time), columns_[time], spares_deletions);
  FrameStream stream = add_calc(input, "watermark", event_time_operator(stamp, delay, {}), {}, true, true);
  Node& node = graph_.nodes.back();
  node.is_transform = false;
  node.assigns_time = node.stamps_event_time = true;
  return stream;
}

FrameStream Lowering::lower_op(const Relation& node, const rel::Watermark& watermark) {
  FrameStream stream =
      add_event_time(lower(node.inputs[0]), watermark.time, watermark.delay, tombstone_history(node) != nullptr);
  if (!watermark.diverts_late_rows) return stream;
  stream = add_calc(stream, "late rows", late_rows_operator(), {}, true, true);
  Node& divider = graph_.nodes.back();
  divider.is_transform = false;
  divider.reads_marks = MarkNeed::all();
  divider.ports.push_back({"late rows", divider.ports[0].type});
  FrameStream& late = late_rows_[&node] = stream;
  late.port = 1;
  late.is_timed = false;
  return stream;
}

FrameStream Lowering::lower_op(const Relation& node, const rel::LateRows& /*late*/) {
  lower(node.inputs[0]);
  return late_rows_.at(node.inputs[0].get());
}

FrameStream Lowering::lower_op(const Relation& node, const rel::CurrentWatermark& watermark) {
  FrameStream stream = add_calc(lower(node.inputs[0]), "current watermark", current_watermark_operator(),
                                {watermark.result}, node.needs_time, true);
  graph_.nodes.back().is_transform = false;
  if (!batch_mode_) graph_.nodes.back().reads_marks = MarkNeed::all();
  return stream;
}

FrameStream Lowering::lower_op(const Relation& node, const rel::Window& window) {
  const FrameStream input = lower(node.inputs[0]);
  const Calc assign =
      assign_windows(window.grid.value(), input.place(window.time), columns_[window.time].type, window.zone);
  FrameStream stream =
      add_calc(input, "windows", calc_operator(assign, window.grid->overlaps() ? rows_to_expand : SIZE_MAX),
               {window.start, window.end, window.last_time}, node.needs_time, true);
  graph_.nodes.back().reads_marks = window.grid->mark_need();
  graph_.nodes.back().remark = window.grid->describe();
  return stream;
}

FrameStream Lowering::lower_op(const Relation& node, const rel::Union& all) {
  const ColumnIds ids = needed_of(node);
  std::vector<Expr> values;
  for (const ColumnId id : ids) values.push_back(columns_.reference(id));
  const Edge by_whole_row{.partitioning = Partitioning::hash, .extract_keys = [](Batch& batch) {
                            make_keys(frame_of(batch.rows).columns, batch.size(), batch.keys);
                          }};
  Node merged{.name = "union", .make = calc_operator(project(evaluator_for(places_in(ids), values)))};
  for (std::size_t part = 0; part < node.inputs.size(); ++part) {
    ColumnIds sources;
    for (std::size_t index = 0; index < node.output.size(); ++index) {
      if (node.needed.contains(node.output[index])) sources.push_back(all.sources[part][index]);
    }
    const FrameStream input = narrowed(lower(node.inputs[part]), sources);
    // A row and its retraction must take the same way, so neither may be dealt to whoever is free.
    connect(merged, input, input.is_updating ? by_whole_row : Edge{});
  }
  return add_node(std::move(merged), ids, node.is_updating, node.needs_time);
}

FrameStream Lowering::lower_op(const Relation& node, const rel::Unnest& op) {
  const FrameStream input = lower(node.inputs[0]);
  const Calc spread = unnest(input.place(op.collection), columns_[op.collection].type, op.spreads_rows,
                             op.ordinal.has_value(), op.keeps_empty);
  return add_calc(input, "unnest", calc_operator(spread, rows_to_expand),
                  op.ordinal ? concatenated(op.parts, {*op.ordinal}) : op.parts, node.needs_time, true);
}

FrameStream Lowering::lower_op(const Relation& node, const rel::Repeat& op) {
  const FrameStream input = lower(node.inputs[0]);
  return add_calc(input, "repeat", calc_operator(repeat(input.place(op.count)), rows_to_expand), {}, node.needs_time,
                  true);
}

}  // namespace weir::sql
