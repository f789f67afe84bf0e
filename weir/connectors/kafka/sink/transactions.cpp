#include "weir/connectors/kafka/sink/transactions.hpp"

#include <cstring>
#include <future>
#include <thread>

namespace weir::kafka {
namespace {

using CallError = Owned<rd_kafka_error_t, rd_kafka_error_destroy>;

/// The library's documentation warns that any other timeout may confuse its state.
constexpr int until_transaction_expires = -1;
/// How long a stop waits for a broker that is up, so as to leave nothing open.
constexpr int grace_ms = 1000;

rd_kafka_error_t* send_marker(rd_kafka_t* handle, const std::string& group, const Marker& marker) {
  const Owned<rd_kafka_topic_partition_list_t, rd_kafka_topic_partition_list_destroy> offsets(
      rd_kafka_topic_partition_list_new(1));
  rd_kafka_topic_partition_t& entry = *rd_kafka_topic_partition_list_add(offsets.get(), marker.topic.c_str(), 0);
  entry.offset = marker.offset;
  entry.metadata = strdup(marker.note.c_str());  // the list frees it
  entry.metadata_size = marker.note.size();
  const Owned<rd_kafka_consumer_group_metadata_t, rd_kafka_consumer_group_metadata_destroy> member(
      rd_kafka_consumer_group_metadata_new(group.c_str()));
  return rd_kafka_send_offsets_to_transaction(handle, offsets.get(), member.get(), until_transaction_expires);
}

}  // namespace

Transactions::Transactions(const Destination& destination, const std::string& id, const std::stop_token& stop)
    : id_(id), stop_(stop), producer_(destination, id, stop) {
  await("take over", [](rd_kafka_t* handle) { return rd_kafka_init_transactions(handle, until_transaction_expires); });
}

Transactions::~Transactions() {
  const Client& client = *producer_.client();
  if (can_abort_ && !client.is_troubled()) CallError{rd_kafka_abort_transaction(client.get(), grace_ms)};
}

void Transactions::begin() {
  await("begin a transaction of", [](rd_kafka_t* handle) { return rd_kafka_begin_transaction(handle); });
  can_abort_ = true;
}

void Transactions::write_marker(const std::string& group, const Marker& marker) {
  // librdkafka 2.0 waits for ever if it fails to find the group's coordinator.
  constexpr Duration patience{15'000};
  await(
      "write the marker of", [=](rd_kafka_t* handle) { return send_marker(handle, group, marker); }, patience);
}

void Transactions::commit() {
  await("commit a transaction of",
        [](rd_kafka_t* handle) { return rd_kafka_commit_transaction(handle, until_transaction_expires); });
  can_abort_ = false;
}

// These calls cannot be interrupted, and last as long as an outage. So each gets a thread that a stop can leave behind.
void Transactions::await(const std::string& action, Call call, Duration patience) {
  const std::string what = action + " the transactional id '" + id_ + "'";
  Client& client = *producer_.client();
  std::packaged_task<CallError(rd_kafka_t*)> task(
      [call = std::move(call)](auto* kafka) { return CallError(call(kafka)); });
  std::future<CallError> outcome = task.get_future();
  std::thread thread([task = std::move(task), owner = producer_.client()]() mutable { task(owner->get()); });
  try {
    constexpr Duration slice{poll_slice_ms};
    for (Duration grace{grace_ms}; outcome.wait_for(slice) != std::future_status::ready; patience -= slice) {
      client.poll();
      if (patience <= Duration::zero()) client.check(RD_KAFKA_RESP_ERR__TIMED_OUT, what);
      if (stop_.stop_requested()) grace -= slice;
      if (client.is_troubled() || grace <= Duration::zero()) throw_if_stopped(stop_);
    }
  } catch (...) {
    can_abort_ = false;
    thread.detach();
    throw;
  }
  thread.join();
  if (const CallError error = outcome.get()) {
    client.poll();
    producer_.fail(rd_kafka_error_code(error.get()), what, rd_kafka_error_string(error.get()));
  }
  client.note_success();
}

}  // namespace weir::kafka
