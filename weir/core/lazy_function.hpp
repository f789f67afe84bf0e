// Calls into a C library that is loaded when it is first needed. Loading the clients of Kafka, PostgreSQL and HTTP
// takes as long as a small job, and a host that uses none of them need not have them.
#pragma once

#include <atomic>

namespace weir {

struct LazyLibrary {
  const char* file;     // such as "libpq.so.5"
  const char* package;  // Debian's, for the error

  /// Throws a permanent error if the library or the symbol is missing.
  void* find(const char* symbol) const;
};

template <class Function>
class LazyFunction {
 public:
  constexpr LazyFunction(const LazyLibrary& library, const char* name) : library_(library), name_(name) {}

  /// So it is called as the function itself is.
  operator Function*() const {  // NOLINT(google-explicit-constructor)
    Function* function = function_.load(std::memory_order_acquire);
    if (function == nullptr) [[unlikely]]
      function_ = function = reinterpret_cast<Function*>(library_.find(name_));
    return function;
  }

 private:
  const LazyLibrary& library_;
  const char* name_;
  mutable std::atomic<Function*> function_ = nullptr;
};

}  // namespace weir

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name that it declares
/// Within the current namespace, `name` then means the library's function of that name.
#define WEIR_LAZY(library, name) \
  inline constinit const ::weir::LazyFunction<decltype(::name)> name { library, #name }
// NOLINTEND(bugprone-macro-parentheses)
