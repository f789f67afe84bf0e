#include "weir/node/client/packaging.hpp"

#include <algorithm>
#include <filesystem>

#include "weir/core/error.hpp"
#include "weir/core/path.hpp"
#include "weir/core/text.hpp"

namespace weir {
namespace {

namespace fs = std::filesystem;

constexpr const char* parallelism_key = "parallelism.default";
constexpr const char* dropped_state_key = "execution.state-recovery.ignore-unclaimed-state";

/// Checks the option, and makes it absolute if it sets a folder.
std::string portable_value(const std::string& key, const std::string& value) {
  Settings probe;
  probe.checkpoint_folder.clear();
  probe.set(key, value);
  const std::string folder = probe.checkpoint_folder + probe.savepoint_folder + probe.spill_folder;
  return folder.empty() ? value : absolute_path(folder);
}

Options command_line_options(const JobOptions& job, bool allow_dropped_state) {
  Options options = job.overrides();
  if (allow_dropped_state) options.emplace_back(dropped_state_key, "true");
  for (auto& [key, value] : options) value = portable_value(key, value);
  return options;
}

bool sets_parallelism(const Options& options) {
  return std::ranges::any_of(options, [](const auto& option) { return option.first == parallelism_key; });
}

}  // namespace

JobPackage package_job(const JobOptions& options, bool allow_dropped_state) {
  return package_job(LoadedJob(options), options, allow_dropped_state);
}

JobPackage package_job(const LoadedJob& job, const JobOptions& options, bool allow_dropped_state) {
  const Graph graph = job.graph();
  JobPackage package = package_library(options, allow_dropped_state);
  const bool is_set = sets_parallelism(package.options) || sets_parallelism(graph.options);
  package.graph = outline_of(graph, is_set ? job.settings().parallelism : 0);
  return package;
}

JobPackage package_library(const JobOptions& options, bool allow_dropped_state) {
  const fs::path path = options.full_path();
  const std::optional<FileInfo> file = local_storage().stat(path);
  if (!file || file->kind != FileInfo::Kind::file) throw_usage("there is no job at " + options.path);
  if (file->size > max_library_bytes) {
    throw_usage(options.path + " is larger than the " + format_bytes(max_library_bytes) +
                " that a cluster takes; strip its debug information");
  }
  return {.name = path.stem(),
          .library = local_storage().read_all(path),
          .path = path,
          .working_folder = fs::current_path(),
          .arguments = options.arguments,
          .options = command_line_options(options, allow_dropped_state)};
}

}  // namespace weir
