#include "weir/node/simulate_command.hpp"

#include <spdlog/spdlog.h>

#include "weir/core/text.hpp"
#include "weir/node/loaded_job.hpp"
#include "weir/testkit/scenario.hpp"

namespace weir {
namespace {

void log_coverage(Coverage coverage) {
  const auto counted = [&](const std::string& event) { return format_count(coverage[event], event); };
  const auto faults = [&](std::size_t first, std::size_t end) {
    std::vector<std::string> counts;
    for (std::size_t kind = first; kind < end; ++kind) {
      const std::string name = fault_name(static_cast<SimulatedFault::Kind>(kind));
      counts.push_back(name + " " + std::to_string(coverage[name]));
    }
    return join(counts);
  };
  constexpr auto first_of_cluster = static_cast<std::size_t>(SimulatedFault::Kind::node_kill);
  spdlog::info("faults: {}", faults(0, first_of_cluster));
  if (const std::uint64_t seeds = coverage["seed on a cluster"]; seeds > 0) {
    spdlog::info("{} on a cluster, also with: {}", format_count(seeds, "seed"),
                 faults(first_of_cluster, SimulatedFault::kinds));
  }
  spdlog::info("{}, {} ({} in the middle of the input), {}, {}", counted("checkpoint"), counted("restore"),
               format_count(coverage["restore in the middle of the input"]), counted("rescale"), counted("spill"));
}

class SimulateCommand final : public Command {
 public:
  void declare(Parameters& parameters) override {
    job_.declare(parameters, "The highest parallelism that a seed picks (default: 3)");
    parameters.number("--seeds", "Try the seeds from 1 to N (default: 100)", seeds_, {});
    parameters.number("--seed", "Replay one seed, and show its trace", seed_, {});
    parameters.number("--nodes",
                      "Run every seed on N TaskManagers, or embedded if N is 0 (default: every third on a few)", nodes_,
                      {});
    parameters.texts("--stand-in", "SOURCE=FILE", "Read a file in place of a source", stand_ins_);
    parameters.exclusive({"--seeds", "--seed"});
  }

  int execute() override {
    if (seeds_ == 0U) throw_usage("--seeds takes a number from 1 up");
    const LoadedJob job(job_);
    const std::unique_ptr<Environment> environment = make_system_environment();
    SimulationOptions options{.options = job_.overrides(),
                              .stand_ins = split_assignments(stand_ins_, "--stand-in takes SOURCE=FILE")};
    if (nodes_) options.nodes = static_cast<std::uint32_t>(std::min<std::uint64_t>(*nodes_, UINT32_MAX));
    options.seeds = seed_ ? 1 : seeds_.value_or(options.seeds);
    options.first_seed = seed_.value_or(options.first_seed);
    options.on_seed = [&](const SeedResult& result) {
      if (seed_ && result.verdict == Verdict::passed) environment->print(result.text());
    };

    const SimulationReport report = simulate_graph([&] { return job.graph(); }, options);
    log_coverage(report.coverage);
    if (report.batch_mode) {
      spdlog::info("the job ran in batch mode; to check it as a stream too, add -D execution.runtime-mode=streaming");
    }
    if (!report.failures.empty() && !seed_) spdlog::info("to replay the failure, pass --seed {}", report.worst()->seed);
    environment->print(report.text());
    return report.failures.empty() ? exit_done : exit_failed;
  }

 private:
  JobOptions job_;
  std::optional<std::uint64_t> seeds_;
  std::optional<std::uint64_t> seed_;
  std::optional<std::uint64_t> nodes_;
  std::vector<std::string> stand_ins_;
};

}  // namespace

std::unique_ptr<Command> make_simulate_command() { return std::make_unique<SimulateCommand>(); }

}  // namespace weir
