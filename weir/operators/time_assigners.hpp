// The operators that give a stream its timestamps and watermarks.
#pragma once

#include "weir/operators/operator.hpp"

namespace weir {

struct EventTimeOptions {
  /// If not zero: once no record has come for this long, the watermark moves on at the speed of the wall clock, so
  /// that the last windows close. Records that arrive behind it are late.
  Duration advance_after_silence{0};
};

/// `stamp` fills in a batch's times. After each record the watermark is the highest time so far, less
/// `out_of_order` and one millisecond.
OperatorFactory event_time_operator(BatchFunction stamp, Duration out_of_order, EventTimeOptions options);

/// Stamps each record with the wall clock.
OperatorFactory ingestion_time_operator();

/// Takes the timestamps off a stream, so that its windows follow the wall clock.
OperatorFactory processing_time_operator();

}  // namespace weir
