#include "weir/connectors/formats/lines.hpp"

#include <algorithm>
#include <bit>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "weir/connectors/formats/lines.cpp"
#include <hwy/foreach_target.h>

#include "weir/connectors/formats/byte_block-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace weir::HWY_NAMESPACE {

std::size_t first_end(std::string_view bytes) {
  std::size_t first = std::string_view::npos;
  ByteBlock::for_each(bytes, 0, [&](std::size_t offset, ByteBlock block) WEIR_BLOCK_VISITOR {
    const std::uint64_t ends = block.find('\n', '\r');
    if (ends != 0) first = offset + std::countr_zero(ends);
    return ends == 0;
  });
  return first;
}

std::uint64_t count_ends(std::string_view bytes, bool after_cr) {
  std::uint64_t count = 0;
  std::uint64_t carry = after_cr ? 1 : 0;
  ByteBlock::for_each(bytes, 0, [&](std::size_t /*offset*/, ByteBlock block) WEIR_BLOCK_VISITOR {
    const std::uint64_t returns = block.find('\r');
    count += hwy::PopCount(returns | (block.find('\n') & ~(returns << 1U | carry)));
    carry = returns >> 63U;
    return true;
  });
  return count;
}

/// Fills `lines` from `used` on and advances it. Returns the number of lines.
std::size_t split_lines(std::string_view bytes, std::size_t& used, std::span<std::string_view> lines) {
  std::size_t count = 0;
  std::size_t start = used;
  ByteBlock::for_each(bytes, start, [&](std::size_t offset, ByteBlock block) WEIR_BLOCK_VISITOR {
    for (std::uint64_t ends = block.find('\n', '\r'); ends != 0 && count < lines.size(); ends &= ends - 1) {
      const std::size_t end = offset + std::countr_zero(ends);
      if (end < start) continue;  // the LF of a CRLF
      lines[count++] = {bytes.data() + start, end - start};
      start = end + (bytes[end] == '\r' && end + 1 < bytes.size() && bytes[end + 1] == '\n' ? 2 : 1);
    }
    return count < lines.size();
  });
  used = start;
  return count;
}

}  // namespace weir::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weir {

HWY_EXPORT(first_end);
HWY_EXPORT(count_ends);
HWY_EXPORT(split_lines);

std::size_t find_line_end(std::string_view bytes) { return HWY_DYNAMIC_DISPATCH(first_end)(bytes); }

void LineCount::add(std::string_view bytes) {
  if (bytes.empty()) return;
  lines += HWY_DYNAMIC_DISPATCH(count_ends)(bytes, after_cr);
  after_cr = bytes.back() == '\r';
}

bool LineSplitter::split(std::size_t limit) {
  start_ = used_;
  count_ = HWY_DYNAMIC_DISPATCH(split_lines)(bytes_, used_, std::span(lines_).first(std::min(limit, lines_.size())));
  if (count_ == 0 && limit > 0 && is_last_ && used_ < bytes_.size()) {
    lines_[count_++] = bytes_.substr(used_);
    used_ = bytes_.size();
  }
  return count_ > 0;
}

}  // namespace weir
#endif
