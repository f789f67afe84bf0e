#include "weir/state/compatibility.hpp"

#include <algorithm>
#include <map>

#include "weir/core/text.hpp"

namespace weir {
namespace {

std::string full_name(const StateDescription& state) { return state.owner + ": " + state.name; }

/// Why the stored form of a state cannot be used; empty if it can.
std::string conflict(const StateDescription& stored, const StateDescription& wanted) {
  if (stored.key != wanted.key && !stored.key.empty() && !wanted.key.empty()) {
    return "its key was " + describe(stored.key) + " and is now " + describe(wanted.key);
  }
  if (stored.meaning != wanted.meaning) {
    return "its meaning has changed from '" + stored.meaning + "' to '" + wanted.meaning + "'";
  }
  if (stored.scope != wanted.scope || stored.key != wanted.key) return "it is now another kind of state";
  const SchemaFit values = fit(stored.value, wanted.value);
  return values.conflict.empty() ? "" : "it cannot be read: " + values.conflict;
}

std::map<std::string, const StateDescription*> states_with_content(const Manifest& manifest) {
  std::map<std::string, const StateDescription*> states;
  for (const TaskSnapshot& task : manifest.tasks) {
    const auto add = [&](std::uint32_t index) { states[full_name(task.states.at(index))] = &task.states[index]; };
    for (const ListInfo& list : task.lists) add(list.state);
    for (const TableInfo& table : task.tables) {
      if (table.entries > 0) add(table.state);
    }
  }
  return states;
}

StateOutcome outcome(const StateDescription& stored, const StateDescription& wanted, bool job_has_changed) {
  using Kind = StateOutcome::Kind;
  if (std::string reason = conflict(stored, wanted); !reason.empty()) {
    return {Kind::dropped, full_name(stored), std::move(reason)};
  }
  if (job_has_changed && wanted.owner_is_numbered) {
    return {Kind::unsure, full_name(stored),
            "several operators look alike, and the job has changed; say which is which with .name(\"" + wanted.owner +
                "\")"};
  }
  if (const auto fields = fit(stored.value, wanted.value).dropped_fields; !fields.empty()) {
    return {Kind::dropped, full_name(stored), "the job no longer has its field " + join(fields)};
  }
  return {Kind::kept, full_name(stored), {}};
}

}  // namespace

bool can_restore(const StateDescription& stored, const StateDescription& wanted) {
  return stored.owner == wanted.owner && stored.name == wanted.name && conflict(stored, wanted).empty();
}

std::vector<StateOutcome> compare_state(const Manifest& manifest, std::span<const StateDescription> declared,
                                        bool job_has_changed) {
  auto stored = states_with_content(manifest);
  std::vector<StateOutcome> outcomes;
  for (const StateDescription& wanted : declared) {
    const auto found = stored.extract(full_name(wanted));
    const bool was_there = std::ranges::any_of(manifest.tasks, [&](const TaskSnapshot& task) {
      return std::ranges::any_of(task.states, [&](const auto& state) { return can_restore(state, wanted); });
    });
    outcomes.push_back(
        found ? outcome(*found.mapped(), wanted, job_has_changed)
              : StateOutcome{was_there ? StateOutcome::Kind::kept : StateOutcome::Kind::added, full_name(wanted)});
  }
  for (const auto& [name, state] : stored) {
    outcomes.push_back({StateOutcome::Kind::dropped, name, "the job has no state of that name"});
  }
  return outcomes;
}

}  // namespace weir
