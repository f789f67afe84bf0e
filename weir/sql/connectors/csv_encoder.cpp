// Writes frames as CSV that reads back as the same rows, and fails on a value that would not.
#include <algorithm>
#include <array>

#include "weir/sql/connectors/csv_format.hpp"
#include "weir/sql/data/json_text.hpp"

namespace weir::sql {
namespace {

bool holds_text(const DataType& type) {
  return type.is_nested() ? std::ranges::any_of(type.children, holds_text) : type.layout() == Layout::text;
}

class CsvEncoder final : public Encoder {
 public:
  CsvEncoder(std::vector<WrittenField> fields, CsvOptions options)
      : fields_(std::move(fields)), options_(std::move(options)), delimiter_(options_.delimiter.value_or(',')) {
    for (const char byte :
         {delimiter_, '\n', '\r', options_.dialect.quote.value_or('\n'), options_.dialect.escape.value_or('\n')}) {
      is_special_[static_cast<unsigned char>(byte)] = true;
    }
  }

  void append(std::string& out, const Column& rows, std::size_t row) override {
    const Frame& frame = frame_of(rows);
    for (const WrittenField& field : fields_) {
      append_cell(out, field, text_of(field, frame.columns[field.column], row));
      out += delimiter_;
    }
    out.back() = '\n';
  }

 private:
  std::string_view text_of(const WrittenField& field, const Vector& column, std::size_t row) {
    if (column.is_null(row)) return options_.null_literal ? std::string_view(*options_.null_literal) : "";
    const std::string_view text = value_text(field, column, row);
    if (!options_.guards_formulas || !holds_text(field.type) || !needs_guard(text)) return text;
    return guarded_.assign(1, '\'').append(text);
  }

  std::string_view value_text(const WrittenField& field, const Vector& column, std::size_t row) {
    if (field.type.id == TypeId::string) return column.values<std::string_view>()[row];
    text_.clear();
    field.type.is_nested() ? join_parts(field, unpack(field.type, column.values<std::string_view>()[row]))
                           : append_file_text(text_, field.type, column.value(row));
    return text_;
  }

  void join_parts(const WrittenField& field, const std::vector<Value>& parts) {
    for (std::size_t index = 0; index < parts.size(); ++index) {
      if (index > 0) text_ += options_.element_delimiter;
      const std::size_t start = text_.size();
      is_null(parts[index]) ? void(text_ += options_.null_literal.value_or(""))
                            : append_file_text(text_, part_type(field.type, index), parts[index]);
      if (text_.find(options_.element_delimiter, start) == std::string::npos) continue;
      refuse(field, std::string_view(text_).substr(start),
             "choose a 'csv.array-element-delimiter' that it does not hold");
    }
  }

  void append_cell(std::string& out, const WrittenField& field, std::string_view text) const {
    const auto& [quote, escape, has_comments] = options_.dialect;
    // Readers skip blank lines and comments.
    const std::size_t first = &field == fields_.data() ? text.find_first_not_of(" \t") : text.npos;
    const bool is_skipped = first == text.npos ? fields_.size() == 1 : has_comments && text[first] == '#';
    if (!is_skipped && std::ranges::none_of(text, [&](unsigned char byte) { return is_special_[byte]; })) {
      out += text;
      return;
    }
    if (!quote && (!escape || text.empty())) refuse(field, text, "remove 'csv.disable-quote-character'");
    if (quote) out += *quote;
    for (const char& byte : text) {
      const bool needs_escape =
          quote ? byte == escape
                : is_special_[static_cast<unsigned char>(byte)] || (is_skipped && &byte == text.data());
      if (needs_escape || byte == quote) out += needs_escape ? *escape : *quote;
      out += byte;
    }
    if (quote) out += *quote;
  }

  [[noreturn]] static void refuse(const WrittenField& field, std::string_view text, const std::string& remedy) {
    throw_permanent("the value " + shown(text) + " of the column " + field.name + " would not read back from CSV; " +
                    remedy);
  }

  std::vector<WrittenField> fields_;
  CsvOptions options_;
  char delimiter_;
  std::array<bool, 256> is_special_{};
  std::string text_;
  std::string guarded_;
};

}  // namespace

std::unique_ptr<Encoder> make_csv_encoder(std::vector<WrittenField> fields, CsvOptions options) {
  return std::make_unique<CsvEncoder>(std::move(fields), std::move(options));
}

}  // namespace weir::sql
