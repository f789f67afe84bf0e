// Sources and sinks for a table of PostgreSQL. A record's fields are columns of the same names. docs/postgresql.md
// describes them.
//
//     const weir::PostgresDatabase shop{.url = "jdbc:postgresql://db/shop", .user = "weir"};
//     job.read(shop.table("orders").rows<Order>()).write(shop.table("archive.orders").upsert({"id"}));
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "weir/connectors/postgres/table.hpp"

namespace weir {

class [[nodiscard]] PostgresTable {
 public:
  explicit PostgresTable(postgres::TableAddress address) : address_(std::move(address)) {}

  /// A copy that is read in parallel.
  PostgresTable partitioned(postgres::ScanPartitions partitions) const {
    PostgresTable changed = *this;
    changed.scan_.partitions = std::move(partitions);
    return changed;
  }

  template <Record T>
  SourceOf<T> rows() const {
    return {scan(type_of<T>())};
  }

  AnySink append() const { return upsert({}); }
  /// Keeps the last record of each key, so the records of one key must all come to one subtask. `deleted_if` names a
  /// field of type bool that is no column: where it is true, the record deletes its key's row.
  AnySink upsert(std::vector<std::string> key, const std::string& deleted_if = {}) const;

 private:
  std::shared_ptr<const Source> scan(const Type& type) const;

  postgres::TableAddress address_;
  postgres::ScanOptions scan_;
};

struct PostgresDatabase {
  std::string url;  // jdbc:postgresql://HOST:PORT/DATABASE
  std::string user;
  std::string password;  // if it is empty, libpq looks in PGPASSWORD and ~/.pgpass

  PostgresTable table(std::string name) const {
    return PostgresTable({postgres::Server::parse(url, user, password), std::move(name)});
  }
};

}  // namespace weir
