// Small files that one process keeps for itself: a lock against a second process, and a checksum against damage.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "weir/core/descriptor.hpp"
#include "weir/core/error.hpp"
#include "weir/core/storage.hpp"

namespace weir {

class LockHeld : public Error {
 public:
  explicit LockHeld(const std::string& message) : Error(ErrorKind::permanent, message) {}
};

/// Makes a folder that only this user can read. One that is in use already keeps the mode that it was given.
void create_private_folder(Storage& storage, const std::string& path);

/// Where the locks and scratch files of a folder go: the folder itself, or for a URL one in the user's state folder.
/// Those of folders that lie side by side do so too.
std::string local_twin(const std::string& folder);

/// JobManagers do not exclude each other, so that a frozen leader does not stand in the way of the next.
enum class LockHolder : std::uint8_t { sole, job_manager };

/// Locks a file and writes the process id into it. Throws the `refusal` if another process has it.
Descriptor hold_lock(Storage& storage, const std::string& path, const std::string& refusal,
                     LockHolder kind = LockHolder::sole);
/// Whether nobody else holds it, which then stays so: only then may its file be removed. Otherwise the lock may be
/// lost.
bool become_sole_holder(const Descriptor& lock);

void publish_checksummed(Storage& storage, const std::string& folder, const std::string& name, std::string_view body);
/// Nothing if there is no such file. If it is damaged, `throw_damaged` says so, with the remedy that fits.
std::optional<std::string> read_checksummed(Storage& storage, const std::string& path,
                                            void (*throw_damaged)(const std::string& path, const std::string& how));

}  // namespace weir
