// The connector 'jdbc', for PostgreSQL: its options, and its scan, lookups and sink.
#include "weir/connectors/postgres/catalog.hpp"
#include "weir/connectors/postgres/key_query.hpp"
#include "weir/sql/connectors/connector.hpp"
#include "weir/sql/connectors/jdbc_values.hpp"
#include "weir/sql/operators/lookup_join.hpp"

namespace weir::sql {
namespace {

/// Makes a usage error of `check` point at the option. Unlike TableOptions::read(), it does not show the value.
void check_option(const std::string& key, FunctionRef<void()> check) {
  try {
    check();
  } catch (const Error& error) {
    throw OptionError(key, error.what());
  }
}

postgres::TableAddress read_table_address(TableOptions& options) {
  const std::string url = options.required("url");
  postgres::TableAddress address{.name = options.required("table-name")};
  check_option("url", [&] {
    address.server =
        postgres::Server::parse(url, options.text("username").value_or(""), options.text("password").value_or(""));
  });
  check_option("table-name", [&] { postgres::split_table_name(address.name, false); });
  return address;
}

postgres::ScanOptions read_scan_options(TableOptions& options) {
  postgres::ScanOptions scan;
  // MySQL's driver gave a meaning to a negative size.
  scan.fetch_size = static_cast<std::size_t>(
      std::max<std::int64_t>(options.integer("scan.fetch-size", INT32_MIN, INT32_MAX).value_or(0), 0));
  const auto column = options.text("scan.partition.column");
  const auto count = options.integer("scan.partition.num", 1, postgres::ScanOptions::most_partitions);
  const auto lower = options.integer("scan.partition.lower-bound", INT64_MIN);
  const auto upper = options.integer("scan.partition.upper-bound", lower.value_or(INT64_MIN));
  if (column && count && lower && upper) {
    scan.partitions = {*column, static_cast<std::uint32_t>(*count), *lower, *upper};
  } else if (column || count || lower || upper) {
    throw_usage(
        "'scan.partition.column', 'scan.partition.num', 'scan.partition.lower-bound' and "
        "'scan.partition.upper-bound' go together");
  }
  return scan;
}

LookupCacheOptions read_cache_options(TableOptions& options) {
  constexpr std::int64_t usual_rows = 1'000'000;
  const std::string prefix = "lookup.partial-cache.";
  const bool is_partial = options.choice("lookup.cache", {"none", "partial"}) == 1;
  auto rows = options.integer(prefix + "max-rows", 1);
  auto after_write = options.duration(prefix + "expire-after-write");
  const auto after_access = options.duration(prefix + "expire-after-access");
  const bool keeps_missing_keys =
      options.flag(prefix + "cache-missing-key", options.flag("lookup.cache.caching-missing-key", true));
  // The older options need no 'lookup.cache'.
  const std::int64_t older_rows = options.integer("lookup.cache.max-rows", -1).value_or(0);
  const auto older_ttl = options.duration("lookup.cache.ttl");
  if (older_rows > 0 && older_ttl) {
    rows = older_rows;
    after_write = older_ttl;
  } else if (!is_partial) {
    return {};
  }
  if (!rows && !after_write && !after_access)
    throw OptionError("lookup.cache", "a cache needs '" + prefix + "max-rows' or '" + prefix + "expire-after-write'");
  return {static_cast<std::size_t>(rows.value_or(usual_rows)), after_write.value_or(Duration::max()),
          after_access.value_or(Duration::max()), keeps_missing_keys};
}

struct JdbcTable {
  TableSource open_source(const ReadRequest& request) const {
    std::vector<StoredColumn> read;
    for (const std::size_t column : request.columns) read.push_back(columns[column]);
    const auto decoder = postgres_decoder(std::move(read));
    const auto open = [table = *this, decoder, type = request.type](const std::vector<KeyedTable::KeyPart>& key,
                                                                    const Monitor& monitor,
                                                                    const std::stop_token& stop) {
      std::vector<StoredColumn> parts;
      std::vector<postgres::JobColumn> wanted;
      for (const KeyedTable::KeyPart& part : key)
        wanted.push_back(postgres_column(parts.emplace_back(StoredColumn{table.columns[part.column].name, part.type})));
      const auto query = std::make_shared<postgres::KeyQuery>(table.address, std::move(wanted), decoder, monitor, stop);
      return [query, parts, type](const Frame& keys) {
        Column rows(*type);
        query->find(postgres_arrays(parts, keys), rows);
        return rows.empty() ? Frame() : frame_of(rows);
      };
    };
    return {.source = postgres::make_scan(address, scan, decoder),
            .keyed = std::make_shared<const KeyedTable>(KeyedTable{open, cache})};
  }

  std::vector<StoredColumn> columns;
  postgres::TableAddress address;
  postgres::ScanOptions scan;
  LookupCacheOptions cache;
};

}  // namespace

Connector jdbc_connector(const StoredTable& table, TableOptions& options) {
  const JdbcTable jdbc{table.columns, read_table_address(options), read_scan_options(options),
                       read_cache_options(options)};
  auto encoder = postgres_encoder(table.columns);
  options.accept({"driver", "connection.max-retry-timeout", "scan.auto-commit", "lookup.max-retries",
                  "filter.handling.policy", "sink.buffer-flush.max-rows", "sink.buffer-flush.interval",
                  "sink.max-retries"});
  const auto open_sink = [address = jdbc.address, key = table.primary_key, encoder](const Locale& /*locale*/) {
    return postgres::make_sink(address, key, [encoder](const Type& /*type*/) { return encoder; });
  };
  return {.open_source = [jdbc](const ReadRequest& request) { return jdbc.open_source(request); },
          .open_sink = open_sink,
          .takes_changes = !table.primary_key.empty(),
          .upserts = !table.primary_key.empty()};
}

}  // namespace weir::sql
