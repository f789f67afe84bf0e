#include "weir/sql/operators/accumulator_steps.hpp"

#include <algorithm>
#include <array>
#include <numeric>

namespace weir::sql {

void AccumulatorSteps::change(Slot slot, std::string_view row, Change change) {
  add_step(slot, false, changes_.size());
  rows_.add(row);
  changes_.push_back(change);
}

void AccumulatorSteps::read(Slot slot) { add_step(slot, true, readings_++); }

void AccumulatorSteps::add_step(Slot slot, bool is_reading, std::size_t number) {
  if (slot >= phases_.size()) phases_.resize(std::size_t{slot} + 1);
  std::uint32_t& phase = phases_[slot];
  if ((phase % 2 == 1) != is_reading) ++phase;
  steps_.push_back({phase, slot, static_cast<std::uint32_t>(number)});
}

void AccumulatorSteps::sort_by_phase() {
  // A step raises a phase by one at most, so there are no more phases than steps and one.
  std::vector<std::uint32_t> places(steps_.size() + 1);
  for (const Step& step : steps_) ++places[step.phase];
  std::exclusive_scan(places.begin(), places.end(), places.begin(), 0U);
  std::vector<Step> sorted(steps_.size());
  for (const Step& step : steps_) sorted[places[step.phase]++] = step;
  steps_.swap(sorted);
}

std::vector<Vector> AccumulatorSteps::run(Column& accumulators) {
  sort_by_phase();
  std::vector<Slot> slots;
  std::array<std::vector<std::uint32_t>, 2> numbers;  // of the changes and of the readings
  for (const Step& step : steps_) {
    slots.push_back(step.slot);
    numbers.at(step.phase % 2).push_back(step.number);
    phases_[step.slot] = 0;
  }
  Frame rows = rows_.take(numbers[0]);
  if (std::ranges::any_of(changes_, retracts)) {
    for (const std::uint32_t number : numbers[0]) rows.changes.push_back(changes_[number]);
  }

  std::vector<Vector> results;
  std::vector<Vector> round;
  std::size_t next_row = 0;
  for (std::size_t first = 0, end = 0; first < steps_.size(); first = end) {
    while (end < steps_.size() && steps_[end].phase == steps_[first].phase) ++end;
    const auto some = std::span(slots).subspan(first, end - first);
    if (steps_[first].phase % 2 == 0) {
      accumulator_.add(accumulators, some, rows, std::exchange(next_row, next_row + some.size()));
      continue;
    }
    round.clear();
    accumulator_.results(accumulators, some, round);
    for (std::size_t call = 0; call < round.size(); ++call) {
      if (call == results.size()) results.emplace_back(round[call].layout());
      results[call].append(round[call], 0, some.size());
    }
  }
  std::vector<std::uint32_t> places(readings_);
  for (std::uint32_t place = 0; place < places.size(); ++place) places[numbers[1][place]] = place;
  for (Vector& result : results) result = result.gather(places);

  steps_.clear();
  changes_.clear();
  readings_ = 0;
  return results;
}

}  // namespace weir::sql
