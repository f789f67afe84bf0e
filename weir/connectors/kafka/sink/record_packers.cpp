#include "weir/connectors/kafka/sink/record_packers.hpp"

#include "weir/connectors/formats/message_formats.hpp"
#include "weir/connectors/kafka/message.hpp"
#include "weir/connectors/kafka/sink/piece.hpp"

namespace weir::kafka {
namespace {

class RecordPacker final : public Packer {
 public:
  RecordPacker(const Type& type, InputFormat format, KeyMaker key_maker)
      : key_maker_(std::move(key_maker)), value_encoder_(make_message_encoder(format, type)) {
    if (!key_maker_.append) return;
    if (!is_same_record(type, *key_maker_.record))
      throw_usage("the Kafka sink's key is taken from " + key_maker_.record->name + ", but it gets " + type.name);
    key_encoder_ = make_text_encoder(*key_maker_.key);
    keys_ = Column(*key_maker_.key);
  }

  void pack(const Column& rows, PieceWriter& out) override {
    if (key_encoder_) {
      keys_.clear();
      key_maker_.append(rows, keys_);
    }
    MessageView message;
    for (std::size_t row = 0; row < rows.size(); ++row) {
      if (key_encoder_) message.key = encode_part(*key_encoder_, keys_, row, key_);
      message.value = encode_part(*value_encoder_, rows, row, value_);
      out.add(message);
    }
  }

 private:
  KeyMaker key_maker_;
  std::unique_ptr<Encoder> value_encoder_;
  std::unique_ptr<Encoder> key_encoder_;
  Column keys_;
  std::string key_;
  std::string value_;
};

class MessagePacker final : public Packer {
 public:
  MessagePacker(const Type& type, bool is_addressed) : is_addressed_(is_addressed) {
    if (!is_same_record(type, type_of<KafkaMessage>()))
      throw_usage("messages() writes weir::KafkaMessage; use json(), csv() or text() for other records");
  }

  void pack(const Column& rows, PieceWriter& out) override {
    for (const KafkaMessage& given : rows.as<KafkaMessage>()) {
      MessageView message{.key = given.key, .value = given.value, .timestamp = given.timestamp};
      for (const KafkaHeader& header : given.headers) message.headers.push_back({header.name, header.value});
      if (is_addressed_ && !given.topic.empty()) message.topic = given.topic;
      if (is_addressed_ && given.partition != KafkaMessage().partition) message.partition = given.partition;
      out.add(message);
    }
  }

 private:
  bool is_addressed_;
};

}  // namespace

PackerFactory packing_records(InputFormat format, KeyMaker keys) {
  return
      [format, keys = std::move(keys)](const Type& type) { return std::make_unique<RecordPacker>(type, format, keys); };
}

PackerFactory packing_messages(bool addressed) {
  return [addressed](const Type& type) { return std::make_unique<MessagePacker>(type, addressed); };
}

}  // namespace weir::kafka
