#include "weir/state/compatibility.hpp"

#include <algorithm>
#include <map>
#include <set>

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

bool any_stored(const Manifest& manifest, const auto& test) {
  return std::ranges::any_of(manifest.tasks,
                             [&](const TaskSnapshot& task) { return std::ranges::any_of(task.states, test); });
}

bool was_there(const Manifest& manifest, const StateDescription& wanted) {
  return any_stored(manifest, [&](const StateDescription& state) { return can_restore(state, wanted); });
}

std::string name_call(const std::string& owner) {
  std::string call = ".name(";
  append_json_string(call, owner);
  return call + ")";
}

std::string_view without_number(std::string_view owner) { return owner.substr(0, owner.rfind(" #")); }

/// Offers the name of each stored look-alike, since the one that the operator has now may have been another's.
std::string ask_which(const Manifest& manifest, const StateDescription& stored) {
  std::set<std::string> owners{stored.owner};
  for (const TaskSnapshot& task : manifest.tasks) {
    for (const StateDescription& state : task.states) {
      if (state.owner_is_numbered && without_number(state.owner) == without_number(stored.owner))
        owners.insert(state.owner);
    }
  }
  std::vector<std::string> calls(owners.size());
  std::ranges::transform(owners, calls.begin(), name_call);
  return "several operators look or looked alike, and the job has changed; say which is which with " +
         join(calls, " or ") + (calls.size() > 1 ? ", numbered in the order of the earlier job" : "");
}

OperatorFacts facts_of(const JobFacts& job, const StateDescription& state) {
  const auto found = job.operators.find(state.owner);
  return found == job.operators.end() ? OperatorFacts{} : found->second;
}

StateOutcome outcome(const Manifest& manifest, const StateDescription& stored, const StateDescription& wanted,
                     bool job_has_changed, const JobFacts& job) {
  using Kind = StateOutcome::Kind;
  if (std::string reason = conflict(stored, wanted); !reason.empty()) {
    return {Kind::dropped, full_name(stored), std::move(reason)};
  }
  const OperatorFacts facts = facts_of(job, wanted);
  if (job_has_changed && !facts.is_named && (wanted.owner_is_numbered || stored.owner_is_numbered)) {
    return {Kind::unsure, full_name(stored),
            facts.can_be_named
                ? ask_which(manifest, stored)
                : "several operators have the same input, meaning and tables; restore the job unchanged"};
  }
  if (const auto fields = fit(stored.value, wanted.value).dropped_fields; !fields.empty()) {
    return {Kind::dropped, full_name(stored), "the job no longer has its field " + join(fields)};
  }
  // What every subtask gets, such as the watermark, is Weir's own.
  const bool is_unchecked = job_has_changed && !facts.code.empty() && stored.scope != Scope::all;
  return {Kind::kept, full_name(stored), is_unchecked ? facts.code + ", which Weir cannot compare" : ""};
}

/// Why no state of the job has the name of `stored`, with the remedy if one is likely.
std::string explain_absence(const Manifest& manifest, const StateDescription& stored,
                            std::span<const StateDescription> declared, const JobFacts& job) {
  std::string reason = "the job has no state of that name";
  if (job.operators.contains(stored.owner)) {
    // A stream holds records too, while it waits for a broadcast to be loaded.
    const auto waits = [&](const StateDescription& state) {
      return state.owner == stored.owner && state.name == "loaded";
    };
    if (!job.batch_mode && stored.name.starts_with("held records") && !any_stored(manifest, waits)) {
      reason += "; batch mode stored it, and the job now runs as a stream: add -D execution.runtime-mode=batch";
    }
    return reason;
  }
  std::vector<std::string> heirs;
  for (const StateDescription& wanted : declared) {
    if (wanted.name == stored.name && conflict(stored, wanted).empty() && !was_there(manifest, wanted) &&
        facts_of(job, wanted).can_be_named) {
      heirs.push_back(wanted.owner);
    }
  }
  if (!heirs.empty())
    reason += "; if '" + join(heirs, "' or '") + "' is the same operator, give it " + name_call(stored.owner);
  return reason;
}

}  // namespace

bool can_restore(const StateDescription& stored, const StateDescription& wanted) {
  return stored.owner == wanted.owner && stored.name == wanted.name && conflict(stored, wanted).empty();
}

std::vector<StateOutcome> compare_state(const Manifest& manifest, std::span<const StateDescription> declared,
                                        bool job_has_changed, const JobFacts& job) {
  auto stored = states_with_content(manifest);
  std::vector<StateOutcome> outcomes;
  for (const StateDescription& wanted : declared) {
    const auto found = stored.extract(full_name(wanted));
    outcomes.push_back(
        found ? outcome(manifest, *found.mapped(), wanted, job_has_changed, job)
              : StateOutcome{was_there(manifest, wanted) ? StateOutcome::Kind::kept : StateOutcome::Kind::added,
                             full_name(wanted)});
  }
  for (const auto& [name, state] : stored) {
    outcomes.push_back({StateOutcome::Kind::dropped, name, explain_absence(manifest, *state, declared, job)});
  }
  return outcomes;
}

}  // namespace weir
