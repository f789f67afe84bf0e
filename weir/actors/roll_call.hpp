// Which tasks of an attempt have reported what.
#pragma once

#include <array>
#include <bitset>
#include <cstddef>
#include <string>
#include <vector>

#include "weir/actors/messages.hpp"
#include "weir/operators/outline.hpp"

namespace weir {

/// Of a TaskNews, only the kind counts here.
class RollCall {
 public:
  explicit RollCall(std::size_t tasks = 0) : heard_(tasks) {}

  /// Returns true if this task was the last that had yet to report it.
  bool note(std::size_t task, const TaskNews& news);
  /// Every task is to report it anew.
  void forget(const TaskNews& news);

  bool has_heard(std::size_t task, const TaskNews& news) const { return heard_[task].test(news.index()); }
  bool has_heard_all(const TaskNews& news) const { return counts_[news.index()] == heard_.size(); }
  /// "It waits for TASKS to `action`.", or nothing if all have reported it.
  std::string say_awaited(const TaskNews& news, const std::string& action, const Outline& outline) const;

 private:
  static constexpr std::size_t kinds = std::variant_size_v<TaskNews>;

  std::vector<std::bitset<kinds>> heard_;  // by task
  std::array<std::size_t, kinds> counts_{};
};

}  // namespace weir
