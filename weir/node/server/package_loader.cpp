#include "weir/node/server/package_loader.hpp"

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include <sys/mman.h>
#include <unistd.h>

#include "weir/actors/operator_chain.hpp"
#include "weir/core/path.hpp"
#include "weir/core/text.hpp"
#include "weir/node/guarded_files.hpp"
#include "weir/operators/job_facts.hpp"
#include "weir/state/checkpoint_folder.hpp"

namespace weir {
namespace {

namespace fs = std::filesystem;
using Purpose = protocol::Prepare::Purpose;

std::vector<std::string> real_sink_folders(const Plan& plan) {
  std::vector<std::string> folders;
  for (const std::string& folder : sink_folders(plan)) folders.push_back(canonical_path(folder));
  return folders;
}

/// It is stored with the job, each time that anything else about the job is.
std::string within_limit(const std::string& shown) {
  constexpr std::size_t limit = std::size_t{256} << 10U;
  if (shown.size() <= limit) return shown;
  return shown.substr(0, shown.rfind('\n', limit) + 1) + "A cluster shows " + format_bytes(limit) +
         "; for the rest, use weir sql\n";
}

void add_notices(std::span<const StateOutcome> outcomes, std::vector<std::string>& notices) {
  for (const StateOutcome& outcome : outcomes) {
    if (!outcome.reason.empty()) notices.push_back(describe(outcome));
  }
}

}  // namespace

void PackageLoader::load(const JobPackage& package, const Options& defaults, const Options& options) {
  has_working_folder_ = ::chdir(package.working_folder.c_str()) == 0;
  // Nothing can be made there, so a relative path fails instead of meaning something else.
  if (!has_working_folder_ && ::chdir("/proc/self") != 0) throw_system("leave the working folder", errno);
  library_ = Descriptor(::memfd_create("job", MFD_CLOEXEC));
  if (library_.get() < 0) throw_system("hold the job's library in memory", errno);
  write_all(library_.get(), package.library, "the job's library");
  job_.emplace(package, "/proc/self/fd/" + std::to_string(library_.get()), defaults, options);
  storage_.configure(job_->settings().stores);
}

void PackageLoader::make_plan(const std::string& late_folder, const Listings* listings) {
  Settings settings = job_.value().settings();
  if (settings.spill_folder.empty()) settings.spill_folder = spill_folder_;
  plan_ = std::make_shared<const Plan>(job_.value().plan(settings, environment_, late_folder, listings));
}

PreparedJob PackageLoader::prepare(const protocol::Prepare& request) {
  const std::lock_guard lock(mutex_);
  const JobPackage& package = request.package;
  // Each task has its slot's share of memory, unless the job asks for less.
  Options defaults{{"taskmanager.memory.managed.size", "16t"}};
  defaults.insert(defaults.end(), request.defaults.begin(), request.defaults.end());
  load(package, defaults, package.options);

  const Settings& settings = job_.value().settings();
  PreparedJob job = request.current;
  job.options = job_.value().options();
  if (request.purpose == Purpose::submission) {
    job.shown = within_limit(job_.value().shown());
    job.has_nothing_to_do = job_.value().has_nothing_to_run() && !job.shown.empty();
    // A script that only shows things is no run, and its end must not touch the run that has its name.
    const std::vector<std::string> arguments =
        job.has_nothing_to_do ? std::vector{format_id(environment_.random())} : package.arguments;
    const RunFolder& folder = folder_.emplace(environment_, settings.checkpoint_folder,
                                              RunIdentity{package.path, arguments, package.working_folder});
    job.run_folder = folder.path();
    if (job.has_nothing_to_do) return job;
    job.checkpoint_folder = folder.checkpoints();
    job.late_folder = folder.late_records();
  }
  job.savepoint_folder = settings.savepoint_folder.empty()
                             ? fs::path(job.run_folder).replace_filename("savepoints").string()
                             : absolute_path(settings.savepoint_folder);
  // A rescale is the same job on the same input: a file that has come meanwhile is not its business.
  make_plan(job.late_folder, request.purpose == Purpose::rescale ? &request.current.listings : nullptr);
  check_can_run_on_cluster(package);
  job.outline = outline_of(*plan_);
  job.listings = plan_->listings();
  job.sink_folders = real_sink_folders(*plan_);
  job.sink_names = sink_names(*plan_);
  job.notices.clear();
  check_folders_are_free(job, request.busy);
  if (request.purpose == Purpose::rescale) return job;

  job.run = {.job = package.name,
             .job_checksum = checksum(package.library),
             .input_checksum = input_checksum(*plan_, environment_)};
  request.purpose == Purpose::submission ? check_submission(request.rerun, job) : check_upgrade(job);
  return job;
}

void PackageLoader::check_can_run_on_cluster(const JobPackage& package) const {
  for (const Node& node : plan_->nodes) {
    if (node.source && node.source->traits().is_pipe) {
      throw_usage("'" + node.name +
                  "' reads a pipe, which a cluster's nodes do not have; give the job files or a socket");
    }
  }
  std::set<std::string> folders = sink_folders(*plan_);
  folders.insert(plan_->settings.checkpoint_folder);
  for (const std::string& folder : folders) {
    if (has_working_folder_ || is_url(folder) || fs::path(folder).is_absolute()) continue;
    throw_usage("the path " + folder + " is relative, and the cluster's nodes do not have the working folder " +
                package.working_folder + "; give an absolute path that they share");
  }
}

void PackageLoader::check_submission(const RerunFlags& flags, PreparedJob& job) {
  RunFolder& folder = folder_.value();
  try {
    folder.lock();
    folder.lock_sinks(sink_folders(*plan_));
  } catch (const LockHeld& held) {
    // The holder may be a worker that is on its way out.
    throw Error(ErrorKind::transient, held.what());
  }
  const RunStart& start = start_.emplace(
      environment_, folder,
      RunStart::Subject{*plan_, declared_states(*plan_, environment_), job.run, flags, is_script(job_.value().path())});
  start.check();
  if (const std::string text = start.announcement(); !text.empty()) job.notices.push_back(text);
  add_notices(start.outcomes(), job.notices);
  job.has_nothing_to_do = start.decision() == Rerun::nothing_to_do;
}

void PackageLoader::check_upgrade(PreparedJob& job) const {
  const std::optional<Checkpoint> latest = CheckpointFolder(environment_, job.checkpoint_folder).load();
  if (!latest) {
    if (!job.outline.has_lasting_output) return;
    throw_usage("the job has no checkpoint yet; cancel it, and run the new one");
  }
  const Manifest& manifest = latest->manifest;
  if (manifest.checkpoint == 0 || manifest.run.finished) return;
  const std::vector<StateOutcome> outcomes = foresee_restore(manifest, declared_states(*plan_, environment_),
                                                             manifest.run.job_checksum != job.run.job_checksum,
                                                             job_facts(*plan_, is_script(job_.value().path())));
  check_restore(*plan_, manifest, outcomes);
  add_notices(outcomes, job.notices);
}

void PackageLoader::begin() {
  const std::lock_guard lock(mutex_);
  if (start_ && start_->decision() == Rerun::begin) start_->begin();
}

std::shared_ptr<const Plan> PackageLoader::plan(const JobPackage& package, const PreparedJob& job) {
  const std::lock_guard lock(mutex_);
  load(package, {}, job.options);
  make_plan(job.late_folder, &job.listings);
  if (const std::vector<std::string> here = real_sink_folders(*plan_); here != job.sink_folders) {
    throw_permanent("its output would go to " + join(here) + " here, and to " + join(job.sink_folders) +
                    " elsewhere; give an absolute path that means the same on every node");
  }
  return plan_;
}

void PackageLoader::release() {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return;
  start_.reset();
  folder_.reset();
}

}  // namespace weir
