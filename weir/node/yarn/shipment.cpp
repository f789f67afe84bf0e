#include "weir/node/yarn/shipment.hpp"

#include <cerrno>

#include <sys/mman.h>

#include "weir/core/error.hpp"

namespace weir::yarn {

void Shipment::add_bytes(const std::string& name, std::string_view bytes) {
  const int file = held_.emplace_back(::memfd_create(name.c_str(), 0)).get();
  if (file < 0) throw_system("hold " + name + " in memory", errno);
  write_all(file, bytes, name);
  add_file(name, "/proc/self/fd/" + std::to_string(file));
}

}  // namespace weir::yarn
