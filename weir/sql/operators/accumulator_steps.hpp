// Changes to accumulators, and readings of them in between. They are carried out in rounds, each of which reads an
// accumulator in only one state, so that the aggregate functions get many accumulators in one call.
#pragma once

#include <cstdint>
#include <vector>

#include "weir/sql/aggregates/accumulator.hpp"
#include "weir/sql/operators/frame_operator.hpp"

namespace weir::sql {

class AccumulatorSteps {
 public:
  AccumulatorSteps(const Accumulator& accumulator, const RowType& input) : accumulator_(accumulator), rows_(input) {}

  void change(Slot slot, std::string_view row, Change change);
  void read(Slot slot);
  /// A vector for each call, with a value for each reading.
  std::vector<Vector> run(Column& accumulators);

 private:
  struct Step {
    std::uint32_t phase;  // changes have even phases, and readings odd ones
    Slot slot;
    std::uint32_t number;  // among the changes, or among the readings
  };

  void add_step(Slot slot, bool is_reading, std::size_t number);
  /// Stable.
  void sort_by_phase();

  const Accumulator& accumulator_;
  RowBuffer rows_;
  std::vector<Change> changes_;
  std::size_t readings_ = 0;
  std::vector<Step> steps_;
  std::vector<std::uint32_t> phases_;  // the latest of each slot
};

}  // namespace weir::sql
