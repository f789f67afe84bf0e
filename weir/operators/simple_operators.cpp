#include "weir/operators/simple_operators.hpp"

namespace weir {
namespace {

class Transform final : public Operator {
 public:
  Transform(OperatorContext& context, BatchFunction function) : Operator(context), function_(std::move(function)) {}

  void on_batch(Batch batch) override {
    batch.keys.clear();
    if (batch.size() > 0) function_(batch);
    context().emit(std::move(batch));
  }

 private:
  BatchFunction function_;
};

/// Keeps one value for each key, and has a function change each batch with it.
class KeyedTransform final : public Operator {
 public:
  using Function = std::function<void(Column& states, const Slot* slots, Batch&)>;

  KeyedTransform(OperatorContext& context, const Type& type, Function function)
      : Operator(context), table_(context.state().table("value", type)), function_(std::move(function)) {}

  void on_batch(Batch batch) override {
    if (batch.size() > 0) {
      slots_.resize(batch.size());
      table_.change(batch.keys.span(), slots_.data());
      batch.keys.clear();
      function_(table_.values(), slots_.data(), batch);
    }
    context().emit(std::move(batch));
  }

 private:
  Table& table_;
  Function function_;
  std::vector<Slot> slots_;
};

OperatorFactory keyed_transform(const Type& type, KeyedTransform::Function function) {
  return [&type, function = std::move(function)](OperatorContext& context) {
    return std::make_unique<KeyedTransform>(context, type, function);
  };
}

}  // namespace

OperatorFactory transform_operator(BatchFunction function) {
  return [function = std::move(function)](OperatorContext& context) {
    return std::make_unique<Transform>(context, function);
  };
}

void keep_rows(Batch& batch, std::span<const std::uint32_t> indexes) {
  if (indexes.size() == batch.size()) return;
  Batch kept(batch.rows.type());
  kept.take_rows_and_marks(batch, indexes);
  batch = std::move(kept);
}

OperatorFactory rolling_operator(const Type& state_type, RollingFunction function) {
  return keyed_transform(state_type, [function = std::move(function)](Column& states, const Slot* slots, Batch& batch) {
    function(states, slots, batch.rows);
  });
}

OperatorFactory first_records_operator(std::int64_t count) {
  return keyed_transform(type_of<std::int64_t>(), [count](Column& states, const Slot* slots, Batch& batch) {
    std::vector<std::uint32_t> kept;
    for (std::uint32_t row = 0; row < batch.size(); ++row) {
      std::int64_t& seen = states.as<std::int64_t>()[slots[row]];
      if (seen >= count) continue;
      ++seen;
      kept.push_back(row);
    }
    keep_rows(batch, kept);
  });
}

}  // namespace weir
