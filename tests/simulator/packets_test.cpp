// Packets in, and an outbox out, between a sender that repeats itself and a receiver that is slow, through crashes,
// power cuts, stops and rescales.
#include <map>
#include <random>
#include <set>

#include "tests/core/fixtures.hpp"
#include "weir/connectors/site_to_site/endpoint.hpp"
#include "weir/operators/outbox.hpp"
#include "weir/testkit/memory_spill_store.hpp"
#include "weir/testkit/simulated_storage.hpp"
#include "weir/testkit/simulated_world.hpp"
#include "weir/weir.hpp"

namespace weir::test {
namespace {

/// Both other systems. They outlive every process.
struct FarEnds {
  std::map<std::string, Packet> unconfirmed;     // by uuid
  std::map<std::string, std::int64_t> received;  // by the id of the piece
  std::vector<std::function<void()>> waiting_readers;
  std::vector<std::pair<std::shared_ptr<Shipment>, std::size_t>> on_offer;  // with the first piece that is not taken
  bool has_ended = false;

  void take_a_piece(std::uint64_t random) {
    if (on_offer.empty()) return;
    auto& [shipment, next] = on_offer.front();
    const auto [id, value] = from_bytes<std::pair<std::string, std::int64_t>>(shipment->pieces()[next]);
    REQUIRE(received.emplace(id, value).first->second == value);
    if (random % 4 == 0) return;  // The answer is lost.
    shipment->confirm(next, next + 1);
    if (++next == shipment->pieces().size()) on_offer.erase(on_offer.begin());
  }
};

/// Every subtask may be sent any packet that is not confirmed, so most come several times.
class RepeatedPackets final : public Source {
 public:
  explicit RepeatedPackets(FarEnds& far) : far_(far) {}

  SourceTraits traits() const override { return {.name = "in", .bounded = false, .confirms = true}; }
  std::vector<Split> list_splits(const ListingContext& context) const override {
    std::vector<Split> splits(context.parallelism);
    for (std::size_t index = 0; index < splits.size(); ++index) splits[index].id = std::to_string(index);
    return splits;
  }
  std::unique_ptr<SplitReader> open(const Split& /*split*/, const std::string& /*position*/,
                                    const ReaderContext& context) const override {
    return std::make_unique<Reader>(far_, context);
  }
  std::optional<Unpacking> unpacking() const override {
    return Unpacking{std::chrono::hours{1},
                     site_to_site::decoding_packets(type_of<std::int64_t>(), {.format = InputFormat::json})};
  }

 private:
  struct Reader final : SplitReader {
    Reader(FarEnds& far_ends, const ReaderContext& reader_context) : far(far_ends), context(reader_context) {}

    ReadStatus read(SourceOutput& out) override {
      if (far.has_ended) return ReadStatus::finished();
      far.waiting_readers.push_back(context.wake);
      for (const auto& [uuid, packet] : far.unconfirmed) {
        if (context.environment.random() % 8 != 0) continue;
        out.emit(packet);
        since_barrier.push_back(uuid);
        context.request_checkpoint();
      }
      return ReadStatus::caught_up();
    }
    std::string position() const override { return "-"; }
    void on_barrier(std::uint64_t /*checkpoint*/) override { in_checkpoint = std::exchange(since_barrier, {}); }
    void on_checkpoint_complete(std::uint64_t /*checkpoint*/) override {
      for (const std::string& uuid : in_checkpoint) far.unconfirmed.erase(uuid);
    }

    FarEnds& far;
    const ReaderContext& context;
    std::vector<std::string> since_barrier;
    std::vector<std::string> in_checkpoint;
  };

  FarEnds& far_;
};

class SlowReceiver final : public OutboxSink {
 public:
  SlowReceiver(FarEnds& far, OutboxTraits traits) : far_(far), traits_(traits) {}

  SinkTraits traits() const override { return {.name = "out"}; }
  OutboxTraits outbox_traits() const override { return traits_; }
  std::unique_ptr<Courier> open_courier(const CourierContext& context) const override {
    return std::make_unique<Offering>(far_, context.environment);
  }

 private:
  struct Offering final : Courier {
    Offering(FarEnds& far_ends, Environment& own) : far(far_ends), environment(own) {}

    void pack(Batch& batch, std::vector<std::string>& pieces) override {
      for (const std::int64_t value : batch.rows.as<std::int64_t>()) {
        pieces.push_back(to_bytes(std::pair(std::to_string(environment.random()), value)));
      }
    }
    void deliver(std::shared_ptr<Shipment> shipment) override { far.on_offer.emplace_back(std::move(shipment), 0); }

    FarEnds& far;
    Environment& environment;
  };

  FarEnds& far_;
  OutboxTraits traits_;
};

class PacketTrial {
 public:
  static constexpr std::int64_t packets = 40;

  PacketTrial(std::uint64_t seed, OutboxTraits traits) : storage_(seed), world_(seed, storage_, {}), traits_(traits) {
    for (std::int64_t number = 0; number < packets; ++number) {
      const std::string uuid = "packet " + std::to_string(number);
      far.unconfirmed[uuid] = {{{"uuid", uuid}}, std::to_string(2 * number) + "\n" + std::to_string(2 * number + 1)};
    }
    start();
  }

  void start() {
    world_.kill();
    far.on_offer.clear();
    far.waiting_readers.clear();
    ended.reset();
    Job job;
    job.read(SourceOf<std::int64_t>{std::make_shared<RepeatedPackets>(far)})
        .write(AnySink{std::make_shared<SlowReceiver>(far, traits_)});
    Settings settings;
    settings.parallelism = static_cast<std::uint32_t>(1 + world_.random() % 4);
    settings.checkpoint_interval = {};  // so every checkpoint is one that the source has asked for
    const auto dead_letters = [](const std::string& name) { return json_files("/late/" + name).make_sink(); };
    const auto plan = std::make_shared<const Plan>(make_plan(job.take_graph(), settings, world_, dead_letters));
    world_.start({.plan = plan, .checkpoint_folder = "/checkpoints", .make_spill_store = make_memory_spill_store},
                 [this](const JobEvent& event) {
                   if (const auto* end = std::get_if<JobEnded>(&event)) ended = *end;
                 });
  }

  void step(bool receives) {
    const std::uint64_t choice = world_.random() % 40;
    if (choice < 4 && receives) return far.take_a_piece(world_.random());
    if (choice == 4) {
      for (const auto& wake : std::exchange(far.waiting_readers, {})) wake();
    }
    if (!world_.step()) world_.advance(std::chrono::milliseconds{1});
  }

  void run_until(FunctionRef<bool()> is_done, bool receives = true) {
    for (int steps = 0; !is_done(); ++steps) {
      if (steps == 200'000) FAIL("the job is stuck");
      step(receives);
    }
  }

  void disturb() {
    const std::uint64_t fault = world_.random() % 3;
    for (std::uint64_t steps = world_.random() % 400; steps > 0; --steps) step(true);
    if (fault == 0 && !ended) {
      world_.request(RequestStop{});
      run_until([&] { return ended.has_value(); }, !traits_.is_fetched);
      REQUIRE_FALSE(ended->error);
    } else if (fault == 1) {
      world_.kill();
      storage_.power_cut(world_.random());
    }
    start();
  }

  FarEnds far;
  std::optional<JobEnded> ended;

 private:
  SimulatedStorage storage_;
  SimulatedWorld world_;
  OutboxTraits traits_;
};

TEST_CASE("each record of each packet leaves the outbox under one id, whatever happens") {
  const std::uint64_t seed = GENERATE(range(0, 60));
  CAPTURE(seed);
  PacketTrial trial(seed, {.keeps_order = seed % 3 == 0, .is_fetched = seed % 3 == 1});
  for (int faults = 0; faults < 8; ++faults) trial.disturb();
  trial.run_until([&] { return trial.far.unconfirmed.empty(); });
  trial.far.has_ended = true;
  // These fall around the final checkpoint, which must hold what is still to be delivered.
  for (int faults = 0; faults < 3; ++faults) {
    for (int steps = 0; steps < 150; ++steps) trial.step(false);
    trial.start();
  }
  trial.run_until([&] { return trial.ended.has_value(); });
  REQUIRE(trial.ended->how == JobEnded::How::finished);

  std::multiset<std::int64_t> values;
  std::multiset<std::int64_t> expected;
  for (const auto& [id, value] : trial.far.received) values.insert(value);
  for (std::int64_t value = 0; value < 2 * PacketTrial::packets; ++value) expected.insert(value);
  CHECK(values == expected);
  CHECK(trial.ended->counters.records_in == expected.size());
}

}  // namespace
}  // namespace weir::test
