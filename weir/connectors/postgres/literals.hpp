// PostgreSQL's text for the values that Weir spells in another way, and the lines of COPY.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "weir/connectors/postgres/table.hpp"
#include "weir/core/function_ref.hpp"

namespace weir::postgres {

/// Whether PostgreSQL can hold it: it is UTF-8, and has no NUL.
bool is_storable(std::string_view text);

/// Escapes `out` from `start` on for COPY. Throws if that is not storable: in a checkpoint it would be stuck for good.
void escape_for_copy(std::string& out, std::size_t start, const std::string& column);

/// `append_value` gets an index of `columns`. It appends that value's text, or returns false for NULL.
template <class AppendValue>
void append_copy_line(std::string& out, std::span<const JobColumn> columns, std::span<const std::size_t> indexes,
                      const AppendValue& append_value) {
  for (const std::size_t index : indexes) {
    const std::size_t start = out.size();
    const JobColumn& column = columns[index];
    if (!append_value(index)) {
      out += "\\N";
    } else if (column.is_array || column.family == Family::text || column.family == Family::bytes) {
      escape_for_copy(out, start, column.name);
    }
    out += '\t';
  }
  out.back() = '\n';
}

/// Builds an array's text at the end of a string.
class ArrayWriter {
 public:
  explicit ArrayWriter(std::string& out) : out_(out), start_((out += '{').size()) {}

  /// `append` adds the element's text to that string, or returns false for NULL.
  void add(bool is_array, FunctionRef<bool()> append);
  void finish() { out_ += '}'; }

 private:
  std::string& out_;
  std::size_t start_;
};

/// Shows each element's text to `take`, with a null data() for NULL. An inner array is one element. Returns false if
/// the text is malformed or `take` has returned false.
bool read_array(std::string_view text, bool has_inner_arrays, FunctionRef<bool(std::string_view)> take);

void append_bytea(std::string& out, std::string_view bytes);
std::optional<std::string> parse_bytea(std::string_view text);

void append_interval(std::string& out, std::int64_t count, bool is_months);
/// In months or in milliseconds. Nothing if the interval has a part of the other kind.
std::optional<std::int64_t> parse_interval(std::string_view text, bool is_months);

/// For the date or timestamp from `start` on. PostgreSQL calls the year 0 "1 BC".
void respell_year_zero(std::string& out, std::size_t start);
/// A date or timestamp without its offset, which is zero.
constexpr std::string_view without_offset(std::string_view text) {
  return text.ends_with("+00") ? text.substr(0, text.size() - 3) : text;
}
/// The same, and the reverse of respell_year_zero().
std::string to_iso_8601(std::string_view text);

/// For a value that a decoder cannot take. `text` has a null data() for NULL.
[[noreturn]] void throw_unfit(const JobColumn& column, std::string_view text);

}  // namespace weir::postgres
