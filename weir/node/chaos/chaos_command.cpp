#include "weir/node/chaos/chaos_command.hpp"

#include <algorithm>
#include <filesystem>
#include <map>

#include <fmt/core.h>

#include "weir/core/status_line.hpp"
#include "weir/core/text.hpp"
#include "weir/node/chaos/round_judge.hpp"
#include "weir/operators/outline.hpp"

namespace weir {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t faults_per_round = 25;

/// Runs rounds until all faults have struck or one round fails, and prints as it goes.
class Campaign {
 public:
  Campaign(const ScratchFolder& folder, RehearsedJob& job, const LocalCluster::Shape& shape, std::uint64_t seed)
      : folder_(folder), job_(job), cluster_(folder, shape), schedule_(seed, shape) {
    say(fmt::format("seed {}: {} of {}, and {}", seed, format_count(shape.task_managers, "TaskManager"),
                    format_count(shape.slots, "slot"),
                    shape.has_zookeeper ? "2 JobManagers with a private ZooKeeper"
                                        : "a lone JobManager that is restarted, since there is no ZooKeeper"));
  }

  bool run(std::uint64_t faults) {
    RoundJudge judge(job_, cluster_);
    tell(fmt::format("without faults, in {} mode: {} in, {} out", job_.plan().batch_mode ? "batch" : "streaming",
                     format_count(judge.reference().counters.records_in, "record"),
                     format_count(judge.reference().row_count(), "row")));
    SeedResult result;
    while (total_.faults < faults && result.verdict == Verdict::passed) result = play_round(judge, faults);
    summarize(result);
    return result.verdict == Verdict::passed;
  }

 private:
  SeedResult play_round(RoundJudge& judge, std::uint64_t faults) {
    constexpr int most_misses = 10;
    while (due_.size() < std::min(faults_per_round, faults - total_.faults)) due_.push_back(schedule_.next());
    tell("round " + std::to_string(passed_ + 1));
    const RoundResult round =
        run_round(job_, cluster_,
                  {judge.paced(input_per_fault * std::ssize(due_)), due_, judge.reference().counters.records_in,
                   [this](const std::string& line) { tell("  " + line); }});
    const std::span struck = std::span(due_).first(round.faults);
    for (const ClusterFault& fault : struck) ++kinds_[fault.kind->name];
    total_.faults += round.faults;
    total_.faults_in_recovery += round.faults_in_recovery;
    total_.restores += round.restores;
    total_.restores_mid_input += round.restores_mid_input;

    SeedResult result = judge.judge(round.trial, struck);
    if (result.verdict != Verdict::passed) return result;
    tell("  the same " + format_count(round.trial.row_count(), "row"));
    ++passed_;
    due_.erase(due_.begin(), due_.begin() + std::ssize(struck));
    misses_ = round.faults == 0 ? misses_ + 1 : 0;
    if (misses_ == most_misses) throw_usage("the job ends before a fault can strike; give it more input");
    std::error_code ignored;  // A worker that has just woken may still be writing; the janitor gets the rest.
    std::filesystem::remove_all(round.folder, ignored);
    return result;
  }

  void summarize(const SeedResult& result) {
    say("");
    for (const auto& [kind, count] : kinds_) say(fmt::format("{:>7}  {}", count, kind));
    say(fmt::format("{} ({} during recovery), {} ({} in the middle of the input)", format_count(total_.faults, "fault"),
                    total_.faults_in_recovery, format_count(total_.restores, "restore"), total_.restores_mid_input));
    const bool varies = result.verdict == Verdict::unrepeatable;
    say(fmt::format("The job {}.",
                    varies ? "has output that depends on arrival order or the clock" : describe(result.verdict)));
    for (const std::string& line : result.rows) say("  " + line);
    if (varies) {
      say("Runs without any fault differ too, and the counts of records show no loss or repeat. weir simulate finds "
          "out what the output depends on.");
    }
    if (!result.reason.empty()) say(result.reason);
    const bool has_failed = result.verdict != Verdict::passed;
    if (has_failed) {
      folder_.keep(report_);
      say("The nodes' logs and the job's output are kept in " + folder_.path());
    }
    say(fmt::format("{} passed, {} failed", passed_, has_failed ? 1 : 0));
  }

  void tell(const std::string& line) {
    say(fmt::format("{:7.2f} s  {}", std::chrono::duration<double>(Clock::now() - began_).count(), line));
  }

  void say(const std::string& line) {
    report_ += line + "\n";
    print_clear_of_status_line(line + "\n");
  }

  const ScratchFolder& folder_;
  RehearsedJob& job_;
  Instant began_ = Clock::now();
  LocalCluster cluster_;
  FaultSchedule schedule_;
  std::vector<ClusterFault> due_;
  std::map<std::string, std::uint64_t> kinds_;
  RoundResult total_;
  std::uint64_t passed_ = 0;
  int misses_ = 0;  // rounds in a row without a fault
  std::string report_;
};

class ChaosCommand final : public Command {
 public:
  void declare(Parameters& parameters) override {
    job_.declare(parameters, "Subtasks for each operator (default: one for each TaskManager)");
    parameters.number("--nodes", "How many TaskManagers to start (default: 3)", nodes_, {});
    parameters.number("--faults", "How many faults strike (default: 10)", faults_, {});
    parameters.number("--seed", "Picks the faults and their order (default: 1)", seed_, {});
    parameters.texts("--stand-in", "SOURCE=FILE", "Read a file in place of a source", stand_ins_);
    parameters.flag("--no-zookeeper", "Use a lone JobManager even if ZooKeeper is installed", is_lone_);
  }

  int execute() override {
    if (faults_ == 0U) throw_usage("--faults takes a number from 1 up");
    if (nodes_ == 0U || nodes_ > LocalCluster::max_task_managers) {
      throw_usage("--nodes takes a number from 1 to " + std::to_string(LocalCluster::max_task_managers));
    }
    const auto nodes = static_cast<std::uint32_t>(nodes_.value_or(3));
    Options stand_ins = split_assignments(stand_ins_, "--stand-in takes SOURCE=FILE");
    const ScratchFolder folder;
    RehearsedJob job(job_, std::move(stand_ins), nodes, folder.path());
    // The job fits without one TaskManager, so it goes on while that one is away.
    const std::uint32_t survivors = std::max(nodes - 1, 1U);
    const LocalCluster::Shape shape{nodes, (outline_of(job.plan()).slots() + survivors - 1) / survivors,
                                    !is_lone_ && LocalZooKeeper::is_installed()};
    return Campaign(folder, job, shape, seed_.value_or(1)).run(faults_.value_or(10)) ? exit_done : exit_failed;
  }

 private:
  JobOptions job_;
  std::optional<std::uint64_t> nodes_;
  std::optional<std::uint64_t> faults_;
  std::optional<std::uint64_t> seed_;
  std::vector<std::string> stand_ins_;
  bool is_lone_ = false;
};

}  // namespace

std::unique_ptr<Command> make_chaos_command() { return std::make_unique<ChaosCommand>(); }

}  // namespace weir
