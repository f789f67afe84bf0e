#include "weir/connectors/formats/decoder.hpp"

#include <simdjson.h>

#include "weir/connectors/formats/csv_decoder.hpp"
#include "weir/connectors/formats/json_decoder.hpp"
#include "weir/connectors/formats/lines.hpp"
#include "weir/connectors/formats/value_parser.hpp"
#include "weir/core/error.hpp"
#include "weir/core/text.hpp"

namespace weir {
namespace {

/// A byte as a loose name holds it, or zero if it leaves it out.
char loose_letter(char letter) {
  if (letter >= 'A' && letter <= 'Z') return static_cast<char>(letter - 'A' + 'a');
  return (letter >= 'a' && letter <= 'z') || is_digit(letter) || static_cast<unsigned char>(letter) >= 0x80 ? letter
                                                                                                            : '\0';
}

/// Takes the next letter of a loose name from `name`. Zero at its end.
char take_loose_letter(std::string_view& name) {
  constexpr std::string_view no_break_space = "\u00a0";
  char letter = '\0';
  while (letter == '\0' && !name.empty()) {
    const bool is_space = name.starts_with(no_break_space);
    if (!is_space) letter = loose_letter(name.front());
    name.remove_prefix(is_space ? no_break_space.size() : 1);
  }
  return letter;
}

class LineEndFinder final : public EndFinder {
 public:
  std::size_t find(std::string_view bytes) override {
    const std::size_t end = find_line_end(bytes);
    return end == std::string_view::npos ? end : end + 1;
  }
};

class TextDecoder final : public Decoder {
 public:
  explicit TextDecoder(std::size_t max_record_bytes) : max_record_bytes_(max_record_bytes) {}

  std::size_t decode(std::string_view bytes, bool is_last, DecoderOutput& out) override {
    LineSplitter lines(bytes, is_last);
    while (!out.is_full() && lines.split(out.limit - out.rows.size())) {
      decode_messages(lines.found(), out);
    }
    return lines.used();
  }

  void decode_messages(std::span<const std::string_view> messages, DecoderOutput& out) override {
    const bool all_valid = is_utf8(bytes_of_all(messages));
    for (const std::string_view line : messages) {
      if (line.size() > max_record_bytes_) {
        out.reject(line, oversize_fault(max_record_bytes_, InputFormat::text));
      } else if (!all_valid && !is_utf8(line)) {
        out.reject(line, encoding_fault());
      } else {
        out.rows.emplace<std::string>(line);
      }
    }
  }

 private:
  std::size_t max_record_bytes_;
};

}  // namespace

std::unique_ptr<EndFinder> Decoder::end_finder(bool /*in_quotes*/) const { return std::make_unique<LineEndFinder>(); }

std::unique_ptr<Decoder> make_decoder(const Type& type, const DecoderOptions& options, std::size_t max_record_bytes,
                                      const InputOrigin& origin) {
  if (options.custom) return options.custom(origin, max_record_bytes);
  if (options.format == InputFormat::csv) return make_csv_decoder(type, options, max_record_bytes);
  if (options.format == InputFormat::json) return make_json_decoder(type, options.spelling, max_record_bytes);
  if (type.kind != Kind::string) throw_usage("lines of text are strings, not " + type.name);
  return std::make_unique<TextDecoder>(max_record_bytes);
}

Fault oversize_fault(std::size_t max_record_bytes, InputFormat format) {
  return {.error = "the record is larger than " + format_bytes(max_record_bytes) +
                   (format == InputFormat::csv ? "; look for a quote that is never closed, or " : "; ") +
                   "raise weir.max-record-size"};
}

Fault encoding_fault() { return {.error = "the text is not valid UTF-8; save it as UTF-8, or convert it with iconv"}; }

bool is_utf8(std::string_view bytes) { return simdjson::validate_utf8(bytes.data(), bytes.size()); }

std::string_view shortened(std::string_view text, std::size_t size) {
  if (text.size() <= size) return text;
  while (size > 0 && (static_cast<unsigned char>(text[size]) & 0xc0U) == 0x80) --size;
  return text.substr(0, size);
}

std::string shown(std::string_view text) {
  const std::string_view front = shortened(text, 60);
  std::string quoted;
  append_json_string(quoted, front);
  return front.size() < text.size() ? quoted + "..." : quoted;
}

std::string loose_name(std::string_view name) {
  std::string loose;
  while (const char letter = take_loose_letter(name)) loose += letter;
  return loose;
}

bool is_same_name(std::string_view one, std::string_view other) {
  for (bool has_letters = false;; has_letters = true) {
    const char letter = take_loose_letter(one);
    if (letter != take_loose_letter(other)) return false;
    if (letter == '\0') return has_letters;
  }
}

}  // namespace weir
