#include "weir/operators/outbox.hpp"

#include <algorithm>
#include <deque>
#include <numeric>

#include "weir/core/text.hpp"
#include "weir/operators/sink_operator.hpp"

namespace weir {
namespace {

constexpr std::size_t bytes_for_early_checkpoint = std::size_t{16} << 20U;
constexpr std::size_t most_undelivered_bytes = std::size_t{64} << 20U;

/// What a checkpoint says of a shipment. Its pieces are a table of their own, by number.
struct Waybill {
  ShipmentId id;
  std::uint32_t key_group = 0;  // whoever owns this group delivers it

  std::int64_t space() const { return static_cast<std::int64_t>(id.checkpoint * max_parallelism + id.subtask); }
};
WEIR_RECORD(Waybill, id, key_group)

std::size_t memory_of(std::span<const std::string> pieces) {
  std::size_t bytes = pieces.size_bytes();
  for (const std::string& piece : pieces) bytes += piece.size();
  return bytes;
}

class Outbox final : public Operator {
 public:
  Outbox(OperatorContext& context, const OutboxSink& sink)
      : Operator(context),
        sink_(sink),
        traits_(sink.outbox_traits()),
        stored_pieces_(context.state().tables("outbox", type_of<std::string>(), Scope::overlapping)),
        queued_(context.state().list("queued shipments", type_of<Waybill>(), Scope::overlapping)),
        awaited_(context.state().list("awaited shipments", type_of<Waybill>(), Scope::deliveries)),
        courier_context_{sink_context_of(context), context.settings(), context.subtask().node_host,
                         FailureRelay(context.waker()), context.waker()} {}

  void open() override {
    courier_ = sink_.open_courier(courier_context_);
    on_transmission();
    // A final checkpoint is restored only to deliver these, and the job then ends.
    is_awaited_ = !awaited_.empty();
    std::vector<Waybill> restored;
    for (const Column* list : {&queued_, &awaited_}) {
      std::ranges::copy_if(list->as<Waybill>(), std::back_inserter(restored),
                           [&](const Waybill& bill) { return context().state().groups().contains(bill.key_group); });
    }
    std::ranges::sort(restored, {}, &Waybill::space);
    std::vector<std::int64_t> of_others;
    for (const auto& [space, table] : stored_pieces_.tables()) {
      if (!std::ranges::binary_search(restored, space, {}, &Waybill::space)) of_others.push_back(space);
    }
    for (const std::int64_t space : of_others) stored_pieces_.drop(space);
    for (Waybill& bill : restored) restore(std::move(bill));
    release();
  }

  void on_batch(Batch batch) override {
    if (batch.size() == 0) return;
    context().subtask().counters.records_out += batch.size();
    open_rows_ += batch.size();
    const std::size_t continued = open_pieces_.empty() ? 0 : open_pieces_.size() - 1;
    open_bytes_ -= memory_of(std::span(open_pieces_).subspan(continued));
    courier_->pack(batch, open_pieces_);
    open_bytes_ += memory_of(std::span(open_pieces_).subspan(continued));
    if (open_bytes_ >= bytes_for_early_checkpoint) context().request_checkpoint();
  }

  // Only what is on its way counts: the rest waits for a barrier, which cannot overtake the input.
  bool accepts_input() const override { return released_bytes_ < most_undelivered_bytes; }

  bool is_settled() const override {
    if (!courier_->is_ready()) return false;
    return !traits_.keeps_order || held_.empty() || !held_.front().shipment->is_restored();
  }

  void on_wake() override { tidy(); }
  void on_transmission() override { courier_->set_transmitting(context().subtask().is_transmitting); }

  void on_barrier(const Barrier& barrier) override {
    seal(barrier.checkpoint);
    const bool sends = !traits_.is_fetched && (!traits_.can_pause || context().subtask().is_transmitting);
    is_awaited_ = barrier.ends_run || (sends && (barrier.last || barrier.is_savepoint));
    tidy();
    for (Held& held : held_) erase_confirmed(held);
  }

  void on_checkpoint_complete(std::uint64_t /*checkpoint*/) override { release(); }
  void add_vitals(OperatorVitals& vitals) const override { vitals.hidden_rows = open_rows_ + sealed_rows_; }

  bool is_committing() override {
    tidy();
    return is_awaited_ && !held_.empty();
  }

 private:
  struct Held {
    Waybill bill;
    std::shared_ptr<Shipment> shipment;
    std::vector<std::int64_t> numbers;  // of the pieces in their table
    std::size_t bytes;
    bool is_released = false;
  };

  void hold(Waybill bill, std::vector<std::string> pieces, std::vector<std::int64_t> numbers, bool is_restored) {
    const std::size_t bytes = memory_of(pieces);
    auto shipment = std::make_shared<Shipment>(bill.id, std::move(pieces), is_restored, context().waker());
    held_.push_back({std::move(bill), std::move(shipment), std::move(numbers), bytes});
  }

  void seal(std::uint64_t checkpoint) {
    courier_->seal(open_pieces_);
    open_bytes_ = 0;
    sealed_rows_ += std::exchange(open_rows_, 0);
    if (open_pieces_.empty()) return;
    const SinkContext& own = courier_context_;
    Waybill bill{{own.writer, own.attempt, own.subtask, checkpoint}, context().state().groups().first};
    Table& table = stored_pieces_.at(bill.space());
    std::vector<std::int64_t> numbers(open_pieces_.size());
    std::iota(numbers.begin(), numbers.end(), 0);
    for (const std::int64_t number : numbers) {
      const Slot slot = table.change({}, number);
      table.value<std::string>(slot) = open_pieces_[static_cast<std::size_t>(number)];
    }
    hold(std::move(bill), std::exchange(open_pieces_, {}), std::move(numbers), false);
  }

  void restore(Waybill bill) {
    std::map<std::int64_t, std::string> by_number;
    Table::Scan scan(stored_pieces_.at(bill.space()));
    constexpr std::size_t step = 256;
    for (Table::Chunk chunk = scan.next(step); !chunk.addresses.empty(); chunk = scan.next(step)) {
      const std::span<const std::string> values = chunk.values->as<std::string>().subspan(chunk.first_value);
      for (std::size_t i = 0; i < chunk.addresses.size(); ++i) by_number.emplace(chunk.addresses[i].sub, values[i]);
    }
    std::vector<std::string> pieces;
    std::vector<std::int64_t> numbers;
    for (auto& [number, piece] : by_number) {
      numbers.push_back(number);
      pieces.push_back(std::move(piece));
    }
    hold(std::move(bill), std::move(pieces), std::move(numbers), true);
  }

  void release() {
    sealed_rows_ = 0;
    for (Held& held : held_) {
      if (std::exchange(held.is_released, true)) continue;
      released_bytes_ += held.bytes;
      if (!held.shipment->is_delivered()) courier_->deliver(held.shipment);
    }
    tidy();
  }

  /// Lets go of what has arrived, and brings the lists up to date for whenever the snapshot is taken.
  void tidy() {
    courier_context_.fail.throw_if_failed();
    std::erase_if(held_, [&](const Held& held) {
      if (!held.is_released || !held.shipment->is_delivered()) return false;
      stored_pieces_.drop(held.bill.space());
      released_bytes_ -= held.bytes;
      return true;
    });
    queued_.clear();
    awaited_.clear();
    for (const Held& held : held_) (is_awaited_ ? awaited_ : queued_).emplace<Waybill>(held.bill);
    const Monitor& monitor = courier_context_.monitor;
    monitor.gauge("outbox_bytes").set(static_cast<double>(released_bytes_));
    // A sink that sends says itself what is in its way.
    if (!traits_.is_fetched) return;
    monitor.set_trouble(
        "the queue",
        accepts_input() ? "" : "the queue is full: " + format_bytes(released_bytes_) + " wait to be fetched");
  }

  void erase_confirmed(Held& held) {
    Table& table = stored_pieces_.at(held.bill.space());
    for (const std::size_t piece : held.shipment->take_confirmed()) table.erase(table.find({}, held.numbers[piece]));
  }

  const OutboxSink& sink_;
  OutboxTraits traits_;
  TableFamily& stored_pieces_;
  Column& queued_;
  Column& awaited_;
  CourierContext courier_context_;
  std::unique_ptr<Courier> courier_;

  std::vector<std::string> open_pieces_;
  std::size_t open_bytes_ = 0;
  std::uint64_t open_rows_ = 0;
  std::uint64_t sealed_rows_ = 0;  // and not yet released
  std::deque<Held> held_;
  std::size_t released_bytes_ = 0;
  bool is_awaited_ = false;  // the latest checkpoint counts as committed only when all is delivered
};

}  // namespace

std::unique_ptr<Operator> make_outbox(OperatorContext& context, const OutboxSink& sink) {
  return std::make_unique<Outbox>(context, sink);
}

}  // namespace weir
