#include "weir/connectors/basic/discard.hpp"

namespace weir {
namespace {

class DiscardingWriter final : public SinkWriter {
 public:
  void write(Batch& /*batch*/) override {}
};

class DiscardingSink final : public Sink {
 public:
  SinkTraits traits() const override {
    return {.name = "discard", .effect = SinkTraits::Effect::none, .blocking = false, .shows_order = false};
  }
  std::unique_ptr<SinkWriter> open(const SinkContext& /*context*/) const override {
    return std::make_unique<DiscardingWriter>();
  }
};

}  // namespace

AnySink discard() { return {std::make_shared<DiscardingSink>()}; }

}  // namespace weir
