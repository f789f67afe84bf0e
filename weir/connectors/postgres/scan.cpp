// The source that reads a table once, through a cursor, in an order that lets it go on after any row.
#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "weir/connectors/postgres/catalog.hpp"
#include "weir/core/backoff.hpp"
#include "weir/core/encoding.hpp"
#include "weir/core/failure_relay.hpp"
#include "weir/core/text.hpp"

namespace weir::postgres {
namespace {

/// A split's detail. The range without a lower end has the NULLs too.
struct ScanRange {
  std::string column;
  std::optional<std::int64_t> from;
  std::optional<std::int64_t> below;
};
WEIR_RECORD(ScanRange, column, from, below)

struct ScanPosition {
  std::string order;  // in words; the rest means nothing in another
  std::uint64_t rows = 0;
  std::vector<std::string> last;  // the last row's values in the columns of that order
};
WEIR_RECORD(ScanPosition, order, rows, last)

/// Rows of the job's columns, followed by those of the order. An empty page is the last.
struct ScanPage {
  Result rows;
  std::size_t job_columns = 0;
  ScanPosition start;

  ScanPosition position_after(std::size_t count) const {
    ScanPosition position = start;
    position.rows += count;
    for (std::size_t part = 0; count > 0 && part < position.last.size(); ++part)
      position.last[part] = rows.text(count - 1, job_columns + part);
    return position;
  }
};

class ScanQuery {
 public:
  ScanQuery(const FoundTable& table, std::span<const JobColumn> columns) : table_(table) {
    for (const JobColumn& column : columns) selected_.push_back(table.column(column).sql);
    if (!table.primary_key.empty()) {
      marks_ = sorted_by_ = table.primary_key;
      order_ = "by the key " + join(marks_);
    } else if (!table.file.empty()) {
      marks_ = {"ctid"};
      order_ = "as it lies in file " + table.file;
    } else {
      // Rows that tie are equal, so a count tells the place.
      for (const std::string& column : selected_) sorted_by_.push_back(column + "::text COLLATE \"C\"");
      order_ = "sorted by " + join(selected_);
    }
  }

  void limit_to(const ScanRange& range) {
    if (range.column.empty()) return;
    const FoundColumn& column = table_.column(range.column);
    const bool is_time = column.family() == Family::date || column.family() == Family::timestamp;
    if (column.is_array || (!is_time && column.family() != Family::integer && column.family() != Family::number))
      throw_permanent("the partition column " + column.name + " must hold numbers, dates or timestamps");
    const auto bound = [&](std::int64_t value) {
      const std::string number = parameter(std::to_string(value)) + "::bigint";
      return is_time ? "to_timestamp(" + number + " / 1000.0)" : number;
    };
    if (range.from) conditions_.push_back(column.sql + " >= " + bound(*range.from));
    if (!range.below) return;
    const std::string test = column.sql + " < " + bound(*range.below);
    conditions_.push_back(range.from ? test : "(" + test + " OR " + column.sql + " IS NULL)");
  }

  /// Declares the cursor `rows`, and makes `position` one of this order.
  void open(Connection& connection, ScanPosition& position) {
    if (position.rows == 0) position = {order_, 0, std::vector<std::string>(marks_.size())};
    if (position.order != order_) {
      throw_permanent("it was read in part " + position.order + ", and would now be read " + order_ +
                      "; start over with --fresh");
    }
    if (position.rows > 0 && !marks_.empty()) {
      std::vector<std::string> values;
      for (const std::string& value : position.last) values.push_back(parameter(value));
      conditions_.push_back("(" + join(marks_) + ") > (" + join(values) + ")");
    }
    selected_.insert(selected_.end(), marks_.begin(), marks_.end());
    std::string query = "SELECT " + join(selected_) + " FROM " + table_.sql + " AS source";
    if (!conditions_.empty()) query += " WHERE " + join(conditions_, " AND ");
    // A bare name would mean a column of the result, of which there may be two.
    if (!sorted_by_.empty()) query += " ORDER BY source." + join(sorted_by_, ", source.");
    if (marks_.empty()) query += " OFFSET " + parameter(std::to_string(position.rows));
    connection.run("SET LOCAL cursor_tuple_fraction = 1");
    // What is left reads a file from front to back, which ORDER BY ctid would do only to sort it again.
    if (!marks_.empty() && sorted_by_.empty()) {
      connection.run(
          "SET LOCAL synchronize_seqscans = off; SET LOCAL enable_seqscan = on; SET LOCAL enable_indexscan = off;"
          "SET LOCAL enable_bitmapscan = off");
    }
    connection.run("DECLARE rows NO SCROLL CURSOR FOR " + query, parameters_);
  }

 private:
  std::string parameter(std::string value) {
    parameters_.push_back(std::move(value));
    return "$" + std::to_string(parameters_.size());
  }

  const FoundTable& table_;
  std::vector<std::string> selected_;
  std::vector<std::string> marks_;  // the columns that tell a row's place
  std::vector<std::string> sorted_by_;
  std::string order_;
  std::vector<std::string> conditions_;
  std::vector<std::string> parameters_;
};

struct ScanSpec {
  TableAddress table;
  ScanOptions options;
  std::shared_ptr<const RowDecoder> decoder;
};

/// A thread fetches ahead, so the server works while the job does, and barriers pass while the server is away.
class ScanReader final : public SplitReader {
 public:
  ScanReader(const ScanSpec& spec, const Split& split, const std::string& position, const ReaderContext& context)
      : spec_(spec),
        range_(from_bytes<ScanRange>(split.detail)),
        fetched_(position.empty() ? ScanPosition() : from_bytes<ScanPosition>(position)),
        page_{.start = fetched_},
        failure_(context.wake),
        thread_([this, monitor = context.monitor](const std::stop_token& stop) {
          try {
            keep_trying(spec_.table.server.name(), monitor, stop, [&] { fetch(monitor, stop); });
          } catch (...) {
            failure_(current_error(subject()));
          }
        }) {}

  ReadStatus read(SourceOutput& out) override {
    if (used_ == page_.rows.size()) {
      // caught_up() would let the split go idle, and its rows turn late.
      if (!turn_page()) return ReadStatus::more();
      if (page_.rows.size() == 0) return ReadStatus::finished();
    }
    const std::size_t count = std::min(out.limit(), page_.rows.size() - used_);
    try {
      spec_.decoder->decode(page_.rows, used_, count, out.rows());
    } catch (const Error&) {
      throw current_error(subject());
    }
    used_ += count;
    return ReadStatus::more();
  }

  std::string position() const override { return to_bytes(page_.position_after(used_)); }

 private:
  std::string subject() const { return "cannot read " + spec_.table.name + " from " + spec_.table.server.name(); }

  bool turn_page() {
    failure_.throw_if_failed();
    std::unique_lock lock(mutex_);
    if (!has_changed_.wait_for(lock, Duration{20}, [this] { return next_.has_value(); })) return false;
    page_ = *std::exchange(next_, std::nullopt);
    used_ = 0;
    has_changed_.notify_all();
    return true;
  }

  void fetch(const Monitor& monitor, const std::stop_token& stop) {
    constexpr std::size_t page_bytes = std::size_t{2} << 20U;
    constexpr std::size_t most_rows = 16'384;
    const std::vector<JobColumn> columns = spec_.decoder->columns();
    Connection connection(spec_.table.server, monitor, stop);
    connection.run("BEGIN READ ONLY");
    const FoundTable table = FoundTable::find(connection, spec_.table.name);
    ScanQuery query(table, columns);
    query.limit_to(range_);
    query.open(connection, fetched_);
    monitor.set_trouble(spec_.table.server.name(), "");
    const std::size_t limit = spec_.options.fetch_size == 0 ? most_rows : spec_.options.fetch_size;
    for (std::size_t wanted = 1, count = 1; count > 0;) {
      ScanPage page{connection.run("FETCH " + std::to_string(wanted) + " FROM rows"), columns.size(), fetched_};
      count = page.rows.size();
      wanted = std::clamp<std::size_t>(count * page_bytes / page.rows.memory_bytes(), 1, std::min(8 * wanted, limit));
      fetched_ = page.position_after(count);
      std::unique_lock lock(mutex_);
      if (!has_changed_.wait(lock, stop, [this] { return !next_; })) return;
      next_ = std::move(page);
      has_changed_.notify_all();
    }
  }

  const ScanSpec& spec_;
  ScanRange range_;
  ScanPosition fetched_;  // the thread's
  ScanPage page_;
  std::size_t used_ = 0;

  FailureRelay failure_;
  std::mutex mutex_;
  std::condition_variable_any has_changed_;
  std::optional<ScanPage> next_;
  std::jthread thread_;
};

class Scan final : public Source {
 public:
  explicit Scan(ScanSpec spec) : spec_(std::move(spec)) {}

  SourceTraits traits() const override {
    return {.name = "postgres " + spec_.table.name, .live = true, .blocking = true, .fixed_splits = true};
  }

  std::vector<Split> list_splits(const ListingContext& /*context*/) const override {
    const ScanPartitions parts = spec_.options.partitions.value_or(ScanPartitions{});
    const __int128_t width = __int128_t{parts.upper} - parts.lower + 1;
    const auto count = static_cast<std::uint32_t>(std::min<__int128_t>(parts.count, width));
    const auto cut = [&](std::uint32_t index) {
      return index % count == 0 ? std::nullopt
                                : std::optional(static_cast<std::int64_t>(parts.lower + width * index / count));
    };
    std::vector<Split> splits;
    for (std::uint32_t index = 0; index < count; ++index) {
      splits.push_back({.id = "part " + std::to_string(index + 1) + " of " + std::to_string(count),
                        .detail = to_bytes(ScanRange{parts.column, cut(index), cut(index + 1)}),
                        .order = std::uint64_t{index} << 40U});
    }
    return splits;
  }

  std::unique_ptr<SplitReader> open(const Split& split, const std::string& position,
                                    const ReaderContext& context) const override {
    return std::make_unique<ScanReader>(spec_, split, position, context);
  }

 private:
  ScanSpec spec_;
};

}  // namespace

std::shared_ptr<const Source> make_scan(TableAddress table, ScanOptions options,
                                        std::shared_ptr<const RowDecoder> decoder) {
  split_table_name(table.name, false);
  if (const auto& parts = options.partitions;
      parts && (parts->count < 1 || parts->count > ScanOptions::most_partitions || parts->lower > parts->upper)) {
    throw_usage("a scan has 1 to " + format_count(ScanOptions::most_partitions, "partition") +
                ", and a lower bound that is not above the upper one");
  }
  return std::make_shared<Scan>(ScanSpec{std::move(table), std::move(options), std::move(decoder)});
}

}  // namespace weir::postgres
