#include "weir/testkit/rows.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <iterator>
#include <span>

#include "weir/core/text.hpp"

namespace weir {
namespace {

constexpr double tolerance = 1e-9;

struct Number {
  std::string_view text;
  double value = 0;

  bool is_whole() const { return text.find_first_of(".eE") == std::string_view::npos; }
};

/// A row taken apart into its numbers and the text around them.
struct ParsedRow {
  explicit ParsedRow(std::string_view row) : text(row) {
    while (!row.empty()) {
      Number number;
      const char* const end = row[0] >= '0' && row[0] <= '9'
                                  ? std::from_chars(row.data(), row.data() + row.size(), number.value).ptr
                                  : row.data();
      number.text = {row.data(), end};
      // A number that is out of a double's range has no value to be near to.
      const bool is_number = !number.text.empty() && (number.value != 0 || number.text.size() <= 3);
      if (is_number) numbers.push_back(number);
      const std::size_t length = std::max<std::size_t>(number.text.size(), 1);
      frame += is_number ? "0" : row.substr(0, length);
      row.remove_prefix(length);
    }
  }

  std::string_view text;
  std::string frame;
  std::vector<Number> numbers;
};

bool is_clearly_less(const Number& a, const Number& b) {
  if (a.is_whole() && b.is_whole()) return std::pair(a.value, a.text) < std::pair(b.value, b.text);
  return b.value - a.value > tolerance * b.value;
}

bool comes_before(const ParsedRow& a, const ParsedRow& b) {
  return a.frame != b.frame ? a.frame < b.frame
                            : std::ranges::lexicographical_compare(a.numbers, b.numbers, is_clearly_less);
}

// Nearness is not transitive, which a merge sort tolerates.
std::vector<ParsedRow> parsed(std::span<const std::string> rows) {
  std::vector<ParsedRow> result(rows.begin(), rows.end());
  std::ranges::stable_sort(result, comes_before);
  return result;
}

struct Difference {
  Rows missing;
  Rows repeated;
  Rows unexpected;
};

Difference difference(const Rows& expected, const Rows& actual) {
  if (expected == actual) return {};
  const std::vector<ParsedRow> wanted = parsed(expected);
  const std::vector<ParsedRow> found = parsed(actual);
  std::vector<ParsedRow> absent;
  std::vector<ParsedRow> surplus;
  std::ranges::set_difference(wanted, found, std::back_inserter(absent), comes_before);
  std::ranges::set_difference(found, wanted, std::back_inserter(surplus), comes_before);
  Difference result;
  for (const ParsedRow& row : absent) result.missing.emplace_back(row.text);
  for (const ParsedRow& row : surplus) {
    (std::ranges::binary_search(wanted, row, comes_before) ? result.repeated : result.unexpected)
        .emplace_back(row.text);
  }
  return result;
}

void describe_rows(std::vector<std::string>& lines, const std::string& heading, const Rows& rows) {
  constexpr std::size_t rows_shown = 5;
  constexpr std::size_t bytes_shown = 300;
  if (rows.empty()) return;
  lines.push_back(format_count(rows.size(), "row") + " " + heading + ":");
  for (const std::string& row : std::span(rows).first(std::min(rows.size(), rows_shown))) {
    std::string line = "  " + row.substr(0, bytes_shown) + (row.size() > bytes_shown ? "..." : "");
    // A terminal would obey control characters.
    std::ranges::replace_if(
        line, [](unsigned char letter) { return letter < ' '; }, '?');
    lines.push_back(std::move(line));
  }
  if (rows.size() > rows_shown) lines.emplace_back("  ...");
}

}  // namespace

bool same_rows(const RowsBySink& expected, const RowsBySink& actual) {
  return describe_difference(expected, actual).empty();
}

std::vector<std::string> describe_difference(const RowsBySink& expected, const RowsBySink& actual) {
  std::vector<std::string> lines;
  for (const auto& [sink, rows] : expected) {
    const auto found = actual.find(sink);
    const Difference differing = found != actual.end() ? difference(rows, found->second) : Difference{.missing = rows};
    describe_rows(lines, "missing from '" + sink + "'", differing.missing);
    describe_rows(lines, "repeated in '" + sink + "'", differing.repeated);
    describe_rows(lines, "unexpected in '" + sink + "'", differing.unexpected);
  }
  return lines;
}

}  // namespace weir
