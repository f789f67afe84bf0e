// What the runtime measures of every task. Totals are of the attempt; rates and shares are of the last second or so.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "weir/core/record.hpp"

namespace weir {

/// Of a source subtask whose splits have watermarks.
struct SplitVitals {
  std::string slowest;  // the id of the split that holds its watermark; empty if all are idle or finished
  Timestamp slowest_watermark = start_of_time;
  bool is_caught_up = false;  // that split has nothing more for now
  Timestamp highest_watermark = start_of_time;

  bool operator==(const SplitVitals&) const = default;
};
WEIR_RECORD(SplitVitals, slowest, slowest_watermark, is_caught_up, highest_watermark)

/// What an operator needs before it emits more.
struct Due {
  enum class Kind : std::uint8_t { window, timer, end_of_input };

  Kind kind = Kind::timer;
  Timestamp time;
  bool follows_clock = false;  // and not the watermark

  bool operator==(const Due&) const = default;
};
WEIR_RECORD(Due, kind, time, follows_clock)

struct OperatorVitals {
  enum class Role : std::uint8_t {
    other,
    source,
    transform,  // it keeps nothing
    helper,     // the planner's, such as a combiner
    sink,
    late_sink,  // for the late records or dead letters that the job ignores
  };

  std::string name;
  Role role = Role::other;
  std::uint64_t rows_in = 0;   // of a source: those that it has decoded, before any filter of its own
  std::uint64_t rows_out = 0;  // without late rows
  std::uint64_t late_rows = 0;
  std::uint64_t fruitless_rows = 0;  // those that it has got since it last emitted
  Duration fruitless_for{0};         // how long it has been getting them
  double rows_in_per_second = 0;
  double rows_out_per_second = 0;
  double busy = 0;  // its part of the task's
  Timestamp watermark = start_of_time;
  std::uint64_t state_bytes = 0;
  std::optional<Due> due;
  std::optional<SplitVitals> splits;
  std::uint64_t hidden_rows = 0;  // a sink has them, and no commit has revealed them
  bool waits_for_roll = false;    // some are in a file that stays open past checkpoints
  std::string commonest_key;      // of its latest rows, as text; empty unless it stands out
  double commonest_key_share = 0;

  bool operator==(const OperatorVitals&) const = default;
};
WEIR_RECORD(OperatorVitals, name, role, rows_in, rows_out, late_rows, fruitless_rows, fruitless_for, rows_in_per_second,
            rows_out_per_second, busy, watermark, state_bytes, due, splits, hidden_rows, waits_for_roll, commonest_key,
            commonest_key_share)

struct Vitals {
  double busy = 0;                        // it works, is ready to, or waits for an operator's own I/O
  double back_pressure = 0;               // it waits for a receiver to take its rows
  std::vector<OperatorVitals> operators;  // in the chain's order; none until the task has measured

  bool operator==(const Vitals&) const = default;
};
WEIR_RECORD(Vitals, busy, back_pressure, operators)

}  // namespace weir
