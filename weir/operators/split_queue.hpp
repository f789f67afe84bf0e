// Which of a subtask's splits is read next.
#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>
#include <set>
#include <utility>
#include <vector>

#include "weir/core/time.hpp"

namespace weir {

class SplitQueue {
 public:
  /// The least goes first.
  struct Turn {
    Timestamp watermark;
    std::uint64_t last_read;
    std::size_t place;

    auto operator<=>(const Turn&) const = default;
  };

  /// A split that has no input for now.
  struct Wait {
    Turn turn;
    Instant until;
    bool holds_others;  // splits that are far ahead of it pause, so that windows do not pile up downstream
  };

  explicit SplitQueue(Duration max_drift) : max_drift_(max_drift) {}

  void add(Turn turn) { ready_.insert(turn); }
  void add_waiting(Wait wait) { waiting_.push_back(wait); }
  void end_waits() {
    for (const Wait& wait : std::exchange(waiting_, {})) add(wait.turn);
  }

  bool has_next() const {
    return !ready_.empty() && std::ranges::none_of(waiting_, [&](const Wait& wait) {
      const Timestamp behind = wait.turn.watermark;
      return wait.holds_others && behind != start_of_time &&
             ready_.begin()->watermark > saturating_add(behind, max_drift_);
    });
  }
  std::size_t take_next() { return ready_.extract(ready_.begin()).value().place; }

  Instant first_end_of_wait() const {
    return waiting_.empty() ? never : std::ranges::min(waiting_, {}, &Wait::until).until;
  }

 private:
  Duration max_drift_;
  std::set<Turn> ready_;
  std::vector<Wait> waiting_;
};

}  // namespace weir
