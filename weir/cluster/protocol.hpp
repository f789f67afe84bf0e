// The messages between a JobManager, its nodes and their workers. Both ends of a link have the same version, so these
// can change freely.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "weir/actors/messages.hpp"
#include "weir/cluster/control.hpp"
#include "weir/cluster/launcher.hpp"

namespace weir::protocol {

// Between a node and the JobManager that it has dialled.

struct Join {
  NodeInfo node;
  bool is_job_manager = false;
};
WEIR_RECORD(Join, node, is_job_manager)
struct Welcome {};
/// From a JobManager that does not lead.
struct Redirect {
  std::string address;  // empty if it knows no leader
};
WEIR_RECORD(Redirect, address)

/// Asks whether the node sees files that the JobManager has just made.
struct Probe {
  std::uint64_t id = 0;
  std::vector<std::string> paths;
};
WEIR_RECORD(Probe, id, paths)
struct ProbeAnswer {
  std::uint64_t id = 0;
  std::optional<std::uint32_t> first_missing;
};
WEIR_RECORD(ProbeAnswer, id, first_missing)

struct Launch {
  std::string ticket;
  std::string job;
};
WEIR_RECORD(Launch, ticket, job)
struct Kill {
  std::string ticket;
  bool wants_stack_trace = false;
};
WEIR_RECORD(Kill, ticket, wants_stack_trace)
struct Exited {
  std::string ticket;
  WorkerExit exit;
};
WEIR_RECORD(Exited, ticket, exit)

/// The node wants its jobs moved away.
struct Leaving {};
struct MayLeave {};

// Between a worker and the JobManager. The worker ends when that link closes.

/// The first message on every link of a worker, also on those to its peers.
struct Hello {
  std::string ticket;
};
WEIR_RECORD(Hello, ticket)

/// A folder that a job of the cluster is using.
struct BusyFolder {
  std::string path;
  std::string job;  // its id
};
WEIR_RECORD(BusyFolder, path, job)

/// Plans a job and checks that it may start, changing nothing. The answer is Prepared or Refused.
struct Prepare {
  enum class Purpose : std::uint8_t { submission, rescale, upgrade };

  Purpose purpose = Purpose::submission;
  JobPackage package;
  Options defaults;
  RerunFlags rerun;
  PreparedJob current;  // unless it is a submission
  std::vector<BusyFolder> busy;
};
WEIR_RECORD(Prepare, purpose, package, defaults, rerun, current, busy)
struct Prepared {
  PreparedJob job;
};
WEIR_RECORD(Prepared, job)
/// Sets up the submitted job's checkpoint folder. The answer is Begun or Refused.
struct Begin {};
struct Begun {};
struct Refused {
  ErrorKind kind = ErrorKind::usage;
  std::string message;
};
WEIR_RECORD(Refused, kind, message)

struct Peer {
  std::string ticket;
  std::string address;
  std::string host;
  std::uint32_t slots = 0;  // they follow those of the peer before it
  std::uint64_t slot_memory = 0;
};
WEIR_RECORD(Peer, ticket, address, host, slots, slot_memory)

/// The same for every worker of an attempt. Refused comes back if the job cannot be loaded.
struct Deploy {
  JobPackage package;
  PreparedJob job;
  Attempt attempt;
  std::vector<Peer> peers;
  bool prints_to_client = false;
};
WEIR_RECORD(Deploy, package, job, attempt, peers, prints_to_client)

/// The index among `peers` of the one that runs each task.
std::vector<std::size_t> peer_of_tasks(const Outline& outline, const std::vector<Peer>& peers);

/// A TaskReport.
struct Report {
  std::uint64_t epoch = 0;
  std::uint32_t task = 0;
  Counters counters;
  Traffic traffic;
  std::uint8_t news = 0;  // the index in the variant
  TaskSnapshot snapshot;
  Refused failure;
  std::optional<Observations> observations;
};
WEIR_RECORD(Report, epoch, task, counters, traffic, news, snapshot, failure, observations)
Report to_message(TaskReport report);
TaskReport to_report(Report message);

struct PeerLost {
  std::string reason;
};
WEIR_RECORD(PeerLost, reason)

/// The stores that the worker is waiting for. It is sent when they change.
struct StoreTroubles {
  std::vector<std::string> texts;
};
WEIR_RECORD(StoreTroubles, texts)

struct Print {
  std::string lines;
};
WEIR_RECORD(Print, lines)
struct PrintCredit {
  std::uint64_t bytes = 0;
  bool prints_to_client = true;
};
WEIR_RECORD(PrintCredit, bytes, prints_to_client)

using Message =
    std::variant<Join, Welcome, Redirect, Probe, ProbeAnswer, Launch, Kill, Exited, Leaving, MayLeave, Hello, Prepare,
                 Prepared, Begin, Begun, Refused, Deploy, TakeCheckpoint, CheckpointComplete, EndInput, StopTask,
                 SetTransmission, ShowBoard, Report, PeerLost, Print, PrintCredit, MakeWay, StoreTroubles>;

std::string encode(const Message& message);
/// Nothing if the bytes are malformed.
std::optional<Message> decode(std::string_view bytes);

/// Every message takes the bulk lane, so that they keep their order.
inline void send(Network& network, LinkId link, const Message& message) {
  network.send(link, Lane::bulk, encode(message));
}

}  // namespace weir::protocol
