// The three kinds of actor. Each is a shell that turns messages into calls.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include <caf/actor.hpp>
#include <caf/actor_system.hpp>
#include <caf/send.hpp>

#include "weir/actors/job_spec.hpp"
#include "weir/actors/parcel.hpp"

namespace weir {

struct ActorSetting {
  Environment* environment;
  /// Supervisors and blocking chains get threads of their own. The simulator turns this off.
  bool may_detach;
  /// A subtask that has to wait no longer than this gives up its turn and comes back, instead of setting an alarm.
  std::chrono::nanoseconds shortest_sleep;
};

template <class Actor, class... Args>
caf::actor spawn(caf::actor_system& system, bool detached, Args... args) {
  return detached ? system.spawn<Actor, caf::detached>(std::move(args)...) : system.spawn<Actor>(std::move(args)...);
}

/// Ends an actor ahead of whatever is in its mailbox.
inline void kill_actor(const caf::actor& actor) {
  caf::anon_send<caf::message_priority::high>(actor, caf::exit_msg{nullptr, caf::exit_reason::kill});
}

/// The handles of all tasks of a deployment, by task. A subtask starts when it gets them.
using Peers = std::shared_ptr<const std::vector<caf::actor>>;

/// Takes Parcels of Peers, ChannelMessage, Credit and TaskCommand, and sends TaskReports to `supervisor`.
caf::actor spawn_subtask(caf::actor_system& system, ActorSetting setting, std::shared_ptr<const Deployment> deployment,
                         std::size_t task, caf::actor supervisor);

/// Takes Parcels of a Deployment and of TaskCommands, and passes its tasks' reports to whoever deployed them.
caf::actor spawn_task_manager(caf::actor_system& system, ActorSetting setting);

/// Runs one job on a TaskManager, and takes Parcels of JobRequest. It ends with the job, and ends the TaskManager.
caf::actor spawn_job_manager(caf::actor_system& system, ActorSetting setting, JobSpec spec, caf::actor task_manager,
                             JobObserver observer);

}  // namespace weir
