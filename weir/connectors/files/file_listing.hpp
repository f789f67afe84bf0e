// Finds the files that a source's path stands for.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "weir/core/environment.hpp"

namespace weir {

struct ListedFile {
  std::string path;
  std::uint64_t size = 0;
  std::int64_t modified_nanos = 0;

  /// Changes when the contents do.
  std::string version() const { return std::to_string(size) + "@" + std::to_string(modified_nanos); }
};

/// The files of a file's path, a folder or a glob, in the order of their names. Throws a usage error if the path does
/// not exist or, unless `may_be_empty`, if the glob matches nothing.
std::vector<ListedFile> list_files(Storage& storage, const std::string& path, bool may_be_empty);

/// Holds back the files of a watched path while they are being written. Any thread may call it.
class SettledFiles {
 public:
  /// Those of `files` that have not changed for `quiet`. Throws if one that it has given before has changed, since the
  /// job would never read the change.
  std::vector<ListedFile> select(std::vector<ListedFile> files, Duration quiet, Environment& environment);

 private:
  struct Sighting {
    std::string version;
    Instant since;
    bool is_settled = false;
  };

  std::mutex mutex_;
  std::map<std::string, Sighting> sightings_;
};

}  // namespace weir
