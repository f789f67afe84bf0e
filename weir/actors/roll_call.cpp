#include "weir/actors/roll_call.hpp"

#include "weir/core/text.hpp"

namespace weir {

bool RollCall::note(std::size_t task, const TaskNews& news) {
  if (has_heard(task, news)) return false;
  heard_[task].set(news.index());
  return ++counts_[news.index()] == heard_.size();
}

void RollCall::forget(const TaskNews& news) {
  for (auto& heard : heard_) heard.reset(news.index());
  counts_[news.index()] = 0;
}

std::string RollCall::say_awaited(const TaskNews& news, const std::string& action, const Outline& outline) const {
  constexpr std::size_t most_named = 8;
  if (has_heard_all(news)) return {};
  std::vector<std::string> names;
  for (std::size_t task = 0; task < heard_.size() && names.size() < most_named; ++task) {
    if (!has_heard(task, news)) names.push_back(outline.task_name(task));
  }
  const std::size_t unnamed = heard_.size() - counts_[news.index()] - names.size();
  const std::string more = unnamed > 0 ? " and " + format_count(unnamed) + " more" : "";
  return "It waits for " + join(names) + more + " to " + action + ".";
}

}  // namespace weir
