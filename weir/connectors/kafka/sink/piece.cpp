#include "weir/connectors/kafka/sink/piece.hpp"

#include <algorithm>
#include <iterator>

#include "weir/core/error.hpp"
#include "weir/core/text.hpp"

namespace weir::kafka {
namespace {

constexpr std::uint8_t piece_version = 1;
constexpr std::size_t full_piece_bytes = std::size_t{256} << 10U;

/// A message's first byte says which parts follow.
enum Part : unsigned { has_key = 1, has_value = 2, has_headers = 4, has_time = 8, has_topic = 16, has_partition = 32 };

std::uint8_t parts_of(const MessageView& message) {
  const auto bit = [](bool is_set, Part part) { return is_set ? unsigned{part} : 0U; };
  return static_cast<std::uint8_t>(
      bit(message.key.has_value(), has_key) | bit(message.value.has_value(), has_value) |
      bit(!message.headers.empty(), has_headers) | bit(message.timestamp.has_value(), has_time) |
      bit(message.topic.has_value(), has_topic) | bit(message.partition.has_value(), has_partition));
}

}  // namespace

std::uint64_t MessageView::size() const {
  const auto size_of = [](const std::optional<std::string_view>& part) { return part ? part->size() : 0; };
  std::uint64_t bytes = size_of(key) + size_of(value);
  for (const HeaderView& header : headers) bytes += header.name.size() + size_of(header.value);
  return bytes;
}

void PieceWriter::add(const MessageView& message) {
  if (const std::uint64_t size = message.size(); size > largest_ && size <= dropped_over_) {
    throw_permanent("a message of " + format_count(size, "byte") + " is over the limit of " + format_count(largest_) +
                    "; raise the property 'max.request.size' and the topic's 'max.message.bytes', or leave such "
                    "messages out with 'sink.drop-messages-over'");
  }
  if (message.timestamp && to_millis(*message.timestamp) < 0)
    throw_permanent("Kafka takes no timestamp before 1970, such as " + format_timestamp(*message.timestamp));
  if (message.partition && *message.partition < 0)
    throw_permanent("a message is for the partition " + std::to_string(*message.partition) + ", but they count from 0");

  if (open_.size() == 0) {
    open_.write_fixed(piece_version);
    open_.write_sized(lane_);
  }
  open_.write_fixed(parts_of(message));
  if (message.key) open_.write_sized(*message.key);
  if (message.value) open_.write_sized(*message.value);
  if (!message.headers.empty()) open_.write_varint(message.headers.size());
  for (const HeaderView& header : message.headers) {
    open_.write_sized(header.name);
    open_.write_varint(header.value ? header.value->size() + 1 : 0);
    open_.write(header.value.value_or(""));
  }
  if (message.timestamp) open_.write_fixed(to_millis(*message.timestamp));
  if (message.topic) open_.write_sized(*message.topic);
  if (message.partition) open_.write_fixed(*message.partition);
  if (open_.size() < full_piece_bytes) return;
  full_.emplace_back(open_.view());
  open_.clear();
}

void PieceWriter::take_full(std::vector<std::string>& pieces) {
  std::ranges::move(full_, std::back_inserter(pieces));
  full_.clear();
}

void PieceWriter::take_all(std::vector<std::string>& pieces) {
  take_full(pieces);
  if (open_.size() > 0) pieces.emplace_back(open_.view());
  open_.clear();
}

PieceReader::PieceReader(std::string_view piece) : in_(piece) {
  if (in_.read_fixed<std::uint8_t>() != piece_version)
    throw_permanent("the checkpoint holds Kafka messages in the format of a later version of Weir");
  lane_ = in_.read_sized();
}

bool PieceReader::next(MessageView& message) {
  if (in_.at_end()) return false;
  const unsigned parts = in_.read_fixed<std::uint8_t>();
  const auto text_if = [&](Part part) { return (parts & part) != 0 ? std::optional(in_.read_sized()) : std::nullopt; };
  message.key = text_if(has_key);
  message.value = text_if(has_value);
  message.headers.clear();
  for (std::uint64_t left = (parts & has_headers) != 0 ? in_.read_varint() : 0; left > 0; --left) {
    HeaderView& header = message.headers.emplace_back(HeaderView{in_.read_sized()});
    if (const std::uint64_t size = in_.read_varint(); size > 0) header.value = in_.read(size - 1);
  }
  message.timestamp.reset();
  if ((parts & has_time) != 0) message.timestamp = from_millis(in_.read_fixed<std::int64_t>());
  message.topic = text_if(has_topic);
  message.partition.reset();
  if ((parts & has_partition) != 0) message.partition = in_.read_fixed<std::int32_t>();
  return true;
}

}  // namespace weir::kafka
