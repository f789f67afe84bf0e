// The CSV encoder: one column for each value that is not itself made of fields.
#include <algorithm>
#include <charconv>
#include <optional>
#include <vector>

#include "weir/connectors/formats/encoder.hpp"
#include "weir/connectors/formats/value_text.hpp"
#include "weir/core/error.hpp"

namespace weir {
namespace {

bool is_unsigned_number(std::string_view text) {
  // from_chars also takes a sign, "inf" and "nan", which a spreadsheet would evaluate.
  if (text[0] != '.' && (text[0] < '0' || text[0] > '9')) return false;
  double ignored = 0;
  return std::from_chars(text.data(), text.data() + text.size(), ignored).ptr == text.data() + text.size();
}

bool needs_quotes(std::string_view text) {
  return text.empty() || std::ranges::any_of(text, [](char letter) {
           return letter == ',' || letter == '"' || letter == '\n' || letter == '\r';
         });
}

class CsvEncoder final : public Encoder {
 public:
  CsvEncoder(const Type& type, TextGuard guard) : guard_(guard) {
    std::vector<Step> path;
    add_columns(type, "", path, 0);
    if (columns_.empty()) throw_usage("records of type " + type.name + " give CSV no column; write them as JSON");
    header_.back() = '\n';
  }

  std::string_view header() const override { return header_; }

  void append(std::string& out, const Column& rows, std::size_t row) override {
    const void* const record = rows.at(row);
    const std::size_t start = out.size();
    for (const CsvColumn& column : columns_) {
      if (const void* value = column.find(record)) append_cell(out, column, value);
      out += ',';
    }
    // A lone absent value would leave a blank line, which readers skip.
    if (out.size() == start + 1) out.insert(start, "\"\"");
    out.back() = '\n';
  }

 private:
  /// An optional on the way from the record to a column's value.
  struct Step {
    const Type* optional;
    std::size_t offset;
  };

  struct CsvColumn {
    /// Null if the value, or a record that holds it, is absent.
    const void* find(const void* record) const {
      for (const Step& step : path) {
        record = optional_value(*step.optional, static_cast<const std::byte*>(record) + step.offset);
        if (record == nullptr) return nullptr;
      }
      return static_cast<const std::byte*>(record) + offset;
    }

    std::vector<Step> path;
    std::size_t offset;  // from the end of the path
    Kind kind;
    std::optional<JsonWriter> json;  // for a container
  };

  void add_columns(const Type& type, const std::string& name, std::vector<Step>& path, std::size_t offset) {
    if (type.kind == Kind::optional) {
      path.push_back({&type, offset});
      add_columns(*type.element, name, path, 0);
      path.pop_back();
    } else if (has_fields(type.kind)) {
      for (const Field& field : type.fields) {
        add_columns(*field.type, name.empty() ? field.name : name + "." + field.name, path, offset + field.offset);
      }
    } else {
      columns_.push_back({path, offset, type.kind});
      if (is_container(type.kind)) columns_.back().json.emplace(type);
      append_text(header_, name.empty() ? "value" : name);
      header_ += ',';
    }
  }

  void append_cell(std::string& out, const CsvColumn& column, const void* value) {
    if (column.kind == Kind::string) return append_text(out, *static_cast<const std::string*>(value));
    if (!column.json) return append_scalar(out, column.kind, value);
    scratch_.clear();
    column.json->append(scratch_, value);
    append_text(out, scratch_);
  }

  void append_text(std::string& out, std::string_view text) const {
    const bool defuse = guard_ == TextGuard::on && is_formula(text);
    if (!defuse && !needs_quotes(text)) {
      out += text;
      return;
    }
    out += defuse ? "\"'" : "\"";
    for (std::size_t quote = text.find('"'); quote != std::string_view::npos; quote = text.find('"')) {
      out += text.substr(0, quote + 1);
      out += '"';
      text.remove_prefix(quote + 1);
    }
    out += text;
    out += '"';
  }

  TextGuard guard_;
  std::vector<CsvColumn> columns_;
  std::string header_;
  std::string scratch_;
};

}  // namespace

bool is_formula(std::string_view text) {
  // Spreadsheets may trim white space before they look.
  while (!text.empty() && static_cast<unsigned char>(text[0]) <= ' ') text.remove_prefix(1);
  if (text.size() < 2) return false;
  if (text[0] == '-' || text[0] == '+') return !is_unsigned_number(text.substr(1));
  return text[0] == '=' || text[0] == '@';
}

std::unique_ptr<Encoder> make_csv_encoder(const Type& type, TextGuard guard) {
  if (type.make_block) throw_usage("the rows of a SQL table go to CSV through INSERT INTO");
  return std::make_unique<CsvEncoder>(type, guard);
}

}  // namespace weir
