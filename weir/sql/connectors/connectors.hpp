// The tables of CREATE TABLE as sources and sinks of frames. docs/sql-connectors.md lists their options.
// Everything here throws usage errors, without a position.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "weir/core/error.hpp"
#include "weir/operators/graph.hpp"
#include "weir/sql/data/frame.hpp"
#include "weir/sql/functions/functions.hpp"

namespace weir::sql {

/// A column that the connector supplies or takes, so not a computed one.
struct StoredColumn {
  std::string name;
  DataType type;
  bool is_not_null = false;
  std::string metadata_key;  // empty for a physical column
  bool is_virtual = false;   // metadata that is only read
};

struct StoredTable {
  std::string name;
  std::vector<StoredColumn> columns;
  std::vector<std::string> primary_key;
  std::vector<std::string> partition_keys;
  std::map<std::string, std::string> options;
};

/// A usage error that is about one option, so that the planner can point at it.
class OptionError : public Error {
 public:
  OptionError(std::string option, const std::string& message)
      : Error(ErrorKind::usage, message), key(std::move(option)) {}

  std::string key;
};

/// What the planner must know of a table before it reads or writes it.
struct TableTraits {
  bool is_readable = false;
  bool is_writable = false;
  bool is_bounded = true;
  bool gives_changes = false;  // its rows may be updates and deletions
  bool takes_changes = false;
  /// Its sink keeps one row for each primary key. It then gets a key's rows in one subtask, in order, and the last one
  /// wins. An update_before may come without its other half, so it deletes its key unless a later row has that key.
  bool upserts = false;
};

/// Checks the options, and touches nothing.
TableTraits check_table(const StoredTable& table);

/// A condition that a reader applies as early as it can: before it decodes the other columns.
struct RowFilter {
  std::vector<std::size_t> columns;  // among the table's; they need not be among those that are read
  /// Gets a frame of those columns, and fills `rows` with the ones that pass. Each reader works on its own copy.
  std::function<void(const Frame& frame, std::vector<std::uint32_t>& rows)> select;
};

struct ReadRequest {
  std::vector<std::size_t> columns;  // among the table's, rising; perhaps none
  const Type* type;                  // from make_frame_type(), for those columns
  std::optional<RowFilter> filter;
  Locale locale;
  /// The part of `filter` that looks only at partition keys, and cannot fail.
  std::optional<RowFilter> partition_filter;
};

struct KeyedTable;

struct TableSource {
  /// Changes come in their order: from one subtask, or at least those of one row do.
  std::shared_ptr<const Source> source;
  BadRecords bad_records = BadRecords::fail;
  bool applies_filter = false;
  bool deletes_by_key = false;  // a deletion holds only the primary key, and means nothing if no row has that
  std::shared_ptr<const KeyedTable> keyed;  // if a lookup join can ask for single rows
};

TableSource open_source(const StoredTable& table, const ReadRequest& request);

/// It gets frames of the table's columns but the virtual ones, in their types, with NOT NULL enforced.
std::shared_ptr<const Sink> open_sink(const StoredTable& table, const Locale& locale);
/// Below the table's path. Empty unless `values` has each partition key.
std::string partition_folder(const StoredTable& table, const std::map<std::string, Value>& values,
                             const Locale& locale);

/// The table that FROM 'path' stands for, from a look at the file or folder.
StoredTable infer_table(const std::string& path, Storage& storage = local_storage());

/// The sink of a bare SELECT, which runs at parallelism 1. If the result `is_final`, it prints one table when its input
/// ends. Otherwise it prints rows as they come, with their kind of change if the result `is_updating`.
std::shared_ptr<const Sink> result_printer(const RowType& row, bool is_final, bool is_updating, const Locale& locale);
/// Such a table, for SHOW and DESCRIBE.
std::string format_table(const RowType& row, const Frame& frame, const Locale& locale);

}  // namespace weir::sql
