#include "weir/sql/connectors/jdbc_values.hpp"

#include <algorithm>

#include "weir/connectors/formats/value_text.hpp"
#include "weir/connectors/postgres/connection.hpp"
#include "weir/connectors/postgres/literals.hpp"
#include "weir/sql/connectors/cell_parser.hpp"
#include "weir/sql/data/scalar_text.hpp"

namespace weir::sql {
namespace {

using postgres::Family;

std::optional<Family> postgres_family(const DataType& type) {
  if (type.is_number()) return type.is_integer() ? Family::integer : Family::number;
  if (type.is_timestamp()) return Family::timestamp;
  switch (type.id) {
    case TypeId::boolean: return Family::boolean;
    case TypeId::date: return Family::date;
    case TypeId::time: return Family::time;
    case TypeId::day_interval:
    case TypeId::month_interval: return Family::interval;
    case TypeId::string: return Family::text;
    case TypeId::bytes: return Family::bytes;
    case TypeId::array: return postgres_family(type.children[0]);
    default: return std::nullopt;
  }
}

// The text of a value in each layout.

void append_postgres(std::string& out, const DataType& type, std::int64_t value) {
  if (type.is_integer() || type.id == TypeId::boolean) return append_scalar(out, Kind::int64, &value);
  if (type.id == TypeId::time) return append_time(out, value, type, Fraction::trimmed);
  if (type.id != TypeId::date && !type.is_timestamp())
    return postgres::append_interval(out, value, type.id == TypeId::month_interval);
  const std::size_t start = out.size();
  type.id == TypeId::date ? append_date(out, Date(std::chrono::days(value)))
                          : append_timestamp(out, value, type, Fraction::trimmed);
  postgres::respell_year_zero(out, start);
}

void append_postgres(std::string& out, const DataType& type, double value) {
  const auto narrow = static_cast<float>(value);
  type.id == TypeId::real ? append_scalar(out, Kind::float32, &narrow) : append_scalar(out, Kind::float64, &value);
}

void append_postgres(std::string& out, const DataType& type, Int128 value) { append_decimal(out, value, type.scale); }

void append_postgres(std::string& out, const DataType& type, std::string_view value) {
  if (type.id == TypeId::string) return void(out += value);
  if (type.id == TypeId::bytes) return postgres::append_bytea(out, value);
  postgres::ArrayWriter array(out);
  for (const Value& element : unpack(type, value)) {
    array.add(type.children[0].is_nested(), [&] {
      std::visit(
          [&]<class T>(const T& held) {
            if constexpr (!std::is_same_v<T, std::monostate>) append_postgres(out, type.children[0], held);
          },
          element);
      return !is_null(element);
    });
  }
  array.finish();
}

/// Returns false for NULL.
bool append_postgres(std::string& out, const DataType& type, const Vector& values, std::size_t row) {
  if (values.is_null(row)) return false;
  with_layout(values.layout(), [&]<class T>(T /*zero*/) { append_postgres(out, type, values.values<T>()[row]); });
  return true;
}

class FrameCodec final : public postgres::RowDecoder, public postgres::RowEncoder {
 public:
  explicit FrameCodec(std::vector<StoredColumn> columns) : stored_(std::move(columns)) {
    for (const StoredColumn& column : stored_) wanted_.push_back(postgres_column(column));
  }

  std::vector<postgres::JobColumn> columns() const override { return wanted_; }

  void decode(const postgres::Result& result, std::size_t first, std::size_t count, Column& out) const override {
    Frame frame;
    frame.size = count;
    std::vector<Cell> cells(count);
    for (std::size_t column = 0; column < stored_.size(); ++column) {
      for (std::size_t row = 0; row < count; ++row) cells[row] = result.at(first + row, column);
      frame.columns.push_back(decode_column(column, cells));
    }
    append_frame(out, std::move(frame));
  }

  void append(std::string& out, const Column& rows, std::size_t row,
              std::span<const std::size_t> columns) const override {
    const Frame& frame = frame_of(rows);
    postgres::append_copy_line(out, wanted_, columns, [&](std::size_t index) {
      return append_postgres(out, stored_[index].type, frame.columns[index], row);
    });
  }

  bool deletes(const Column& rows, std::size_t row) const override { return retracts(frame_of(rows).change(row)); }

 private:
  Vector decode_column(std::size_t column, std::span<Cell> cells) const {
    // Sessions are in UTC, so an instant reads as a TIMESTAMP does.
    DataType type = stored_[column].type;
    if (type.is_timestamp()) type.id = TypeId::timestamp;
    std::size_t bytes = reader_slack;
    for (const Cell cell : cells) bytes += cell.size();
    TextArena with_slack;
    char* next = with_slack.allocate(bytes);
    for (Cell& cell : cells) {
      if (cell.data() == nullptr) {
        if (stored_[column].is_not_null) postgres::throw_unfit(wanted_[column], cell);
        continue;
      }
      if (type.is_timestamp()) cell = postgres::without_offset(cell);
      cell = {next, cell.copy(next, cell.size())};
      next += cell.size();
    }
    Vector values(type.layout(), cells.size());
    std::vector<std::uint32_t> uncommon;
    CellParser::parse_common(type, cells, values, 0, uncommon);
    for (const std::uint32_t row : uncommon) {
      const std::optional<Value> value = parse(type, cells[row]);
      if (!value) postgres::throw_unfit(wanted_[column], cells[row]);
      values.set(row, *value);
    }
    return values;
  }

  std::optional<Value> parse(const DataType& type, std::string_view text) const {
    if (text.data() == nullptr) return Value{};
    switch (type.id) {
      case TypeId::boolean: return std::int64_t{text == "t" ? 1 : 0};
      case TypeId::bytes: return postgres::parse_bytea(text);
      case TypeId::day_interval:
      case TypeId::month_interval: return postgres::parse_interval(text, type.id == TypeId::month_interval);
      case TypeId::date:
      case TypeId::timestamp:
      case TypeId::timestamp_ltz: return parser_.parse(type, postgres::to_iso_8601(text));
      case TypeId::array: return parse_array(type.children[0], text);
      default: return parser_.parse(type, text);
    }
  }

  std::optional<Value> parse_array(const DataType& element, std::string_view text) const {
    std::vector<Value> parts;
    const bool is_good = postgres::read_array(text, element.is_nested(), [&](std::string_view part) {
      std::optional<Value> value = parse(element, part);
      if (value) parts.push_back(std::move(*value));
      return value.has_value();
    });
    return is_good ? std::optional<Value>(pack(parts)) : std::nullopt;
  }

  std::vector<StoredColumn> stored_;
  std::vector<postgres::JobColumn> wanted_;
  CellParser parser_{TimeZone("UTC"), true};
};

}  // namespace

postgres::JobColumn postgres_column(const StoredColumn& column) {
  const std::optional<Family> family = postgres_family(column.type);
  if (!family) {
    throw_usage("the column " + column.name + " is " + column.type.text() +
                ", which PostgreSQL has no type for; declare it as a STRING of JSON");
  }
  return {column.name, column.type.text() + (column.is_not_null ? " NOT NULL" : ""), *family, column.type.is_nested()};
}

std::shared_ptr<const postgres::RowDecoder> postgres_decoder(std::vector<StoredColumn> columns) {
  return std::make_shared<FrameCodec>(std::move(columns));
}

std::shared_ptr<const postgres::RowEncoder> postgres_encoder(std::vector<StoredColumn> columns) {
  return std::make_shared<FrameCodec>(std::move(columns));
}

std::vector<std::string> postgres_arrays(std::span<const StoredColumn> columns, const Frame& keys) {
  std::vector<bool> is_possible(keys.size, true);
  for (std::size_t part = 0; part < columns.size(); ++part) {
    if (columns[part].type.id != TypeId::string) continue;
    for (std::size_t row = 0; row < keys.size; ++row) {
      if (!postgres::is_storable(keys.columns[part].values<std::string_view>()[row])) is_possible[row] = false;
    }
  }
  std::vector<std::string> arrays(columns.size());
  for (std::size_t part = 0; part < columns.size(); ++part) {
    postgres::ArrayWriter array(arrays[part]);
    for (std::size_t row = 0; row < keys.size; ++row) {
      if (is_possible[row])
        array.add(false, [&] { return append_postgres(arrays[part], columns[part].type, keys.columns[part], row); });
    }
    array.finish();
  }
  return arrays;
}

}  // namespace weir::sql
