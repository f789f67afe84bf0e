// The folder that --savepoint names. It may hold what the same run has put there, so that the command can be repeated.
#pragma once

#include <set>
#include <string>

#include "weir/core/storage.hpp"

namespace weir {

class SavepointTarget {
 public:
  /// Touches nothing. `run` is empty for a run that has not begun.
  SavepointTarget(Storage& storage, std::string folder, std::string run);

  /// Throws unless the folder is new, or holds nothing but the run's own whole or unfinished savepoint.
  void check() const;
  /// Checks again, and marks the folder as the run's. An earlier savepoint stays whole until the new manifest is there.
  void claim();
  /// Ends a claim, if there is one. Once a new savepoint `is_whole`, this removes what only the earlier one needed.
  void release(bool is_whole);

 private:
  std::string path_of(const std::string& name) const { return folder_ + "/" + name; }
  std::string marker() const { return ".unfinished-" + run_; }
  bool holds_only_its_own() const;

  Storage& storage_;
  std::string folder_;
  std::string run_;
  bool is_claimed_ = false;
  std::set<std::string> earlier_segments_;
};

}  // namespace weir
