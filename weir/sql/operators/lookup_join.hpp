// The lookup join, which joins each row with a table's rows as it comes.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <vector>

#include "weir/sql/operators/time_operators.hpp"

namespace weir::sql {

struct LookupCacheOptions {
  std::size_t most_rows = 0;  // a key without rows counts as one; 0 is no cache
  Duration after_write = Duration::max();
  Duration after_access = Duration::max();
  bool keeps_missing_keys = true;
};

/// A table that can be asked for the rows of some keys.
struct KeyedTable {
  struct KeyPart {
    std::size_t column;  // among the table's
    DataType type;       // of the values that are asked for, which may be wider than the column's
  };
  /// Gets distinct keys without NULLs, and gives at least their rows, as the table's source would. It may block.
  using Find = std::function<Frame(const Frame& keys)>;

  std::function<Find(const std::vector<KeyPart>&, const Monitor&, const std::stop_token&)> open;
  LookupCacheOptions cache;
};

struct LookupSpec {
  JoinShape shape;  // inner or left
  /// The key columns of each side.
  std::vector<std::size_t> left_keys;
  std::vector<std::size_t> right_keys;
  /// A bounded source of frames, and what turns each of them into a frame of right rows.
  std::shared_ptr<const Source> source;
  const Type* source_type = nullptr;
  BadRecords bad_records = BadRecords::fail;
  std::function<Frame(const Frame&, Environment&)> prepare;

  /// If it is set, each batch asks it for the first keys, which are these parts. Otherwise all of the source is read
  /// into memory, once.
  std::shared_ptr<const KeyedTable> keyed;
  std::vector<KeyedTable::KeyPart> asked;
  /// The input updates, and is keyed by its whole rows. A row is taken back with the partners that it had.
  bool remembers_partners = false;
};

/// Has one input, and keeps its times and marks. It blocks.
OperatorFactory lookup_join_operator(LookupSpec spec);

}  // namespace weir::sql
