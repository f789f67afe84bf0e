#include "weir/testkit/test_output.hpp"

#include <algorithm>

namespace weir::detail {
namespace {

class RecordingWriter final : public SinkWriter {
 public:
  RecordingWriter(std::shared_ptr<Recording> recording, std::uint32_t subtask)
      : recording_(std::move(recording)), arrival_{.subtask = subtask} {}

  void write(Batch& batch) override {
    auto mark = batch.marks.begin();
    for (std::size_t row = 0; row <= batch.size(); ++row) {
      for (; mark != batch.marks.end() && mark->row == row; ++mark) arrival_.watermark = mark->time;
      if (row == batch.size()) break;
      if (!batch.times.empty()) arrival_.time = batch.times[row];
      recording_->arrivals.push_back(arrival_);
    }
    recording_->rows.append_moved(batch.rows, 0, batch.size());
    recording_->watermark = std::max(recording_->watermark, arrival_.watermark);
  }

 private:
  std::shared_ptr<Recording> recording_;
  Arrival arrival_;
};

class RecordingSink final : public Sink {
 public:
  RecordingSink(std::shared_ptr<Recording> recording, bool sees_watermarks)
      : recording_(std::move(recording)), sees_watermarks_(sees_watermarks) {}

  SinkTraits traits() const override {
    return {.name = "test output",
            .effect = SinkTraits::Effect::none,
            .blocking = false,
            .sees_watermarks = sees_watermarks_};
  }
  std::unique_ptr<SinkWriter> open(const SinkContext& context) const override {
    return std::make_unique<RecordingWriter>(recording_, context.subtask);
  }

 private:
  std::shared_ptr<Recording> recording_;
  bool sees_watermarks_;
};

}  // namespace

std::shared_ptr<const Sink> make_recording_sink(std::shared_ptr<Recording> recording, bool sees_watermarks) {
  return std::make_shared<RecordingSink>(std::move(recording), sees_watermarks);
}

}  // namespace weir::detail
