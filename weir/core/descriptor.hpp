// An owned POSIX file descriptor.
#pragma once

#include <string>
#include <string_view>
#include <utility>

namespace weir {

class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  /// open(2) with O_CLOEXEC. Throws if it fails.
  static Descriptor open(const std::string& path, int flags);

  int get() const { return number_; }

 private:
  int number_;
};

/// Writes all of `bytes`. `name` is what an error calls the destination.
void write_all(int descriptor, std::string_view bytes, const std::string& name);

}  // namespace weir
