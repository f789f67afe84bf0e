// Numbers, dates and times in their spellings, and the CSV scanner against libcsv.
#include <random>

#include <catch2/catch.hpp>
#include <csv.h>
#include <hwy/targets.h>

#include "weir/connectors/formats/csv_scanner.hpp"
#include "weir/connectors/formats/value_parser.hpp"
#include "weir/core/record.hpp"

namespace weir {
namespace {

using Catch::Contains;
using Table = std::vector<std::vector<std::string>>;

template <class T>
T parsed(std::string_view text, const Spelling& spelling = {}) {
  T value{};
  if (const Problem problem = value_parser(type_of<T>().kind)(text, spelling, &value)) FAIL(text << " " << problem);
  return value;
}

template <class T>
std::string problem(std::string_view text, const Spelling& spelling = {}) {
  T value{};
  const Problem found = value_parser(type_of<T>().kind)(text, spelling, &value);
  return found != nullptr ? found : "";
}

std::string time_of(std::string_view text, const Spelling& spelling = {}) {
  return format_timestamp(parsed<Timestamp>(text, spelling));
}

TEST_CASE("integers are exact or refused") {
  CHECK(parsed<std::int64_t>("-9223372036854775808") == INT64_MIN);
  CHECK(parsed<std::uint64_t>("18446744073709551615") == UINT64_MAX);
  CHECK(parsed<std::int64_t>("9007199254740993.00") == 9007199254740993);
  for (const char* text : {"1200", " 1200 ", "+1200", "1200.0", "1.2e3", "1 200", "01200"})
    CHECK(parsed<int>(text) == 1200);
  CHECK_THAT(problem<std::int64_t>("9223372036854775808"), Contains("range"));
  CHECK_THAT(problem<std::int8_t>("128"), Contains("range"));
  CHECK_THAT(problem<unsigned>("-1"), Contains("range"));
  CHECK_THAT(problem<int>("1.5"), Contains("whole"));
  for (const char* text : {"", "-", ".", "--1", "+-1", "1-", "0x10", "12 kg", "nan", "1 2"})
    CHECK(!problem<int>(text).empty());
}

TEST_CASE("a comma in a number needs an option unless it can only group thousands") {
  const Spelling comma{.decimal_mark = Spelling::DecimalMark::comma};
  const Spelling point{.decimal_mark = Spelling::DecimalMark::point};
  CHECK_THAT(problem<double>("1,234"), Contains(".decimal_comma()"));
  CHECK_THAT(problem<double>("1.234,5"), Contains(".decimal_comma()"));
  CHECK_THAT(problem<int>("4.000"), Contains(".decimal_comma()"));
  CHECK(parsed<int>("4.000", comma) == 4000);
  CHECK(parsed<int>("4.000", point) == 4);
  CHECK(parsed<double>("1,234.5") == 1234.5);
  CHECK(parsed<double>("1,234,567") == 1234567);
  CHECK(parsed<double>("1,234", point) == 1234);
  CHECK(parsed<double>("1,234", comma) == 1.234);
  CHECK(parsed<double>("-1.234,5", comma) == -1234.5);
  CHECK(!problem<double>("1.5", comma).empty());
  CHECK(!problem<double>("1,5", point).empty());
  CHECK_THAT(problem<double>("1e999"), Contains("range"));
}

TEST_CASE("the fast path for numbers agrees with strtod") {
  std::mt19937 random(1);
  for (int round = 0; round < 50'000; ++round) {
    std::string text(1 + random() % 11, '0');
    for (char& letter : text) letter = "01234567890123456789012345..-:/\xb0"[random() % 32];
    char* end = nullptr;
    const double expected = std::strtod(text.c_str(), &end);
    if (*end == '\0' ? parsed<double>(text) != expected : problem<double>(text).empty()) FAIL(text);
  }
}

TEST_CASE("times are read in their common spellings") {
  for (const char* text :
       {"2024-12-31 21:05:00", "2024-12-31T21:05:00Z", "2024-12-31T21:05:00.000Z", "2024-12-31T22:05:00+01:00",
        "2024-12-31 15:35:00-0530", "2024-12-31 22:05:00+01", "2024/12/31 21:05", "2024-12-31T21:05",
        "2024/12/31 21:05:00", "31.12.2024 21:05", "12/31/2024 9:05 PM", "31/12/2024 21:05", "31 Dec 2024 21:05",
        "31-DEC-2024 21:05:00 UTC", "December 31st, 2024, 9:05:00 pm", "Tue, 31 Dec 2024 21:05:00 GMT",
        "20241231T210500Z", " 2024-12-31 21:05 "}) {
    CHECK(time_of(text) == "2024-12-31 21:05:00");
  }
  CHECK(time_of("2024-02-29") == "2024-02-29 00:00:00");
  CHECK(time_of("1/1/2024 12:30 AM") == "2024-01-01 00:30:00");
  CHECK(time_of("1969-12-31 23:59:59.123") == "1969-12-31 23:59:59.123");
  CHECK(time_of("2024-01-01 00:00:00.1239") == "2024-01-01 00:00:00.123");
  CHECK(parsed<Date>("1.2.2024") == parsed<Date>("2024-02-01"));
}

TEST_CASE("an ambiguous time names the option that settles it") {
  CHECK_THAT(problem<Timestamp>("01/02/2024"), Contains(".day_first() or .month_first()"));
  CHECK(time_of("01/02/2024", {.date_order = Spelling::DateOrder::day_first}) == "2024-02-01 00:00:00");
  CHECK(time_of("01/02/2024", {.date_order = Spelling::DateOrder::month_first}) == "2024-01-02 00:00:00");
  CHECK_THAT(problem<Timestamp>("1700000000"), Contains(".epoch_seconds()"));
  CHECK(time_of("1700000000.5", {.epoch_unit = Duration(1000)}) == "2023-11-14 22:13:20.5");
  const Spelling berlin{.zone = TimeZone("Europe/Berlin")};
  CHECK_THAT(problem<Timestamp>("2024-07-01 12:00 CEST"), Contains(".time_zone("));
  CHECK(time_of("2024-07-01 12:00:00", berlin) == "2024-07-01 10:00:00");
  CHECK(time_of("2024-07-01 12:00:00Z", berlin) == "2024-07-01 12:00:00");
  CHECK_THAT(problem<Timestamp>("2024-03-31 02:30:00", berlin), Contains("skipped"));
}

TEST_CASE("impossible times are refused") {
  for (const char* text : {"2023-02-29 00:00:00", "2024-13-01", "2024-04-31", "2024-01-01 24:00:00", "31/31/2024"}) {
    CHECK_THAT(problem<Timestamp>(text), Contains("does not exist"));
  }
  for (const char* text :
       {"", "2024", "2024-01", "1/2/24", "2024-01-011", "2024-01-01 13:00 PM", "2024-01-01 10:00 x"}) {
    CHECK(!problem<Timestamp>(text).empty());
  }
  CHECK_THAT(problem<Date>("2024-01-01 10:00"), Contains("Timestamp"));
}

Table read_with_libcsv(std::string_view text) {
  csv_parser parser{};
  csv_init(&parser, 0);
  csv_set_space_func(&parser, [](unsigned char) { return 0; });
  Table table(1);
  const auto on_cell = [](void* cell, std::size_t size, void* to) {
    static_cast<Table*>(to)->back().emplace_back(size == 0 ? "" : static_cast<char*>(cell), size);
  };
  const auto on_row = [](int, void* to) { static_cast<Table*>(to)->emplace_back(); };
  csv_parse(&parser, text.data(), text.size(), on_cell, on_row, &table);
  csv_fini(&parser, on_cell, on_row, &table);
  csv_free(&parser);
  table.pop_back();
  return table;
}

std::string random_text(std::mt19937& random, std::string_view letters, std::size_t longest) {
  std::string text(random() % (longest + 1), ' ');
  for (char& letter : text) letter = letters[random() % letters.size()];
  return text;
}

/// Runs a test once with each instruction set that this CPU has.
struct EachInstructionSet {
  EachInstructionSet() { hwy::SetSupportedTargetsForTest(GENERATE(from_range(hwy::SupportedAndGeneratedTargets()))); }
  ~EachInstructionSet() { hwy::SetSupportedTargetsForTest(0); }
};

TEST_CASE_METHOD(EachInstructionSet, "the scanner finds the cells that libcsv finds") {
  std::mt19937 random(2);
  CsvScanner scanner;
  for (int round = 0; round < 3000; ++round) {
    std::string text;
    for (std::size_t cells = random() % 40; cells > 0; --cells) {
      if (random() % 2 == 0) {
        text += random() % 8 == 0 ? "5\" x" + random_text(random, "a\"", 3) : random_text(random, "ab ", 9);
      } else {
        text += '"';
        for (const char letter : random_text(random, "abc ,\"\r\n", random() % 8 == 0 ? 150 : 6)) {
          text.append(letter == '"' ? 2 : 1, letter);
        }
        text += '"';
      }
      if (cells > 1) text += std::array{",", ",", ",", "\n", "\r\n", "\r"}[random() % 6];
    }
    Table table;
    for (std::string_view rest = text; !rest.empty(); rest.remove_prefix(scanner.bytes_in(scanner.size()))) {
      scanner.scan(rest, ',', true, 1 + random() % 8);
      for (std::size_t i = 0; i < scanner.size(); ++i) {
        const CsvRow row = scanner.row(i);
        if (scanner.quote_problem(row) != nullptr) FAIL(text);
        if (!row.text().empty()) table.emplace_back();
        for (std::size_t cell = 0; cell < row.size && !row.text().empty(); ++cell) {
          table.back().emplace_back(scanner.value(row.cell(cell)));
        }
      }
    }
    if (table != read_with_libcsv(text)) FAIL(text);
  }
}

TEST_CASE("the scanner and the end finder agree on any bytes") {
  std::mt19937 random(3);
  CsvScanner scanner;
  for (int round = 0; round < 5000; ++round) {
    const std::string text = random_text(random, "aa  ,,\"\"\"\n\r", 300);
    scanner.scan(text, ',', false, 400);
    const auto finder = make_csv_end_finder(',', false);
    std::size_t rows = 0;
    for (std::size_t i = 0; i < text.size(); ++i) {
      if (finder->find(std::string_view(text).substr(i, 1)) != 1) continue;
      if (++rows > scanner.size() || scanner.bytes_in(rows) != i + 1) FAIL(text);
    }
    if (rows != scanner.size()) FAIL(text);
  }
}

}  // namespace
}  // namespace weir
