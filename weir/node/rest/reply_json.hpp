// The JSON of the REST API's replies: Flink's fields, and Weir's own beside them. Bytes that are not UTF-8 become
// U+FFFD.
#pragma once

#include <string>

#include "weir/cluster/control.hpp"
#include "weir/node/rest/protocol.hpp"

namespace weir {

/// As Flink spells it, such as "CANCELED".
const char* state_name(JobState state);
const char* state_name(TaskView::State state);
std::string vertex_id(const Outline& outline, std::size_t index);

HttpReply error_reply(int status, const std::string& message);
/// The message of an error_reply(), or else the status.
std::string error_message(const HttpReply& reply);

std::string overview_json(const ClusterView& cluster);
std::string config_json(const ClusterView& cluster);
std::string task_managers_json(const ClusterView& cluster);
std::string task_manager_json(const TaskManagerView& manager);
std::string job_ids_json(const ClusterView& cluster);
std::string jobs_overview_json(const ClusterView& cluster);

std::string job_json(const JobView& job);
std::string status_json(const JobView& job);
std::string plan_json(const JobView& job);
std::string checkpoints_json(const JobView& job);
std::string exceptions_json(const JobView& job);

std::string submitted_json(const std::string& job);
std::string triggered_json(const std::string& operation);
std::string outcome_json(const OperationOutcome& outcome);

}  // namespace weir
