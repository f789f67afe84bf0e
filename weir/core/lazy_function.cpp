#include "weir/core/lazy_function.hpp"

#include <string>

#include <dlfcn.h>

#include "weir/core/error.hpp"

namespace weir {

void* LazyLibrary::find(const char* symbol) const {
  void* const library = ::dlopen(file, RTLD_NOW | RTLD_LOCAL);
  void* const found = library == nullptr ? nullptr : ::dlsym(library, symbol);
  if (found != nullptr) return found;
  throw_permanent(std::string(::dlerror()) + "; install the package " + package);
}

}  // namespace weir
