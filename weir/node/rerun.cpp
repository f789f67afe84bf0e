#include "weir/node/rerun.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>

namespace weir {
namespace {

using Fate = StateOutcome::Kind;

bool is_lost(const StateOutcome& outcome, bool allow_dropped) {
  return outcome.kind == Fate::unsure || (outcome.kind == Fate::dropped && !allow_dropped);
}

}  // namespace

Rerun decide_rerun(const RerunFlags& flags, const RerunFacts& facts) {
  const bool has_from = !flags.from.empty();
  const Rerun begin =
      facts.would_add_to_files && !flags.append && !flags.overwrite ? Rerun::refuse_to_add : Rerun::begin;
  if (facts.earlier == EarlierRun::none || (facts.only_prints && !flags.resume)) return begin;
  if (has_from && !facts.begun_from_this_savepoint) return begin;

  const bool rewinds = has_from && flags.overwrite;
  if (facts.earlier == EarlierRun::damaged) return flags.fresh || rewinds ? begin : Rerun::refuse_damage;

  // --fresh has done its work if it began this very run. Obeying it again, after a crash, would repeat output.
  const bool can_redo = flags.overwrite && !facts.writes_outside;
  const bool would_repeat = !can_redo && (facts.has_output_files || facts.writes_outside);
  if (flags.fresh && !(facts.begun_by_fresh && would_repeat && !facts.has_obstacle)) return begin;

  if (facts.earlier == EarlierRun::finished) {
    const bool is_consumed = flags.resume && facts.only_lacks_output;
    return (facts.has_obstacle && !is_consumed) || can_redo ? begin : Rerun::nothing_to_do;
  }
  if (!facts.has_obstacle || flags.resume) return Rerun::resume;
  return !facts.has_progress || rewinds ? begin : Rerun::refuse_obstacle;
}

std::string find_input_obstacle(const SourceTraits& traits, std::span<const SplitState> stored,
                                std::span<const Split> listed) {
  if (stored.empty() || traits.partitioned) return "";
  if (!traits.replayable) return "'" + traits.name + "' cannot be read again";
  if (traits.fixed_splits) {
    // Its listing depends on the parallelism, so only the versions can be compared.
    const bool is_same = std::ranges::count(listed, stored.front().split.version, &Split::version) > 0;
    return is_same ? "" : "'" + traits.name + "' has changed";
  }
  // A watched source's files may be cleared away or replaced once they are read.
  const bool is_watched = traits.discovery_interval > Duration::zero();
  const std::map<std::string, const Split*> found = find_again(stored, listed);
  for (const SplitState& state : stored) {
    if (!state.is_begun()) continue;
    const std::string& input = state.split.whole();
    const auto now = found.find(input);
    const SplitChange change = now == found.end() ? SplitChange::replaced : compare_splits(state.split, *now->second);
    if (change == SplitChange::changed) return "the input " + input + " has changed";
    if (change == SplitChange::replaced && !(is_watched && state.finished)) return "the input " + input + " is gone";
  }
  if (is_watched || !std::ranges::all_of(stored, &SplitState::finished)) return "";
  std::set<std::string> added;
  for (const Split& split : listed) added.insert(split.whole());
  for (const auto& [input, now] : found) added.erase(now->whole());
  if (added.empty()) return "";
  return "the input " + *added.begin() + " is new, and '" + traits.name + "' had already ended";
}

std::vector<StateOutcome> foresee_restore(const Manifest& manifest, std::span<const StateDescription> declared,
                                          bool code_has_changed, const JobFacts& job) {
  // The same code builds another job from other arguments.
  const bool has_other_states = std::ranges::any_of(compare_state(manifest, declared, false),
                                                    [](const auto& outcome) { return outcome.kind != Fate::kept; });
  return compare_state(manifest, declared, code_has_changed || has_other_states, job);
}

std::string find_state_obstacle(std::span<const StateOutcome> outcomes, bool allow_dropped) {
  std::string lines;
  for (const StateOutcome& outcome : outcomes) {
    if (is_lost(outcome, allow_dropped)) lines += "\n  " + describe(outcome);
  }
  if (lines.empty()) return "";
  const bool can_allow = std::ranges::count(outcomes, Fate::unsure, &StateOutcome::kind) == 0;
  return "some of the stored state does not fit the job:" + lines +
         (can_allow ? "\nUndo the edit, or go on without that state with --allow-dropped-state" : "");
}

std::string describe(const StateOutcome& outcome) {
  constexpr std::array labels{"kept     ", "new      ", "dropped  ", "unsure   "};
  return labels.at(static_cast<std::size_t>(outcome.kind)) + outcome.name +
         (outcome.reason.empty() ? "" : " (" + outcome.reason + ")");
}

void check_restore(const Plan& plan, const Manifest& manifest, std::span<const StateOutcome> outcomes) {
  const std::string unfit = find_state_obstacle(outcomes, plan.settings.allow_dropped_state);
  if (!unfit.empty()) throw_usage(unfit);
  for (const Node& node : plan.nodes) {
    if (node.source) reconcile_splits(stored_splits(manifest, node.state_owner), node.splits, node.source->traits());
  }
}

std::uint64_t input_checksum(const Plan& plan, Environment& environment) {
  std::uint64_t sum = 0;
  for (const Node& node : plan.nodes) {
    if (!node.source) continue;
    std::vector<Split> splits = node.splits;
    if (node.source->traits().fixed_splits) {
      // How they are dealt out, and when, says nothing about the records.
      splits = node.source->list_splits({environment, plan.settings, 1, false});
      for (Split& split : splits) split.detail.clear();
    }
    sum = checksum(to_bytes(splits), sum);
  }
  return sum;
}

}  // namespace weir
