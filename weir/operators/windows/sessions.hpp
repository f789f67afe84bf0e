// Session windows: a key's records belong together until there is a gap between them.
#pragma once

#include <string>
#include <utility>

#include "weir/core/error.hpp"
#include "weir/operators/api/callables.hpp"
#include "weir/operators/windows/window.hpp"

namespace weir {
namespace detail {

inline Window session_window(Timestamp time, Duration gap) {
  if (gap <= Duration::zero()) throw_permanent("a session gap must be positive, not " + format_duration(gap));
  return {time, saturating_add(time, gap)};
}

class FixedSessions final : public WindowAssigner {
 public:
  explicit FixedSessions(Duration gap) : gap_(gap) {
    if (gap <= Duration::zero()) throw_usage("a session gap must be positive, not " + format_duration(gap));
  }

  void assign_any(const void* /*record*/, Timestamp time, std::vector<Window>& windows) const override {
    windows.push_back(session_window(time, gap_));
  }
  bool merges() const override { return true; }
  std::string describe() const override { return "sessions with gap " + format_duration(gap_); }

 private:
  Duration gap_;
};

template <Record T, class GapOf>
class DynamicSessions final : public WindowAssignerOf<T> {
 public:
  explicit DynamicSessions(GapOf gap_of) : gap_of_(std::move(gap_of)) {}

  void assign(const T& record, Timestamp time, std::vector<Window>& windows) const override {
    windows.push_back(session_window(time, gap_of_(record)));
  }
  bool merges() const override { return true; }
  std::string describe() const override { return "sessions with dynamic gap"; }

 private:
  GapOf gap_of_;
};

}  // namespace detail

inline detail::FixedSessions sessions(Duration gap) { return detail::FixedSessions(gap); }

/// Each record says how long its session stays open after it: `Duration gap_of(const T&)`.
template <class GapOf, class T = detail::Parameter<GapOf, 0>>
detail::DynamicSessions<T, GapOf> sessions(GapOf gap_of) {
  return detail::DynamicSessions<T, GapOf>(std::move(gap_of));
}

}  // namespace weir
