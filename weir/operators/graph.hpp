// A job as the API describes it: operators and the edges between them. The planner turns it into a Plan.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "weir/operators/mark_need.hpp"
#include "weir/operators/sink.hpp"
#include "weir/operators/source.hpp"

namespace weir {

class Operator;
class OperatorContext;

/// Called once for each subtask, and again after each restart.
using OperatorFactory = std::function<std::unique_ptr<Operator>(OperatorContext&)>;
/// Changes a batch in place. Each subtask works on its own copy of the function.
using BatchFunction = std::function<void(Batch&)>;
/// Sets the receiving subtask of each row.
using Partitioner = std::function<void(const Batch&, std::uint32_t parallelism, std::span<std::uint32_t> targets)>;

enum class Partitioning : std::uint8_t {
  automatic,  // forward at equal parallelism, otherwise rebalance
  forward,
  hash,
  rebalance,  // to the least loaded receiver
  rescale,    // the same, among a sender's share of the receivers
  broadcast,
  global,  // to the first subtask
  custom,
};

struct Edge {
  std::size_t from = 0;
  std::size_t port = 0;
  std::size_t input = 0;
  Partitioning partitioning = Partitioning::automatic;
  BatchFunction extract_keys;  // runs at the sender
  Partitioner partitioner;
};

/// An output of an operator. Port 0 is the main one; a sink's stands for what it writes.
struct Port {
  std::string name;
  const Type* type = nullptr;
  bool timed = false;
  bool is_saved =
      false;  // a port of late records or dead letters that the job ignores: the planner has added a sink for it
};

/// An operator with two inputs has a second port of this name right after the first.
inline constexpr const char* late_port = "late records";
inline constexpr const char* bad_records_port = "bad records";
inline constexpr const char* dead_letters_port = "dead letters";

/// What an operator's result depends on, beyond the set of records that it gets.
enum class Order : std::uint8_t {
  passes_on,   // nothing; its output is in the order of its input
  irrelevant,  // nothing, and its output shows no trace of the input's order
  time,        // watermarks, so in batch mode its input is sorted by time
  arrival,     // the order of the records too
};

enum class BadRecords : std::uint8_t { fail, skip, route };

struct Node {
  std::string name;
  bool named = false;  // by the user
  std::string remark;  // for `weir explain`
  OperatorFactory make;
  std::vector<Edge> inputs;
  std::vector<const Type*> input_types;
  std::vector<Port> ports;

  std::uint32_t parallelism = 0;  // 0: left to the planner
  std::uint32_t parallelism_limit = max_parallelism;
  bool starts_chain = false;
  bool blocking = false;

  bool stateful = false;
  const Type* key_type = nullptr;
  std::function<std::string(const Key&)> key_text;  // if the type alone does not say how a key reads
  std::string meaning;                              // of its state: the key, the window and the aggregate, in words

  Order order = Order::passes_on;
  MarkNeed reads_marks = MarkNeed::none();
  bool is_transform = false;       // it emits each batch as soon as it gets it, and keeps nothing
  bool stamps_event_time = false;  // from a field of the records
  bool assigns_time = false;       // it replaces the timestamps and watermarks of its input
  Duration sorted_mark_lag{1};     // how far the watermark stays behind the next record when its input is sorted
  bool reads_origins = false;      // it breaks ties by the records' places in the input
  bool needs_end = false;          // it emits nothing until its input ends
  bool holds_first_input = false;  // its input 0 waits until input 1 is loaded
  bool has_side_outputs = false;
  bool drops_late = false;
  bool calls_outside = false;  // the simulator runs `make_stand_in` instead, or refuses the job
  OperatorFactory make_stand_in;
  /// Aggregates before the exchange, and sends partial results to input 1.
  OperatorFactory make_combiner;
  const Type* partial_type = nullptr;  // of those results

  std::shared_ptr<const Source> source;
  std::shared_ptr<const Source> source_stand_in;
  BadRecords bad_records = BadRecords::fail;
  std::shared_ptr<const Sink> sink;
  bool writes_changelog = false;  // as Debezium's JSON, so two runs agree if their changes fold to the same table
  bool overwrites = false;        // a new run replaces the output of earlier ones, as with --overwrite

  // Set by the planner.
  std::string state_owner;        // the name that its state is stored under
  bool is_helper = false;         // put in front of another operator: it emits for any of that one's inputs
  bool is_numbered = false;       // the name has a number, since another operator had the same
  bool timed_input = false;       // some input has timestamps
  bool stamps_splits = false;     // on a source and its event_time: the latter keeps a watermark for each split
  bool saves_late = false;        // a sink that the planner added for late records or dead letters
  bool feeds_event_time = false;  // its records get their timestamps from an event_time further on
  MarkNeed wanted_marks = MarkNeed::none();  // by everything downstream
  std::vector<Split> splits;
  /// On a source of packets and its unpacking: for each subtask, what ReaderContext has.
  std::vector<std::shared_ptr<std::atomic<std::uint64_t>>> packets_in_work;
  std::uint64_t first_origin = 0;  // of a source: keeps its records apart from those of other sources

  /// The index of the port with this name, or ports.size().
  std::size_t find_port(std::string_view port_name) const {
    std::size_t port = 0;
    while (port < ports.size() && ports[port].name != port_name) ++port;
    return port;
  }
};

/// Every node comes after the nodes that feed it.
struct Graph {
  std::vector<Node> nodes;
  std::vector<std::pair<std::string, std::string>> options;  // set by the job; the command line overrides them
  /// Set once a part of the graph has been built for one mode, as SQL's operators are. It overrides the option.
  std::optional<RuntimeMode> mode;
  std::vector<std::shared_ptr<const Type>> derived_types;  // keeps alive the types that ports point to
};

}  // namespace weir
