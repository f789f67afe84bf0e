#include "weir/state/sorter.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include <fmt/format.h>

namespace weir {
namespace {

struct Entry {
  std::string_view order;
  std::uint16_t group = 0;
  std::string_view payload;

  static Entry read(ByteReader& in) { return {in.read_sized(), in.read_fixed<std::uint16_t>(), in.read_sized()}; }
};

using OrderPrefix = std::array<std::uint64_t, 2>;

OrderPrefix prefix_of(std::string_view order) {
  OrderPrefix words{};
  order.size() >= sizeof words ? void(std::memcpy(words.data(), order.data(), sizeof words))
                               : void(order.copy(reinterpret_cast<char*>(words.data()), order.size()));
  return {__builtin_bswap64(words[0]), __builtin_bswap64(words[1])};
}

__uint128_t as_number(const OrderPrefix& prefix) { return __uint128_t{prefix[0]} << 64U | prefix[1]; }

}  // namespace

/// Reads one run, a page at a time.
class Sorter::Cursor {
 public:
  Cursor(Table& pages, SortedRun run, std::size_t rank, GroupRange own, const std::string& own_format)
      : pages_(pages), run_(std::move(run)), rank_(rank), own_(own), is_own_format_(run_.format == own_format) {
    load_page();
    rest_.read(run_.next_byte);
  }

  std::string_view order() const { return entry_.order; }
  std::string_view payload() const { return entry_.payload; }
  const std::string* other_format() const { return is_own_format_ ? nullptr : &run_.format; }
  std::size_t rank() const { return rank_; }
  /// The run, from the current entry on.
  const SortedRun& unread() const { return run_; }

  bool advance() {
    do {
      if (rest_.at_end() && !turn_page()) return false;
      run_.next_byte = page_.size() - rest_.rest().size();
      entry_ = Entry::read(rest_);
    } while (!is_own(entry_.group));
    prefix_ = as_number(prefix_of(entry_.order));
    return true;
  }

  static bool is_after(const std::unique_ptr<Cursor>& a, const std::unique_ptr<Cursor>& b) {
    if (a->prefix_ != b->prefix_) return a->prefix_ > b->prefix_;
    return std::tie(a->entry_.order, a->rank_) > std::tie(b->entry_.order, b->rank_);
  }

 private:
  bool is_own(std::uint16_t group) const {
    if (group == this_subtask_only) return !run_.rescaled;
    return run_.groups.contains(group == every_group ? own_.first : group);
  }

  Slot page_slot() {
    KeyArena arena;
    return pages_.find(arena.make(run_.id), run_.next_page);
  }

  void load_page() { rest_ = ByteReader(page_ = pages_.value<std::string>(page_slot())); }

  bool turn_page() {
    // After a rescale, another cursor may still need the page.
    if (!run_.rescaled) pages_.erase(page_slot());
    if (++run_.next_page == run_.pages) return false;
    load_page();
    return true;
  }

  Table& pages_;
  SortedRun run_;
  std::size_t rank_;
  GroupRange own_;
  bool is_own_format_;
  std::string page_;
  ByteReader rest_{{}};
  Entry entry_;
  __uint128_t prefix_ = 0;
};

Sorter::Sorter(StateRegistry& registry, const std::string& name, std::string format)
    : registry_(registry),
      pages_(registry.tables(name, type_of<std::string>(), Scope::overlapping)),
      runs_(registry.list(name + " runs", type_of<SortedRun>(), Scope::overlapping)),
      format_(std::move(format)),
      // A run is sorted in one go, so it is kept to some milliseconds of work.
      buffer_limit_(std::min(registry.memory_budget() / 16, std::size_t{16} << 20U)) {}

Sorter::~Sorter() = default;

void Sorter::open() {
  const GroupRange own = registry_.groups();
  Column restored = std::exchange(runs_, Column(runs_.type()));
  std::ranges::stable_sort(restored.as<SortedRun>(), {}, &SortedRun::id);
  for (SortedRun& run : restored.as<SortedRun>()) {
    run.rescaled = run.rescaled || run.groups != own;
    run.groups = run.groups.intersection(own);
    if (!run.groups.empty()) runs_.emplace<SortedRun>(std::move(run));
  }
}

void Sorter::add(std::string_view order, std::string_view payload, std::uint16_t group) {
  buffered_.push_back({prefix_of(order), buffer_.size()});
  buffer_.write_sized(order);
  buffer_.write_fixed(group);
  buffer_.write_sized(payload);
  if (buffer_.size() + 2 * buffered_.size() * sizeof(Buffered) > buffer_limit_) make_run();
}

void Sorter::seal() {
  if (!merging_) return make_run();
  pass_given_entry();
  std::vector<const Cursor*> cursors(heap_.size());
  std::ranges::transform(heap_, cursors.begin(), &std::unique_ptr<Cursor>::get);
  std::ranges::sort(cursors, {}, &Cursor::rank);
  runs_.clear();
  for (const Cursor* cursor : cursors) runs_.emplace<SortedRun>(cursor->unread());
}

/// Deals the entries out by the first eight bits in which their prefixes differ, and compares only within small piles.
void Sorter::sort_buffered(std::span<Buffered> entries, std::span<Buffered> spare) const {
  constexpr std::size_t few = 32;
  const auto is_before = [this](const Buffered& a, const Buffered& b) {
    if (as_number(a.prefix) != as_number(b.prefix)) [[likely]]
      return as_number(a.prefix) < as_number(b.prefix);
    const auto key = [&](const Buffered& x) {
      return std::pair(ByteReader(buffer_.view().substr(x.offset)).read_sized(), x.offset);
    };
    return key(a) < key(b);
  };
  if (std::ranges::is_sorted(entries, is_before)) return;
  __uint128_t differing = 0;
  for (const Buffered& entry : entries) differing |= as_number(entry.prefix) ^ as_number(entries[0].prefix);
  if (entries.size() <= few || differing == 0) return void(std::ranges::sort(entries, is_before));

  const std::size_t word = differing >> 64U != 0 ? 0 : 1;
  const auto bits = static_cast<std::uint64_t>(word == 0 ? differing >> 64U : differing);
  const int shift = std::max(56 - std::countl_zero(bits), 0);
  const auto pile_of = [=](const Buffered& entry) { return entry.prefix[word] >> shift & 0xffU; };
  std::array<std::uint32_t, 256> ends{};
  for (const Buffered& entry : entries) ++ends[pile_of(entry)];
  std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), 0U);
  for (const Buffered& entry : entries) spare[ends[pile_of(entry)]++] = entry;
  std::ranges::copy(spare.first(entries.size()), entries.begin());
  for (std::uint32_t first = 0; const std::uint32_t end : ends) {
    if (end - first > 1) sort_buffered(entries.subspan(first, end - first), spare);
    first = end;
  }
}

void Sorter::make_run() {
  if (buffered_.empty()) return;
  spare_.resize(buffered_.size());
  sort_buffered(buffered_, spare_);

  SortedRun run{.groups = registry_.groups(), .format = format_};
  run.id = fmt::format("{:012}-{:010}-{}", registry_.restored_checkpoint(), runs_made_++, run.groups.first);
  KeyArena arena;
  const Key key = arena.make(run.id);
  Table& pages = pages_.at(0);
  // The merge holds a page of every run.
  const std::size_t page_bytes = std::max<std::size_t>(buffer_limit_ / 1024, 1024);
  ByteWriter page;
  for (const Buffered& entry : buffered_) {
    if (constexpr std::ptrdiff_t lead = 16; &buffered_.back() - &entry >= lead) {
      const char* const ahead = buffer_.data() + (&entry)[lead].offset;
      __builtin_prefetch(ahead);
      __builtin_prefetch(ahead + 48);
    }
    const std::string_view from = buffer_.view().substr(entry.offset);
    ByteReader in(from);
    Entry::read(in);
    page.write(from.substr(0, from.size() - in.rest().size()));
    if (page.size() < page_bytes && &entry != &buffered_.back()) continue;
    pages.value<std::string>(pages.change(key, run.pages++)) = page.view();
    page.clear();
  }
  runs_.emplace<SortedRun>(std::move(run));
  buffer_.clear();
  buffered_.clear();
}

void Sorter::begin_merge() {
  make_run();
  buffer_ = {};
  buffered_ = std::vector<Buffered>();
  spare_ = std::vector<Buffered>();
  for (const SortedRun& run : runs_.as<SortedRun>()) {
    auto cursor = std::make_unique<Cursor>(pages_.at(0), run, heap_.size(), registry_.groups(), format_);
    if (cursor->advance()) heap_.push_back(std::move(cursor));
  }
  std::ranges::make_heap(heap_, Cursor::is_after);
  merging_ = true;
}

void Sorter::pass_given_entry() {
  if (!std::exchange(has_given_, false)) return;
  if (!heap_.front()->advance()) {
    std::swap(heap_.front(), heap_.back());
    heap_.pop_back();
  }
  // The first cursor sinks to its place, which is half the work of a pop and a push.
  for (std::size_t place = 0, child = 1; child < heap_.size(); place = child, child = 2 * child + 1) {
    if (child + 1 < heap_.size() && Cursor::is_after(heap_[child], heap_[child + 1])) ++child;
    if (!Cursor::is_after(heap_[place], heap_[child])) break;
    std::swap(heap_[place], heap_[child]);
  }
}

std::string_view Sorter::order() const { return heap_.front()->order(); }

bool Sorter::next_starts_with(std::string_view prefix) {
  pass_given_entry();
  return !heap_.empty() && order().starts_with(prefix);
}

const std::string* Sorter::other_format() const { return heap_.front()->other_format(); }

std::optional<std::string_view> Sorter::next() {
  merging_ ? pass_given_entry() : begin_merge();
  has_given_ = !heap_.empty();
  if (has_given_) return heap_.front()->payload();
  merging_ = false;
  runs_.clear();
  pages_.drop(0);
  return std::nullopt;
}

}  // namespace weir
