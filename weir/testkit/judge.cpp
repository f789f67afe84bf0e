#include "weir/testkit/judge.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace weir {
namespace {

constexpr const char* data_remedy =
    "\nKeep all that a function remembers in state handles, not in plain members. Check that a source's position() "
    "is exactly where it has read to, and that a sink syncs its output in prepare() and reveals it only in commit().";

const char* dependence_reason(Verdict verdict) {
  switch (verdict) {
    case Verdict::depends_on_parallelism:
      return "Runs without any fault differ too, though only between parallelisms.\nMake no result depend on which "
             "subtask a record meets, or hold the parallelism with .parallelism(N) or -p 1.";
    case Verdict::depends_on_clock:
      return "Runs without any fault differ too, when only the wall clock changes.\nTo get the same rows every time, "
             "use event time in place of processing time and now().";
    case Verdict::unrepeatable:
      return "Two runs without faults and with the same schedule differ.\nLook for a static variable, random numbers, "
             "a thread or a real clock in the job; use state handles and context.now().";
    default:
      return "Runs without any fault differ too, when records meet in another order.\nTo get the same rows every time, "
             "use event-time windows or timers, allow for all disorder in event_time(), use loaded_first() for "
             "broadcast rules, or run in batch mode.";
  }
}

/// The schedule with as little left open as can be: for most jobs it allows only one result.
Schedule pinned(Schedule schedule) {
  schedule.settings.parallelism = 1;
  schedule.timing.stops_wall_clock = true;
  return schedule;
}

SeedResult failure(Verdict verdict, const Trial& trial, const RowsBySink& expected, std::string reason) {
  return {.verdict = verdict,
          .reason = std::move(reason),
          .trace = trial.trace,
          .rows = trial.error ? std::vector<std::string>() : describe_difference(expected, trial.rows)};
}

}  // namespace

SeedResult data_fault(const Trial& trial, const RowsBySink& expected, const std::string& evidence) {
  return failure(Verdict::data_fault, trial, expected, evidence + data_remedy);
}

std::optional<SeedResult> plain_failure(const Trial& trial, const RowsBySink& expected) {
  if (trial.error) return failure(Verdict::does_not_finish, trial, expected, trial.error->what());
  if (trial.violation.empty()) return std::nullopt;
  return data_fault(trial, expected, trial.violation);
}

std::optional<SeedResult> find_miscount(const Trial& trial, const RowsBySink& expected, const Totals& constant,
                                        std::size_t runs) {
  const Totals totals = totals_of(trial);
  for (const auto& [name, usual] : constant) {
    if (totals.at(name) == usual) continue;
    return data_fault(trial, expected,
                      fmt::format("The rows vary even without faults, but the number of {} is {} in all of {} such "
                                  "runs, and {} here.",
                                  name, usual, runs, totals.at(name)));
  }
  return std::nullopt;
}

Judge::Judge(SimulatedJob& job) : job_(job) {
  reference_ = run_calm(plain_schedule(job));
  if (const std::optional<Error>& error = reference_.error) {
    throw Error(error->kind(), std::string("even without faults: ") + error->what());
  }
}

SeedResult Judge::try_seed(std::uint64_t seed, Coverage& coverage) {
  const Schedule schedule = draw_schedule(job_, seed, draw_nodes(job_, seed));
  if (schedule.nodes > 0) ++coverage["seed on a cluster"];
  const Trial calm = run_calm(schedule);
  std::optional<SeedResult> result = plain_failure(calm, reference_.rows);
  if (!result) {
    const Trial faulty = run_faulty(schedule, calm, true);
    for (const auto& [event, count] : faulty.coverage) coverage[event] += count;
    result = plain_failure(faulty, reference_.rows);
    if (!result) {
      const bool agree = same_rows(reference_.rows, calm.rows) && same_rows(reference_.rows, faulty.rows);
      result = agree ? SeedResult{.trace = faulty.trace} : explain_difference(schedule, calm, faulty);
    }
  }
  result->seed = seed;
  return std::move(*result);
}

Totals totals_of(const Trial& trial) {
  const Counters& counters = trial.counters;
  Totals totals{{"records read", counters.records_in},
                {"rows committed beyond those that the sinks were given",
                 trial.row_count() - counters.records_out - counters.late_saved}};
  for (const auto& [sink, rows] : trial.rows) totals["rows in '" + sink + "'"] = std::ssize(rows);
  return totals;
}

Trial Judge::run_calm(const Schedule& schedule) {
  const std::uint64_t steps = 200'000 + 500 * (job_.records() + reference_.row_count());
  return run_trial(job_, schedule, {}, steps * (1 + schedule.nodes / 10));
}

Trial Judge::run_faulty(const Schedule& schedule, const Trial& calm, bool rescales) {
  std::vector<SimulatedFault> faults = draw_faults(job_, schedule, calm.occasions);
  for (SimulatedFault& fault : faults) fault.parallelism = rescales ? fault.parallelism : schedule.settings.parallelism;
  return run_trial(job_, schedule, faults, 50'000 + 50 * calm.occasions.find(any_step)->second);
}

const Judge::Survey& Judge::survey() {
  if (survey_) return *survey_;
  constexpr std::uint64_t records_to_spend = 1'000'000;
  Survey& survey = survey_.emplace(Survey{});
  survey.runs = std::clamp<std::size_t>(records_to_spend / (job_.records() + 1), 12, 200);
  survey.constant_totals = totals_of(reference_);
  survey.pinned_rows = run_calm(pinned(plain_schedule(job_))).rows;
  std::map<std::uint32_t, RowsBySink> by_parallelism{{job_.settings().parallelism, reference_.rows}};
  for (std::size_t run = 0; run < survey.runs; ++run) {
    const Schedule schedule = draw_schedule(job_, ~run, 0);
    const Trial calm = run_calm(schedule);
    if (calm.error) continue;
    const Totals totals = totals_of(calm);
    std::erase_if(survey.constant_totals, [&](const auto& total) { return totals.at(total.first) != total.second; });
    const RowsBySink& peer = by_parallelism.try_emplace(schedule.settings.parallelism, calm.rows).first->second;
    if (!same_rows(reference_.rows, calm.rows))
      survey.dependence = std::max(survey.dependence, Verdict::depends_on_parallelism);
    if (survey.dependence < Verdict::depends_on_clock && !same_rows(peer, calm.rows)) {
      survey.dependence = std::max(survey.dependence, find_dependence(schedule, calm));
    }
    if (survey.pinned_rows && !same_rows(*survey.pinned_rows, run_calm(pinned(schedule)).rows))
      survey.pinned_rows.reset();
  }
  return survey;
}

/// Why a run without faults differs from another at the same parallelism.
Verdict Judge::find_dependence(const Schedule& schedule, const Trial& calm) {
  if (!same_rows(calm.rows, run_calm(schedule).rows)) return Verdict::unrepeatable;
  Schedule timeless = schedule;
  timeless.timing.stops_wall_clock = true;
  return same_rows(calm.rows, run_calm(timeless).rows) ? Verdict::depends_on_order : Verdict::depends_on_clock;
}

SeedResult Judge::explain_difference(const Schedule& schedule, const Trial& calm, const Trial& faulty) {
  const Survey& known = survey();
  const bool calm_differs = !same_rows(reference_.rows, calm.rows);
  if (known.dependence == Verdict::passed && !calm_differs) {
    return failure(Verdict::data_fault, faulty, reference_.rows,
                   fmt::format("Without faults, this schedule and {} others all give the expected rows, so the faults "
                               "cause the difference.{}",
                               known.runs, data_remedy));
  }

  // The job has more than one right result. That must not excuse a wrong one.
  if (known.pinned_rows) {
    const Schedule fixed = pinned(schedule);
    const Trial fixed_calm = run_calm(fixed);
    const Trial fixed_faulty = run_faulty(fixed, fixed_calm, false);
    if (std::optional<SeedResult> plain = plain_failure(fixed_faulty, *known.pinned_rows)) return std::move(*plain);
    if (same_rows(*known.pinned_rows, fixed_calm.rows) && !same_rows(*known.pinned_rows, fixed_faulty.rows)) {
      return failure(Verdict::data_fault, fixed_faulty, *known.pinned_rows,
                     fmt::format("At parallelism 1 with the wall clock stopped, {} runs without faults all give the "
                                 "same rows, so the faults cause this difference.{}",
                                 known.runs, data_remedy));
    }
  }
  const Totals calm_totals = totals_of(calm);
  Totals constant = known.constant_totals;
  std::erase_if(constant, [&](const auto& total) { return calm_totals.at(total.first) != total.second; });
  if (auto miscount = find_miscount(faulty, reference_.rows, constant, known.runs)) return std::move(*miscount);

  const Verdict verdict = known.dependence != Verdict::passed ? known.dependence : find_dependence(schedule, calm);
  const std::string checked = known.pinned_rows
                                  ? "\nAt parallelism 1 with the wall clock stopped, this seed's faults change nothing."
                                  : "\nThe counts of records show no loss or repeat; their values cannot be checked.";
  return failure(verdict, calm_differs ? calm : faulty, reference_.rows, dependence_reason(verdict) + checked);
}

}  // namespace weir
