// The JSON lines and plain text encoders.
#include "weir/connectors/formats/encoder.hpp"
#include "weir/connectors/formats/value_text.hpp"

namespace weir {
namespace {

class JsonEncoder final : public Encoder {
 public:
  explicit JsonEncoder(const Type& type) : writer_(type) {}

  void append(std::string& out, const void* record) override {
    writer_.append(out, record);
    out += '\n';
  }

 private:
  JsonWriter writer_;
};

class StringEncoder final : public Encoder {
 public:
  void append(std::string& out, const void* record) override {
    out += *static_cast<const std::string*>(record);
    out += '\n';
  }
};

}  // namespace

std::unique_ptr<Encoder> make_json_encoder(const Type& type) { return std::make_unique<JsonEncoder>(type); }

std::unique_ptr<Encoder> make_text_encoder(const Type& type) {
  if (type.kind == Kind::string) return std::make_unique<StringEncoder>();
  return make_json_encoder(type);
}

}  // namespace weir
