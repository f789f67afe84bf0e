#include "weir/cluster/sharing_check.hpp"

#include <algorithm>
#include <filesystem>
#include <mutex>

#include "weir/core/path.hpp"
#include "weir/core/text.hpp"

namespace weir {

namespace fs = std::filesystem;

/// Shared with blocking works, of which the one that removes the files may come first.
struct SharingCheck::Markers {
  void write(Storage& storage, const std::vector<Folder>& folders, const std::string& name) {
    const std::lock_guard lock(mutex);
    if (is_removed) return;
    for (const Folder& folder : folders) {
      // A folder that is yet to be made is shared if its parent is.
      fs::path existing = folder.path;
      while (!storage.stat(existing)) existing = existing.parent_path();
      paths.push_back(existing / name);
      try {
        storage.create(paths.back());
      } catch (...) {
        throw current_error("the JobManager cannot use " + folder.path + " for " + folder.purpose);
      }
    }
  }

  void remove(Storage& storage) {
    const std::lock_guard lock(mutex);
    is_removed = true;
    for (const std::string& path : paths) storage.remove(path);
  }

  std::mutex mutex;
  std::vector<std::string> paths;
  bool is_removed = false;
};

SharingCheck::SharingCheck(const JobContext& context, const PreparedJob& job)
    : context_(context), agenda_(context.agenda.loop(), context.agenda.environment()) {
  folders_.push_back({fs::path(job.run_folder).parent_path(), "checkpoints (execution.checkpointing.dir)"});
  for (const std::string& folder : job.sink_folders) folders_.push_back({folder, "the job's output"});
  folders_.push_back({context.setup.storage_folder, "the cluster's jobs (high-availability.storageDir)"});
  std::erase_if(folders_, [](const Folder& folder) { return is_url(folder.path); });
}

SharingCheck::~SharingCheck() { remove_markers(); }

void SharingCheck::reconcile() {
  const auto& members = context_.fleet.members();
  const auto is_gone = [&](const std::string& node) { return !members.contains(node); };
  std::erase_if(sharing_, is_gone);
  std::erase_if(refusals_, [&](const auto& entry) { return is_gone(entry.first); });
  if (step_ == Step::writing) return;
  if (is_complete()) return remove_markers();
  if (step_ == Step::idle) return write_markers();
  for (const auto& [node, member] : members) {
    if (!has_answered(node) && asked_.insert(member.link).second) ask(member);
  }
}

bool SharingCheck::is_complete() const {
  return std::ranges::all_of(context_.fleet.members(), [&](const auto& entry) { return has_answered(entry.first); });
}

std::optional<Error> SharingCheck::problem() const {
  return refusals_.empty() ? folder_problem_ : Error(ErrorKind::usage, refusals_.begin()->second);
}

void SharingCheck::write_markers() {
  static constexpr Duration retry_delay{250};
  step_ = Step::writing;
  markers_ = std::make_shared<Markers>();
  Environment& environment = agenda_.environment();
  // A new name each time, since a network file system may remember that one was missing.
  agenda_.run_blocking(
      [markers = markers_, &storage = environment.storage(), folders = folders_,
       name = ".weir-shared-" + format_id(environment.random())] { markers->write(storage, folders, name); },
      [this](const std::optional<Error>& error) {
        folder_problem_ = error && error->kind() != ErrorKind::transient ? error : std::nullopt;
        context_.reconcile_soon();
        if (!error) return void(step_ = Step::asking);
        agenda_.after(retry_delay, [this] {
          remove_markers();
          context_.reconcile_soon();
        });
      });
}

void SharingCheck::ask(const Member& member) {
  std::vector<std::string> paths = markers_->paths;
  if (!member.is_job_manager && !is_url(context_.setup.storage_folder)) paths.pop_back();
  const auto on_answer = [this, node = member.node](std::optional<std::uint32_t> missing) {
    if (missing) {
      const Folder& folder = folders_[*missing % folders_.size()];
      refusals_[node.id] = "the node at " + node.address + " does not share " + folder.path +
                           " with the JobManager. The folder for " + folder.purpose +
                           " must be on a file system that every node has at that path";
    } else {
      sharing_.insert(node.id);
    }
    context_.reconcile_soon();
  };
  context_.fleet.probe(member, std::move(paths), agenda_.callback<std::optional<std::uint32_t>>(on_answer));
}

void SharingCheck::remove_markers() {
  step_ = Step::idle;
  asked_.clear();
  if (!markers_) return;
  // An empty hidden file that stays does no harm.
  agenda_.run_blocking([markers = std::exchange(markers_, nullptr),
                        &storage = agenda_.environment().storage()] { markers->remove(storage); },
                       [](const std::optional<Error>& /*error*/) {});
}

}  // namespace weir
