// Where rows come from and go to: tables, the job's own streams, VALUES and results.
#include <algorithm>

#include "weir/connectors/basic/sequence.hpp"
#include "weir/connectors/files/replacing_sink.hpp"
#include "weir/operators/plan.hpp"
#include "weir/operators/source_operator.hpp"
#include "weir/sql/functions/failures.hpp"
#include "weir/sql/plan/binder.hpp"
#include "weir/sql/plan/lowering.hpp"

namespace weir::sql {
namespace {

Node source_node(std::string name, std::shared_ptr<const Source> source) {
  Node node{.name = std::move(name), .make = make_source_operator, .blocking = source->traits().blocking};
  node.source = std::move(source);
  return node;
}

/// Those of a scan's conditions that the name of a folder decides.
std::vector<Expr> partition_conditions(const Relation& node) {
  const rel::Scan& scan = *node.as<rel::Scan>();
  ColumnSet keys;
  for (std::size_t index = 0; index < node.output.size(); ++index) {
    if (std::ranges::count(scan.table->partition_keys, scan.table->columns[index].name) > 0)
      keys.insert(node.output[index]);
  }
  std::vector<Expr> conditions = scan.filter;
  std::erase_if(conditions, [&](const Expr& condition) {
    return keys.empty() || !std::ranges::includes(keys, columns_of(condition)) || !cannot_fail(condition);
  });
  return conditions;
}

}  // namespace

FrameStream Lowering::lower_op(const Relation& node, const rel::Scan& scan) {
  const auto indexes_of = [&](const ColumnSet& wanted, ColumnIds& ids) {
    std::vector<std::size_t> indexes;
    for (std::size_t index = 0; index < node.output.size(); ++index) {
      if (!wanted.contains(node.output[index])) continue;
      indexes.push_back(index);
      ids.push_back(node.output[index]);
    }
    return indexes;
  };
  const auto row_filter = [&](const std::vector<Expr>& conditions) -> std::optional<RowFilter> {
    if (conditions.empty()) return std::nullopt;
    ColumnIds ids;
    std::vector<std::size_t> indexes = indexes_of(columns_of(conjunction(conditions)), ids);
    return RowFilter{std::move(indexes), [evaluator = evaluator_for(places_in(ids), conditions)](
                                             const Frame& frame, std::vector<std::uint32_t>& rows) mutable {
                       evaluator.select(frame, nullptr, rows);
                     }};
  };
  const auto open = [&](const ColumnSet& wanted, bool filters, ColumnIds& ids) {
    ReadRequest request{
        .columns = indexes_of(wanted, ids), .type = &frame_type(row_of(ids), node.is_updating), .locale = scan.locale};
    if (filters) {
      request.filter = row_filter(scan.filter);
      request.partition_filter = row_filter(partition_conditions(node));
    }
    TableSource source;
    at_position(node.position, [&] { source = open_source(*scan.table, request); });
    return source;
  };
  // A change may name its row by the key alone, so filters wait until the row is known.
  const ColumnIds key = node.is_updating && !scan.is_version_history ? primary_key_of(node) : ColumnIds{};
  ColumnIds ids;
  TableSource source;
  if (!scan.filter.empty() && key.empty()) source = open(node.needed, true, ids);
  const bool is_filtered = source.applies_filter;
  if (!is_filtered) {
    ColumnSet wanted = columns_of(conjunction(scan.filter));
    wanted.insert(key.begin(), key.end());
    wanted.insert(node.needed.begin(), node.needed.end());
    source = open(wanted, false, ids = {});
  }
  Node reader = source_node(scan.table->name, source.source);
  reader.bad_records = source.bad_records;
  keyed_ = source.keyed;
  reader.remark = "reads " + (ids.empty() ? "no column" : columns_.describe(ids));
  if (is_filtered) reader.remark += " where " + columns_.describe(conjunction(scan.filter));
  FrameStream stream = add_node(std::move(reader), ids, node.is_updating, false);
  if (!key.empty()) stream = add_key_tracking(node, stream, key, source.deletes_by_key);
  if (is_filtered || scan.filter.empty()) return narrowed(stream, needed_of(node));
  return add_filter(stream, scan.filter, needed_of(node), false);
}

FrameStream Lowering::lower_op(const Relation& node, const rel::External& external) {
  const FrameStream stream{external.node,          0,     row_of(node.output),
                           places_in(node.output), false, graph_.nodes[external.node].ports[0].timed};
  // The frames get this plan's own type, and lose their time unless something follows it.
  std::vector<Expr> values;
  for (const ColumnId id : needed_of(node)) values.push_back(columns_.reference(id));
  return add_projection(stream, needed_of(node), values, node.needs_time);
}

FrameStream Lowering::lower_op(const Relation& node, const rel::Values& values) {
  Node once = source_node("values", sequence(0, 0).make_source());
  once.ports = {{.type = &type_of<std::int64_t>()}};
  graph_.nodes.push_back(std::move(once));
  return add_calc({graph_.nodes.size() - 1}, "rows", values_operator(row_of(node.output), values.rows), node.output,
                  false);
}

FrameStream Lowering::lower_op(const Relation& node, const rel::Sink& sink) {
  const FrameStream input = lower(node.inputs[0]);
  // The columns take the names of the sink's.
  ColumnIds ids;
  std::vector<Expr> values;
  for (const ColumnId id : sink.columns) {
    ids.push_back(columns_.add(sink.row[ids.size()].name, sink.row[ids.size()].type));
    values.push_back(columns_.reference(id));
  }
  FrameStream rows = add_projection(input, ids, values, node.needs_time && input.is_timed);
  if (!sink.table && !sink.prints) return rows;
  if (sink.table && rows.is_updating && !sink.table->primary_key.empty()) rows = add_upsert(node, rows, ids);
  const Type& type = *graph_.nodes[rows.node].ports[0].type;
  Node writer;
  at_position(node.position, [&] {
    writer = sink_node(sink.table ? open_sink(*sink.table, sink.locale)
                                  : result_printer(sink.row, batch_mode_, rows.is_updating, sink.locale),
                       type);
  });
  writer.name = sink.table ? "into " + sink.table->name : "result";
  writer.writes_changelog = rows.is_updating;
  writer.overwrites = sink.overwrites;
  if (sink.overwrites) {
    if (writer.sink->traits().folder.empty())
      ast::fail(node.position, "only a table of files can be overwritten; use INSERT INTO");
    writer.sink = replacing_sink(writer.sink, !sink.table->partition_keys.empty(),
                                 partition_folder(*sink.table, sink.static_partition, sink.locale));
  }
  connect(writer, rows, sink.table ? edge_to_table(*sink.table, rows) : Edge{.partitioning = Partitioning::global});
  return add_node(std::move(writer), ids, rows.is_updating, false);
}

}  // namespace weir::sql
