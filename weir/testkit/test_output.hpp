// The sink through which a test sees what a job emits.
#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "weir/operators/sink.hpp"

namespace weir {

/// When and where a record reached a TestOutput.
struct Arrival {
  Timestamp time = start_of_time;       // its own timestamp, if the stream has them
  Timestamp watermark = start_of_time;  // the last one before it
  std::uint32_t subtask = 0;
};

namespace detail {

struct Recording {
  Column rows;
  std::vector<Arrival> arrivals;
  Timestamp watermark = start_of_time;
};

std::shared_ptr<const Sink> make_recording_sink(std::shared_ptr<Recording> recording, bool sees_watermarks);

}  // namespace detail

/// For jobs under a Harness, where everything runs on one thread.
template <Record T>
class TestOutput {
 public:
  /// Without `sees_watermarks`, upstream may leave out watermarks as it does in front of a file sink.
  explicit TestOutput(bool sees_watermarks = true) : sees_watermarks_(sees_watermarks) {}

  /// The records that have come since the last take.
  std::vector<T> take() const {
    std::vector<T> records;
    for (auto& [record, arrival] : take_with_arrivals()) records.push_back(std::move(record));
    return records;
  }
  std::vector<std::pair<T, Arrival>> take_with_arrivals() const {
    std::vector<std::pair<T, Arrival>> records;
    for (T& record : recording_->rows.as<T>())
      records.emplace_back(std::move(record), recording_->arrivals[records.size()]);
    recording_->rows.clear();
    recording_->arrivals.clear();
    return records;
  }
  /// The highest that any subtask of the sink has seen.
  Timestamp watermark() const { return recording_->watermark; }

  std::shared_ptr<const Sink> make_sink() const { return detail::make_recording_sink(recording_, sees_watermarks_); }

 private:
  std::shared_ptr<detail::Recording> recording_ = std::make_shared<detail::Recording>();
  bool sees_watermarks_;
};

}  // namespace weir
