// SQL's values to and from PostgreSQL's text.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "weir/connectors/postgres/table.hpp"
#include "weir/sql/connectors/connectors.hpp"

namespace weir::sql {

/// Throws a usage error for a type that PostgreSQL lacks.
postgres::JobColumn postgres_column(const StoredColumn& column);

std::shared_ptr<const postgres::RowDecoder> postgres_decoder(std::vector<StoredColumn> columns);
std::shared_ptr<const postgres::RowEncoder> postgres_encoder(std::vector<StoredColumn> columns);

/// An array for each column of `keys`, without the keys that no table can hold.
std::vector<std::string> postgres_arrays(std::span<const StoredColumn> columns, const Frame& keys);

}  // namespace weir::sql
