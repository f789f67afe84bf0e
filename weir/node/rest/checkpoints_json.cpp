// The reply of /jobs/ID/checkpoints.
#include <algorithm>

#include "weir/node/rest/json_reply.hpp"
#include "weir/node/rest/reply_json.hpp"

namespace weir {
namespace {

using Json = nlohmann::json;

Json checkpoint(const CheckpointView& view) {
  return {{"className", "completed"},
          {"id", view.id},
          {"status", "COMPLETED"},
          {"is_savepoint", view.is_savepoint},
          {"checkpoint_type", view.is_savepoint ? "SAVEPOINT" : "CHECKPOINT"},
          {"trigger_timestamp", to_millis(view.triggered)},
          {"latest_ack_timestamp", to_millis(view.triggered + view.took)},
          {"end_to_end_duration", view.took.count()},
          {"state_size", view.state_bytes},
          {"checkpointed_size", view.written_bytes},
          {"alignment_buffered", 0},
          {"num_subtasks", view.tasks},
          {"num_acknowledged_subtasks", view.tasks},
          {"external_path", view.path},
          {"tasks", Json::object()}};
}

Json restored(const CheckpointView& view) {
  return {{"id", view.id},
          {"restore_timestamp", to_millis(view.triggered)},
          {"is_savepoint", view.is_savepoint},
          {"external_path", view.path}};
}

Json spread(const Json& history, const char* name) {
  std::vector<std::int64_t> values;
  std::int64_t sum = 0;
  for (const Json& entry : history) sum += values.emplace_back(entry[name].get<std::int64_t>());
  if (values.empty()) values.push_back(0);
  return {{"min", std::ranges::min(values)}, {"max", std::ranges::max(values)}, {"avg", sum / std::ssize(values)}};
}

}  // namespace

std::string checkpoints_json(const JobView& job) {
  const CheckpointStatistics& all = job.checkpoints;
  const Json history = reversed(list_of(all.history, checkpoint));
  const auto latest = std::find_if(all.history.rbegin(), all.history.rend(),
                                   [](const CheckpointView& view) { return !view.is_savepoint; });
  const unsigned in_progress = all.is_in_progress ? 1 : 0;
  Json summary;
  for (const char* name : {"state_size", "checkpointed_size", "end_to_end_duration", "alignment_buffered"}) {
    summary[name] = spread(history, name);
  }
  return reply_text({{"counts",
                      {{"restored", all.restored},
                       {"total", all.completed + all.failed + in_progress},
                       {"in_progress", in_progress},
                       {"completed", all.completed},
                       {"failed", all.failed}}},
                     {"summary", summary},
                     {"latest",
                      {{"completed", latest == all.history.rend() ? Json() : checkpoint(*latest)},
                       {"savepoint", all.latest_savepoint ? checkpoint(*all.latest_savepoint) : Json()},
                       {"failed", nullptr},
                       {"restored", all.latest_restore ? restored(*all.latest_restore) : Json()}}},
                     {"history", history}});
}

}  // namespace weir
