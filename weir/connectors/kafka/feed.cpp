#include "weir/connectors/kafka/feed.hpp"

#include <atomic>
#include <deque>
#include <mutex>
#include <thread>

#include "weir/connectors/kafka/partition_finder.hpp"
#include "weir/core/backoff.hpp"
#include "weir/core/failure_relay.hpp"

namespace weir::kafka {
namespace {

class KafkaFeed final : public PartitionFeed {
 public:
  KafkaFeed(const KafkaSourceOptions& options, const FeedStart& start, Consumer& consumer, const ReaderContext& context)
      : options_(options),
        client_(consumer.client()),
        context_(context),
        group_(options.property("commit.offsets.on.checkpoint") == "false" ? "" : options.property("group.id")),
        finder_(options, start, consumer),
        failure_(context.wake),
        replies_(rd_kafka_queue_get_main(client_.get())),
        thread_([this](const std::stop_token& stop) { run(stop); }) {}

  bool owns(const Split& split) const override { return finder_.owns(PartitionSplit::parse(split).name); }

  std::optional<std::vector<Partition>> take_news() override {
    failure_.throw_if_failed();
    const std::scoped_lock lock(mutex_);
    if (news_.empty()) return std::nullopt;
    std::vector<Partition> first = std::move(news_.front());
    news_.pop_front();
    return first;
  }

  void commit(const std::vector<Partition>& positions, bool is_last) override {
    if (group_.empty() || positions.empty()) return;
    if (is_last) {
      patience_ = std::jthread([this](const std::stop_token& stop) {
        pause_for(patience_with_last_commit, stop);
        has_patience_ = false;
        context_.wake();
      });
    }
    const std::scoped_lock lock(mutex_);
    for (const Partition& partition : positions)
      uncommitted_[PartitionSplit::parse(partition.split).name] = PartitionPosition::parse(partition.position).next;
    is_ending_ = is_last;
    send_commit();
  }

  bool is_committing() const override {
    const std::scoped_lock lock(mutex_);
    return has_commit_under_way_ && is_ending_ && has_patience_;
  }

 private:
  static constexpr std::chrono::seconds patience_with_last_commit{5};
  static constexpr int poll_ms = 200;

  void run(const std::stop_token& stop) {
    const std::stop_callback interrupt(stop, [this] { rd_kafka_queue_yield(replies_.get()); });
    try {
      announce(finder_.find_first(stop));
      const bool discovers = !options_.end && options_.discovery_interval > Duration::zero();
      for (Instant listed = context_.environment.steady_now(); !stop.stop_requested();) {
        client_.poll(poll_ms);
        if (client_.is_troubled()) {
          finder_.await_leaders(stop);
          context_.wake();  // Partitions may go idle again.
        }
        if (!discovers || context_.environment.steady_now() < listed + options_.discovery_interval) continue;
        announce(finder_.find_more(stop));
        listed = context_.environment.steady_now();
      }
    } catch (...) {
      if (!stop.stop_requested()) failure_(current_error());
    }
  }

  void announce(std::vector<Partition> found) {
    {
      const std::scoped_lock lock(mutex_);
      news_.push_back(std::move(found));
    }
    context_.wake();
  }

  /// One at a time, so that none pile up while the coordinator is away. The caller holds the mutex.
  void send_commit() {
    if (has_commit_under_way_ || uncommitted_.empty()) return;
    const PartitionList offsets = partition_list(std::exchange(uncommitted_, {}));
    has_commit_under_way_ = rd_kafka_commit_queue(client_.get(), offsets.get(), replies_.get(), on_commit, this) ==
                            RD_KAFKA_RESP_ERR_NO_ERROR;
  }

  /// The group's offsets are only for others to see, so a failure does not stop the job.
  static void on_commit(rd_kafka_t* /*handle*/, rd_kafka_resp_err_t code, rd_kafka_topic_partition_list_t* /*offsets*/,
                        void* self) {
    KafkaFeed& feed = *static_cast<KafkaFeed*>(self);
    const std::scoped_lock lock(feed.mutex_);
    if (std::exchange(feed.last_commit_error_, code) != code && code != RD_KAFKA_RESP_ERR_NO_ERROR) {
      feed.context_.monitor.event("cannot commit offsets to the group '" + feed.group_ +
                                  "': " + rd_kafka_err2str(code));
    }
    feed.has_commit_under_way_ = false;
    feed.send_commit();
    if (feed.is_ending_) feed.context_.wake();
  }

  const KafkaSourceOptions& options_;
  Client& client_;
  const ReaderContext& context_;
  std::string group_;  // empty if nothing is committed
  PartitionFinder finder_;
  FailureRelay failure_;
  Queue replies_;

  mutable std::mutex mutex_;
  std::deque<std::vector<Partition>> news_;
  OffsetMap uncommitted_;
  bool has_commit_under_way_ = false;
  bool is_ending_ = false;
  rd_kafka_resp_err_t last_commit_error_ = RD_KAFKA_RESP_ERR_NO_ERROR;

  std::atomic<bool> has_patience_ = true;
  std::jthread patience_;
  std::jthread thread_;
};

}  // namespace

std::unique_ptr<PartitionFeed> make_feed(const KafkaSourceOptions& options, const FeedStart& start, Consumer& consumer,
                                         const ReaderContext& context) {
  return std::make_unique<KafkaFeed>(options, start, consumer, context);
}

}  // namespace weir::kafka
