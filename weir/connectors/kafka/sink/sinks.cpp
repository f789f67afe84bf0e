// The two ways to Kafka: through the outbox in transactions, or at once.
#include <atomic>
#include <map>

#include "weir/connectors/kafka/sink/lane.hpp"
#include "weir/core/backoff.hpp"
#include "weir/core/text.hpp"
#include "weir/operators/delivery_thread.hpp"

namespace weir::kafka {
namespace {

class TransactionalCourier final : public Courier {
 public:
  TransactionalCourier(const SinkOptions& options, std::unique_ptr<Packer> packer, const CourierContext& context)
      : context_(context),
        lane_name_(lane_name(options.id_prefix, context.writer, context.attempt, context.subtask)),
        packer_(std::move(packer)),
        writer_(lane_name_, options.largest_message(), options.drops_messages_over),
        destination_(options, context.monitor),
        thread_(context, destination_.subject(), std::bind_front(&TransactionalCourier::prepare, this),
                std::bind_front(&TransactionalCourier::send, this), {options.marker_refresh, [this] { refresh(); }}) {}

  // A shipment may be in a checkpoint only once its lane has a marker, or else a restore could not tell that it was
  // never delivered.
  bool is_ready() const override { return is_ready_; }

  void pack(Batch& batch, std::vector<std::string>& pieces) override {
    packer_->pack(batch.rows, writer_);
    writer_.take_full(pieces);
  }

  void seal(std::vector<std::string>& pieces) override {
    packer_->finish(writer_);
    writer_.take_all(pieces);
  }

  void deliver(std::shared_ptr<Shipment> shipment) override { thread_.add(std::move(shipment)); }

 private:
  void prepare(const std::stop_token& stop) {
    destination_.survey(stop);
    own_lane_ = std::make_unique<Lane>(destination_, context_, lane_name_, true, stop);
    context_.subtask == 0 ? own_lane_->succeed_other_run() : own_lane_->refresh();
    is_ready_ = true;
    context_.wake();
  }

  void send(const Shipment& shipment, const std::stop_token& stop) {
    if (!shipment.is_restored()) {
      restored_lanes_.clear();
      return own_lane_->deliver(shipment);
    }
    const std::string name(PieceReader(shipment.pieces().front()).lane());
    restored_lanes_.try_emplace(name, destination_, context_, name, false, stop).first->second.deliver(shipment);
  }

  void refresh() {
    restored_lanes_.clear();
    own_lane_->refresh();
  }

  const CourierContext& context_;
  std::string lane_name_;
  std::unique_ptr<Packer> packer_;
  PieceWriter writer_;
  std::atomic<bool> is_ready_ = false;

  // Only the thread uses these.
  Destination destination_;
  std::unique_ptr<Lane> own_lane_;
  std::map<std::string, Lane> restored_lanes_;
  DeliveryThread thread_;
};

/// The producer works in the subtask's IoQueue, so the task goes on reporting while a broker is down.
class DirectWriter final : public SinkWriter {
 public:
  DirectWriter(const SinkOptions& options, std::unique_ptr<Packer> packer, const SinkContext& context)
      : context_(context),
        packer_(std::move(packer)),
        writer_("", options.largest_message(), options.drops_messages_over),
        outlet_(std::make_shared<Outlet>(Outlet{{options, context.monitor}})) {
    context.io.post([outlet = outlet_, stop = context.stop] {
      Destination& destination = outlet->destination;
      keep_trying(destination.subject(), destination.monitor, stop, [&] { destination.survey(stop); });
      throw_if_stopped(stop);
      outlet->producer = std::make_unique<Producer>(destination, "", stop);
    });
  }

  void write(Batch& batch) override {
    packer_->pack(batch.rows, writer_);
    send();
  }

  Prepared prepare(const Barrier& /*barrier*/) override {
    packer_->finish(writer_);
    send();
    context_.io.post([outlet = outlet_] { outlet->producer->flush(); });
    return {};
  }

 private:
  struct Outlet {
    Destination destination;
    std::unique_ptr<Producer> producer;
  };

  void send() {
    std::vector<std::string> pieces;
    writer_.take_all(pieces);
    for (std::string& piece : pieces) {
      const std::size_t bytes = piece.size();
      context_.io.post([outlet = outlet_, piece = std::move(piece),
                        subtask = context_.subtask] { outlet->producer->send(piece, subtask); },
                       bytes);
    }
  }

  const SinkContext& context_;
  std::unique_ptr<Packer> packer_;
  PieceWriter writer_;
  std::shared_ptr<Outlet> outlet_;
};

template <class Base>
class TopicSink : public Base {
 public:
  TopicSink(SinkOptions options, PackerFactory make_packer)
      : options_(std::move(options)), make_packer_(std::move(make_packer)) {}

  SinkTraits traits() const override { return {.name = "to kafka " + join(options_.topics), .blocking = false}; }
  void check(const Type& type) const override { make_packer_(type); }

 protected:
  SinkOptions options_;
  PackerFactory make_packer_;
};

class TransactionalSink final : public TopicSink<OutboxSink> {
 public:
  using TopicSink::TopicSink;

  OutboxTraits outbox_traits() const override { return {.keeps_order = true}; }
  std::unique_ptr<Courier> open_courier(const CourierContext& context) const override {
    return std::make_unique<TransactionalCourier>(options_, make_packer_(context.type), context);
  }
};

class DirectSink final : public TopicSink<Sink> {
 public:
  using TopicSink::TopicSink;

  std::unique_ptr<SinkWriter> open(const SinkContext& context) const override {
    return std::make_unique<DirectWriter>(options_, make_packer_(context.type), context);
  }
};

}  // namespace

std::shared_ptr<const Sink> make_sink(SinkOptions options, PackerFactory make_packer) {
  if (!options.servers.empty()) options.properties["bootstrap.servers"] = options.servers;
  options.largest_message();
  if (options.topics.empty() || options.topics.front().empty()) throw_usage("a Kafka sink needs a topic");
  if (options.id_prefix.empty()) throw_usage("the prefix of the transactional ids cannot be empty");
  if (options.marker_refresh <= Duration::zero()) throw_usage("the markers' refresh interval must be over zero");
  if (options.is_exactly_once) return std::make_shared<TransactionalSink>(std::move(options), std::move(make_packer));
  return std::make_shared<DirectSink>(std::move(options), std::move(make_packer));
}

}  // namespace weir::kafka
