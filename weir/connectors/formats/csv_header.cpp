#include "weir/connectors/formats/csv_header.hpp"

#include <algorithm>
#include <tuple>

#include "weir/connectors/formats/csv_scanner.hpp"
#include "weir/connectors/formats/lines.hpp"
#include "weir/connectors/formats/value_parser.hpp"
#include "weir/core/error.hpp"
#include "weir/core/text.hpp"

namespace weir {
namespace {

constexpr std::size_t max_title_rows = 32;
constexpr std::size_t max_empty_rows = 1000;
constexpr std::size_t max_columns = 100'000;

/// Exact matches, or else loose ones.
std::vector<std::size_t> matching_columns(const CsvHeader& header, const std::string& name) {
  std::vector<std::size_t> exact;
  std::vector<std::size_t> loose;
  for (std::size_t i = 0; i < header.names.size(); ++i) {
    if (header.names[i] == name) exact.push_back(i);
    if (is_same_name(header.names[i], name)) loose.push_back(i);
  }
  return exact.empty() ? loose : exact;
}

bool has_commas_only_in_numbers(std::string_view row) {
  for (std::size_t at = row.find(','); at != std::string_view::npos; at = row.find(',', at + 1)) {
    if (at == 0 || at + 1 == row.size() || !is_digit(row[at - 1]) || !is_digit(row[at + 1])) return false;
  }
  return true;
}

/// One row, as one delimiter splits it.
struct Candidate {
  FoundHeader found;
  std::size_t start = 0;
  const char* quote_problem = nullptr;
  bool is_quoted = false;
  std::size_t matches = 0;  // of the wanted columns
  std::size_t filled = 0;   // cells that are not empty
};

/// Offers the rows at the top of the input, each split by the delimiter that suits it best.
class TopRows {
 public:
  TopRows(std::string_view bytes, bool is_last, const DecoderOptions& options, std::span<const WantedColumn> wanted,
          std::size_t width)
      : bytes_(bytes), is_last_(is_last), has_header_(options.has_header), wanted_(wanted), width_(width) {
    // The line with which Excel names a delimiter, itself in quotes or not.
    const std::string_view line = bytes.substr(0, find_line_end(bytes));
    const std::string_view bare = line.size() == 7 && line[0] == '"' ? line.substr(1, 5) : line;
    if (bare.size() == 5 && is_word(bare.substr(0, 4), "sep=") && (is_last || line.size() < bytes.size())) {
      delimiters_ = {bare[4]};
      offset_ = after_line_end(line.size() + 1);
    }
    if (options.delimiter) delimiters_ = {*options.delimiter};
  }

  /// Nothing if there is no further whole row.
  std::optional<Candidate> next() {
    std::optional<Candidate> best;
    const auto merit = [this](const Candidate& row) {
      const std::size_t cells = row.found.header.names.size();
      return std::tuple(row.matches, row.quote_problem == nullptr, row.filled == 0,
                        !has_header_ && width_ > 1 && cells == width_, cells);
    };
    bool all_ended = true;
    char rival = 0;
    for (const char delimiter : delimiters_) {
      scanner_.scan(bytes_.substr(offset_), delimiter, is_last_, 1);
      if (scanner_.cells_seen() > max_columns + CsvIndex::surplus) {
        throw_permanent("a row at the start has more than " + format_count(max_columns, "cell") +
                        "; check that the input is CSV and has line ends");
      }
      if (scanner_.size() == 0) {
        all_ended = false;
        continue;
      }
      Candidate row = describe(delimiter);
      if (delimiter != ',' && row.quote_problem == nullptr && fits_with_decimal_commas(scanner_.row(0)))
        rival = delimiter;
      if (!best || merit(row) > merit(*best)) best = std::move(row);
    }
    // A wrong delimiter can open a quote that never closes, so a plausible row does not wait for the others.
    if (!best || (!all_ended && (best->filled < 2 || best->quote_problem != nullptr))) return std::nullopt;
    if (best->found.header.delimiter == ',') best->found.rival_delimiter = rival;
    offset_ = best->found.data_start;
    return best;
  }

  /// Passes rows without a value.
  std::optional<Candidate> next_filled() {
    std::optional<Candidate> row = next();
    const auto is_empty = [&] { return row && row->filled == 0 && !row->is_quoted; };
    for (std::size_t count = 0; count < max_empty_rows && is_empty(); ++count) row = next();
    return row;
  }

 private:
  std::size_t after_line_end(std::size_t end) const {
    return end < bytes_.size() && bytes_.substr(end - 1, 2) == "\r\n" ? end + 1 : std::min(end, bytes_.size());
  }

  bool fits_with_decimal_commas(const CsvRow& row) const {
    return row.size > 1 && (width_ <= 1 || row.size == width_) && has_commas_only_in_numbers(row.text());
  }

  Candidate describe(char delimiter) {
    const CsvRow row = scanner_.row(0);
    Candidate candidate{{{.delimiter = delimiter, .is_padded = has_header_ && row.size > 1},
                         after_line_end(offset_ + scanner_.bytes_in(1))},
                        offset_,
                        scanner_.quote_problem(row),
                        row.text().find('"') != std::string_view::npos};
    CsvHeader& header = candidate.found.header;
    for (std::size_t i = 0; i < row.size; ++i) {
      if (i > 0 && !row.cell(i).starts_with(' ')) header.is_padded = false;
      if (!header.names.emplace_back(trimmed(scanner_.value(row.cell(i)))).empty()) ++candidate.filled;
    }
    for (const WantedColumn& column : wanted_) {
      if (!matching_columns(header, column.name).empty()) ++candidate.matches;
    }
    return candidate;
  }

  std::string_view bytes_;
  bool is_last_;
  bool has_header_;
  std::span<const WantedColumn> wanted_;
  std::size_t width_;
  std::string delimiters_ = ",;\t|";
  std::size_t offset_ = 0;
  CsvScanner scanner_;
};

/// If no row has every column, this gives the one that comes nearest, of which find_column() then says what it lacks.
std::optional<Candidate> find_by_names(TopRows& rows, bool is_last, std::size_t wanted) {
  std::optional<Candidate> nearest;
  for (std::size_t count = 0; count <= max_title_rows; ++count) {
    std::optional<Candidate> row = rows.next_filled();
    if (!row) return is_last ? nearest : std::nullopt;
    // Most of the names make a header, so that a pipe need not bring more rows before a mistake shows.
    if (row->matches == wanted || (row->matches >= 2 && 2 * row->matches > wanted)) return row;
    if (!nearest || std::pair(row->matches, row->filled > 1) > std::pair(nearest->matches, nearest->filled > 1)) {
      nearest = std::move(row);
    }
  }
  return nearest;
}

/// A title is a lone value, with an empty row between it and a wider one.
std::optional<Candidate> find_by_shape(TopRows& rows, bool is_last) {
  std::optional<Candidate> first = rows.next_filled();
  if (!first || first->filled > 1) return first;
  std::optional<Candidate> row = rows.next();
  const bool has_gap = row && row->filled == 0;
  if (has_gap) row = rows.next_filled();
  if (!row && !is_last) return std::nullopt;
  return has_gap && row && row->filled > 1 ? row : first;
}

}  // namespace

std::optional<FoundHeader> find_csv_header(std::string_view bytes, bool is_last, const DecoderOptions& options,
                                           std::span<const WantedColumn> wanted, std::size_t width) {
  if (!is_last && find_line_end(bytes) == std::string_view::npos) return std::nullopt;
  TopRows rows(bytes, is_last, options, wanted, width);
  std::optional<Candidate> row = !options.has_header ? rows.next_filled()
                                 : wanted.empty()    ? find_by_shape(rows, is_last)
                                                     : find_by_names(rows, is_last, wanted.size());
  if (!row) return std::nullopt;
  if (!options.has_header) {
    require_one_reading(row->found, ".delimiter(c)");
    return FoundHeader{std::move(row->found.header), row->start};
  }
  if (row->quote_problem != nullptr) throw_permanent(std::string("in the header, ") + row->quote_problem);
  if (!std::ranges::all_of(row->found.header.names, is_utf8))
    throw_permanent("in the header, " + encoding_fault().error);
  return std::move(row->found);
}

void require_one_reading(const FoundHeader& found, std::string_view option) {
  if (found.rival_delimiter == 0) return;
  throw_permanent("there is no header, and the delimiter may be ',' or, with commas inside numbers, " +
                  shown({&found.rival_delimiter, 1}) + "; name it with " + std::string(option));
}

std::size_t find_column(const CsvHeader& header, const WantedColumn& wanted) {
  const std::vector<std::size_t> matches = matching_columns(header, wanted.name);
  if (matches.size() == 1) return matches[0];
  const std::string remedy = "name the column with .column(\"" + wanted.field + "\", \"Header\")";
  if (!matches.empty()) {
    throw_permanent("the columns " + shown(header.names[matches[0]]) + " and " + shown(header.names[matches[1]]) +
                    " both match the field '" + wanted.field + "'; rename one, or " + remedy);
  }
  constexpr std::size_t most_listed = 20;
  std::vector<std::string> listed;
  std::vector<std::string> loose;
  for (const std::string& name : header.names) {
    if (listed.size() < most_listed) listed.push_back(shown(name));
    loose.push_back(loose_name(shortened(name, 60)));
  }
  if (header.names.size() > most_listed) listed.emplace_back("...");
  std::string suggestion = did_you_mean(loose_name(wanted.name), loose);
  for (std::size_t i = 0; i < loose.size(); ++i) {
    if (suggestion.ends_with("'" + loose[i] + "'?")) suggestion = "; did you mean " + shown(header.names[i]) + "?";
  }
  throw_permanent("there is no column '" + wanted.name + "' among " + join(listed) + "; " + remedy +
                  ", or add .delimiter(c) or .no_header()" + suggestion);
}

}  // namespace weir
