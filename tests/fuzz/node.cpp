// Feeds any bytes to what a node reads from a link: the preamble, frames, and the messages of the cluster and of
// channels. The first byte chooses the parser.
//
// Instruments: weir/transport/network/preamble.cpp weir/transport/network/frames.cpp weir/core/encoding.cpp
// Instruments: weir/transport/channel_codec.cpp weir/transport/packed_rows.cpp
// Instruments: weir/cluster/protocol.cpp
#include <array>
#include <utility>

#include <sys/socket.h>

#include "tests/fuzz/target.hpp"
#include "weir/cluster/protocol.hpp"
#include "weir/transport/channel_codec.hpp"
#include "weir/transport/network/frames.hpp"
#include "weir/transport/network/preamble.hpp"

namespace weir::fuzz::links {
namespace {

using Row = std::tuple<std::int64_t, std::string, std::optional<bool>, std::vector<std::pair<std::string, double>>>;

class MemoryStream final : public Stream {
 public:
  explicit MemoryStream(std::string_view input = {}, std::size_t piece_size = 0)
      : rest_(input), piece_size_(piece_size) {}

  std::size_t read(std::span<const iovec> parts) override {
    std::size_t count = 0;
    for (const iovec& part : parts) {
      count += rest_.copy(static_cast<char*>(part.iov_base), std::min(part.iov_len, piece_size_ - count), count);
    }
    rest_.remove_prefix(count);
    return count;
  }
  std::size_t write(std::span<const iovec> parts) override {
    const std::size_t before = written.size();
    for (const iovec& part : parts) written.append(static_cast<const char*>(part.iov_base), part.iov_len);
    return written.size() - before;
  }

  std::string written;

 private:
  std::string_view rest_;
  std::size_t piece_size_;
};

bool preamble(std::string_view bytes) {
  std::array<int, 2> ends{};
  require(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()) == 0, "there is a socket pair");
  const Descriptor sender(ends[0]);
  const Descriptor receiver(ends[1]);
  const std::size_t piece_size = take_choice(bytes, preamble_size) + 1;
  PreambleReader reader(Side::dialler);
  for (std::size_t sent = 0; sent < bytes.size(); sent += piece_size) {
    write_all(sender.get(), bytes.substr(sent, piece_size), "the socket pair");
    if (const std::optional<Preamble> other = reader.read(receiver)) return Preamble{}.check_fits(*other), true;
  }
  require(bytes.size() < preamble_size, "a whole preamble is taken or refused");
  return false;
}

bool frames(std::string_view bytes) {
  const std::size_t piece_size = take_choice(bytes, 256) + 1;
  const auto messages_in = [&](std::size_t size) {
    std::vector<std::string> messages;
    MemoryStream stream(bytes, size);
    FrameWriter writer;
    FrameReader reader(writer);
    try {
      while (reader.read_from(stream, [&](const std::string& message) { messages.push_back(message); }) > 0) continue;
    } catch (const Error& error) {
      messages.emplace_back(error.what());
    }
    return messages;
  };
  const std::vector<std::string> messages = messages_in(bytes.size());
  require(messages == messages_in(piece_size), "pieces make no difference");
  return messages.size() > 1;
}

bool cluster_message(std::string_view bytes) {
  const std::optional<protocol::Message> message = protocol::decode(bytes);
  if (!message) return false;
  const std::string again = protocol::encode(*message);
  require(protocol::encode(protocol::decode(again).value()) == again, "a message survives a round trip");
  if (const auto* report = std::get_if<protocol::Report>(&*message)) protocol::to_report(*report);
  return true;
}

bool channel_message(std::string_view bytes) {
  const ChannelHeader header = read_channel_header(bytes);
  const auto row_type = [](std::size_t /*channel*/, std::size_t input) -> const Type& {
    return input == 0 ? type_of<Row>() : type_of<std::int64_t>();
  };
  const auto rewritten = [&](std::string_view message) {
    return std::visit([&](const auto& read) { return encode_for_link(header, read); },
                      decode_from_link(message, row_type));
  };
  const std::string again = rewritten(bytes);
  require(rewritten(again) == again, "a message survives a round trip");
  return true;
}

bool feed(std::string_view bytes) {
  constexpr std::array parsers{preamble, frames, cluster_message, channel_message};
  const auto parser = parsers[take_choice(bytes, parsers.size())];
  try {
    return parser(bytes);
  } catch (const Error&) {
    return false;
  } catch (const Refusal&) {
    return false;
  }
}

template <std::size_t... Kinds>
std::vector<protocol::Message> one_of_each(std::index_sequence<Kinds...> /*kinds*/) {
  return {protocol::Message(std::in_place_index<Kinds>)...};
}

std::vector<std::string> make_seeds() {
  FrameWriter writer;
  writer.add_heartbeat();
  writer.add(Lane::bulk, "rows");
  writer.add(Lane::urgent, "news");
  MemoryStream framed;
  writer.write_to(framed);
  Batch batch(type_of<Row>());
  batch.rows.emplace<Row>(Row{1, "one", true, {{"half", 0.5}}});
  batch.keys.add_bytes("a key that is too long to lie inline");
  batch.times = {from_millis(5)};
  batch.marks = {{1, from_millis(4)}};

  std::vector<std::string> seeds{"0c" + Preamble{.recipient = "worker"}.bytes(), "1\2" + framed.written,
                                 "3" + encode_for_link({1, 2, 3}, ChannelMessage{0, std::move(batch)}),
                                 "3" + encode_for_link({}, ChannelMessage{0, Barrier{7}}),
                                 "3" + encode_for_link({}, Credit{0, 1, 2, 3})};
  for (const auto& message : one_of_each(std::make_index_sequence<std::variant_size_v<protocol::Message>>())) {
    seeds.push_back("2" + protocol::encode(message));
  }
  return seeds;
}

}  // namespace
}  // namespace weir::fuzz::links

const weir::fuzz::Target weir::fuzz::node_target{"node", links::feed, links::make_seeds};
