#include "weir/node/run_folder.hpp"

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include "weir/core/path.hpp"
#include "weir/core/text.hpp"
#include "weir/node/run_text.hpp"
#include "weir/state/checkpoint_folder.hpp"

namespace weir {
namespace {

namespace fs = std::filesystem;

constexpr const char* lock_name = "lock";
constexpr const char* command_name = "command.txt";
constexpr const char* note_name = "_run";
constexpr const char* run_is_held = "this job is already running with the same arguments";
constexpr const char* sink_is_held = "another job is writing to ";
constexpr std::size_t kept_savepoints = 3;

std::string describe(const RunIdentity& identity) {
  std::string text = "cd " + shell_quoted(identity.working_folder) + "\nweir run " + shell_quoted(identity.job_path);
  if (!identity.arguments.empty()) text += " --";
  for (const std::string& argument : identity.arguments) text += " " + shell_quoted(argument);
  return text + "\n";
}

}  // namespace

RunFolder::RunFolder(Environment& environment, const std::string& parent, RunIdentity identity)
    : storage_(environment.storage()), identity_(std::move(identity)) {
  const std::string job = fs::path(identity_.job_path).stem().string().substr(0, 100);
  path_ = fs::path(absolute_path(parent)) / (job + "-" + format_id(checksum(to_bytes(identity_))));
}

RunFolder::~RunFolder() {
  if (lock_.get() < 0) return;
  std::error_code error;  // A lock file or an empty folder that stays does no harm.
  for (const auto& [path, lock] : sink_locks_) {
    if (become_sole_holder(lock)) fs::remove(path, error);
  }
  if (!become_sole_holder(lock_)) return;
  for (fs::directory_iterator next(local_path(), error); !error && next != fs::directory_iterator();
       next.increment(error)) {
    if (next->path().filename() != lock_name && next->path().filename() != command_name) return;
  }
  if (error) return;
  for (const char* name : {command_name, lock_name, ""}) fs::remove(fs::path(local_path()) / name, error);
}

std::string RunFolder::draw_given_up(Environment& environment) const {
  return path_ + "/given-up/" + savepoint_name(environment.now(), environment.random());
}

void RunFolder::lock_as_it_is() { lock_ = hold_lock(storage_, local_path() + "/" + lock_name, run_is_held); }

void RunFolder::lock() {
  lock_as_it_is();
  // Arguments may be secrets.
  const Descriptor command = Descriptor::open(local_path() + "/" + command_name, O_WRONLY | O_CREAT | O_TRUNC);
  if (::fchmod(command.get(), S_IRUSR | S_IWUSR) == 0) write_all(command.get(), describe(identity_), command_name);
}

void RunFolder::lock_sinks(const std::set<std::string>& folders) {
  for (const std::string& folder : folders) {
    const std::string path = sink_lock(folder);
    if (sink_locks_.contains(path)) continue;
    sink_locks_.emplace(path, hold_lock(storage_, path, sink_is_held + folder));
  }
}

void RunFolder::lock_for_cluster(const std::vector<std::string>& sinks) {
  lock_ = hold_lock(storage_, local_path() + "/" + lock_name, run_is_held, LockHolder::job_manager);
  for (const std::string& folder : sinks) {
    const std::string path = sink_lock(folder);
    sink_locks_.emplace(path, hold_lock(storage_, path, sink_is_held + folder, LockHolder::job_manager));
  }
}

std::string RunFolder::sink_lock(const std::string& folder) const {
  return fs::path(local_path())
      .replace_filename(fmt::format("sink-{}.lock", format_id(checksum(canonical_path(folder) + "/"))));
}

bool RunFolder::has_note() const { return storage_.stat(path_ + "/" + note_name).has_value(); }

std::optional<RunNote> RunFolder::read_note() const {
  const std::optional<std::string> body = read_checksummed(storage_, path_ + "/" + note_name, throw_damaged);
  return body ? std::optional(from_bytes<RunNote>(*body)) : std::nullopt;
}

void RunFolder::write_note(const RunNote& note) const {
  storage_.create_folders(path_);  // The lock has made only a local one.
  publish_checksummed(storage_, path_, note_name, to_bytes(note));
}

void RunFolder::prune_savepoints() const {
  std::size_t kept = 0;
  std::vector<FileInfo> newest_first = storage_.list(savepoints());
  std::ranges::reverse(newest_first);
  for (const FileInfo& entry : newest_first) {
    if (!entry.name.starts_with(savepoint_prefix)) continue;
    const std::string path = savepoints() + "/" + entry.name;
    const bool is_whole = storage_.stat(path + "/" + manifest_name).has_value();
    if (!is_whole || ++kept > kept_savepoints) storage_.remove_all(path);
  }
}

void RunFolder::forget_run() const {
  remove_note();  // First, since a note alone would tell of a lost checkpoint.
  storage_.remove_all(checkpoints());
  std::error_code unless_empty;
  fs::remove(local_path(), unless_empty);
}

void RunFolder::remove_note() const { storage_.remove(path_ + "/" + note_name); }

}  // namespace weir
