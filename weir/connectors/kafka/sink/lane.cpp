#include "weir/connectors/kafka/sink/lane.hpp"

#include <algorithm>
#include <sstream>

#include <fmt/core.h>

#include "weir/core/text.hpp"

namespace weir::kafka {
namespace {

/// A marker's note: who wrote it.
struct Signature {
  explicit Signature(const Marker& marker) { std::istringstream(marker.note) >> writer >> attempt >> parallelism; }

  std::string writer;
  std::string attempt;
  std::uint32_t parallelism = 0;
};

std::uint64_t count_messages(const Shipment& shipment) {
  std::uint64_t count = 0;
  MessageView message;
  for (const std::string& piece : shipment.pieces()) {
    for (PieceReader reader(piece); reader.next(message);) ++count;
  }
  return count;
}

}  // namespace

std::string lane_name(const std::string& prefix, const std::string& writer, const std::string& attempt,
                      std::uint32_t subtask) {
  return fmt::format("{}-{}-{}-{}", prefix, writer, attempt, subtask);
}

void Lane::refresh() {
  const bool was_open = transactions_ != nullptr;
  run([&](Transactions& transactions) {
    if (was_open) commit_marker(transactions, name_, delivered_);
  });
}

void Lane::deliver(const Shipment& shipment) {
  const auto checkpoint = static_cast<std::int64_t>(shipment.id().checkpoint);
  Environment& environment = context_.environment;
  pending_ = &shipment;
  run([&](Transactions& transactions) {
    if (delivered_ >= checkpoint) return;
    environment.reach("kafka: before delivery");
    transactions.begin();
    for (const std::string& piece : shipment.pieces()) transactions.producer().send(piece, shipment.id().subtask);
    transactions.producer().flush();
    environment.reach("kafka: messages sent");
    transactions.write_marker(name_, marker_at(checkpoint));
    environment.reach("kafka: marker sent");
    is_in_doubt_ = true;
    transactions.commit();
    environment.reach("kafka: committed");
    is_in_doubt_ = false;
    delivered_ = checkpoint;
  });
  pending_ = nullptr;
}

void Lane::succeed_other_run() {
  const SinkOptions& options = destination_.options;
  const std::string group = options.id_prefix + "-latest";
  run([&](Transactions& transactions) {
    for (const Marker& marker : read_markers(*transactions.producer().client(), group, false, stop_)) {
      const Signature last(marker);
      if (marker.topic != options.topics.front() || last.writer == context_.writer) continue;
      for (std::uint32_t subtask = 0; subtask < std::min(last.parallelism, max_parallelism); ++subtask)
        const Transactions fence(destination_, lane_name(options.id_prefix, last.writer, last.attempt, subtask), stop_);
    }
    commit_marker(transactions, group, 0);
  });
}

void Lane::run(FunctionRef<void(Transactions&)> work) {
  // A producer that has stood idle may have been fenced since, which is no trouble worth a word.
  for (bool may_be_stale = transactions_ != nullptr;; may_be_stale = false) {
    try {
      if (!transactions_) open();
      return work(*transactions_);
    } catch (const Error& error) {
      transactions_.reset();
      if (!may_be_stale || error.kind() != ErrorKind::transient || stop_.stop_requested()) throw;
    }
  }
}

void Lane::open() {
  transactions_ = std::make_unique<Transactions>(destination_, name_, stop_);
  context_.environment.reach("kafka: fenced");
  const std::vector<Marker> markers = read_markers(*transactions_->producer().client(), name_, true, stop_);
  for (const Marker& marker : markers) {
    if (const Signature last(marker); last.writer == context_.writer && last.attempt > context_.attempt)
      throw_permanent("a later attempt of the job has taken over the transactional id '" + name_ + "'");
    delivered_ = std::max(delivered_, marker.offset);
  }
  if (markers.empty() && is_in_doubt_) on_marker_expired();
  is_in_doubt_ = false;
  // This also tells an earlier attempt, should it wake, to leave the lane alone.
  commit_marker(*transactions_, name_, delivered_);
  context_.environment.reach("kafka: claimed");
}

void Lane::on_marker_expired() {
  const SinkOptions& options = destination_.options;
  const std::string output =
      fmt::format("the output for the topic '{}' from checkpoint {} of subtask {} on ({} in that checkpoint)",
                  options.topics.front(), pending_->id().checkpoint, pending_->id().subtask,
                  format_count(count_messages(*pending_), "message"));
  if (options.expired_marker == ExpiredMarker::fail || !pending_->is_restored()) {
    throw_permanent("it cannot be told whether " + output + " has reached " + destination_.subject() +
                    ": the offset of the group '" + name_ +
                    "' has expired or was deleted. To go on, resume with 'sink.expired-marker' set to 'send', which "
                    "may repeat that output, or to 'drop', which may lose it");
  }
  const bool drops = options.expired_marker == ExpiredMarker::drop;
  if (drops) delivered_ = INT64_MAX;
  context_.monitor.event("a marker has expired, so " + output + (drops ? " is dropped" : " is sent, perhaps again"));
}

void Lane::commit_marker(Transactions& transactions, const std::string& group, std::int64_t offset) const {
  transactions.begin();
  transactions.write_marker(group, marker_at(offset));
  transactions.commit();
}

Marker Lane::marker_at(std::int64_t offset) const {
  return {destination_.options.topics.front(), offset,
          fmt::format("{} {} {}", context_.writer, context_.attempt, context_.parallelism)};
}

}  // namespace weir::kafka
