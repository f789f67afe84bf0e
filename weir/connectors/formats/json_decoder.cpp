#include "weir/connectors/formats/json_decoder.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "weir/connectors/formats/json_parser.hpp"
#include "weir/connectors/formats/lines.hpp"
#include "weir/connectors/formats/value_parser.hpp"
#include "weir/core/encoding.hpp"

namespace weir {
namespace {

constexpr std::size_t npos = std::string_view::npos;
constexpr std::string_view white_space = " \t\r\n";

/// Follows brackets and strings to the end of one value. simdjson judges what lies between.
class ValueEndFinder final : public EndFinder {
 public:
  std::size_t find(std::string_view bytes) override {
    for (std::size_t i = 0; i < bytes.size(); ++i) {
      if (std::exchange(escaped_, false)) continue;
      while (!matters[static_cast<unsigned char>(bytes[i])]) {
        begun_ = true;
        if (++i == bytes.size()) return npos;
      }
      const char byte = bytes[i];
      const bool begun = std::exchange(begun_, true);
      if (in_string_) {
        escaped_ = byte == '\\';
        // No string holds a line end, so a lost quote spoils only its own line.
        in_string_ = byte != '"' && byte != '\n';
      } else if (byte == '"') {
        in_string_ = true;
      } else if (byte == '{' || byte == '[') {
        ++depth_;
      } else if (depth_ == 0 && byte != '\\') {
        return finish(begun ? i : i + 1);
      } else if ((byte == '}' || byte == ']') && --depth_ == 0) {
        return finish(i + 1);
      }
    }
    return npos;
  }

 private:
  static constexpr std::array<bool, 256> matters = [] {
    std::array<bool, 256> table{};
    for (const unsigned char byte : std::string_view("\"\\{}[],\n")) table[byte] = true;
    return table;
  }();

  std::size_t finish(std::size_t size) {
    begun_ = false;
    return size;
  }

  std::size_t depth_ = 0;
  bool begun_ = false;
  bool in_string_ = false;
  bool escaped_ = false;
};

/// The number of '[' that a value of `type` starts with.
std::size_t leading_brackets(const Type& type) {
  if (type.kind == Kind::optional) return leading_brackets(*type.element);
  if (type.kind == Kind::tuple) return 1 + (type.fields.empty() ? 0 : leading_brackets(*type.fields[0].type));
  const bool is_array =
      type.kind == Kind::list || (type.kind == Kind::map && !is_scalar(type.element->fields[0].type->kind));
  return is_array ? 1 + leading_brackets(*type.element) : 0;
}

class JsonDecoder final : public Decoder {
 public:
  JsonDecoder(JsonRecords decode, std::size_t leading_brackets, std::size_t max_record_bytes)
      : decode_(std::move(decode)), leading_brackets_(leading_brackets), max_record_bytes_(max_record_bytes) {}

  std::size_t decode(std::string_view bytes, bool is_last, DecoderOutput& out) override {
    std::size_t used = 0;
    if (!is_ready()) {
      used = std::min(bytes.find_first_not_of(white_space), bytes.size());
      bytes.remove_prefix(used);
      layout_ = layout_of(bytes, is_last);
      if (!is_ready()) return used;
    }
    return used + (layout_ == Layout::lines ? decode_lines(bytes, is_last, out) : decode_values(bytes, is_last, out));
  }

  void decode_messages(std::span<const std::string_view> messages, DecoderOutput& out) override {
    const std::string_view bytes = bytes_of_all(messages);
    for (const std::string_view message : messages) {
      add_record(message, bytes, out);
      if (group_.size() == largest_group) decode_group(bytes, out);
    }
    decode_group(bytes, out);
  }

  bool is_ready() const override { return layout_ != Layout::unknown; }
  std::string state() const override { return to_bytes(layout_); }
  void restore(std::string_view state) override { layout_ = from_bytes<Layout>(state); }
  LineEnds line_ends() const override {
    return layout_ == Layout::lines ? LineEnds::end_records : LineEnds::mean_nothing;
  }
  std::unique_ptr<EndFinder> end_finder(bool in_quotes) const override {
    return layout_ == Layout::lines ? Decoder::end_finder(in_quotes) : std::make_unique<ValueEndFinder>();
  }

 private:
  enum class Layout : std::uint8_t { unknown, lines, values, outside_array, inside_array };

  /// An array of records has one more opening bracket than a record. Indented values break their first line early.
  Layout layout_of(std::string_view bytes, bool is_last) const {
    constexpr std::size_t longest_opening = 4096;
    bytes = bytes.substr(0, longest_opening);
    const std::size_t first_content = bytes.find_first_not_of("[{ \t\r\n");
    if (first_content == npos && !is_last && bytes.size() < longest_opening) return Layout::unknown;
    const std::string_view opening = bytes.substr(0, first_content);
    const auto brackets = static_cast<std::size_t>(std::ranges::count(opening.substr(0, opening.find('{')), '['));
    if (brackets > leading_brackets_) return Layout::outside_array;
    return find_line_end(opening) != npos ? Layout::values : Layout::lines;
  }

  std::size_t decode_lines(std::string_view bytes, bool is_last, DecoderOutput& out) {
    LineSplitter lines(bytes, is_last);
    while (!out.is_full() && lines.split(out.limit - out.rows.size())) {
      const auto is_usual = [&](std::string_view line) {
        return line.starts_with('{') && line.size() <= max_record_bytes_;
      };
      if (std::ranges::all_of(lines.found(), is_usual)) {
        decode_(lines.found(), bytes, out);
        continue;
      }
      for (const std::string_view line : lines.found()) {
        if (line.size() > max_record_bytes_ || !trimmed(line).empty()) add_record(line, bytes, out);
      }
      decode_group(bytes, out);
    }
    return lines.used();
  }

  std::size_t decode_values(std::string_view bytes, bool is_last, DecoderOutput& out) {
    std::size_t used = 0;
    while (!out.is_full()) {
      used = skip_punctuation(bytes, used);
      const std::string_view rest = bytes.substr(used);
      const std::size_t size = ValueEndFinder().find(rest);
      if (size == npos && is_last && layout_ == Layout::inside_array) {
        layout_ = Layout::outside_array;
        decode_group(bytes, out);
        out.reject(rest, {.error = "the input ends before its array does; it may have been cut short"});
        return bytes.size();
      }
      if (rest.empty() || (size == npos && !is_last)) break;
      const std::string_view record = rest.substr(0, size);
      add_record(record, bytes, out);
      used += record.size();
      if (group_.size() >= std::min(largest_group, out.limit - out.rows.size())) decode_group(bytes, out);
    }
    decode_group(bytes, out);
    return used;
  }

  /// Passes what stands between records, which includes the brackets of the array.
  std::size_t skip_punctuation(std::string_view bytes, std::size_t offset) {
    for (; offset < bytes.size(); ++offset) {
      const char byte = bytes[offset];
      if (byte == '[' && layout_ == Layout::outside_array) {
        layout_ = Layout::inside_array;
      } else if (byte == ']' && layout_ == Layout::inside_array) {
        layout_ = Layout::outside_array;
      } else if (byte != ',' && byte != ' ' && byte != '\n' && byte != '\r' && byte != '\t') {
        break;
      }
    }
    return offset;
  }

  void add_record(std::string_view record, std::string_view bytes, DecoderOutput& out) {
    if (record.size() <= max_record_bytes_) return group_.push_back(record);
    decode_group(bytes, out);
    out.reject(record, oversize_fault(max_record_bytes_, InputFormat::json));
  }

  void decode_group(std::string_view bytes, DecoderOutput& out) {
    if (!group_.empty()) decode_(group_, bytes, out);
    group_.clear();
  }

  static constexpr std::size_t largest_group = 128;

  JsonRecords decode_;
  std::vector<std::string_view> group_;
  std::size_t leading_brackets_;
  std::size_t max_record_bytes_;
  Layout layout_ = Layout::unknown;
};

}  // namespace

std::unique_ptr<Decoder> make_json_decoder(const Type& type, const Spelling& spelling, std::size_t max_record_bytes) {
  const auto decode = [&type, parser = std::make_shared<JsonParser>(spelling)](
                          std::span<const std::string_view> records, std::string_view bytes, DecoderOutput& out) {
    for (const std::string_view record : records) {
      const auto slack = static_cast<std::size_t>(bytes.data() + bytes.size() - (record.data() + record.size()));
      if (auto fault = parser->parse(record, slack, type, out.rows.add())) out.reject_last(record, std::move(*fault));
    }
  };
  return make_json_splitter(decode, leading_brackets(type), max_record_bytes);
}

std::unique_ptr<Decoder> make_json_splitter(JsonRecords decode, std::size_t leading_brackets,
                                            std::size_t max_record_bytes) {
  return std::make_unique<JsonDecoder>(std::move(decode), leading_brackets, max_record_bytes);
}

}  // namespace weir
