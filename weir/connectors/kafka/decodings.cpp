// What becomes of messages in a C++ job.
#include <algorithm>

#include "weir/connectors/kafka/kafka_source.hpp"

namespace weir::kafka {
namespace {

class WholeMessages final : public MessageDecoder {
 public:
  void decode(const Messages& messages, SourceOutput& out) override {
    for (std::size_t index = 0; index < messages.size(); ++index) {
      const Envelope& envelope = messages.envelopes[index];
      auto& message = out.rows().emplace<KafkaMessage>();
      if (envelope.has_key) message.key = messages.keys[index];
      if (envelope.has_value) message.value = messages.values[index];
      if (envelope.timestamp >= 0) message.timestamp = from_millis(envelope.timestamp);
      message.headers = messages.headers[index];
      message.topic = messages.partition.topic;
      message.partition = messages.partition.number;
      message.offset = envelope.offset;
    }
  }
};

class DecodedValues final : public MessageDecoder {
 public:
  explicit DecodedValues(std::unique_ptr<Decoder> decoder) : decoder_(std::move(decoder)) {}

  void decode(const Messages& messages, SourceOutput& out) override {
    const auto reject = [&](std::string_view record, Fault fault) {
      out.reject(messages.bad_record(messages.values, record, std::move(fault)));
    };
    DecoderOutput decoded{out.rows(), messages.size(), reject};
    messages.decode(messages.values, &Envelope::has_value, *decoder_, decoded);
  }

 private:
  std::unique_ptr<Decoder> decoder_;
};

}  // namespace

void Messages::decode(std::span<const std::string_view> parts, bool Envelope::*is_there, Decoder& decoder,
                      DecoderOutput& out) const {
  for (std::size_t first = 0; first < size();) {
    std::size_t end = first;
    while (end < size() && envelopes[end].*is_there) ++end;
    if (end > first) decoder.decode_messages(parts.subspan(first, end - first), out);
    first = end + 1;
  }
}

BadRecord Messages::bad_record(std::span<const std::string_view> parts, std::string_view record, Fault fault) const {
  const auto after = std::ranges::upper_bound(parts, record.data(), std::less(), &std::string_view::data);
  return {.source = place_of(static_cast<std::size_t>(after - parts.begin()) - 1),
          .field = std::move(fault.field),
          .error = std::move(fault.error),
          .raw = std::string(record)};
}

Decoding whole_messages() {
  return {.make_decoder = [](const Settings& /*settings*/) { return std::make_unique<WholeMessages>(); },
          .needs_keys = true,
          .needs_headers = true};
}

Decoding decoded_values(const Type& type, DecoderOptions options) {
  options.has_header = false;
  make_decoder(type, options, 0);  // to refuse a type that does not fit before the job runs
  return {.make_decoder = [&type, options = std::move(options)](const Settings& settings) {
    return std::make_unique<DecodedValues>(make_decoder(type, options, settings.max_record_bytes));
  }};
}

}  // namespace weir::kafka
