// Compares 64 bytes at a time. Highway compiles this once for each instruction set, hence the toggling guard.
#if defined(WEIR_BYTE_BLOCK_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef WEIR_BYTE_BLOCK_INL
#undef WEIR_BYTE_BLOCK_INL
#else
#define WEIR_BYTE_BLOCK_INL
#endif

#include <array>
#include <cstdint>
#include <cstring>
#include <string_view>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace weir::HWY_NAMESPACE {

/// The 64 bytes of a text from some offset on, or fewer at its end.
class ByteBlock {
 public:
  static constexpr std::size_t size = 64;

  HWY_INLINE ByteBlock(std::string_view text, std::size_t offset) : bytes_(text.data() + offset) {
    if (const std::size_t left = text.size() - offset; HWY_UNLIKELY(left < size)) {
      tail_.fill(' ');
      bytes_ = static_cast<const char*>(std::memcpy(tail_.data(), bytes_, left));
      present_ = (std::uint64_t{1} << left) - 1;
    }
  }
  ByteBlock(const ByteBlock&) = delete;
  ByteBlock& operator=(const ByteBlock&) = delete;

  /// Bit i is set if byte i is one of `wanted`.
  template <class... Chars>
  HWY_INLINE std::uint64_t find(Chars... wanted) const {
    namespace hn = hwy::HWY_NAMESPACE;
    const hn::CappedTag<std::uint8_t, size> tag;
    std::uint64_t found = 0;
    HWY_UNROLL(4)
    for (std::size_t lane = 0; lane < size; lane += hn::Lanes(tag)) {
      const auto bytes = hn::LoadU(tag, reinterpret_cast<const std::uint8_t*>(bytes_) + lane);
      auto matches = hn::FirstN(tag, 0);
      ((matches = hn::Or(matches, hn::Eq(bytes, hn::Set(tag, static_cast<std::uint8_t>(wanted))))), ...);
      std::uint64_t bits = 0;
      hn::StoreMaskBits(tag, matches, reinterpret_cast<std::uint8_t*>(&bits));
      found |= bits << lane;
    }
    return found & present_;
  }

 private:
  const char* bytes_;
  std::uint64_t present_ = ~std::uint64_t{0};
  std::array<char, size> tail_;
};

}  // namespace weir::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
