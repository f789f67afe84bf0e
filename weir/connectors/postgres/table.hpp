// What SQL and C++ jobs both make their PostgreSQL sources and sinks from: a table, and how its rows turn into text.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "weir/connectors/postgres/server.hpp"
#include "weir/operators/sink.hpp"
#include "weir/operators/source.hpp"

namespace weir::postgres {

class Result;

/// The kinds of value that have a text of their own. A column takes those of its kind, and all but bytea take `text`.
enum class Family : std::uint8_t { boolean, integer, number, text, bytes, date, time, timestamp, interval };

/// A column as the job has it.
struct JobColumn {
  std::string name;
  std::string type;  // for errors
  Family family = Family::text;
  bool is_array = false;
};

struct TableAddress {
  Server server;
  std::string name;  // "orders", "shop.orders" or "\"Odd.Name\""
};

/// Any thread may use it.
class RowDecoder {
 public:
  virtual ~RowDecoder() = default;
  virtual std::vector<JobColumn> columns() const = 0;
  /// Appends `count` rows of `result`, whose first columns are those. Throws for a value that does not fit.
  virtual void decode(const Result& result, std::size_t first, std::size_t count, Column& out) const = 0;
};

/// Any thread may use it.
class RowEncoder {
 public:
  virtual ~RowEncoder() = default;
  virtual std::vector<JobColumn> columns() const = 0;
  /// Appends some of a row's columns as a line of COPY's text format.
  virtual void append(std::string& out, const Column& rows, std::size_t row,
                      std::span<const std::size_t> columns) const = 0;
  /// Whether the row stands for the removal of its key.
  virtual bool deletes(const Column& rows, std::size_t row) const = 0;
};

/// Cuts a scan into `count` ranges of a column. The bounds only place the cuts: the outer ranges have no end.
struct ScanPartitions {
  std::string column;  // numbers, or dates and timestamps, whose bounds are milliseconds since 1970
  std::uint32_t count = 1;
  std::int64_t lower = 0;
  std::int64_t upper = 0;
};

struct ScanOptions {
  static constexpr std::uint32_t most_partitions = 10'000;

  std::optional<ScanPartitions> partitions;
  std::size_t fetch_size = 0;  // the most rows of one request; 0 goes by their size alone
};

std::shared_ptr<const Source> make_scan(TableAddress table, ScanOptions options,
                                        std::shared_ptr<const RowDecoder> decoder);

/// It throws a usage error if records of that type cannot be written.
using EncoderFactory = std::function<std::shared_ptr<const RowEncoder>(const Type&)>;

/// Without a `key`, it appends.
std::shared_ptr<const Sink> make_sink(TableAddress table, std::vector<std::string> key, EncoderFactory make_encoder);

}  // namespace weir::postgres
