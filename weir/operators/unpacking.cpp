#include "weir/operators/unpacking.hpp"

#include <algorithm>
#include <deque>
#include <ranges>

#include "weir/core/text.hpp"
#include "weir/operators/operator.hpp"

namespace weir {
namespace {

enum class Verdict : std::uint8_t { awaited, is_new, is_repeated, has_other_content };

/// Goes out as a question about a packet, and comes back with the answer.
struct Inquiry {
  std::uint32_t subtask = 0;
  std::uint64_t packet = 0;  // counts that subtask's packets
  std::uint64_t content_checksum = 0;
  Verdict verdict = Verdict::awaited;
};
WEIR_RECORD(Inquiry, subtask, packet, content_checksum, verdict)

const std::string* uuid_of(const Packet& packet) {
  const auto found = packet.attributes.find(uuid_attribute);
  return found == packet.attributes.end() || found->second.empty() ? nullptr : &found->second;
}

class AskAboutUuids final : public Operator {
 public:
  using Operator::Operator;

  void on_batch(Batch packets) override {
    if (packets.size() == 0) return;
    Batch inquiries(type_of<Inquiry>());
    for (const Packet& packet : packets.rows.as<Packet>()) {
      const std::uint64_t number = counted_++;
      const std::string* uuid = uuid_of(packet);
      if (uuid == nullptr) continue;
      inquiries.rows.emplace<Inquiry>(Inquiry{context().subtask().subtask, number, checksum(packet.content)});
      inquiries.keys.add_bytes(*uuid);
    }
    context().emit(std::move(inquiries), 1);
    context().emit(std::move(packets));
  }

 private:
  std::uint64_t counted_ = 0;
};

/// Keeps a table of uuids for each quarter of the time, and drops them whole. One goes only when five newer ones have
/// been begun, so the time in which the job is down or gets nothing does not count: retries are due just then.
class RememberUuids final : public Operator {
 public:
  RememberUuids(OperatorContext& context, Duration remembered_for)
      : Operator(context),
        seen_(context.state().tables("seen", type_of<std::uint64_t>())),
        period_(std::max(remembered_for / periods, Duration{1})) {}

  void on_batch(Batch batch) override {
    if (batch.size() == 0) return;
    Table& newest = current_table();
    const std::span<Inquiry> inquiries = batch.rows.as<Inquiry>();
    for (std::size_t row = 0; row < inquiries.size(); ++row) {
      Inquiry& inquiry = inquiries[row];
      inquiry.verdict = judge(batch.keys[row], inquiry.content_checksum);
      if (inquiry.verdict != Verdict::is_new) continue;
      const Slot slot = newest.change(batch.keys[row]);
      newest.value<std::uint64_t>(slot) = inquiry.content_checksum;
    }
    batch.keys.clear();
    context().emit(std::move(batch));
  }

 private:
  static constexpr std::int64_t periods = 4;

  Table& current_table() {
    const auto& tables = seen_.tables();
    const std::int64_t now = to_millis(context().environment().now());
    seen_.at(now - now % period_.count());
    while (std::ssize(tables) > periods + 1) seen_.drop(tables.begin()->first);
    return *tables.rbegin()->second;
  }

  Verdict judge(const Key& uuid, std::uint64_t content_checksum) {
    for (const auto& [begun, table] : std::views::reverse(seen_.tables())) {
      const Slot slot = table->find(uuid);
      if (slot == no_slot) continue;
      return table->value<std::uint64_t>(slot) == content_checksum ? Verdict::is_repeated : Verdict::has_other_content;
    }
    return Verdict::is_new;
  }

  TableFamily& seen_;
  Duration period_;
};

/// Senders choose among a port's subtasks at will, so one that gets nothing says nothing about time. It lets the
/// watermark go on while another has had a packet since. The one with the latest packet never does.
class TurnWatch {
 public:
  explicit TurnWatch(OperatorContext& context) : context_(context), monitor_(context.monitor()) {}

  void note_packet() {
    latest_ = {context_.environment().now(), context_.subtask().subtask};
    silent_ticks_ = 0;
    is_passed_over_ = false;
  }

  void tick() {
    constexpr Duration interval{250};
    constexpr int ticks_of_patience = 4;
    if (context_.subtask().parallelism == 1 || context_.settings().idle_timeout == Duration::zero()) return;
    context_.wake_at(context_.environment().steady_now() + interval);
    const std::string& topic = context_.node().name;
    if (silent_ticks_ == 0 && latest_) monitor_.post(topic, to_bytes(*latest_));
    silent_ticks_ = std::min(silent_ticks_ + 1, ticks_of_patience);
    const auto is_later = [&](const std::string& post) { return from_bytes<Moment>(post) > latest_; };
    is_passed_over_ = silent_ticks_ == ticks_of_patience && std::ranges::any_of(monitor_.posts(topic), is_later);
  }

  bool is_passed_over() const { return is_passed_over_; }

 private:
  using Moment = std::pair<Timestamp, std::uint32_t>;  // the subtask breaks ties

  OperatorContext& context_;
  Monitor monitor_;
  std::optional<Moment> latest_;
  int silent_ticks_ = 0;
  bool is_passed_over_ = false;
};

/// It has no state: a packet and its verdict are both ahead of the barrier that follows the packet.
class Unpack final : public Operator {
 public:
  Unpack(OperatorContext& context, Unpacking unpacking)
      : Operator(context), unpacking_(std::move(unpacking)), settings_(context.settings()), turns_(context) {
    // The packet is in memory anyway, and of a record past the limit only the start would be kept.
    settings_.max_record_bytes = SIZE_MAX;
  }

  void on_batch(Batch batch) override {
    if (batch.size() == 0) return;
    if (batch.input == 1) {
      for (const Inquiry& answer : batch.rows.as<Inquiry>()) place_of(answer.packet).verdict = answer.verdict;
      return;
    }
    turns_.note_packet();
    for (Packet& packet : batch.rows.as<Packet>()) {
      Waiting& waiting = place_of(arrived_++);
      if (uuid_of(packet) == nullptr) waiting.verdict = Verdict::is_new;
      waiting.packet = std::move(packet);
    }
  }

  void open() override { turns_.tick(); }
  void on_wake() override { turns_.tick(); }
  bool is_starved() const override { return done_ == arrived_ && turns_.is_passed_over(); }

  bool has_work() const override { return done_ < arrived_ && waiting_.front().verdict != Verdict::awaited; }

  // Both come only when the rest of the chain is done with what was emitted.
  void on_pause() override { count_as_done(); }
  void work() override {
    count_as_done();
    constexpr std::size_t bytes_per_step = std::size_t{1} << 20U;
    const std::size_t limit = settings_.batch_size;
    SourceOutput out(*context().node().ports[0].type, limit, [this](BadRecord record) { reject(std::move(record)); });
    for (std::size_t bytes = 0; has_work() && out.rows().size() < limit && bytes < bytes_per_step;) {
      bytes += sizeof(Packet) + waiting_.front().packet.content.size();
      if (!unpack(waiting_.front(), out)) break;
      reader_.reset();
      waiting_.pop_front();
      ++done_;
    }
    context().subtask().counters.records_in += out.rows().size();
    if (!out.rows().empty()) context().emit(out.take());
    if (rejected_.size() > 0) context().emit(std::exchange(rejected_, Batch(type_of<BadRecord>())), 1);
  }

 private:
  struct Waiting {
    Packet packet;
    Verdict verdict = Verdict::awaited;
  };

  void count_as_done() {
    *context().node().packets_in_work[context().subtask().subtask] -= done_ - std::exchange(counted_as_done_, done_);
  }

  Waiting& place_of(std::uint64_t packet) {
    waiting_.resize(std::max<std::size_t>(waiting_.size(), packet - done_ + 1));
    return waiting_[packet - done_];
  }

  /// Returns whether it is done with the packet.
  bool unpack(Waiting& waiting, SourceOutput& out) {
    if (waiting.verdict == Verdict::is_repeated) {
      context().monitor().counter("repeated_packets").add();
    } else if (waiting.verdict == Verdict::has_other_content) {
      reject({.error = "a packet with this uuid and other content has come before", .raw = waiting.packet.content});
    } else if (!unpacking_.open) {
      out.emit(std::move(waiting.packet));
    } else {
      try {
        if (!reader_) reader_ = unpacking_.open(waiting.packet, settings_);
        return reader_->read(out).kind == ReadStatus::Kind::finished;
      } catch (const Error& error) {
        reject({.error = error.what(), .raw = waiting.packet.content});
      }
    }
    return true;
  }

  void reject(BadRecord record) {
    const Node& node = context().node();
    if (++context().subtask().counters.bad == 1 && node.bad_records == BadRecords::fail) {
      context().monitor().event(
          "what cannot be used of a packet is kept with the late records, as dead letters. The first: " + record.error);
    }
    if (node.bad_records == BadRecords::skip) return;
    record.source = "{";
    for (const auto& [name, value] : waiting_.front().packet.attributes) {
      if (record.source.size() > 1) record.source += ',';
      append_json_string(record.source, name);
      append_json_string(record.source += ':', value);
    }
    record.source += '}';
    rejected_.rows.emplace<BadRecord>(std::move(record));
  }

  Unpacking unpacking_;
  Settings settings_;
  TurnWatch turns_;
  std::deque<Waiting> waiting_;
  std::uint64_t arrived_ = 0;
  std::uint64_t done_ = 0;
  std::uint64_t counted_as_done_ = 0;
  std::unique_ptr<SplitReader> reader_;  // of the first that is waiting
  Batch rejected_{type_of<BadRecord>()};
};

void to_asker(const Batch& batch, std::uint32_t /*parallelism*/, std::span<std::uint32_t> targets) {
  std::ranges::transform(batch.rows.as<Inquiry>(), targets.begin(), &Inquiry::subtask);
}

/// Adds the source and what follows it. The last node that it adds has the source's ports.
void add_with_unpacking(Node source, const Unpacking& unpacking, std::vector<Node>& nodes) {
  const auto step = [&](const std::string& role, OperatorFactory make) {
    Node node{.name = role + " " + source.name, .make = std::move(make), .parallelism = source.parallelism};
    node.state_owner = node.name;
    node.is_numbered = source.is_numbered;
    return node;
  };
  const Port packets{.type = &type_of<Packet>()};
  const Port inquiries{.name = "uuids", .type = &type_of<Inquiry>()};
  const std::size_t first = nodes.size();

  Node ask = step("ask about", [](OperatorContext& context) { return std::make_unique<AskAboutUuids>(context); });
  ask.inputs = {{.from = first, .partitioning = Partitioning::forward}};
  ask.input_types = {packets.type};
  ask.ports = {packets, inquiries};

  Node remember = step("uuids of", [time = unpacking.remembers_uuids_for](OperatorContext& context) {
    return std::make_unique<RememberUuids>(context, time);
  });
  remember.inputs = {{.from = first + 1, .port = 1, .partitioning = Partitioning::hash}};
  remember.input_types = {inquiries.type};
  remember.ports = {inquiries};
  remember.stateful = true;
  remember.key_type = &type_of<std::string>();

  Node unpack =
      step("unpack", [unpacking](OperatorContext& context) { return std::make_unique<Unpack>(context, unpacking); });
  unpack.inputs = {{.from = first + 1, .partitioning = Partitioning::forward},
                   {.from = first + 2, .input = 1, .partitioning = Partitioning::custom, .partitioner = to_asker}};
  unpack.input_types = {packets.type, inquiries.type};
  unpack.ports = std::exchange(source.ports, {packets});
  unpack.bad_records = source.bad_records;
  source.packets_in_work.resize(source.parallelism);
  for (auto& count : source.packets_in_work) count = std::make_shared<std::atomic<std::uint64_t>>();
  unpack.packets_in_work = source.packets_in_work;
  if (source.bad_records == BadRecords::fail) unpack.ports.push_back({dead_letters_port, &type_of<BadRecord>()});

  for (Node* node : {&source, &ask, &remember, &unpack}) nodes.push_back(std::move(*node));
}

}  // namespace

void add_unpacking(std::vector<Node>& nodes, std::uint32_t usual_parallelism) {
  std::vector<std::size_t> new_index;
  for (Node& node : std::exchange(nodes, {})) {
    for (Edge& edge : node.inputs) edge.from = new_index[edge.from];
    if (const std::optional<Unpacking> unpacking = node.source ? node.source->unpacking() : std::nullopt) {
      const std::uint32_t wanted = node.parallelism != 0 ? node.parallelism : usual_parallelism;
      node.parallelism = std::min(wanted, node.source->traits().parallelism_limit);
      add_with_unpacking(std::move(node), *unpacking, nodes);
    } else {
      nodes.push_back(std::move(node));
    }
    new_index.push_back(nodes.size() - 1);
  }
}

}  // namespace weir
