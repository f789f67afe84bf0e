#include "weir/node/loaded_job.hpp"

#include <algorithm>
#include <filesystem>

#include <dlfcn.h>
#include <spdlog/spdlog.h>

#include "weir/connectors/files/file_sink.hpp"
#include "weir/core/encoding.hpp"
#include "weir/sql/connectors/result_printer.hpp"
#include "weir/sql/session.hpp"

namespace weir {
namespace {

namespace fs = std::filesystem;

const std::string how_to_build =
    "; a job is a SQL script that ends in .sql, or a shared library that weir_add_job() builds from a file with "
    "WEIR_JOB";

const JobEntry& load_entry(const std::string& given, const std::string& path) {
  void* library = ::dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  const std::string failure = library == nullptr ? ::dlerror() : "";
  // A job of another version may need symbols that this one lacks. Binding lazily still shows which version that is.
  if (library == nullptr) library = ::dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
  const auto* entry = library == nullptr ? nullptr : static_cast<const JobEntry*>(::dlsym(library, job_entry_symbol));
  if (entry != nullptr && std::string_view(entry->weir_version) != version) {
    throw_usage(given + " was built for Weir " + entry->weir_version + " and this is Weir " + version +
                "; build the job again");
  }
  if (!failure.empty()) throw_usage("cannot load " + given + " (" + failure + ")" + how_to_build);
  if (entry == nullptr) throw_usage(given + " is a library without a job" + how_to_build);
  return *entry;
}

JobBuilder load(const std::string& given, const std::string& path) {
  const std::optional<FileInfo> file = local_storage().stat(path);
  if (!file) throw_usage("there is no job at " + given);
  if (file->kind != FileInfo::Kind::file) throw_usage(given + " is not a file" + how_to_build);
  if (is_script(given)) {
    return [given, text = local_storage().read_all(path)](Job& job) { return sql::add_script(job, given, text); };
  }
  return [&entry = load_entry(given, path)](Job& job) { return entry.build(job), std::string(); };
}

}  // namespace

Options split_assignments(const std::vector<std::string>& words, const std::string& usage) {
  Options pairs;
  for (const std::string& word : words) {
    const std::size_t equals = word.find('=');
    if (equals == std::string::npos) throw_usage(usage + ", not '" + word + "'");
    pairs.emplace_back(word.substr(0, equals), word.substr(equals + 1));
  }
  return pairs;
}

bool is_script(std::string_view path) { return path.ends_with(".sql"); }

void JobOptions::declare(Parameters& parameters, const std::string& parallelism_help) {
  parameters.text("JOB", "FILE", "A SQL script, or the job's shared library", path);
  declare_settings(parameters, parallelism_help);
  parameters.job_arguments(arguments);
}

void JobOptions::declare_settings(Parameters& parameters, const std::string& parallelism_help) {
  parameters.number("-p,--parallelism", parallelism_help, parallelism, {});
  parameters.texts("-D", "KEY=VALUE", "Set an option; docs/options.md lists them", definitions);
}

std::string JobOptions::full_path() const {
  return fs::weakly_canonical(fs::absolute(path).parent_path()) / fs::path(path).filename();
}

Options JobOptions::overrides() const {
  Options overrides = split_assignments(definitions, "-D takes KEY=VALUE");
  if (parallelism) overrides.emplace_back("parallelism.default", std::to_string(*parallelism));
  return overrides;
}

LogSettings JobOptions::log_settings() const {
  Settings settings;
  for (const auto& [key, value] : overrides()) {
    if (key.starts_with("log.")) settings.set(key, value);
  }
  return settings.log;
}

LoadedJob::LoadedJob(const JobOptions& options)
    : path_(options.full_path()),
      arguments_(options.arguments),
      is_in_file_(!options.builder),
      build_(options.builder ? options.builder : load(options.path, path_)),
      overrides_(options.overrides()) {
  for (const std::string& key : learn_options())
    spdlog::info("the Flink option {} means nothing here, and is ignored", key);
}

LoadedJob::LoadedJob(const JobPackage& package, const std::string& file, Options defaults, Options options)
    : path_(package.path),
      arguments_(package.arguments),
      build_(load(package.path, file)),
      defaults_(std::move(defaults)),
      overrides_(std::move(options)) {
  if (!package.rehearsal.empty()) rehearse(from_bytes<Rehearsal>(package.rehearsal));
  learn_options();
}

std::vector<std::string> LoadedJob::learn_options() {
  const Graph& first = unused_graph_.emplace(build(shown_));
  is_empty_ = first.nodes.empty();
  only_shows_results_ = std::ranges::all_of(first.nodes, [](const Node& node) {
    return node.source ? !node.source->traits().confirms : !node.sink || sql::shows_result(node);
  });
  std::vector<std::string> ignored;
  for (const Options& layer : {defaults_, first.options, overrides_}) {
    options_.insert(options_.end(), layer.begin(), layer.end());
  }
  for (const auto& [key, value] : options_) {
    if (!settings_.set(key, value)) ignored.push_back(key);
  }
  return ignored;
}

Graph LoadedJob::build(std::string& shown) const {
  Job job(arguments_, defaults_, overrides_);
  try {
    shown = build_(job);
  } catch (const Error&) {
    throw;
  } catch (...) {
    throw current_error("cannot build the job " + name());
  }
  return job.take_graph();
}

Graph LoadedJob::graph() const {
  std::string shown;
  if (has_nothing_to_run()) throw_usage(path_ + " has no INSERT or SELECT, so there is no job");
  Graph graph = unused_graph_ ? *std::exchange(unused_graph_, std::nullopt) : build(shown);
  if (rehearsal_) rehearsal_->apply_to(graph);
  return graph;
}

Plan LoadedJob::plan(const Settings& settings, Environment& environment, const std::string& late_folder,
                     const Listings* listings) const {
  const std::string late = rehearsal_ ? rehearsal_->late_folder() : late_folder;
  return make_plan(
      graph(), settings, environment,
      [&](const std::string& name) {
        return json_files(late + "/" + name).verbatim().create_empty_folder(false).make_sink();
      },
      listings);
}

std::uint64_t LoadedJob::code_checksum() const { return is_in_file_ ? checksum(local_storage().read_all(path_)) : 0; }

std::string LoadedJob::name() const { return fs::path(path_).stem(); }

}  // namespace weir
