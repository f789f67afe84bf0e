// The names on a simulated disk: those that programs see, and those that a power cut would leave.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "weir/core/function_ref.hpp"

namespace weir {

struct SimulatedFile {
  std::string bytes;
  std::size_t synced = 0;
  std::int64_t modified_nanos = 0;
};

/// Paths are absolute and normal.
class SimulatedNames {
 public:
  /// Neither a file nor a folder: the name was removed, which also covers a real file beneath it.
  struct Entry {
    std::shared_ptr<SimulatedFile> file;
    bool is_folder = false;

    bool exists() const { return file != nullptr || is_folder; }
  };
  using Entries = std::map<std::string, Entry>;

  static std::string parent_of(const std::string& path);
  /// What all paths inside `folder` start with.
  static std::string inside(const std::string& folder) { return folder == "/" ? folder : folder + "/"; }

  const Entries& visible() const { return visible_; }

  /// Sets all of `entries` in one atomic step, which is not durable yet.
  void change(Entries entries);
  void change_durably(Entries entries);
  void sync_folder(const std::string& folder);
  /// Undoes the changes that are not durable, but for those that `survives` picks and those that they rest on.
  void power_cut(FunctionRef<bool()> survives);

 private:
  void persist(FunctionRef<bool(const Entries&)> chosen);

  Entries visible_;
  Entries durable_;
  std::vector<Entries> unsynced_;  // in order
};

}  // namespace weir
