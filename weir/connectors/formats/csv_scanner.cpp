#include "weir/connectors/formats/csv_scanner.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>
#include <utility>

#include "weir/connectors/formats/lines.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "weir/connectors/formats/csv_scanner.cpp"
#include <hwy/foreach_target.h>

#include "weir/connectors/formats/byte_block-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace weir::HWY_NAMESPACE {

/// Works out which bytes are within quotes, a block at a time. Quotes are taken to pair up, and only those that do not
/// touch a separator are looked at one by one.
class QuoteTracker {
 public:
  QuoteTracker(std::string_view bytes, char delimiter, char quote, CsvIndex& index)
      : bytes_(bytes), delimiter_(delimiter), quote_(quote), index_(index) {}

  HWY_INLINE std::uint64_t quoted_bytes(std::size_t offset, std::uint64_t quotes, std::uint64_t separators) {
    index_.has_quotes = true;
    const std::uint64_t carry = index_.ends_in_quotes ? ~std::uint64_t{0} : 0;
    std::uint64_t inside = running_parity(quotes) ^ carry;
    for (std::uint64_t checked = 0;;) {
      const std::uint64_t may_open = (separators | (quotes & ~inside)) << 1U | (offset == after_close_ ? 1U : 0U);
      const std::uint64_t doubtful = quotes & inside & ~may_open & ~checked;
      if (doubtful == 0) break;
      const std::uint64_t first = doubtful & -doubtful;
      checked |= first;
      if (!starts_cell(offset + std::countr_zero(first))) {
        quotes ^= first;
        inside ^= -first;
      }
    }
    const std::uint64_t closes = quotes & ~inside;
    for (std::uint64_t doubtful = closes & ~((separators | quotes) >> 1U); doubtful != 0; doubtful &= doubtful - 1) {
      const std::size_t quote = offset + std::countr_zero(doubtful);
      if (!may_close(quote)) index_.misquotes.push_back(static_cast<std::uint32_t>(quote));
    }
    if (closes >> 63U != 0) after_close_ = offset + ByteBlock::size;
    index_.ends_in_quotes = inside >> 63U != 0;
    return inside;
  }

 private:
  static std::uint64_t running_parity(std::uint64_t bits) {
    HWY_UNROLL(6)
    for (unsigned shift = 1; shift < 64; shift *= 2) bits ^= bits << shift;
    return bits;
  }
  bool is_separator(char byte) const { return byte == delimiter_ || byte == '\n' || byte == '\r'; }
  bool is_padding(char byte) const { return byte == ' ' && byte != delimiter_; }

  bool starts_cell(std::size_t quote) const {
    while (quote > 0 && is_padding(bytes_[quote - 1])) --quote;
    return quote == 0 || is_separator(bytes_[quote - 1]);
  }
  bool may_close(std::size_t quote) const {
    std::size_t next = quote + 1;
    if (next < bytes_.size() && bytes_[next] == quote_) return true;
    while (next < bytes_.size() && is_padding(bytes_[next])) ++next;
    return next == bytes_.size() || is_separator(bytes_[next]);
  }

  std::string_view bytes_;
  char delimiter_;
  char quote_;
  CsvIndex& index_;
  std::size_t after_close_ = 0;
};

/// As std::countr_zero, whose result for zero GCC 12 works out again after the instruction has given it.
HWY_INLINE std::uint64_t trailing_zeros(std::uint64_t bits) {
#if HWY_ARCH_X86_64 && HWY_TARGET <= HWY_AVX2
  return _tzcnt_u64(bits);
#else
  return std::countr_zero(bits);
#endif
}

/// Writes `base` plus the index of each set bit, six at a time and at least `rounds` times: fewer branches that cannot
/// be predicted pay for the surplus.
HWY_INLINE void write_positions(std::uint32_t* out, std::uint32_t base, std::uint64_t bits, int rounds) {
  do {
    HWY_UNROLL(6)
    for (int i = 0; i < 6; ++i) {
      *out++ = base + static_cast<std::uint32_t>(trailing_zeros(bits));
      bits &= bits - 1;
    }
  } while (--rounds > 0 || HWY_UNLIKELY(bits != 0));
}

void index_rows(std::string_view bytes, char delimiter, std::optional<char> quote, std::size_t limit, CsvIndex& index) {
  const char quote_byte = quote.value_or('"');
  const std::uint64_t quote_mask = quote ? ~std::uint64_t{0} : 0;
  QuoteTracker tracker(bytes, delimiter, quote_byte, index);
  const bool had_long_cells = index.start_count > 1 && index.starts[index.start_count - 1] > 20 * index.start_count;
  const int rounds = had_long_cells ? 1 : 2;
  std::size_t start_count = 1;
  std::size_t row_count = 0;
  std::uint32_t* const rows = index.rows.data() + 1;
  ByteBlock::for_each(bytes, 0, [&](std::size_t offset, ByteBlock block) WEIR_BLOCK_VISITOR {
    std::uint64_t ends = block.find('\n', '\r');
    std::uint64_t separators = ends | block.find(delimiter);
    if (const std::uint64_t quotes = block.find(quote_byte) & quote_mask; quotes != 0 || index.ends_in_quotes) {
      separators &= ~tracker.quoted_bytes(offset, quotes, separators);
      ends &= separators;
    }
    const std::size_t needed = start_count + CsvIndex::surplus;
    if (HWY_UNLIKELY(needed > index.starts.size())) index.starts.resize(2 * needed);
    write_positions(&index.starts[start_count], static_cast<std::uint32_t>(offset + 1), separators, rounds);
    // The first entry is written even if no row ends here, which spares a branch that cannot be predicted.
    std::uint32_t* row = rows + row_count;
    row_count += hwy::PopCount(ends);
    do {
      *row++ = static_cast<std::uint32_t>(start_count + hwy::PopCount(separators & (ends - 1) & ~ends));
      ends &= ends - 1;
    } while (ends != 0);
    start_count += hwy::PopCount(separators);
    return row_count < limit;
  });
  index.start_count = start_count;
  index.row_count = row_count;
}

/// Copies `text` without the first quote of each pair, and returns the new size. It reads and writes up to a block
/// beyond the ends, since a copy of a fixed size needs no call.
std::size_t undouble(std::string_view text, char quote, char* out) {
  constexpr std::size_t step = 32;
  std::size_t size = 0;
  std::size_t from = 0;
  const auto copy_up_to = [&](std::size_t end) WEIR_BLOCK_VISITOR {
    std::size_t done = 0;
    do {
      std::memcpy(out + size + done, text.data() + from + done, step);
    } while ((done += step) < end - from);
    size += end - from;
  };
  const std::string_view blocks(text.data(), hwy::RoundUpTo(text.size(), ByteBlock::size));
  ByteBlock::for_each(blocks, 0, [&](std::size_t offset, ByteBlock block) WEIR_BLOCK_VISITOR {
    for (std::uint64_t quotes = block.find(quote); quotes != 0; quotes &= quotes - 1) {
      const std::size_t place = offset + trailing_zeros(quotes);
      if (place + 1 >= text.size()) return false;
      if (place == from && from > 0) continue;  // the second of a pair
      copy_up_to(place);
      from = place + 1;
    }
    return true;
  });
  copy_up_to(text.size());
  return size;
}

}  // namespace weir::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weir {
namespace {

HWY_EXPORT(index_rows);
HWY_EXPORT(undouble);

/// The scanner's grammar as a state machine, which can stop and go on at any byte.
class CsvGrammar {
 public:
  enum class Event : std::uint8_t { none, cell_end, row_end, misquote };

  CsvGrammar(char delimiter, CsvDialect dialect, bool in_quotes)
      : delimiter_(delimiter), dialect_(dialect), state_(in_quotes ? State::quoted : State::row_start) {}

  bool in_quotes() const { return state_ == State::quoted; }

  Event step(char byte) {
    if (std::exchange(is_escaped_, false)) return Event::none;
    if (byte == dialect_.escape && byte != dialect_.quote && state_ != State::comment) {
      is_escaped_ = true;
      return move_to(in_quotes() ? State::quoted : State::unquoted);
    }
    if (in_quotes()) return move_to(byte == dialect_.quote ? State::after_quote : State::quoted);
    if (byte == '\n' || byte == '\r') return move_to(State::row_start, Event::row_end);
    if (state_ == State::comment) return Event::none;
    if (byte == delimiter_) return move_to(State::cell_start, Event::cell_end);
    if (state_ == State::unquoted) return Event::none;
    if (byte == ' ') return move_to(state_ == State::after_quote ? State::closed : state_);
    if (byte == dialect_.quote && state_ != State::closed) return move_to(State::quoted);
    if (byte == '#' && dialect_.has_comments && state_ == State::row_start) return move_to(State::comment);
    return move_to(State::unquoted, state_ >= State::after_quote ? Event::misquote : Event::none);
  }

 private:
  enum class State : std::uint8_t { row_start, cell_start, comment, unquoted, quoted, after_quote, closed };

  Event move_to(State state, Event event = Event::none) {
    state_ = state;
    return event;
  }

  char delimiter_;
  CsvDialect dialect_;
  State state_;
  bool is_escaped_ = false;
};

class CsvEndFinder final : public EndFinder {
 public:
  CsvEndFinder(char delimiter, bool in_quotes, CsvDialect dialect)
      : grammar_(delimiter, dialect, in_quotes), dialect_(dialect) {}

  std::size_t find(std::string_view bytes) override {
    if (!grammar_.in_quotes() && !dialect_.escape) {
      // Without a quote, the first line end is that of the row.
      const std::size_t end = find_line_end(bytes);
      if (end != std::string_view::npos &&
          bytes.substr(0, end).find(dialect_.quote.value_or('\n')) == std::string_view::npos) {
        grammar_.step(bytes[end]);
        return end + 1;
      }
    }
    for (std::size_t i = 0; i < bytes.size(); ++i) {
      if (grammar_.in_quotes() && dialect_.quote && !dialect_.escape) i = bytes.find(*dialect_.quote, i);
      if (i == std::string_view::npos) break;
      if (grammar_.step(bytes[i]) == CsvGrammar::Event::row_end) return i + 1;
    }
    return std::string_view::npos;
  }

 private:
  CsvGrammar grammar_;
  CsvDialect dialect_;
};

void index_bytewise(std::string_view bytes, CsvGrammar grammar, std::size_t limit, CsvIndex& index) {
  using Event = CsvGrammar::Event;
  index.start_count = 1;
  index.row_count = 0;
  for (std::uint32_t offset = 0; offset < bytes.size() && index.row_count < limit; ++offset) {
    const Event event = grammar.step(bytes[offset]);
    if (event == Event::misquote) index.misquotes.push_back(offset);
    if (event != Event::cell_end && event != Event::row_end) continue;
    if (index.start_count + CsvIndex::surplus > index.starts.size()) index.starts.resize(2 * index.starts.size());
    if (event == Event::row_end) index.rows[++index.row_count] = static_cast<std::uint32_t>(index.start_count);
    index.starts[index.start_count++] = offset + 1;
  }
  index.has_quotes = true;
  index.ends_in_quotes = grammar.in_quotes();
}

}  // namespace

void CsvScanner::scan(std::string_view bytes, char delimiter, bool is_last, std::size_t limit) {
  bytes_ = bytes.substr(0, std::numeric_limits<std::int32_t>::max());
  index_.rows.resize(std::max(index_.rows.size(), limit + CsvIndex::surplus));
  index_.starts.resize(std::max(index_.starts.size(), CsvIndex::surplus));
  index_.misquotes.clear();
  index_.has_quotes = index_.ends_in_quotes = false;
  if (dialect_.escape || dialect_.has_comments) {
    index_bytewise(bytes_, CsvGrammar(delimiter, dialect_, false), limit, index_);
  } else {
    HWY_DYNAMIC_DISPATCH(index_rows)(bytes_, delimiter, dialect_.quote, limit, index_);
  }
  if (index_.row_count >= limit) {
    index_.row_count = limit;
  } else if (is_last && bytes_.size() == bytes.size() && bytes_in(size()) < bytes.size()) {
    index_.starts[index_.start_count] = static_cast<std::uint32_t>(bytes.size() + 1);
    index_.rows[++index_.row_count] = static_cast<std::uint32_t>(index_.start_count);
  }
}

std::size_t CsvScanner::bytes_in(std::size_t count) const {
  return std::min<std::size_t>(index_.starts[index_.rows[count]], bytes_.size());
}

const char* CsvScanner::check_quotes(const CsvRow& row) const {
  const std::uint32_t end = row.starts[row.size];
  if (end > bytes_.size() && index_.ends_in_quotes) {
    return "a quote is never closed, so the record takes the rest of the input; close it";
  }
  const auto misquote = std::ranges::lower_bound(index_.misquotes, row.starts[0]);
  if (misquote == index_.misquotes.end() || *misquote >= end) return nullptr;
  return "text follows a closing quote; write a quote within a quoted cell as two quotes";
}

std::string_view CsvScanner::unquote(std::string_view cell) {
  const std::size_t open = cell.find_first_not_of(' ');
  if (open == std::string_view::npos || cell[open] != dialect_.quote) return unescape(cell, {});
  cell.remove_prefix(open + 1);
  cell = cell.substr(0, cell.rfind(*dialect_.quote));
  if (cell.find(*dialect_.quote) == std::string_view::npos) return unescape(cell, {});
  constexpr std::ptrdiff_t block = 64;
  if (dialect_.escape || bytes_.end() - cell.end() < block) return unescape(cell, dialect_.quote);
  unquoted_.resize(std::max(unquoted_.size(), cell.size() + block));
  return {unquoted_.data(), HWY_DYNAMIC_DISPATCH(undouble)(cell, *dialect_.quote, unquoted_.data())};
}

/// Resolves escapes, and pairs of `doubled`.
std::string_view CsvScanner::unescape(std::string_view cell, std::optional<char> doubled) {
  if (!doubled && (!dialect_.escape || cell.find(*dialect_.escape) == std::string_view::npos)) return cell;
  unquoted_.clear();
  for (std::size_t i = 0; i < cell.size(); ++i) {
    const bool is_escape = cell[i] == dialect_.escape;
    if ((is_escape || cell[i] == doubled) && i + 1 < cell.size()) ++i;
    const std::size_t named = is_escape ? std::string_view("nrt0").find(cell[i]) : std::string_view::npos;
    unquoted_ += named == std::string_view::npos ? cell[i] : "\n\r\t"[named];
  }
  return unquoted_;
}

std::unique_ptr<EndFinder> make_csv_end_finder(char delimiter, bool in_quotes, CsvDialect dialect) {
  return std::make_unique<CsvEndFinder>(delimiter, in_quotes, dialect);
}

}  // namespace weir
#endif
