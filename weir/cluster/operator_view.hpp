// A job's vitals by operator, over all subtasks, which is how people think of them.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "weir/cluster/control.hpp"

namespace weir {

/// The tasks of each vertex. Those of a job that is not planned yet are empty.
std::vector<std::span<const TaskView>> tasks_by_vertex(const JobView& job);

/// It points into a JobView.
struct OperatorView {
  struct Subtask {
    std::size_t number;
    const TaskView* task;
    const OperatorVitals* vitals;
  };

  const std::string& name() const { return subtasks.front().vitals->name; }
  OperatorVitals::Role role() const { return subtasks.front().vitals->role; }

  template <class Value>
  Value total(Value OperatorVitals::*field) const {
    Value sum{};
    for (const Subtask& subtask : subtasks) sum += subtask.vitals->*field;
    return sum;
  }

  std::size_t vertex = 0;
  std::size_t parallelism = 0;
  std::vector<Subtask> subtasks;  // those that have measured, at least one
};

/// Each comes after those that feed it.
std::vector<OperatorView> operators_of(const JobView& job);

/// Whether rows of the vertex `from` reach the vertex `to`, or the two are the same.
bool feeds(const Outline& outline, std::size_t from, std::size_t to);

/// Whether it is a time, and not the start or the end of all time.
constexpr bool is_finite(Timestamp time) { return time != start_of_time && time != end_of_time; }

}  // namespace weir
