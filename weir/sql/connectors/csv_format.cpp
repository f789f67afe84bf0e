// The options of the format 'csv', and its headers.
#include "weir/sql/connectors/csv_format.hpp"

#include <algorithm>
#include <charconv>
#include <numeric>

#include <fnmatch.h>

#include "weir/connectors/formats/csv_header.hpp"
#include "weir/connectors/formats/value_parser.hpp"

namespace weir::sql {
namespace {

constexpr std::size_t max_top_rows = 64;

/// One character, which may be written as \t or \u0001.
std::optional<char> read_character(TableOptions& options, const std::string& key) {
  std::optional<char> letter;
  options.read(key, [&](const std::string& text) {
    unsigned code = text.size() == 1 ? static_cast<unsigned char>(text[0])
                    : text == "\\t"  ? '\t'
                    : text == "\\\\" ? '\\'
                                     : 0x80U;
    const char* const end = text.data() + text.size();
    if (text.size() == 6 && text.starts_with("\\u") && std::from_chars(&text[2], end, code, 16).ptr != end) code = 0x80;
    if (code >= 0x80 || code == '\n' || code == '\r') throw_usage("one ASCII character other than a line end");
    letter = static_cast<char>(code);
  });
  return letter;
}

/// Where each field's name is, if all are there. An exact name wins over a loose one.
std::optional<std::vector<std::uint32_t>> match_names(const std::vector<std::string>& names, const RowType& fields) {
  if (names.size() < fields.size()) return std::nullopt;
  std::vector<std::uint32_t> positions;
  std::vector<bool> is_taken(names.size());
  for (const NamedType& field : fields) {
    auto found = names.begin() + std::ssize(positions);
    if (*found != field.name) found = std::ranges::find(names, field.name);
    if (found == names.end())
      found = std::ranges::find_if(names, [&](const std::string& name) { return is_same_name(name, field.name); });
    const auto position = static_cast<std::uint32_t>(found - names.begin());
    if (found == names.end() || is_taken[position]) return std::nullopt;
    is_taken[position] = true;
    positions.push_back(position);
  }
  return positions;
}

bool can_be_record(const std::vector<std::string>& cells, const RowType& fields, const CsvOptions& options) {
  const CellParser parser(Locale{}.zone, false);
  return std::ranges::equal(cells, fields, [&](const std::string& cell, const NamedType& field) {
    return field.type.is_nested() || cell == options.null_literal || parser.parse(field.type, cell).has_value();
  });
}

/// Whether the cells name half of the fields or more. A lone name counts only in its own place.
bool looks_like_header(const std::vector<std::string>& cells, const RowType& fields) {
  std::size_t named = 0;
  bool has_name_in_place = false;
  for (std::size_t place = 0; place < fields.size(); ++place) {
    const auto is_name = [&](const std::string& cell) { return is_same_name(cell, fields[place].name); };
    named += std::ranges::any_of(cells, is_name) ? 1 : 0;
    has_name_in_place = has_name_in_place || is_name(cells[place]);
  }
  return 2 * named >= fields.size() && (named > 1 || has_name_in_place);
}

/// What the rows at the top say if `delimiter` splits them.
struct HeaderSearch {
  std::optional<CsvTop> match;
  std::string near_match;  // a row that can be a record, and looks like a header
  std::size_t first_row_end = 0;
  std::size_t max_rows = max_top_rows;  // fewer once a record is found, since no header lies below one
  bool needs_more = false;
};

HeaderSearch search_header(std::string_view bytes, bool is_last, char delimiter, const RowType& fields,
                           const CsvOptions& options, std::size_t max_rows) {
  CsvScanner scanner(options.dialect);
  const bool is_guessed = options.header == CsvOptions::Header::if_it_matches;
  HeaderSearch search;
  std::size_t offset = 0;
  for (std::size_t seen = 0; seen < max_rows;) {
    scanner.scan(bytes.substr(offset), delimiter, is_last, 1);
    search.needs_more = scanner.size() == 0 && !is_last;
    if (scanner.size() == 0) break;
    const CsvRow row = scanner.row(0);
    offset += scanner.bytes_in(1);
    if (holds_no_record(row, options.dialect)) continue;
    if (seen++ == 0) search.first_row_end = offset;
    std::vector<std::string> names;
    bool is_padded = row.size > 1;
    for (std::size_t i = 0; i < row.size; ++i) {
      names.emplace_back(trimmed(scanner.value(row.cell(i))));
      is_padded = is_padded && (i == 0 || row.cell(i).starts_with(' '));
    }
    const bool is_lone = std::all_of(names.begin() + 1, names.end(), [](const auto& name) { return name.empty(); });
    const bool is_gap_below_title = seen > 1 && is_lone && names[0].empty();
    const bool is_record = is_guessed && !is_gap_below_title && can_be_record(names, fields, options);
    if (is_record) search.max_rows = seen;
    if (auto positions = match_names(names, fields)) {
      search.match = {{delimiter, std::move(*positions), static_cast<std::uint32_t>(row.size), is_padded}, offset};
      // In a list of words, the column's name may well be one.
      if (is_guessed && fields.size() > 1) search.match->layout.names_row = row.text();
      break;
    }
    if (is_record && looks_like_header(names, fields)) search.near_match = row.text();
    // Only a title may stand above a header: too few cells for a record, or a lone value in a table of several columns.
    if (is_record || fields.size() == 1 || (names.size() >= fields.size() && !is_lone)) break;
  }
  return search;
}

}  // namespace

bool is_sql_output(const std::string& path) {
  return ::fnmatch("part-*.rows.csv*", path.c_str() + (path.rfind('/') + 1), 0) == 0;
}

bool holds_no_record(const CsvRow& row, const CsvDialect& dialect) {
  if (row.size > 1) return false;
  const std::string_view text = trimmed(row.text());
  return text.empty() || (dialect.has_comments && text[0] == '#');
}

std::size_t filled_width(const CsvRow& row, std::size_t width) {
  std::size_t size = row.size;
  while (size > width && trimmed(row.cell(size - 1)).empty()) --size;
  return size;
}

std::optional<CsvTop> read_csv_top(std::string_view bytes, bool is_last, const RowType& fields,
                                   const CsvOptions& options) {
  const char delimiter = options.delimiter.value_or(',');
  CsvTop top{{delimiter, std::vector<std::uint32_t>(fields.size()), static_cast<std::uint32_t>(fields.size())}};
  std::iota(top.layout.positions.begin(), top.layout.positions.end(), 0U);
  if (options.header == CsvOptions::Header::absent) return top;

  const HeaderSearch search = search_header(bytes, is_last, delimiter, fields, options, max_top_rows);
  if (search.match) return search.match;
  for (const char other : std::string_view(options.delimiter || fields.size() == 1 ? "" : ";\t|")) {
    if (auto match = search_header(bytes, is_last, other, fields, options, search.max_rows).match) return match;
  }
  if (search.needs_more) return std::nullopt;
  if (options.header == CsvOptions::Header::if_it_matches) {
    top.layout.names_row = search.near_match;
    top.layout.lacks_names = true;
    return top;
  }

  top.data_start = search.first_row_end;
  if (options.dialect != CsvDialect{}) return top;
  const std::optional<FoundHeader> found = find_csv_header(bytes, is_last, {.delimiter = delimiter}, {}, 0);
  if (!found && !is_last) return std::nullopt;
  top.data_start = found ? found->data_start : bytes.size();
  top.layout.is_padded = found && found->header.is_padded;
  return top;
}

Format csv_format(const RowType& fields, TableOptions& options) {
  for (const NamedType& field : fields) {
    if (field.type.id != TypeId::map && std::ranges::none_of(field.type.children, &DataType::is_nested)) continue;
    throw OptionError("format", "the format 'csv' cannot hold the column " + field.name + " of type " +
                                    field.type.text() + "; use 'json'");
  }
  CsvOptions csv{.delimiter = read_character(options, "csv.field-delimiter"),
                 .null_literal = options.text("csv.null-literal")};
  const std::optional<char> quote = read_character(options, "csv.quote-character");
  csv.dialect = {quote.value_or('"'), read_character(options, "csv.escape-character"),
                 options.flag("csv.allow-comments")};
  if (options.flag("csv.disable-quote-character")) {
    if (quote)
      throw OptionError("csv.quote-character",
                        "'csv.quote-character' contradicts 'csv.disable-quote-character'; remove one");
    csv.dialect.quote.reset();
  }
  if (csv.dialect.escape == csv.dialect.quote) csv.dialect.escape.reset();  // a doubled quote is one anyway
  if (const char delimiter = csv.delimiter.value_or(',');
      delimiter == csv.dialect.quote || delimiter == csv.dialect.escape) {
    throw OptionError("csv.field-delimiter", "'csv.field-delimiter' must differ from the quote and escape characters");
  }
  options.read("csv.array-element-delimiter", [&](const std::string& text) {
    if (text.empty()) throw_usage("at least one character");
    csv.element_delimiter = text;
  });
  csv.header = static_cast<CsvOptions::Header>(options.choice("csv.header", {"auto", "true", "false"}));
  csv.guards_formulas = options.flag("csv.guard-formulas");
  options.flag("csv.write-bigdecimal-in-scientific-notation");
  return {
      .family = InputFormat::csv,
      .make_decoder = [csv](FrameBuilder builder,
                            std::size_t limit) { return make_csv_decoder(std::move(builder), csv, limit); },
      .make_encoder = [csv](std::vector<WrittenField> written) { return make_csv_encoder(std::move(written), csv); },
      .lenient_option = "csv.ignore-parse-errors"};
}

}  // namespace weir::sql
