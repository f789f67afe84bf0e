#include "weir/operators/ordering.hpp"

#include <algorithm>
#include <map>

#include "weir/core/pace.hpp"
#include "weir/state/sorter.hpp"

namespace weir {
namespace {

using Schemas = std::vector<Schema>;

Schemas input_schemas(const Node& node) {
  Schemas schemas(node.input_types.size());
  std::ranges::transform(node.input_types, schemas.begin(), [](const Type* type) { return schema_of(*type); });
  return schemas;
}

void write_big_endian(std::uint64_t value, ByteWriter& out) { out.write_fixed(__builtin_bswap64(value)); }

/// Stores rows with all that belongs to them, and turns them into batches again.
class Holder : public Operator {
 public:
  explicit Holder(OperatorContext& context)
      : Operator(context), sorter_(context.state(), "held records", to_bytes(input_schemas(context.node()))) {
    for (const Type* type : context.node().input_types) {
      samples_.push_back(
          &context.state().list("held records of input " + std::to_string(samples_.size() + 1), *type, Scope::all));
    }
    for (const Edge& edge : context.node().inputs) {
      if (edge.partitioning == Partitioning::broadcast) broadcast_input_ = edge.input;
    }
  }

  void open() override { sorter_.open(); }
  void on_barrier(const Barrier& /*barrier*/) override {
    sorter_.seal();
    for (Column* sample : samples_) sample->resize(sorter_.empty() ? 0 : 1);
  }

  void add_vitals(OperatorVitals& vitals) const override {
    if (!sorter_.empty() && !releasing_ && context().subtask().batch_mode) vitals.due = Due{Due::Kind::end_of_input};
  }

  void on_end() override { releasing_ = true; }
  // Subtasks that have replayed a broadcast input up to different points could not be rescaled, so no barrier may
  // come in between.
  bool has_work() const override { return releasing_ && broadcast_input_; }
  bool is_draining() const override { return releasing_ && !broadcast_input_; }
  void work() override { drain(); }

  void drain() override {
    for (std::size_t count = 0; releasing_ && count < pace_.rows(); ++count) {
      const std::optional<std::string_view> payload = sorter_.next();
      releasing_ = payload.has_value();
      if (payload) release(ByteReader(*payload));
    }
    // The time from one call to the next is what the rows took downstream.
    const Instant now = context().environment().steady_now();
    pace_.measure(std::exchange(last_rows_, pace_.rows()), now - std::exchange(last_drain_, now));
    context().emit(std::exchange(out_, {}));
  }

 protected:
  /// The caller writes the order first.
  ByteWriter& order() { return order_; }

  void hold_row(const Batch& batch, std::size_t row) {
    payload_.write_fixed(static_cast<std::uint8_t>(batch.input | (batch.times.empty() ? 0 : has_time) |
                                                   (batch.origins.empty() ? 0 : has_origin) |
                                                   (batch.keys.empty() ? 0 : has_key)));
    if (!batch.times.empty()) payload_.write_fixed(batch.times[row]);
    if (!batch.origins.empty()) payload_.write_fixed(batch.origins[row]);
    if (!batch.keys.empty()) payload_.write_sized(batch.keys[row].bytes());
    batch.rows.encode_row(row, payload_);
    const std::uint32_t group = batch.keys.empty() ? context().state().groups().first : batch.keys[row].group();
    store(batch.input == broadcast_input_ ? Sorter::every_group : static_cast<std::uint16_t>(group));
  }

  void hold_mark(Timestamp time) {
    payload_.write_fixed(is_mark);
    payload_.write_fixed(time);
    store(Sorter::this_subtask_only);
  }

  void begin_release() { releasing_ = true; }
  /// Called before a row with a timestamp joins `out`.
  virtual void before_row(Timestamp /*time*/, Batch& /*out*/) {}

 private:
  static constexpr std::uint8_t input_bits = 0x0f;
  static constexpr std::uint8_t has_time = 0x10;
  static constexpr std::uint8_t has_origin = 0x20;
  static constexpr std::uint8_t has_key = 0x40;
  static constexpr std::uint8_t is_mark = 0x80;

  void store(std::uint16_t group) {
    sorter_.add(order_.view(), payload_.view(), group);
    order_.clear();
    payload_.clear();
  }

  void release(ByteReader in) {
    const auto head = in.read_fixed<std::uint8_t>();
    if (head == is_mark) return out_.add_mark(in.read_fixed<Timestamp>());
    const std::size_t input = head & input_bits;
    const std::string* other_format = sorter_.other_format();
    const Schema* stored = other_format != nullptr ? readable_schema(*other_format, input) : nullptr;
    if (other_format != nullptr && stored == nullptr) return;  // The user has allowed it to be dropped.
    if (out_.size() > 0 && out_.input != input) context().emit(std::exchange(out_, {}));
    if (out_.size() == 0) {
      out_.rows = Column(*context().node().input_types[input]);
      out_.input = input;
    }
    if ((head & has_time) != 0) {
      const auto time = in.read_fixed<Timestamp>();
      before_row(time, out_);
      out_.times.push_back(time);
    }
    const auto origin = (head & has_origin) != 0 ? in.read_fixed<std::uint64_t>() : 0;
    if (context().subtask().tracks_origins) out_.origins.push_back(origin);
    if ((head & has_key) != 0) out_.keys.add_bytes(in.read_sized());
    const bool has_evolved = stored != nullptr && !out_.rows.type().make_block;
    has_evolved ? decode_stored(*stored, out_.rows.type(), out_.rows.add(), in) : out_.rows.decode_row(in);
  }

  /// How an earlier version of the job stored an input's records; null if this one cannot read them.
  const Schema* readable_schema(const std::string& format, std::size_t input) {
    const auto [found, is_new] = earlier_schemas_.try_emplace(format);
    Schemas& stored = found->second;
    if (is_new) {
      const Schemas wanted = input_schemas(context().node());
      stored = from_bytes<Schemas>(format);
      for (std::size_t i = 0; i < stored.size(); ++i) {
        if (i >= wanted.size() || !fit(stored[i], wanted[i]).conflict.empty()) stored[i].clear();
      }
    }
    return stored.at(input).empty() ? nullptr : &stored[input];
  }

  Sorter sorter_;
  // One blank record for each input while anything is held, so that a restore checks their types like any state's.
  std::vector<Column*> samples_;
  std::map<std::string, Schemas> earlier_schemas_;
  Pace pace_{std::chrono::milliseconds{10}, context().settings().batch_size};
  std::size_t last_rows_ = 0;
  Instant last_drain_;
  std::optional<std::size_t> broadcast_input_;
  ByteWriter order_;
  ByteWriter payload_;
  bool releasing_ = false;
  Batch out_;
};

class SortByTime final : public Holder {
 public:
  SortByTime(OperatorContext& context, Duration mark_lag) : Holder(context), mark_lag_(mark_lag) {}

  void on_batch(Batch batch) override {
    batch.marks.clear();
    if (batch.times.empty()) return context().emit(std::move(batch));
    for (std::size_t row = 0; row < batch.size(); ++row) {
      write_big_endian(static_cast<std::uint64_t>(to_millis(batch.times[row])) ^ (std::uint64_t{1} << 63U), order());
      write_big_endian(batch.origins.empty() ? 0 : batch.origins[row], order());
      hold_row(batch, row);
    }
  }

 private:
  void before_row(Timestamp time, Batch& out) override {
    const Timestamp watermark = saturating_add(time, -mark_lag_);
    if (watermark < next_mark_) return;
    out.add_mark(watermark);
    next_mark_ = context().node().wanted_marks.next_after(watermark);
  }

  Duration mark_lag_;
  Timestamp next_mark_ = start_of_time;
};

class SortByKey final : public Holder {
 public:
  SortByKey(OperatorContext& context, SortKeyFunction key, bool descending)
      : Holder(context), key_(std::move(key)), descending_(descending) {}

  void on_batch(Batch batch) override {
    batch.times.clear();
    const std::vector<std::uint64_t> origins = std::exchange(batch.origins, {});
    for (std::size_t row = 0; row < batch.size(); ++row) {
      key_(batch.rows.at(row), order());
      if (descending_) {
        for (char& byte : std::span(order().data(), order().size())) byte = static_cast<char>(~byte);
      }
      write_big_endian(origins[row], order());
      hold_row(batch, row);
    }
  }

 private:
  SortKeyFunction key_;
  bool descending_;
};

class HoldFirstInput final : public Holder {
 public:
  explicit HoldFirstInput(OperatorContext& context)
      : Holder(context), loaded_(context.state().list("loaded", type_of<bool>(), Scope::all)) {}

  void open() override {
    Holder::open();
    // Others may have been further than the subtasks whose records this one has taken over.
    if (!loaded_.empty()) on_input_quiet(1);
  }

  void on_batch(Batch batch) override {
    if (!loaded_.empty()) return context().emit(std::move(batch));
    const bool is_held = batch.input == 0;
    std::size_t row = 0;
    // Equal orders come out as they went in.
    for (const Mark& mark : std::exchange(batch.marks, {})) {
      for (; is_held && row < mark.row; ++row) hold_row(batch, row);
      hold_mark(mark.time);
    }
    if (!is_held) return context().emit(std::move(batch));
    for (; row < batch.size(); ++row) hold_row(batch, row);
  }

  bool may_go_idle() const override { return !loaded_.empty(); }

  void on_input_quiet(std::size_t input) override {
    if (input != 1) return;
    loaded_.resize(1);
    begin_release();
  }

 private:
  Column& loaded_;  // has an item once input 1 has been loaded
};

}  // namespace

OperatorFactory sort_by_time_operator(Duration mark_lag) {
  return [mark_lag](OperatorContext& context) { return std::make_unique<SortByTime>(context, mark_lag); };
}

OperatorFactory sort_by_key_operator(SortKeyFunction key, bool descending) {
  return [key = std::move(key), descending](OperatorContext& context) {
    return std::make_unique<SortByKey>(context, key, descending);
  };
}

OperatorFactory hold_first_input_operator() {
  return [](OperatorContext& context) { return std::make_unique<HoldFirstInput>(context); };
}

}  // namespace weir
