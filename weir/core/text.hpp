// Small pieces of text handling that messages and formats share.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <typeinfo>
#include <vector>

namespace weir {

/// Appends `text` as a quoted JSON string.
void append_json_string(std::string& out, std::string_view text);

/// With control characters written as \xNN, so that a job's text cannot drive a terminal or forge a line.
std::string printable(std::string_view text);
/// The same, but line ends and tabs stay.
std::string printable_lines(std::string_view text);
/// Each byte that is not UTF-8 becomes U+FFFD.
std::string with_valid_utf8(std::string_view text);

std::string join(std::span<const std::string> parts, std::string_view separator = ", ");
/// The parts between separators, without the white space around them. Empty ones are left out.
std::vector<std::string> split_list(std::string_view text, char separator);

/// "; did you mean 'NAME'?" for the candidate nearest to `wrong`, or nothing if none is near.
std::string did_you_mean(std::string_view wrong, std::span<const std::string> candidates);

/// "1,234,567".
std::string format_count(std::uint64_t count);
/// "1 record", "2,000 records".
std::string format_count(std::uint64_t count, std::string_view noun);
/// "512 B", "1.5 MiB".
std::string format_bytes(std::uint64_t bytes);
/// Sixteen hexadecimal digits.
std::string format_id(std::uint64_t id);
/// A UUID of version 4. It keeps all bits but four of `high`, and the top two of `low`.
std::string format_uuid(std::uint64_t high, std::uint64_t low);

/// A class's name without namespaces and template arguments; nothing for a lambda.
std::string class_name(const std::type_info& type);

}  // namespace weir
