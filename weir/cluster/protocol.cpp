#include "weir/cluster/protocol.hpp"

#include <array>

namespace weir::protocol {
namespace {

template <class T>
Message read(ByteReader& in) {
  T value{};
  if constexpr (!std::is_empty_v<T>) weir::decode(type_of<T>(), &value, in);
  return value;
}

template <class... Kinds>
constexpr auto readers(const std::variant<Kinds...>* /*message*/) {
  return std::array{&read<Kinds>...};
}

}  // namespace

std::string encode(const Message& message) {
  ByteWriter out;
  out.write_varint(message.index());
  std::visit(
      [&]<class T>(const T& value) {
        if constexpr (!std::is_empty_v<T>) weir::encode(type_of<T>(), &value, out);
      },
      message);
  return out.take();
}

std::optional<Message> decode(std::string_view bytes) {
  static constexpr auto by_index = readers(static_cast<const Message*>(nullptr));
  try {
    ByteReader in(bytes);
    Message message = by_index.at(in.read_varint())(in);
    return in.at_end() ? std::optional(std::move(message)) : std::nullopt;
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

std::vector<std::size_t> peer_of_tasks(const Outline& outline, const std::vector<Peer>& peers) {
  std::vector<std::size_t> of_slot;
  for (std::size_t peer = 0; peer < peers.size(); ++peer) of_slot.insert(of_slot.end(), peers[peer].slots, peer);
  std::vector<std::size_t> of_task;
  for (const std::uint32_t slot : outline.slot_of_tasks()) of_task.push_back(of_slot.at(slot));
  return of_task;
}

Report to_message(TaskReport report) {
  Report message{report.epoch, static_cast<std::uint32_t>(report.task), report.counters, report.traffic,
                 static_cast<std::uint8_t>(report.news.index())};
  if (auto* taken = std::get_if<SnapshotTaken>(&report.news)) message.snapshot = std::move(taken->snapshot);
  if (const auto* failed = std::get_if<TaskFailed>(&report.news)) {
    message.failure = {failed->error.kind(), failed->error.what()};
  }
  message.observations = std::move(report.observations);
  return message;
}

TaskReport to_report(Report message) {
  std::array<TaskNews, std::variant_size_v<TaskNews>> kinds{
      TaskRunning{}, TaskFinished{},    SnapshotTaken{std::move(message.snapshot)},
      CommitsDone{}, TaskProgress{},    TaskFailed{Error(message.failure.kind, message.failure.message)},
      TaskStopped{}, CheckpointWanted{}};
  return {message.epoch,    message.task,
          message.counters, std::move(kinds[message.news % kinds.size()]),
          message.traffic,  std::move(message.observations)};
}

}  // namespace weir::protocol
