// Vectors, and the bytes of rows, keys and sort orders.
#include <cmath>
#include <random>

#include <catch2/catch.hpp>

#include "weir/connectors/formats/decoder_options.hpp"
#include "weir/core/text.hpp"
#include "weir/sql/data/frame.hpp"
#include "weir/sql/data/json_cursor.hpp"
#include "weir/sql/data/row_codec.hpp"

namespace weir::sql {
namespace {

const RowType row_type{{"i", {TypeId::bigint}},
                       {"r", {TypeId::double_precision}},
                       {"d", DataType::decimal(38, 0)},
                       {"s", {TypeId::string}}};

Frame random_frame(std::uint64_t seed, std::size_t longest_text) {
  std::mt19937_64 random(seed);
  const auto number = [&] { return static_cast<std::int64_t>(random()) >> random() % 64; };
  Frame frame(row_type);
  for (; frame.size < 200; ++frame.size) {
    const std::array<Value, 4> values{number(), static_cast<double>(number()) / 8, Int128{number()} * number(),
                                      std::string(random() % longest_text, static_cast<char>(random() % 3))};
    for (std::size_t column = 0; column < 4; ++column)
      frame.columns[column].add(random() % 5 == 0 ? Value{} : values.at(column));
  }
  return frame;
}

std::vector<Value> row_of(const Frame& frame, std::size_t row) {
  std::vector<Value> values;
  for (const Vector& column : frame.columns) values.push_back(column.value(row));
  return values;
}

TEST_CASE("rows, keys and packed values read back as they were") {
  const Frame frame = random_frame(GENERATE(1, 2, 3), GENERATE(4, 300));
  KeyColumn keys;
  make_keys(frame.columns, frame.size, keys);
  DataType nested{TypeId::row};
  for (const NamedType& column : row_type) nested.children.push_back(column.type);
  for (std::size_t row = 0; row < frame.size; ++row) {
    ByteWriter out;
    write_row(frame.columns, row, out);
    REQUIRE(keys[row].bytes() == out.view());
    Frame read(row_type);
    const std::string_view bytes = out.view();
    read_rows({&bytes, 1}, read.columns);
    REQUIRE((row_of(read, 0) == row_of(frame, row)));
    REQUIRE((unpack(nested, pack(row_of(frame, row))) == row_of(frame, row)));
  }
}

TEST_CASE("the bytes of an order compare as the values do") {
  const Frame frame = random_frame(7, 4);
  const auto column = GENERATE(range<std::size_t>(0, 4));
  const bool descending = GENERATE(false, true);
  const auto bytes = [&](std::size_t row) {
    const SortOrder order{column, descending, !descending};
    ByteWriter out;
    write_order({&order, 1}, row_type, frame.columns, row, out);
    return out.take();
  };
  for (std::size_t row = 1; row < frame.size; ++row) {
    const Value one = frame.columns[column].value(row - 1);
    const Value other = frame.columns[column].value(row);
    REQUIRE((bytes(row - 1) < bytes(row)) == (descending ? other < one : one < other));
  }
}

TEST_CASE("a JSON string reads back wherever its escapes lie, and a cut one is refused") {
  const std::vector<std::pair<std::string, std::string>> pieces{{"\"", "\\\""},        {"\\", "\\\\"}, {"\n", "\\n"},
                                                                {"\x1f", "\\u001f"},   {"é", "é"},     {"u", "u"},
                                                                {"abc de!", "abc de!"}};
  std::mt19937_64 random(1);
  for (int round = 0; round < 3000; ++round) {
    std::string plain;
    std::string json = "\"";
    for (std::uint64_t left = random() % 40; left > 0; --left) {
      const auto& piece = pieces[std::min(random() % (round % 2 == 0 ? 7 : 40), std::uint64_t{6})];
      plain += piece.first;
      json += piece.second;
    }
    json += '"';
    std::string written;
    append_json_string(written, plain);
    REQUIRE(written == json);
    const std::string padded = json + std::string(reader_slack, round % 3 == 0 ? '"' : '\\');
    JsonCursor whole({padded.data(), json.size()});
    REQUIRE(whole.value().plain_text() == plain);
    REQUIRE(whole.at_end());
    REQUIRE(JsonCursor({padded.data(), random() % json.size()}).value().kind == JsonToken::Kind::invalid);
  }
}

TEST_CASE("a change to a vector leaves its copies alone, and borrowed text outlives its vector") {
  Vector original(Layout::text);
  original.add(std::string("kept"));
  Vector copy = original;
  copy.set(0, std::string("changed"));
  const std::array<std::uint32_t, 2> rows{Vector::no_row, 0};
  const Vector gathered = std::exchange(original, Vector()).gather(rows);
  CHECK(gathered.is_null(0));
  CHECK(gathered.values<std::string_view>()[1] == "kept");
  CHECK(copy.values<std::string_view>()[0] == "changed");
}

}  // namespace
}  // namespace weir::sql
