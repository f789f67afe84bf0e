#include "weir/node/chaos/rehearsal.hpp"

#include <algorithm>
#include <thread>

#include "weir/testkit/stand_ins.hpp"

namespace weir {
namespace {

/// It sleeps on a thread of its own. To say that it has caught up would let other splits overtake it, or make it idle,
/// and either could change the job's results.
class PacedReader final : public SplitReader {
 public:
  PacedReader(std::unique_ptr<SplitReader> reader, const Rehearsal& rehearsal, Environment& environment)
      : reader_(std::move(reader)),
        environment_(environment),
        hurry_path_(rehearsal.hurry_path()),
        per_record_(rehearsal.nanos_per_record),
        due_(environment.steady_now() + per_record_) {}

  ReadStatus read(SourceOutput& out) override {
    is_hurried_ = is_hurried_ || environment_.storage().stat(hurry_path_);
    if (is_hurried_) return reader_->read(out);
    ReadStatus status = ReadStatus::more();
    if (const Instant now = environment_.steady_now(); now >= due_) {
      status = reader_->read(out);
      due_ = now + per_record_ * static_cast<std::int64_t>(out.records_read());
    }
    std::this_thread::sleep_until(std::min(due_, environment_.steady_now() + longest_sleep));
    return status;
  }
  std::string position() const override { return reader_->position(); }

 private:
  static constexpr Duration longest_sleep{20};  // a barrier waits for it

  std::unique_ptr<SplitReader> reader_;
  Environment& environment_;
  std::string hurry_path_;
  std::chrono::nanoseconds per_record_;
  Instant due_;
  bool is_hurried_ = false;
};

class PacedSource final : public Source {
 public:
  PacedSource(std::shared_ptr<const Source> source, Rehearsal rehearsal)
      : source_(std::move(source)), rehearsal_(std::move(rehearsal)) {}

  SourceTraits traits() const override {
    SourceTraits traits = source_->traits();
    traits.blocking = true;
    return traits;
  }
  std::vector<Split> list_splits(const ListingContext& context) const override { return source_->list_splits(context); }
  std::unique_ptr<SplitReader> open(const Split& split, const std::string& position,
                                    const ReaderContext& context) const override {
    return std::make_unique<PacedReader>(source_->open(split, position, context), rehearsal_, context.environment);
  }
  std::unique_ptr<PartitionFeed> open_feed(const FeedStart& start, const ReaderContext& context) const override {
    return source_->open_feed(start, context);
  }

 private:
  std::shared_ptr<const Source> source_;
  Rehearsal rehearsal_;
};

}  // namespace

void Rehearsal::apply_to(Graph& graph) const {
  move_sinks(graph, folder + "/output");
  put_in_stand_ins(graph, stand_ins, folder + "/recorded");
  for (Node& node : graph.nodes) {
    if (node.source && nanos_per_record > 0) node.source = std::make_shared<PacedSource>(node.source, *this);
  }
}

}  // namespace weir
