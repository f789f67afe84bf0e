// How the runtime's large and hot arrays are allocated.
#pragma once

#include <cstddef>
#include <new>
#include <type_traits>
#include <vector>

namespace weir {

/// As operator new. A large array is accessed at random, so it asks for huge pages.
void* allocate_array(std::size_t bytes);

/// The capacity that follows a full array's, in values of `value_bytes`.
std::size_t grown_capacity(std::size_t capacity, std::size_t value_bytes);

/// For trivially copyable values. resize() leaves the new ones unwritten, since the caller is about to fill them.
template <class T>
struct ArrayAllocator {
  static_assert(std::is_trivially_copyable_v<T>);
  using value_type = T;

  T* allocate(std::size_t count) { return static_cast<T*>(allocate_array(count * sizeof(T))); }
  void deallocate(T* values, std::size_t /*count*/) { ::operator delete(values); }
  void construct(T* /*value*/) {}
  bool operator==(const ArrayAllocator&) const = default;
};

template <class T>
using Array = std::vector<T, ArrayAllocator<T>>;

}  // namespace weir
