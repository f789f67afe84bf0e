#include "weir/operators/sink_operator.hpp"

#include "weir/core/text.hpp"
#include "weir/operators/outbox.hpp"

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
  }

  void on_checkpoint_complete(std::uint64_t /*checkpoint*/) override { commit(std::exchange(complete_, {})); }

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

std::string writer_id(const std::string& run, const std::string& sink) {
  return format_id(checksum(run + "/" + sink)).substr(0, 12);
}

}  // namespace weir
