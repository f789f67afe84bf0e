#include "weir/testkit/test_input.hpp"

#include <algorithm>

#include "weir/core/error.hpp"

namespace weir::detail {
namespace {

/// The next row and the next mark.
using Position = std::pair<std::uint64_t, std::uint64_t>;

class ScriptReader final : public SplitReader {
 public:
  ScriptReader(std::shared_ptr<Script> script, Position position) : script_(std::move(script)), next_(position) {}

  ReadStatus read(SourceOutput& out) override {
    const Batch& items = script_->items;
    if (items.times.size() != (script_->options.has_timestamps ? items.size() : 0) ||
        (!script_->options.has_timestamps && !items.marks.empty())) {
      throw_usage("times and watermarks are pushed to an input with has_timestamps, and then with every record");
    }
    auto& [row, mark] = next_;
    for (const std::size_t end = std::min(items.size(), row + out.limit());; ++row) {
      while (mark < items.marks.size() && items.marks[mark].row == row) out.emit_watermark(items.marks[mark++].time);
      if (row == end) break;
      out.rows().append_copied(items.rows, row, 1);
      if (script_->options.has_timestamps) out.times().push_back(items.times[row]);
    }
    if (row < items.size()) return ReadStatus::more();
    return script_->has_ended ? ReadStatus::finished() : ReadStatus::caught_up();
  }

  std::string position() const override { return to_bytes(next_); }

 private:
  std::shared_ptr<Script> script_;
  Position next_;
};

class ScriptSource final : public Source {
 public:
  explicit ScriptSource(std::shared_ptr<Script> script) : script_(std::move(script)) {}

  SourceTraits traits() const override {
    return {.name = script_->name,
            .bounded = script_->options.bounded,
            .has_timestamps = script_->options.has_timestamps,
            .parallelism_limit = 1};
  }
  std::vector<Split> list_splits(const ListingContext& /*context*/) const override { return {{.id = script_->name}}; }
  std::unique_ptr<SplitReader> open(const Split& /*split*/, const std::string& position,
                                    const ReaderContext& context) const override {
    script_->wake_reader = context.wake;
    return std::make_unique<ScriptReader>(script_, position.empty() ? Position() : from_bytes<Position>(position));
  }

 private:
  std::shared_ptr<Script> script_;
};

}  // namespace

void Script::changed() const {
  if (wake_reader) wake_reader();
  if (run_job) run_job();
}

std::shared_ptr<const Source> make_script_source(std::shared_ptr<Script> script) {
  return std::make_shared<ScriptSource>(std::move(script));
}

}  // namespace weir::detail
