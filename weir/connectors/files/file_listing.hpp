// Finds the files that a source's path stands for.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "weir/core/environment.hpp"
#include "weir/operators/split_version.hpp"

namespace weir {

struct ListedFile {
  std::string path;
  std::uint64_t size = 0;
  std::int64_t modified_nanos = 0;
  SplitVersion version;
  std::string tag;  // as in FileInfo
};

/// The files of a file's path, a folder or a glob, in the order of their names. Throws a usage error if the path does
/// not exist or, unless `may_be_empty`, if the glob matches nothing.
std::vector<ListedFile> list_files(Storage& storage, const std::string& path, bool may_be_empty);

/// For files whose order matters. If their names count without leading zeros, puts `c2` before `c10`. Others stay in
/// name order, which is also right for hexadecimal numbers of one width.
void order_by_numbers(std::vector<ListedFile>& files);

/// What tells a file from one that takes its name later. Empty if `storage` cannot say, or the file is gone.
std::string file_identity(Storage& storage, const std::string& path);

/// Follows the files of a watched path while they are being written. Any thread may call it.
class SettledFiles {
 public:
  /// Lists `path` with full versions. A file is settled once it is not empty and has not changed for `quiet`.
  std::vector<ListedFile> list(const std::string& path, Duration quiet, Environment& environment);

 private:
  struct Sighting {
    SplitVersion version;
    Instant since;
  };

  std::mutex mutex_;
  std::map<std::string, Sighting> sightings_;
};

}  // namespace weir
