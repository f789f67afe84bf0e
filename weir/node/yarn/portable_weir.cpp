#include "weir/node/yarn/portable_weir.hpp"

#include <algorithm>
#include <filesystem>
#include <span>

#include <dlfcn.h>
#include <link.h>
#include <spdlog/spdlog.h>

#include "weir/connectors/lazy_libraries.hpp"
#include "weir/core/error.hpp"
#include "weir/core/storage.hpp"

namespace weir::yarn {
namespace {

constexpr const char* loader_name = "lib/ld.so";
constexpr const char* shipment_folder = "weir/";  // in a container, as Containers.java names it

/// So that they, and all that they need, are among the loaded objects.
void load_lazy_libraries() {
  libcurl.find("curl_easy_init");  // No session runs without it, since its jobs are kept on HDFS.
  for (const LazyLibrary& library : lazy_libraries) {
    if (::dlopen(library.file, RTLD_LAZY | RTLD_LOCAL) != nullptr) continue;
    spdlog::warn("this host lacks the package {}, so the session's jobs cannot use {}", library.package, library.file);
  }
}

/// The program is the first.
std::vector<dl_phdr_info> loaded_objects() {
  std::vector<dl_phdr_info> objects;
  const auto note = [](dl_phdr_info* object, std::size_t /*size*/, void* list) {
    static_cast<std::vector<dl_phdr_info>*>(list)->push_back(*object);
    return 0;
  };
  ::dl_iterate_phdr(note, &objects);
  return objects;
}

/// Returns the path of the loader that the binary named before.
std::string name_shipped_loader(std::string& binary, const dl_phdr_info& program) {
  std::string path = std::string(shipment_folder) + loader_name;
  for (const auto& header : std::span(program.dlpi_phdr, program.dlpi_phnum)) {
    if (header.p_type != PT_INTERP || header.p_filesz <= path.size()) continue;
    std::string before = binary.substr(header.p_offset, header.p_filesz - 1);
    path.resize(header.p_filesz);
    binary.replace(header.p_offset, header.p_filesz, path);
    return before;
  }
  throw_permanent("this build of Weir has no room for the path of a loader, so it cannot go to other hosts");
}

}  // namespace

void add_portable_weir(Shipment& shipment) {
  load_lazy_libraries();
  const std::vector<dl_phdr_info> objects = loaded_objects();
  std::string binary = local_storage().read_all("/proc/self/exe");
  const std::string loader = name_shipped_loader(binary, objects.front());
  shipment.add_bytes("weir", binary);
  for (const dl_phdr_info& object : objects) {
    const std::filesystem::path path = object.dlpi_name;
    if (!path.has_parent_path()) continue;  // the program, or the kernel's vDSO
    shipment.add_file(path == loader ? loader_name : "lib/" + path.filename().string(), path);
  }
}

}  // namespace weir::yarn
