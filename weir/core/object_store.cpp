#include "weir/core/object_store.hpp"

#include "weir/core/error.hpp"

namespace weir {

std::unique_ptr<WritableFile> ObjectStore::reopen(const std::string& path) {
  throw_permanent("cannot append to " + path + ", since it is in an object store");
}

void ObjectStore::rename(const std::string& from, const std::string& /*to*/) {
  throw_permanent("cannot rename " + from + ", since it is in an object store");
}

}  // namespace weir
