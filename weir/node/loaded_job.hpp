// A job library or SQL script in this process, with the arguments and options that the command line gives it.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "weir/cluster/job_package.hpp"
#include "weir/node/chaos/rehearsal.hpp"
#include "weir/node/command.hpp"
#include "weir/operators/api/job_entry.hpp"
#include "weir/operators/plan.hpp"

namespace weir {

/// Splits each word at its first "=". Without one it throws a usage error that starts with `usage`.
Options split_assignments(const std::vector<std::string>& words, const std::string& usage);

bool is_script(std::string_view path);

/// Adds to the job, and returns what it has to show before it runs, such as a script's SHOW TABLES.
using JobBuilder = std::function<std::string(Job&)>;

/// JOB [-p N] [-D KEY=VALUE]... [-- ARGS]
struct JobOptions {
  void declare(Parameters& parameters,
               const std::string& parallelism_help = "Subtasks for each operator (default: the cores)");
  /// Only -p and -D.
  void declare_settings(Parameters& parameters,
                        const std::string& parallelism_help = "Subtasks for each operator (default: the cores)");
  /// Absolute. A link to the file itself stays, so that pointing it at a new build counts as editing the same job.
  std::string full_path() const;
  /// What -p and -D set.
  Options overrides() const;
  /// Those of the command line, which hold before the job is loaded.
  LogSettings log_settings() const;

  std::string path;
  std::optional<std::uint64_t> parallelism;
  std::vector<std::string> definitions;
  std::vector<std::string> arguments;
  JobBuilder builder;  // for a job that is in no file; `path` then only names it
};

class LoadedJob {
 public:
  /// Loads the library for good, and builds the job to learn its options. Throws a usage error if either fails.
  explicit LoadedJob(const JobOptions& options);
  /// The same for a package, whose library lies at `file`. The job's own options go between `defaults` and `options`.
  LoadedJob(const JobPackage& package, const std::string& file, Options defaults, Options options);

  /// From now on, graphs and plans keep away from the job's real sources and sinks.
  void rehearse(Rehearsal rehearsal) { rehearsal_ = std::move(rehearsal); }

  /// A new graph at each call, from one thread at a time.
  Graph graph() const;
  /// What the job has to show before it runs.
  const std::string& shown() const { return shown_; }
  /// True of a script without a query.
  bool has_nothing_to_run() const { return is_empty_ && is_script(path_); }
  /// Whether every sink is that of a bare SELECT, and no sender relies on the job to keep what it has confirmed.
  bool only_shows_results() const { return only_shows_results_; }
  /// The defaults, then the job's own options, then the command line's.
  const Settings& settings() const { return settings_; }
  /// What has made the settings.
  const Options& options() const { return options_; }
  /// Plans a new graph. Late records that the job ignores go to a folder for each operator under `late_folder`.
  Plan plan(const Settings& settings, Environment& environment, const std::string& late_folder,
            const Listings* listings = nullptr) const;

  /// Absolute.
  const std::string& path() const { return path_; }
  /// The file's name without its extension.
  std::string name() const;
  /// Of the file; 0 for a job that is in none.
  std::uint64_t code_checksum() const;
  const std::vector<std::string>& arguments() const { return arguments_; }

 private:
  Graph build(std::string& shown) const;
  /// Returns the keys that mean nothing here.
  std::vector<std::string> learn_options();

  std::string path_;
  std::vector<std::string> arguments_;
  bool is_in_file_ = true;
  JobBuilder build_;
  Options defaults_;
  Options overrides_;
  mutable std::optional<Graph> unused_graph_;  // the one that told the options, until graph() gives it away
  std::string shown_;
  bool is_empty_ = false;
  bool only_shows_results_ = false;
  Options options_;
  Settings settings_;
  std::optional<Rehearsal> rehearsal_;
};

}  // namespace weir
