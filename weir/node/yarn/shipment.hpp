// The files that the launcher uploads for every container.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "weir/core/descriptor.hpp"

namespace weir::yarn {

class Shipment {
 public:
  void add_file(const std::string& name, const std::string& path) { files_[name] = path; }
  /// The bytes stay in memory, in a file that the launcher inherits, so that they reach no disk of this host.
  void add_bytes(const std::string& name, std::string_view bytes);

  /// The path here of each name in a container.
  const std::map<std::string, std::string>& files() const { return files_; }

 private:
  std::map<std::string, std::string> files_;
  std::vector<Descriptor> held_;
};

}  // namespace weir::yarn
