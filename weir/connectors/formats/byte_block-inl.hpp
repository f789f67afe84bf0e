// Compares 64 bytes at a time. Highway compiles this once for each instruction set, hence the toggling guard.
#if defined(WEIR_BYTE_BLOCK_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef WEIR_BYTE_BLOCK_INL
#undef WEIR_BYTE_BLOCK_INL
#else
#define WEIR_BYTE_BLOCK_INL
#endif

#include <array>
#include <cstdint>
#include <string_view>

#include <hwy/highway.h>

/// For a lambda that is given blocks: it takes the instruction set of its function and becomes part of it.
#undef WEIR_BLOCK_VISITOR
#define WEIR_BLOCK_VISITOR __attribute__((always_inline)) HWY_ATTR

HWY_BEFORE_NAMESPACE();
namespace weir::HWY_NAMESPACE {

/// 64 bytes of a text, or fewer at its end.
class ByteBlock {
 public:
  static constexpr std::size_t size = 64;

  /// Calls `visit(offset, block)` for each block of `text` from `offset` on, while it returns true.
  template <class Visit>
  static HWY_INLINE void for_each(std::string_view text, std::size_t offset, Visit visit) {
    for (; offset + size <= text.size(); offset += size) {
      if (!visit(offset, ByteBlock(text.data() + offset, ~std::uint64_t{0}))) return;
    }
    if (offset >= text.size()) return;
    std::array<char, size> tail{};
    const std::size_t count = text.copy(tail.data(), size, offset);
    visit(offset, ByteBlock(tail.data(), (std::uint64_t{1} << count) - 1));
  }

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
  ByteBlock(const char* bytes, std::uint64_t present) : bytes_(bytes), present_(present) {}

  const char* bytes_;
  std::uint64_t present_;
};

}  // namespace weir::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
