// Gathers the facts for the decisions in rerun.hpp, and prepares the checkpoint folder that the job then goes on from.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "weir/node/output_files.hpp"
#include "weir/node/rerun.hpp"
#include "weir/node/run_folder.hpp"

namespace weir {

class RunStart {
 public:
  struct Subject {
    const Plan& plan;
    std::vector<StateDescription> states;
    RunInfo run;  // the job's name and checksums
    RerunFlags flags;
    bool is_script = false;
  };

  /// Looks and decides, and changes nothing. Throws if the checkpoint or savepoint that it needs is damaged.
  RunStart(Environment& environment, const RunFolder& folder, Subject subject);

  Rerun decision() const { return decision_; }
  /// The decision, for people; empty for a plain first run.
  std::string announcement(bool is_rehearsal = false) const;
  /// What happens to each state, if there is a checkpoint to restore.
  const std::vector<StateOutcome>& outcomes() const { return outcomes_; }
  /// Throws, with the ways out, if the job must not start.
  void check() const;
  /// Carries out a decision to begin. A crash at any point leaves either the earlier run, or none, or the new one.
  void begin();

  /// What the job starts from.
  const Manifest& manifest() const { return start_; }
  const RunNote& note() const { return note_; }

 private:
  void note_damage(FunctionRef<void()> read);
  void find_savepoint();
  void find_earlier_run();
  void find_obstacles();
  void check_replaced_folders() const;
  std::string find_change() const;
  std::string find_missing_output() const;
  std::string find_changed_input(const Manifest& manifest) const;
  RerunFacts facts() const;
  void choose_start();
  bool would_lose_records() const;
  std::string describe_decision() const;
  std::vector<PartFile> files_in_the_way() const;
  Writers doomed_writers() const;
  void check_input_survives() const;
  void check_earlier_rows_survive() const;

  Environment& environment_;
  Storage& storage_;
  const RunFolder& folder_;
  Subject subject_;
  std::vector<PartFile> files_;

  std::optional<Checkpoint> savepoint_;
  std::optional<Error> savepoint_error_;  // it matters only if a new run begins
  std::optional<RunNote> earlier_note_;
  std::optional<Checkpoint> earlier_;
  std::optional<Error> damage_;
  std::string obstacle_;
  bool only_lacks_output_ = false;

  Rerun decision_ = Rerun::begin;
  std::string given_up_;  // where the earlier run's checkpoint goes, if it must stay
  Manifest start_;
  RunNote note_;
  std::vector<StateOutcome> outcomes_;
};

}  // namespace weir
