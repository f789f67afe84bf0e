// What the database says of a table, and how the job's names and types match it.
#pragma once

#include <string>
#include <vector>

#include "weir/connectors/postgres/connection.hpp"
#include "weir/connectors/postgres/table.hpp"

namespace weir::postgres {

struct FoundColumn {
  std::string name;
  std::string sql;        // the name, quoted
  std::string type;       // as it was declared
  std::string base_type;  // without domains, arrays and lengths
  bool is_array = false;
  bool is_string = false;

  /// Family::text for all types that have no family of their own.
  Family family() const;
};

struct FoundTable {
  /// A name that is not quoted is tried in lower case, as PostgreSQL would take it, and then as it is written. Throws a
  /// permanent error if there is no such table.
  static FoundTable find(Connection& connection, const std::string& name);

  /// The one with this name, or else the only one that differs in case alone. Throws if there is none.
  const FoundColumn& column(const std::string& name) const;
  /// Also throws if its type does not fit.
  const FoundColumn& column(const JobColumn& wanted) const;

  std::string schema;  // quoted
  std::string sql;     // the name with the schema, quoted
  std::string shown;   // the same for messages
  std::vector<FoundColumn> columns;
  std::vector<std::string> primary_key;  // quoted; empty unless it tells all rows apart
  std::string file;                      // that holds all its rows, if one does; a rewrite gives it another
  bool takes_copy = false;
};

/// The parts of "schema.table". Those that are not quoted come in lower case if it `folds`. Throws a usage error.
std::vector<std::string> split_table_name(const std::string& name, bool folds);

}  // namespace weir::postgres
