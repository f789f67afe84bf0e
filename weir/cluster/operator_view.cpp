#include "weir/cluster/operator_view.hpp"

#include <algorithm>

namespace weir {

std::vector<std::span<const TaskView>> tasks_by_vertex(const JobView& job) {
  std::vector<std::span<const TaskView>> all;
  std::span<const TaskView> rest = job.tasks;
  for (const Vertex& vertex : job.outline.vertices) {
    rest = rest.subspan(all.emplace_back(rest.first(std::min<std::size_t>(vertex.parallelism, rest.size()))).size());
  }
  return all;
}

std::vector<OperatorView> operators_of(const JobView& job) {
  std::vector<OperatorView> all;
  std::size_t vertex = 0;
  for (const std::span<const TaskView> tasks : tasks_by_vertex(job)) {
    const std::size_t first = all.size();
    for (std::size_t number = 0; number < tasks.size(); ++number) {
      const std::vector<OperatorVitals>& chain = tasks[number].vitals.operators;
      all.resize(std::max(all.size(), first + chain.size()), {vertex, tasks.size()});
      for (std::size_t place = 0; place < chain.size(); ++place) {
        all[first + place].subtasks.push_back({number, &tasks[number], &chain[place]});
      }
    }
    ++vertex;
  }
  return all;
}

bool feeds(const Outline& outline, std::size_t from, std::size_t to) {
  std::vector<bool> is_upstream(outline.vertices.size());
  is_upstream[to] = true;
  for (std::size_t vertex = to; vertex > from; --vertex) {
    if (!is_upstream[vertex]) continue;
    for (const VertexInput& input : outline.vertices[vertex].inputs) is_upstream[input.vertex] = true;
  }
  return is_upstream[from];
}

}  // namespace weir
