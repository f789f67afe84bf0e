// Hive-style partition folders: which `field=value/` folders a record belongs in.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "weir/core/type.hpp"

namespace weir {

/// Appends `text` with %XX in place of each byte that has a meaning in a path, in a partition or in a hidden name.
void append_path_escaped(std::string& out, std::string_view text);

class PartitionPath {
 public:
  /// Throws a usage error unless each name is a field of `type` that holds a single value.
  PartitionPath(const Type& type, const std::vector<std::string>& field_names);

  bool is_partitioned() const { return !levels_.empty(); }
  /// Such as "/day=2019-03-01/borough=Queens". Valid until the next call.
  const std::string& of(const void* record);

 private:
  struct Level {
    const Field* field;
    std::string prefix;  // "/name="
  };

  std::vector<Level> levels_;
  std::string value_;
  std::string path_;
};

}  // namespace weir
