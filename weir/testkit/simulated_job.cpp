#include "weir/testkit/simulated_job.hpp"

#include <filesystem>

#include "weir/connectors/files/file_sink.hpp"
#include "weir/core/text.hpp"
#include "weir/testkit/simulated_storage.hpp"
#include "weir/testkit/simulated_world.hpp"
#include "weir/testkit/stand_ins.hpp"

namespace weir {
namespace {

// Not the number of cores, so that a seed means the same on every machine.
constexpr std::uint32_t usual_parallelism = 3;

[[noreturn]] void throw_endless(const Node& source, const std::string& evidence) {
  throw_usage("the source '" + source.name + "' " + evidence + ", and a simulation needs a small input that ends; " +
              "give the job a sample, pass --stand-in '" + source.name + "=FILE', or add .stand_in(SOURCE)");
}

/// Reads a split to its end without the job around it, and adds to `records`.
void measure(const Node& source, const Split& split, const Settings& settings, SimulatedWorld& world,
             std::uint64_t& records) {
  constexpr std::uint64_t max_empty_reads = 100'000;
  const Instant limit = world.steady_now() + std::chrono::years{1};
  const ReaderContext context{world, settings, [] {}};
  const std::unique_ptr<SplitReader> reader = source.source->open(split, {}, context);
  for (std::uint64_t empty_reads = 0; empty_reads < max_empty_reads;) {
    std::uint64_t read = 0;
    SourceOutput out(*source.ports[0].type, settings.batch_size, [&](const BadRecord& /*record*/) { ++read; });
    const ReadStatus status = reader->read(out);
    read += out.records_read();
    empty_reads = read == 0 ? empty_reads + 1 : 0;
    records += read;
    if (records > SimulatedJob::max_records) {
      throw_endless(source, "has not ended after " + format_count(SimulatedJob::max_records, "record"));
    }
    if (status.kind == ReadStatus::Kind::finished) return;
    if (status.kind == ReadStatus::Kind::more || world.step()) continue;
    if (status.until > limit) break;
    world.advance_to(status.until);
  }
  throw_endless(source, "keeps waiting for more input");
}

}  // namespace

std::string output_folder(const Node& sink) {
  return (std::filesystem::absolute(sink.sink->traits().folder) / "").lexically_normal().parent_path();
}

SimulatedJob::SimulatedJob(std::function<Graph()> make_graph, const SimulationOptions& options)
    : make_graph_(std::move(make_graph)), options_(options) {
  if (options.nodes > SimulationOptions::max_nodes) {
    throw_usage("a simulated cluster has at most " + format_count(SimulationOptions::max_nodes, "node"));
  }
  const Graph graph = make_graph_();
  settings_.parallelism = usual_parallelism;
  settings_.state_memory = std::size_t{1} << 30U;
  for (const auto& [key, value] : graph.options) settings_.set(key, value);
  for (const auto& [key, value] : options.options) settings_.set(key, value);
  is_unbounded_ =
      std::ranges::any_of(graph.nodes, [](const Node& node) { return node.source && !node.source->traits().bounded; });

  files_.hide_unseen(simulation_folder);
  SimulatedStorage storage(0, &files_);
  SimulatedWorld world(0, storage, simulation_start);
  const Instant began = world.steady_now();
  const std::shared_ptr<const Plan> planned = plan(settings_, world);
  for (const Node& node : planned->nodes) {
    for (const Split& split : node.splits) measure(node, split, planned->settings, world, records_);
  }
  batch_mode_ = planned->batch_mode;
  waits_ = world.steady_now() - began;
  for (const Node& node : planned->nodes) {
    if (node.sink) files_.hide_unseen(output_folder(node));
  }
}

std::shared_ptr<const Plan> SimulatedJob::plan(Settings settings, Environment& environment) const {
  const std::uint32_t parallelism = settings.parallelism;
  for (const auto& [key, value] : options_.options) settings.set(key, value);
  settings.parallelism = parallelism;
  // Stand-ins end, but the job must run as it would on the real thing.
  if (is_unbounded_ && settings.runtime_mode == RuntimeMode::automatic) settings.runtime_mode = RuntimeMode::streaming;

  const std::string root = simulation_folder;
  Graph graph = make_graph_();
  put_in_stand_ins(graph, options_.stand_ins, root + "/recorded");
  return std::make_shared<const Plan>(make_plan(std::move(graph), settings, environment, [&](const std::string& name) {
    return json_files(root + "/late/" + name).create_empty_folder(false).make_sink();
  }));
}

}  // namespace weir
