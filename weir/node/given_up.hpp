// A checkpoint may hold the only copy of records: those that senders have forgotten, that a pipe or a watched folder no
// longer has, or that wait to be delivered. When its run is given up, it is set aside as a savepoint and not removed.
#pragma once

#include <string>

#include "weir/core/storage.hpp"
#include "weir/operators/plan.hpp"
#include "weir/state/manifest.hpp"

namespace weir {

/// Whether the run has finished, and committed all its output.
bool is_done(const Manifest& manifest);

/// Whether it has state or output that the run has yet to see through.
bool holds_work(const Manifest& manifest);

/// Whether it has output for Kafka, PostgreSQL or a site-to-site port, which may not have been delivered.
bool holds_shipments(const Manifest& manifest);

/// Whether every source gives a new run all that it gave an earlier one, as long as it lists the same splits.
bool can_read_again(const Plan& plan);

/// Makes `savepoint` a durable copy of a checkpoint folder, damaged or not. Files are linked where that can be done.
void set_aside(Storage& storage, const std::string& checkpoints, const std::string& savepoint);

/// Tells the user of such a savepoint.
std::string describe_set_aside(const std::string& savepoint);

}  // namespace weir
