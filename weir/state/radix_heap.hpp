// A priority queue by time, for times that mostly lie ahead of the last one taken. A binary heap of millions misses the
// cache at every level; here an entry only moves a few times from the end of one array to the end of another.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <utility>
#include <vector>

#include "weir/core/time.hpp"

namespace weir {

/// An Entry has a member `time`.
template <class Entry>
class RadixHeap {
 public:
  bool empty() const { return size_ == 0; }
  std::size_t size() const { return size_; }

  Timestamp earliest() const {
    if (!past_.empty()) return past_.front().time;
    return present_.empty() ? ahead_[std::countr_zero(filled_)].earliest : now_;
  }

  void push(const Entry& entry) {
    ++size_;
    if (entry.time >= now_) return place(entry);
    past_.push_back(entry);
    std::ranges::push_heap(past_, std::greater(), &Entry::time);
  }

  Entry pop() {
    --size_;
    std::vector<Entry>& from = past_.empty() ? present_ : past_;
    if (!past_.empty()) std::ranges::pop_heap(past_, std::greater(), &Entry::time);
    if (from.empty()) advance();
    const Entry entry = from.back();
    from.pop_back();
    return entry;
  }

  /// In no order.
  std::vector<Entry> take_all() {
    std::vector<Entry> all = std::move(past_);
    all.insert(all.end(), present_.begin(), present_.end());
    for (const Bucket& bucket : ahead_) all.insert(all.end(), bucket.entries.begin(), bucket.entries.end());
    *this = {};
    return all;
  }

 private:
  struct Bucket {
    std::vector<Entry> entries;
    Timestamp earliest = end_of_time;
  };

  void place(const Entry& entry) {
    if (entry.time == now_) return present_.push_back(entry);
    const int bit = 63 - std::countl_zero(static_cast<std::uint64_t>(to_millis(entry.time) ^ to_millis(now_)));
    ahead_[bit].entries.push_back(entry);
    ahead_[bit].earliest = std::min(ahead_[bit].earliest, entry.time);
    filled_ |= std::uint64_t{1} << bit;
  }

  void advance() {
    constexpr std::size_t kept_capacity = 1024;
    Bucket& nearest = ahead_[std::countr_zero(filled_)];
    filled_ &= filled_ - 1;
    now_ = std::exchange(nearest.earliest, end_of_time);
    for (const Entry& entry : nearest.entries) place(entry);
    nearest.entries.clear();
    if (nearest.entries.capacity() > kept_capacity) nearest.entries.shrink_to_fit();
  }

  Timestamp now_ = start_of_time;
  std::vector<Entry> past_;  // a binary heap
  std::vector<Entry> present_;
  std::array<Bucket, 64> ahead_;  // by the highest bit in which their time differs from now_
  std::uint64_t filled_ = 0;
  std::size_t size_ = 0;
};

}  // namespace weir
