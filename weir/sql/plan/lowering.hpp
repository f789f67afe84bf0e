// Turns an optimised plan into nodes of the job's graph.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "weir/operators/windows/aggregation.hpp"
#include "weir/sql/operators/calc.hpp"
#include "weir/sql/plan/relation.hpp"

namespace weir::sql {

/// The frames that a relation has become.
struct FrameStream {
  std::size_t node = 0;
  std::size_t port = 0;
  RowType row;
  std::map<ColumnId, std::size_t> places;  // a renamed column shares the place of the original
  bool is_updating = false;
  bool is_timed = false;
  /// If it comes from a keyed operator: for each part of that key, the places that hold it.
  std::vector<std::set<std::size_t>> key;

  std::size_t place(ColumnId id) const { return places.at(id); }
  std::vector<std::size_t> places_of(const ColumnIds& ids) const;
};

std::map<ColumnId, std::size_t> places_in(const ColumnIds& ids);

class Lowering {
 public:
  Lowering(Graph& graph, Columns& columns, bool batch_mode)
      : graph_(graph), columns_(columns), batch_mode_(batch_mode) {}

  /// Of a sink without a connector, it gives the rows.
  FrameStream lower(const Rel& relation);
  FrameStream add_event_time(const FrameStream& input, ColumnId time, Duration delay, bool spares_deletions = false);

 private:
  struct KeyedInput {
    FrameStream stream;
    ColumnIds key;
    std::optional<ColumnId> time;  // for an operator that follows the time in this column
    bool follows_clock = false;    // in place of that column, which is a PROCTIME()
  };

  // lower_tables.cpp
  FrameStream lower_op(const Relation& node, const rel::Scan& scan);
  FrameStream lower_op(const Relation& node, const rel::External& external);
  FrameStream lower_op(const Relation& node, const rel::Values& values);
  FrameStream lower_op(const Relation& node, const rel::Sink& sink);

  // lowering.cpp
  FrameStream lower_op(const Relation& node, const rel::Project& project);
  FrameStream lower_op(const Relation& node, const rel::Filter& filter);
  FrameStream lower_op(const Relation& node, const rel::Watermark& watermark);
  FrameStream lower_op(const Relation& node, const rel::LateRows& late);
  FrameStream lower_op(const Relation& node, const rel::CurrentWatermark& watermark);
  FrameStream lower_op(const Relation& node, const rel::Window& window);
  FrameStream lower_op(const Relation& node, const rel::Union& all);
  FrameStream lower_op(const Relation& node, const rel::Unnest& op);
  FrameStream lower_op(const Relation& node, const rel::Repeat& op);

  RowType row_of(const ColumnIds& ids) const;
  const Type& frame_type(const RowType& row, bool is_updating);
  /// Adds the node, whose main port gives `ids`.
  FrameStream add_node(Node node, const ColumnIds& ids, bool is_updating, bool is_timed);
  void connect(Node& node, const FrameStream& from, Edge edge = {}) const;
  /// The input's columns come first if it `extends` them.
  FrameStream add_calc(const FrameStream& input, const std::string& name, OperatorFactory make, const ColumnIds& ids,
                       bool is_timed, bool extends = false);
  FrameStream add_projection(const FrameStream& input, const ColumnIds& ids, std::span<const Expr> values,
                             bool is_timed);
  FrameStream add_filter(const FrameStream& input, std::span<const Expr> conditions, const ColumnIds& kept,
                         bool is_timed);
  /// Exactly these columns, in this order.
  FrameStream narrowed(const FrameStream& input, const ColumnIds& ids);
  static Evaluator evaluator_for(const std::map<ColumnId, std::size_t>& places, std::span<const Expr> values);
  static ColumnIds needed_of(const Relation& node);

  // lower_keyed.cpp
  FrameStream lower_input(const Relation& node, std::size_t index, const ColumnIds& used);
  Node keyed_node(const Relation& relation, std::string name, std::span<KeyedInput> inputs);
  /// The table under `node`, if a temporal join reads its changes and its deletions hold only their key.
  static const StoredTable* tombstone_history(const Relation& node);
  FrameStream add_deletion_times(const Relation& versions, const KeyedInput& input);

  // lower_groups.cpp
  FrameStream lower_op(const Relation& node, const rel::Aggregate& aggregate);
  void set_window(Node& node, const rel::Window& window, const AggregationSpec& aggregation) const;

  // lower_joins.cpp
  FrameStream lower_op(const Relation& node, const rel::Join& join);
  FrameStream lower_lookup(const Relation& node, const rel::Join& join, const ColumnIds& used);
  JoinShape shape_of(const Relation& node, const FrameStream& left, const FrameStream& right, ColumnIds& output) const;

  // lower_ordered.cpp
  FrameStream lower_op(const Relation& node, const rel::Over& over);
  FrameStream lower_op(const Relation& node, const rel::Rank& rank);
  FrameStream lower_op(const Relation& node, const rel::Sort& sort);
  std::string describe(const std::vector<rel::OrderKey>& order) const;

  // lower_changes.cpp
  /// add_projection(), but a row is taken back with the values that it had, also with those of NOW() or RAND().
  FrameStream add_repeatable_projection(const Relation& node, const FrameStream& input, ColumnIds ids,
                                        std::vector<Expr> values);
  /// For a table of changes with a primary key, which `rows` holds.
  FrameStream add_key_tracking(const Relation& node, const FrameStream& rows, const ColumnIds& key,
                               bool deletes_by_key);
  /// Makes the updating `rows`, which are the sink's columns `ids`, hold one row for each primary key.
  FrameStream add_upsert(const Relation& node, const FrameStream& rows, const ColumnIds& ids);
  /// How `rows`, which are in the table's columns and have passed add_upsert() if they update, get to its sink.
  static Edge edge_to_table(const StoredTable& table, const FrameStream& rows);

  Graph& graph_;
  Columns& columns_;
  bool batch_mode_;
  std::vector<Calc> steps_;                  // every projection and filter, for a lookup join to run by itself
  std::shared_ptr<const KeyedTable> keyed_;  // of the last table that was opened, for the same
  std::map<const Relation*, FrameStream> done_;
  std::map<const Relation*, FrameStream> late_rows_;  // by the watermark
};

}  // namespace weir::sql
