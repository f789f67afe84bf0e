#include "weir/node/guarded_files.hpp"

#include <cerrno>
#include <filesystem>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "weir/core/encoding.hpp"
#include "weir/core/error.hpp"
#include "weir/core/path.hpp"
#include "weir/core/settings.hpp"
#include "weir/core/text.hpp"

namespace weir {
namespace {

bool is_unlinked(const Descriptor& file) {
  struct ::stat status {};
  return ::fstat(file.get(), &status) == 0 && status.st_nlink == 0;
}

}  // namespace

void create_private_folder(Storage& storage, const std::string& path) {
  storage.create_folders(path);
  if (storage.list(path).empty()) storage.make_private(path);
}

std::string local_twin(const std::string& folder) {
  if (!is_url(folder)) return folder;
  const std::filesystem::path url = canonical_path(folder);
  return std::filesystem::absolute(Settings().checkpoint_folder) /
         ("remote-" + format_id(checksum(url.parent_path().native()))) / url.filename();
}

Descriptor hold_lock(Storage& storage, const std::string& path, const std::string& refusal, LockHolder kind) {
  const bool is_sole = kind == LockHolder::sole;
  Descriptor file;
  // The last holder may remove the file between its opening and its locking.
  while (file.get() < 0 || is_unlinked(file)) {
    storage.create_folders(std::filesystem::path(path).parent_path());
    file = Descriptor::open(path, O_RDWR | O_CREAT);
    if (::flock(file.get(), (is_sole ? LOCK_EX : LOCK_SH) | LOCK_NB) == 0) continue;
    if (errno != EWOULDBLOCK) throw_system("lock " + path, errno);
    const std::string holder = storage.read_all(path);
    throw LockHeld(fmt::format("{}, in {}; wait for it or stop it", refusal,
                               holder.empty() ? "another process" : "process " + holder));
  }
  if (::ftruncate(file.get(), 0) != 0) throw_system("write " + path, errno);
  write_all(file.get(), std::to_string(::getpid()) + (is_sole ? "" : ", the JobManager of a cluster"), path);
  return file;
}

bool become_sole_holder(const Descriptor& lock) {
  // A shared lock lapses while it is converted, so another holder may remove the file meanwhile.
  return ::flock(lock.get(), LOCK_EX | LOCK_NB) == 0 && !is_unlinked(lock);
}

void publish_checksummed(Storage& storage, const std::string& folder, const std::string& name, std::string_view body) {
  ByteWriter out;
  out.write_fixed(checksum(body));
  out.write(body);
  storage.publish(folder, name, out.view());
}

std::optional<std::string> read_checksummed(Storage& storage, const std::string& path,
                                            void (*throw_damaged)(const std::string& path, const std::string& how)) {
  if (!storage.stat(path)) return std::nullopt;
  const std::string bytes = storage.read_all(path);
  if (bytes.size() < sizeof(std::uint64_t)) throw_damaged(path, "it is cut short");
  ByteReader in(bytes);
  const auto expected = in.read_fixed<std::uint64_t>();
  if (expected != checksum(in.rest())) throw_damaged(path, "it is cut short or its checksum is wrong");
  return std::string(in.rest());
}

}  // namespace weir
