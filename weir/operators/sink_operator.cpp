#include "weir/operators/sink_operator.hpp"

#include "weir/operators/outbox.hpp"
#include "weir/operators/run_ids.hpp"

namespace weir {
namespace {

// Checkpoints come one at a time, and a subtask's background work is ordered. So a commit is done before the next
// checkpoint can complete, and no checkpoint needs to hold more than its own output.
class SinkOperator final : public Operator {
 public:
  explicit SinkOperator(OperatorContext& context)
      : Operator(context),
        sink_(context.node().sink),
        pending_(context.state().list("pending commits", type_of<std::string>(), Scope::commits)),
        sink_context_(sink_context_of(context)) {}

  void open() override {
    if (sink_context_.subtask == 0) {
      const std::span<const std::string> restored = pending_.as<std::string>();
      commit({restored.begin(), restored.end()});
      sink_context_.io.post(
          [sink = sink_, &environment = sink_context_.environment, writer = sink_context_.writer,
           attempt = sink_context_.attempt] { sink->discard_abandoned(environment, writer, attempt); });
    }
    writer_ = sink_->open(sink_context_);
  }

  void on_batch(Batch batch) override {
    if (batch.empty()) return;
    if (!context().node().saves_late) context().subtask().counters.records_out += batch.size();
    rows_written_ += batch.size();
    writer_->write(batch);
  }

  void on_pause() override { writer_->flush(); }

  void on_end() override {
    writer_->finish();
    writer_->flush();
  }

  void on_barrier(const Barrier& barrier) override {
    Prepared prepared = writer_->prepare(barrier);
    pending_.clear();
    for (const std::string& item : prepared.complete) pending_.emplace<std::string>(item);
    for (std::string& item : prepared.unfinished) pending_.emplace<std::string>(std::move(item));
    complete_ = std::move(prepared.complete);
    hides_rows_ = hides_rows_ || !pending_.empty();
    has_unfinished_ = !prepared.unfinished.empty();
    if (!has_unfinished_ || !complete_.empty()) rows_complete_ = has_unfinished_ ? rows_at_barrier_ : rows_written_;
    rows_at_barrier_ = rows_written_;
  }

  void on_checkpoint_complete(std::uint64_t /*checkpoint*/) override {
    commit(std::exchange(complete_, {}));
    rows_committed_ = rows_complete_;
  }

  void add_vitals(OperatorVitals& vitals) const override {
    vitals.hidden_rows = hides_rows_ ? rows_written_ - rows_committed_ : 0;
    vitals.waits_for_roll = has_unfinished_;
  }

 private:
  void commit(std::vector<std::string> prepared) {
    if (prepared.empty()) return;
    sink_context_.io.post([sink = sink_, &environment = sink_context_.environment, prepared = std::move(prepared)] {
      environment.reach("commit: before");
      sink->commit(environment, prepared);
      environment.reach("commit: after");
    });
  }

  std::shared_ptr<const Sink> sink_;
  Column& pending_;
  SinkContext sink_context_;
  std::unique_ptr<SinkWriter> writer_;
  std::vector<std::string> complete_;

  // For the diagnosis alone. While some files roll and others stay open, the counts are estimates.
  bool hides_rows_ = sink_->traits().effect == SinkTraits::Effect::storage;
  bool has_unfinished_ = false;
  std::uint64_t rows_written_ = 0;
  std::uint64_t rows_at_barrier_ = 0;
  std::uint64_t rows_complete_ = 0;
  std::uint64_t rows_committed_ = 0;
};

}  // namespace

std::unique_ptr<Operator> make_sink_operator(OperatorContext& context) {
  if (const auto* sink = dynamic_cast<const OutboxSink*>(context.node().sink.get())) return make_outbox(context, *sink);
  return std::make_unique<SinkOperator>(context);
}

SinkContext sink_context_of(OperatorContext& context) {
  const SubtaskContext& subtask = context.subtask();
  return {.environment = subtask.environment,
          .io = subtask.io,
          .type = *context.node().ports[0].type,
          .subtask = subtask.subtask,
          .parallelism = subtask.parallelism,
          .writer = writer_id(subtask.run, context.node().name),
          .attempt = subtask.attempt,
          .monitor = context.monitor(),
          .stop = subtask.stop};
}

}  // namespace weir
