// Keeps a job's view up to date with what its master tells, on a cluster and in an embedded run.
#pragma once

#include <string>
#include <vector>

#include "weir/actors/job_master.hpp"
#include "weir/cluster/control.hpp"

namespace weir {

void set_state(JobView& view, JobState state, Timestamp now);

// Each of these keeps the last few.
void add_failure(JobView& view, Failure failure);
void add_event(JobView& view, const Remark& remark, Timestamp now);
void add_checkpoint(JobView& view, const CheckpointDone& done, Timestamp now);
/// The outcome of an operation that is under way stays last.
void add_operation(JobView& view, OperationOutcome outcome);

bool has_operation(const JobView& view, const std::string& id);

/// The latest checkpoint has been copied to `folder`.
void note_latest_as_savepoint(CheckpointStatistics& checkpoints, const std::string& folder);
void note_start(JobView& view, const JobStarted& started, Timestamp now);
void note_observations(TaskView& task, const Observations& observations);
void note_store_troubles(JobView& view, const std::vector<std::string>& troubles);
/// Adds what only the master knows of the checkpoints.
void note_checkpointing(CheckpointStatistics& checkpoints, const JobMaster& master);

}  // namespace weir
