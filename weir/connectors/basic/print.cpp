#include "weir/connectors/basic/print.hpp"

#include <utility>

#include "weir/connectors/formats/encoder.hpp"

namespace weir {
namespace {

class PrintingWriter final : public SinkWriter {
 public:
  PrintingWriter(const SinkContext& context, std::string lead)
      : environment_(context.environment), encoder_(make_text_encoder(context.type)), lead_(std::move(lead)) {}

  void write(Batch& batch) override {
    constexpr std::size_t block_bytes = std::size_t{64} << 10U;
    for (std::size_t row = 0; row < batch.size(); ++row) {
      lines_ += lead_;
      encoder_->append(lines_, batch.rows.at(row));
      if (lines_.size() >= block_bytes) flush();
    }
  }
  void flush() override {
    if (!lines_.empty()) environment_.print(lines_);
    lines_.clear();
  }
  void finish() override { flush(); }

 private:
  Environment& environment_;
  std::unique_ptr<Encoder> encoder_;
  std::string lead_;
  std::string lines_;
};

class PrintingSink final : public Sink {
 public:
  explicit PrintingSink(std::string lead) : lead_(std::move(lead)) {}

  SinkTraits traits() const override { return {.name = "print", .effect = SinkTraits::Effect::none, .blocking = true}; }
  std::unique_ptr<SinkWriter> open(const SinkContext& context) const override {
    return std::make_unique<PrintingWriter>(context, lead_);
  }

 private:
  std::string lead_;
};

}  // namespace

AnySink print(const std::string& prefix) {
  return {std::make_shared<PrintingSink>(prefix.empty() ? "" : prefix + "> ")};
}

}  // namespace weir
