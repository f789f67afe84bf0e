#include "weir/operators/ordering.hpp"

#include <algorithm>

#include "weir/core/text.hpp"
#include "weir/state/sorter.hpp"

namespace weir {
namespace {

std::string describe_inputs(const Node& node) {
  std::vector<std::string> inputs;
  inputs.reserve(node.input_types.size());
  for (const Type* type : node.input_types) inputs.push_back(describe(schema_of(*type)));
  return "holds " + join(inputs);
}

void write_big_endian(std::uint64_t value, ByteWriter& out) { out.write_fixed(__builtin_bswap64(value)); }

/// Stores rows with all that belongs to them, and turns them into batches again.
class Holder : public Operator {
 public:
  explicit Holder(OperatorContext& context)
      : Operator(context), sorter_(context.state(), "held records", describe_inputs(context.node())) {
    for (const Edge& edge : context.node().inputs) {
      if (edge.partitioning == Partitioning::broadcast) broadcast_input_ = edge.input;
    }
  }

  void open() override { sorter_.open(); }
  void on_barrier(const Barrier& /*barrier*/) override { sorter_.seal(); }
  void on_end() override { releasing_ = true; }
  bool has_work() const override { return releasing_; }

  void work() override {
    for (std::size_t count = 0; releasing_ && count < context().settings().batch_size; ++count) {
      const std::optional<std::string_view> payload = sorter_.next();
      releasing_ = payload.has_value();
      if (payload) release(ByteReader(*payload));
    }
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
    encode(batch.rows.type(), batch.rows.at(row), payload_);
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
    decode(out_.rows.type(), out_.rows.add(), in);
  }

  Sorter sorter_;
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
