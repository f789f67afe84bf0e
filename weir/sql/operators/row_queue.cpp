#include "weir/sql/operators/row_queue.hpp"

#include <algorithm>

namespace weir::sql {
namespace {

bool goes_before(const RowQueue::Row& one, const RowQueue::Row& other) {
  if (one.place.first != other.place.first) return one.place.first < other.place.first;
  if (one.hash != other.hash) return one.hash < other.hash;
  return one.key == other.key ? one.place.second < other.place.second : one.key.bytes() < other.key.bytes();
}

}  // namespace

bool RowQueue::begins_later(const std::unique_ptr<Run>& one, const std::unique_ptr<Run>& other) {
  return goes_before(other->head(), one->head());
}

void RowQueue::push(const Key& key, TimePlace place, std::uint64_t origin, std::string_view bytes) {
  constexpr std::size_t longest_run = 4096;
  constexpr std::size_t bytes_of_empty_run = 1024;
  const std::size_t added = sizeof(Row) + key.bytes().size() + bytes.size() + (open_ ? 0 : bytes_of_empty_run);
  if (!open_) open_ = std::make_unique<Run>();
  open_->rows.push_back({open_->keys.keep(key), key.hash(), place, origin, open_->text.store(bytes)});
  open_->earliest = std::min(open_->earliest, place.first);
  open_->memory_bytes += added;
  memory_bytes_ += added;
  if (open_->rows.size() == longest_run) seal();
}

void RowQueue::seal() {
  std::sort(open_->rows.begin(), open_->rows.end(),
            [](const Row& one, const Row& other) { return goes_before(one, other); });
  runs_.push_back(std::move(open_));
  std::ranges::push_heap(runs_, begins_later);
}

std::optional<Timestamp> RowQueue::earliest() const {
  if (!open_ && runs_.empty()) return std::nullopt;
  return std::min(open_ ? open_->earliest : end_of_time, runs_.empty() ? end_of_time : next()->place.first);
}

std::span<const RowQueue::Row> RowQueue::pop(Timestamp time, std::size_t count) {
  spent_.clear();
  popped_.clear();
  if (open_ && open_->earliest <= time) seal();
  while (popped_.size() < count && !runs_.empty() && next()->place.first <= time) {
    std::ranges::pop_heap(runs_, begins_later);
    Run& run = *runs_.back();
    // It goes on for as long as it is ahead of the next best run.
    do {
      popped_.push_back(run.rows[run.next++]);
    } while (popped_.size() < count && run.next < run.rows.size() && run.head().place.first <= time &&
             (runs_.size() == 1 || goes_before(run.head(), *next())));
    if (run.next < run.rows.size()) {
      std::ranges::push_heap(runs_, begins_later);
      continue;
    }
    memory_bytes_ -= run.memory_bytes;
    spent_.push_back(std::move(runs_.back()));
    runs_.pop_back();
  }
  return popped_;
}

}  // namespace weir::sql
