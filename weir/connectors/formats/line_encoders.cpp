// The JSON lines and plain text encoders.
#include "weir/connectors/formats/base64.hpp"
#include "weir/connectors/formats/decoder.hpp"
#include "weir/connectors/formats/encoder.hpp"
#include "weir/connectors/formats/message_formats.hpp"
#include "weir/connectors/formats/value_text.hpp"
#include "weir/core/text.hpp"
#include "weir/operators/source.hpp"

namespace weir {
namespace {

class JsonEncoder final : public Encoder {
 public:
  JsonEncoder(const Type& type, TextGuard guard) : writer_(type), guard_(guard) {}

  void append(std::string& out, const Column& rows, std::size_t row) override {
    const std::size_t start = out.size();
    rows.block() != nullptr ? rows.block()->append_json(row, out) : writer_.append(out, rows.at(row));
    if (const auto line = std::string_view(out).substr(start); guard_ == TextGuard::on && !is_utf8(line)) {
      throw_permanent("JSON holds only UTF-8, and a string in " + shown(with_valid_utf8(line)) +
                      " is not; cut text only between characters, and encode binary data, such as in Base64");
    }
    out += '\n';
  }

 private:
  JsonWriter writer_;
  TextGuard guard_;
};

/// A record is often bad for not being UTF-8, which JSON cannot hold. Such a field is shown with U+FFFD, and is given
/// exactly in a further one, such as `raw_base64`.
class DeadLetterEncoder final : public Encoder {
 public:
  explicit DeadLetterEncoder(const Type& type) : type_(type), writer_(type) {}

  void append(std::string& out, const Column& rows, std::size_t row) override {
    std::string object;
    writer_.append(object, rows.at(row));
    object.pop_back();
    for (const Field& field : type_.fields) {
      if (field.type->kind != Kind::string) continue;
      const std::string& bytes = *static_cast<const std::string*>(field.in(rows.at(row)));
      if (is_utf8(bytes)) continue;
      append_json_string(object += ',', field.name + "_base64");
      append_base64(object += ":\"", bytes);
      object += '"';
    }
    out.append(with_valid_utf8(object)).append("}\n");
  }

 private:
  const Type& type_;
  JsonWriter writer_;
};

class StringEncoder final : public Encoder {
 public:
  void append(std::string& out, const Column& rows, std::size_t row) override {
    out += *static_cast<const std::string*>(rows.at(row));
    out += '\n';
  }
};

}  // namespace

std::unique_ptr<Encoder> make_json_encoder(const Type& type, TextGuard guard) {
  if (is_same_record(type, type_of<BadRecord>())) return std::make_unique<DeadLetterEncoder>(type);
  return std::make_unique<JsonEncoder>(type, guard);
}

std::unique_ptr<Encoder> make_text_encoder(const Type& type) {
  if (type.kind == Kind::string && !type.make_block) return std::make_unique<StringEncoder>();
  return make_json_encoder(type, TextGuard::off);
}

}  // namespace weir
