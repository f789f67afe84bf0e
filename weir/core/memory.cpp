#include "weir/core/memory.hpp"

#include <memory>

#include <sys/mman.h>

namespace weir {

void* allocate_array(std::size_t bytes) {
  constexpr std::size_t huge_page = std::size_t{2} << 20U;
  void* const array = ::operator new(bytes);
  void* aligned = array;
  // Only whole huge pages inside the array, so that no memory becomes resident that it does not use.
  if (bytes >= 2 * huge_page && std::align(huge_page, huge_page, aligned, bytes) != nullptr) {
    ::madvise(aligned, bytes / huge_page * huge_page, MADV_HUGEPAGE);
  }
  return array;
}

std::size_t grown_capacity(std::size_t capacity, std::size_t value_bytes) {
  // Pages that a large array has not reached are not resident, while each move touches new ones. The upper bound keeps
  // the address space that is asked for within reason.
  const std::size_t mebibytes = capacity * value_bytes >> 20U;
  return capacity * (mebibytes >= 2 && mebibytes < 128 ? 8 : 2);
}

}  // namespace weir
