// The functions that measure, cut, join and change text. A slice is a view into its argument.
#include <array>
#include <cstdlib>
#include <memory>

#include <unicase.h>
#include <unictype.h>
#include <unistr.h>

#include "weir/connectors/formats/value_parser.hpp"
#include "weir/core/error.hpp"
#include "weir/sql/functions/characters.hpp"

namespace weir::sql {
namespace {

using Int = std::int64_t;
constexpr std::size_t any_number = SIZE_MAX;
constexpr Int whole_length = INT32_MAX;

char ascii_upper(char byte) { return byte >= 'a' && byte <= 'z' ? static_cast<char>(byte - 32) : byte; }
char ascii_lower(char byte) { return byte >= 'A' && byte <= 'Z' ? static_cast<char>(byte + 32) : byte; }

Text joined(TextArena& arena, std::span<const Text> parts, Text separator = {}) {
  if (parts.empty()) return {};
  std::size_t size = (parts.size() - 1) * separator.size();
  for (const Text part : parts) size += part.size();
  char* const start = arena.allocate(check_result_size(size));
  char* next = std::ranges::copy(parts[0], start).out;
  for (const Text part : parts.subspan(1)) next = std::ranges::copy(part, std::ranges::copy(separator, next).out).out;
  return {start, size};
}

/// CONCAT_WS has a separator first and leaves NULLs out; to the others a NULL makes the result NULL.
Expr bind_concat(Binding& call) {
  const std::size_t first = call.name == "CONCAT_WS" ? 1 : 0;
  if (call.name == "||" && call.type(0).id == TypeId::array)
    return bind_call("ARRAY_CONCAT", call.arguments, call.locale);
  bool is_binary = true;
  for (std::size_t index = 0; index < call.arguments.size(); ++index) {
    want_text(call, index);
    is_binary = is_binary && call.type(index).id == TypeId::bytes;
  }
  return call.call({is_binary ? TypeId::bytes : TypeId::string}, [first](const KernelCall& batch) {
    Vector result =
        strict_result(Layout::text, {first == 0 ? batch.arguments : batch.arguments.first(1), batch.rows, nullptr});
    TextArena& arena = result.arena();
    Text* const out = result.edit<Text>();
    std::vector<Text> parts;
    for (std::size_t row = 0; row < batch.rows; ++row) {
      parts.clear();
      for (const Vector& argument : batch.arguments.subspan(first)) {
        if (!argument.is_null(row)) parts.push_back(argument.values<Text>()[row]);
      }
      const Text separator = first == 0 ? Text{} : batch.arguments[0].values<Text>()[row];
      out[row] = result.is_null(row) ? Text{} : joined(arena, parts, separator);
    }
    return result;
  });
}

template <bool IsUpper>
Expr bind_letter_case(Binding& call) {
  return bind_text<Text>(call, [](TextArena& arena, Text text) -> Text {
    if (is_ascii(text)) {
      char* const out = arena.allocate(text.size());
      std::ranges::transform(text, out, [](char byte) { return IsUpper ? ascii_upper(byte) : ascii_lower(byte); });
      return {out, text.size()};
    }
    std::size_t size = 0;
    const std::unique_ptr<std::uint8_t, void (*)(void*)> mapped(
        (IsUpper ? u8_toupper : u8_tolower)(reinterpret_cast<const std::uint8_t*>(text.data()), text.size(), nullptr,
                                            nullptr, nullptr, &size),
        std::free);
    if (!mapped) throw std::bad_alloc();
    return arena.store({reinterpret_cast<const char*>(mapped.get()), size});
  });
}

/// As in Flink, words are made of ASCII letters and digits.
Text capitalize(TextArena& arena, Text text) {
  char* const out = arena.allocate(text.size());
  bool is_in_word = false;
  std::ranges::transform(text, out, [&](char byte) {
    const bool is_wordy = is_digit(byte) || ascii_upper(byte) != ascii_lower(byte);
    return std::exchange(is_in_word, is_wordy) ? ascii_lower(byte) : ascii_upper(byte);
  });
  return {out, text.size()};
}

Expr bind_trim(Binding& call) {
  std::string side = call.name == "LTRIM" ? "LEADING" : call.name == "RTRIM" ? "TRAILING" : "BOTH";
  const bool is_syntax = call.arguments.size() == 3;
  if (is_syntax) side = call.keyword(0);
  default_argument(call, 1, std::string(" "));
  const auto trim = [leading = side != "TRAILING", trailing = side != "LEADING"](Text text, Text unwanted) {
    const auto is_unwanted = [&](Text character) {
      return !character.empty() && unwanted.find(character) != Text::npos;
    };
    for (Text rest = text; leading && is_unwanted(take_character(rest));) text = rest;
    for (Text last; trailing && is_unwanted(last = last_characters(text, 1));) text.remove_suffix(last.size());
    return text;
  };
  if (!is_syntax) return bind_text<Text, Text>(call, trim);
  return bind_text<Text, Text, Text>(call, [trim](Text, Text unwanted, Text text) { return trim(text, unwanted); });
}

MaybeText substring(Text text, Int from, Int length) {
  if (length < 0) return std::nullopt;
  if (from >= 0) return first_characters(skip_characters(text, from - 1), length);
  return from < -count_characters(text) ? Text{} : first_characters(last_characters(text, -from), length);
}

Int position(Text needle, Text text, Int from) {
  if (needle.empty()) return 1;
  const std::size_t found = text.find(needle, first_characters(text, std::max<Int>(from, 1) - 1).size());
  return found == Text::npos ? 0 : count_characters(text.substr(0, found)) + 1;
}

/// A negative `from` counts from the end, and searches backwards.
Int nth_position(Text text, Text needle, Int from, Int occurrence) {
  if (occurrence <= 0) throw_permanent("INSTR: the occurrence must be positive, but is " + std::to_string(occurrence));
  if (from == 0) return 0;
  if (needle.empty()) return 1;
  std::size_t found = 0;
  if (from > 0) {
    found = text.find(needle, first_characters(text, from - 1).size());
    while (--occurrence > 0 && found != Text::npos) found = text.find(needle, found + 1);
  } else {
    found = text.substr(0, text.size() - last_characters(text, -(from + 1)).size()).rfind(needle);
    while (--occurrence > 0 && found != Text::npos) found = found == 0 ? Text::npos : text.rfind(needle, found - 1);
  }
  return found == Text::npos ? 0 : count_characters(text.substr(0, found)) + 1;
}

Text overlay(TextArena& arena, Text text, Text replacement, Int from, Int length) {
  if (from <= 0 || from > count_characters(text)) return text;
  const Text head = first_characters(text, from - 1);
  // Flink drops the tail for a length of 0, against the standard. Here that inserts.
  return joined(arena, std::array{head, replacement, skip_characters(text.substr(head.size()), length)});
}

Expr bind_overlay(Binding& call) {
  if (call.arguments.size() == 3) call.arguments.push_back(bind_call("CHAR_LENGTH", {call.arguments[1]}, call.locale));
  return bind_text<Text, Text, Int, Int>(call, overlay);
}

/// `before`, then `piece` so many `times`, then `rest` and `after`.
Text repeated(TextArena& arena, Text before, Text piece, Int times, Text rest, Text after) {
  if (piece.empty() || times < 0) times = 0;
  const std::size_t size = check_result_size(Int128{times} * piece.size() + before.size() + rest.size() + after.size());
  char* const start = arena.allocate(size);
  char* next = std::ranges::copy(before, start).out;
  for (; times > 0; --times) next = std::ranges::copy(piece, next).out;
  std::ranges::copy(after, std::ranges::copy(rest, next).out);
  return {start, size};
}

Expr bind_pad(Binding& call) {
  const auto pad = [is_left = call.name == "LPAD"](TextArena& arena, Text text, Int length, Text padding) -> MaybeText {
    const Int cycle = count_characters(padding);
    if (length < 0 || cycle == 0) return std::nullopt;
    const Int missing = length - count_characters(text);
    if (missing <= 0) return first_characters(text, length);
    return repeated(arena, is_left ? Text{} : text, padding, missing / cycle,
                    first_characters(padding, missing % cycle), is_left ? text : Text{});
  };
  return bind_text<Text, Int, Text>(call, pad);
}

/// An empty separator splits into characters.
template <class Part>
void split(Text text, Text separator, std::vector<Part>& parts) {
  parts.clear();
  if (separator.empty()) {
    while (!text.empty()) parts.emplace_back(take_character(text));
    return;
  }
  for (std::size_t found = 0; (found = find_text(text, separator)) != Text::npos;
       text.remove_prefix(found + separator.size())) {
    parts.emplace_back(text.substr(0, found));
  }
  parts.emplace_back(text);
}

Expr bind_replace(Binding& call) {
  return bind_text<Text, Text, Text>(
      call, [parts = std::vector<Text>()](TextArena& arena, Text text, Text old, Text replacement) mutable {
        split(text, old, parts);
        if (old.empty()) {  // It is found at both ends too.
          parts.insert(parts.begin(), Text{});
          parts.emplace_back();
        }
        return parts.size() == 1 ? text : joined(arena, parts, replacement);
      });
}

Expr bind_split(Binding& call) {
  return bind_strict<Text, Text, Text>(
      call, DataType::array({TypeId::string}),
      [parts = std::vector<ValueView>()](TextArena& arena, Text text, Text separator) mutable {
        text.empty() ? parts.clear() : split(text, separator, parts);
        return pack_views(arena, parts);
      });
}

/// An empty separator stands for any white space.
MaybeText split_index(Text text, Text separator, Int index) {
  if (index < 0 || text.empty()) return std::nullopt;
  for (;; --index) {
    const std::size_t found = separator.empty() ? text.find_first_of(" \t\n\r\f\v") : find_text(text, separator);
    if (index == 0) return text.substr(0, found);
    if (found == Text::npos) return std::nullopt;
    text.remove_prefix(found + std::max<std::size_t>(separator.size(), 1));
  }
}

Expr bind_split_index(Binding& call) {
  if (call.type(1).is_integer()) call.arguments[1] = bind_call("CHR", {call.arguments[1]}, call.locale);
  return bind_text<Text, Text, Int>(call, split_index);
}

Text reverse(TextArena& arena, Text text) {
  char* const out = arena.allocate(text.size());
  for (Text rest = text; !rest.empty();) {
    const Text character = take_character(rest);
    std::ranges::copy(character, out + rest.size());
  }
  return {out, text.size()};
}

Expr bind_translate(Binding& call) {
  // Flink takes a NULL among the two lists for an empty one.
  for (std::size_t index = 0; index < 3; ++index) want_text(call, index);
  return bind_views(call, {TypeId::string}, 1, [](TextArena& arena, std::span<const ValueView> values) {
    const auto text_at = [&](std::size_t index) {
      return is_absent(values[index]) ? Text{} : std::get<Text>(values[index]);
    };
    std::string out;
    for (Text rest = text_at(0); !rest.empty();) {
      const Text character = take_character(rest);
      const Int place = position(character, text_at(1), 1);
      out += place == 0 ? character : *substring(text_at(2), place, 1);
    }
    return arena.store(out);
  });
}

Int first_code(Text text) {
  ucs4_t code = 0;
  if (!text.empty()) u8_mbtouc(&code, reinterpret_cast<const std::uint8_t*>(text.data()), text.size());
  return code;
}

Text character_of(TextArena& arena, Int code) {
  std::array<std::uint8_t, 2> bytes{};
  const int size = code < 0 ? 0 : u8_uctomb(bytes.data(), static_cast<ucs4_t>(code % 256), bytes.size());
  return arena.store({reinterpret_cast<const char*>(bytes.data()), static_cast<std::size_t>(size)});
}

Expr bind_elt(Binding& call) {
  want_integer(call, 0);
  const bool is_binary = call.unify(1).id == TypeId::bytes;
  for (std::size_t index = 1; index < call.arguments.size(); ++index) want_text(call, index);
  return bind_views(
      call, {is_binary ? TypeId::bytes : TypeId::string}, 1, [](TextArena&, std::span<const ValueView> values) {
        const Int index = std::get<Int>(values[0]);
        return index < 1 || index >= std::ssize(values) ? ValueView{} : values[static_cast<std::size_t>(index)];
      });
}

bool is_digits(Text text) { return !text.empty() && std::ranges::all_of(text, is_digit); }

bool is_decimal(Text text) {
  const auto unsigned_part = [](Text number) {
    return number.substr(number.starts_with('+') || number.starts_with('-') ? 1 : 0);
  };
  text = unsigned_part(text);
  if (const std::size_t exponent = text.find_first_of("eE"); exponent != Text::npos) {
    if (!is_digits(unsigned_part(text.substr(exponent + 1)))) return false;
    text = text.substr(0, exponent);
  }
  const auto points = std::ranges::count(text, '.');
  const auto digits = std::ranges::count_if(text, is_digit);
  return points <= 1 && digits > 0 && points + digits == std::ssize(text);
}

bool is_letters(Text text) {
  if (text.empty()) return false;
  while (!text.empty()) {
    if (!uc_is_general_category_withtable(static_cast<ucs4_t>(first_code(take_character(text))), UC_CATEGORY_MASK_L))
      return false;
  }
  return true;
}

/// These are FALSE for NULL.
template <bool (*Test)(Text)>
Expr bind_kind_test(Binding& call) {
  call.arguments[0] = bind_cast(call.arguments[0], {TypeId::string}, call.locale);
  return bind_call("IS TRUE", {bind_test<Text>(call, Test)}, call.locale);
}

constexpr FunctionEntry string_entries[] = {
    {"||", "text || text", 2, 2, bind_concat},
    {"CONCAT", "CONCAT(text, ...)", 1, any_number, bind_concat},
    {"CONCAT_WS", "CONCAT_WS(separator, text, ...)", 1, any_number, bind_concat},
    {"CHAR_LENGTH,CHARACTER_LENGTH", "CHAR_LENGTH(text)", 1, 1,
     [](Binding& call) { return bind_count<Text>(call, count_characters); }},
    {"UPPER,UPPERCASE", "UPPER(text)", 1, 1, bind_letter_case<true>},
    {"LOWER,LOWERCASE", "LOWER(text)", 1, 1, bind_letter_case<false>},
    {"INITCAP", "INITCAP(text)", 1, 1, [](Binding& call) { return bind_text<Text>(call, capitalize); }},
    {"TRIM", "TRIM([BOTH | LEADING | TRAILING] [characters FROM] text)", 1, 3, bind_trim},
    {"LTRIM,RTRIM,BTRIM", "LTRIM, RTRIM or BTRIM(text[, characters])", 1, 2, bind_trim},
    {"SUBSTRING,SUBSTR", "SUBSTRING(text, from[, length])", 2, 3,
     [](Binding& call) {
       default_argument(call, 2, whole_length);
       return bind_text<Text, Int, Int>(call, substring);
     }},
    {"LEFT", "LEFT(text, length)", 2, 2, [](Binding& call) { return bind_text<Text, Int>(call, first_characters); }},
    {"RIGHT", "RIGHT(text, length)", 2, 2, [](Binding& call) { return bind_text<Text, Int>(call, last_characters); }},
    {"POSITION,LOCATE", "POSITION(needle IN text) or LOCATE(needle, text[, from])", 2, 3,
     [](Binding& call) {
       default_argument(call, 2, Int{1});
       return bind_count<Text, Text, Int>(call, position);
     }},
    {"INSTR", "INSTR(text, needle[, from[, occurrence]])", 2, 4,
     [](Binding& call) {
       default_argument(call, 2, Int{1});
       default_argument(call, 3, Int{1});
       return bind_count<Text, Text, Int, Int>(call, nth_position);
     }},
    {"OVERLAY", "OVERLAY(text PLACING replacement FROM start [FOR length])", 3, 4, bind_overlay},
    {"LPAD,RPAD", "LPAD or RPAD(text, length, padding)", 3, 3, bind_pad},
    {"REPEAT", "REPEAT(text, times)", 2, 2,
     [](Binding& call) {
       return bind_text<Text, Int>(
           call, [](TextArena& arena, Text text, Int times) { return repeated(arena, {}, text, times, {}, {}); });
     }},
    {"REPLACE", "REPLACE(text, old, new)", 3, 3, bind_replace},
    {"REVERSE", "REVERSE(text)", 1, 1, [](Binding& call) { return bind_text<Text>(call, reverse); }},
    {"SPLIT", "SPLIT(text, separator)", 2, 2, bind_split},
    {"SPLIT_INDEX", "SPLIT_INDEX(text, separator, index)", 3, 3, bind_split_index},
    {"TRANSLATE,TRANSLATE3", "TRANSLATE(text, characters, replacements)", 3, 3, bind_translate},
    {"STARTSWITH", "STARTSWITH(text, start)", 2, 2,
     [](Binding& call) {
       return bind_test<Text, Text>(call, [](Text text, Text start) { return text.starts_with(start); });
     }},
    {"ENDSWITH", "ENDSWITH(text, end)", 2, 2,
     [](Binding& call) {
       return bind_test<Text, Text>(call, [](Text text, Text end) { return text.ends_with(end); });
     }},
    {"ASCII", "ASCII(text)", 1, 1, [](Binding& call) { return bind_count<Text>(call, first_code); }},
    {"CHR", "CHR(code)", 1, 1, [](Binding& call) { return bind_text<Int>(call, character_of); }},
    {"ELT", "ELT(index, text, ...)", 2, any_number, bind_elt},
    {"PRINTF", "PRINTF(format, value, ...)", 1, any_number, bind_printf},
    {"IS_DECIMAL", "IS_DECIMAL(text)", 1, 1, bind_kind_test<is_decimal>},
    {"IS_DIGIT", "IS_DIGIT(text)", 1, 1, bind_kind_test<is_digits>},
    {"IS_ALPHA", "IS_ALPHA(text)", 1, 1, bind_kind_test<is_letters>},
};

}  // namespace

std::span<const FunctionEntry> string_functions() { return string_entries; }

}  // namespace weir::sql
