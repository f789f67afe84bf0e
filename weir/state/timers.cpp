#include "weir/state/timers.hpp"

#include "weir/state/key_queue.hpp"
#include "weir/state/paged_map.hpp"

namespace weir {

// Each key's timers are a small ordered set. The queue holds about one entry for each key, no later than the key's
// earliest timer: so moving a timeout forward, the commonest use, does not touch the queue. Entries that have lost
// their timers stay in it until their time comes, or until they outnumber the rest.
class Timers::Implementation {
 public:
  Implementation(StateRegistry& registry, const std::string& name)
      : registry_(registry),
        by_key_(registry.table(name, type_of<Sets::Page>())),
        queued_times_(registry.scratch(type_of<Timestamp>())),
        queue_pages_(registry.scratch(KeyQueue::page_type())) {
    clear_queue();
  }

  void open() {
    clear_queue();
    Table::Scan scan(by_key_.table());
    for (Table::Chunk chunk; !(chunk = scan.next(256)).addresses.empty(); registry_.make_room()) {
      for (std::size_t i = 0; i < chunk.addresses.size(); ++i) {
        const auto& timers = chunk.values->as<Sets::Page>()[chunk.first_value + i].entries;
        if (chunk.addresses[i].sub == 0) ++keys_;
        if (!timers.empty()) enqueue(chunk.addresses[i].key, timers.front().first.time);
      }
    }
  }

  void tidy() {
    constexpr std::size_t few = 4096;
    if (queued_ > 3 * keys_ + few) open();
  }

  void set(const Key& key, const Timer& timer) {
    if (by_key_.empty(key)) ++keys_;
    by_key_.change(key, timer);
    enqueue(key, timer.time);
  }

  void erase(const Key& key, const Timer& timer) {
    if (by_key_.empty(key)) return;
    by_key_.erase(key, timer);
    if (by_key_.empty(key)) --keys_;
  }

  std::optional<Timestamp> earliest() const {
    return queue_->empty() ? std::nullopt : std::optional(queue_->earliest());
  }

  void prefetch(std::span<const Key> keys) {
    by_key_.prefetch(keys);
    queued_at_->prefetch(keys);
  }

  std::optional<Due> pop(Timestamp time, Upcoming upcoming) {
    while (!queue_->empty() && queue_->earliest() <= time) {
      const KeyQueue::Entry entry = queue_->pop(time, upcoming);
      --queued_;
      const Slot slot = queued_at_->find(entry.key);
      if (slot == no_slot || queued_at_->value<Timestamp>(slot) != entry.time)
        continue;  // It was queued earlier since.
      std::optional<Due> due;
      const Sets::Entry* first = by_key_.first(entry.key);
      if (first != nullptr && first->first.time == entry.time) {
        due = Due{entry.key, first->first};
        erase(entry.key, due->timer);
        first = by_key_.first(entry.key);
      }
      first != nullptr ? requeue(slot, entry.key, first->first.time) : queued_at_->erase(slot);
      if (due) return due;
    }
    return std::nullopt;
  }

 private:
  using Sets = PagedMap<Timer, Unit>;

  void clear_queue() {
    queued_times_.drop(0);
    queue_pages_.drop(0);
    queued_at_ = &queued_times_.at(0);
    queue_.emplace(queue_pages_.at(0), registry_.memory_budget());
    queued_ = keys_ = 0;
  }

  void enqueue(const Key& key, Timestamp time) {
    const Slot slot = queued_at_->find(key);
    if (slot == no_slot) return requeue(queued_at_->change(key), key, time);
    if (time < queued_at_->value<Timestamp>(slot)) requeue(slot, key, time);
  }

  void requeue(Slot slot, const Key& key, Timestamp time) {
    queued_at_->touch(slot);
    queued_at_->value<Timestamp>(slot) = time;
    queue_->push(time, key);
    ++queued_;
  }

  StateRegistry registry_;
  Sets by_key_;
  TableFamily& queued_times_;
  TableFamily& queue_pages_;
  Table* queued_at_ = nullptr;
  std::optional<KeyQueue> queue_;
  std::size_t queued_ = 0;
  std::size_t keys_ = 0;  // that have a timer
};

Timers::Timers(StateRegistry& registry, const std::string& name)
    : implementation_(std::make_unique<Implementation>(registry, name)) {}

Timers::~Timers() = default;

void Timers::open() { implementation_->open(); }

void Timers::tidy() { implementation_->tidy(); }

void Timers::set(const Key& key, const Timer& timer) { implementation_->set(key, timer); }

void Timers::erase(const Key& key, const Timer& timer) { implementation_->erase(key, timer); }

std::optional<Timestamp> Timers::earliest() const { return implementation_->earliest(); }

std::optional<Timers::Due> Timers::pop(Timestamp time, Upcoming upcoming) {
  return implementation_->pop(time, upcoming);
}

void Timers::prefetch(std::span<const Key> keys) { implementation_->prefetch(keys); }

}  // namespace weir
