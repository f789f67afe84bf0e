// The core of the sources whose records are a function of an index: collection(), sequence() and generator().
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "weir/operators/source.hpp"

namespace weir::detail {

/// When the records of one split are due: the n-th after `start` at `phase` + n * `interval` nanoseconds.
struct Pace {
  static constexpr double century = 3e18;  // the longest wait, which keeps sums inside the clock's range

  Instant due(std::uint64_t n) const {
    const double nanos = phase + static_cast<double>(n) * interval;
    return start + std::chrono::nanoseconds{static_cast<std::int64_t>(nanos < century ? nanos : century)};
  }

  Instant start;
  double phase = 0;
  double interval = 0;
};

/// The records that one read asks for.
struct IndexRun {
  std::int64_t index(std::size_t row) const { return static_cast<std::int64_t>(first + row * step); }
  Instant due(std::size_t row) const { return pace.due(paced_before + row); }

  std::uint64_t first;  // unsigned, so that sums wrap
  std::uint64_t step;
  std::size_t count;
  Pace pace;
  std::uint64_t paced_before;
};

struct IndexedSourceSpec {
  enum class Layout : std::uint8_t { one_split, ranges, round_robin };

  std::string name;
  std::string version;
  Layout layout = Layout::one_split;
  std::int64_t first = 0;
  std::int64_t last = -1;  // inclusive; below `first` for no records
  bool endless = false;
  double per_second = 0;  // of all splits together; zero for as fast as they are read
  /// Appends the run's records. Subtasks call it at the same time.
  std::function<void(Column&, const IndexRun&)> fill;
};

std::shared_ptr<const Source> make_indexed_source(IndexedSourceSpec spec);

}  // namespace weir::detail
