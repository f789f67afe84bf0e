// What the general and grid window operators keep for each key's window: an accumulator, or the records themselves.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "weir/operators/output.hpp"
#include "weir/operators/windows/aggregation.hpp"
#include "weir/state/paged_list.hpp"

namespace weir {

/// A key's window is known here by a number, which stays while a session grows.
class WindowContents {
 public:
  virtual ~WindowContents() = default;

  /// Chooses the set of tables that the calls below work on.
  virtual void enter(std::int64_t space) = 0;
  /// Removes such a set whole.
  virtual void drop(std::int64_t space) = 0;
  virtual void add(const Key& key, std::int64_t window, const Batch& batch, std::size_t row) = 0;
  /// Appends the contents of `from` to those of `into`, and clears them.
  virtual void merge(const Key& key, std::int64_t into, std::int64_t from) = 0;
  /// Emits the result, unless the window is empty. If `is_last`, the contents are about to be cleared.
  virtual void fire(const Key& key, std::int64_t window, const Window& bounds, bool is_last, Output& output) = 0;
  virtual void clear(const Key& key, std::int64_t window) = 0;
  /// For window 0 of each key.
  virtual void prefetch(std::span<const Key> keys) = 0;
};

using ContentsFactory = std::function<std::unique_ptr<WindowContents>(StateRegistry&)>;

ContentsFactory aggregated_contents(AggregationSpec aggregation);

/// A record in a window, as an evictor sees it.
template <Record T>
struct Stamped {
  T record{};
  Timestamp time;
  WEIR_RECORD_INSIDE(Stamped, record, time)
};

/// Removes records from a window's list, which is in arrival order.
template <Record T>
using Evictor = std::function<void(std::vector<Stamped<T>>&)>;

/// An evictor that keeps the last `count` records.
inline auto keep_last(std::size_t count) {
  return [count](auto& records) {
    if (records.size() > count) records.erase(records.begin(), records.end() - static_cast<std::ptrdiff_t>(count));
  };
}

/// An evictor that keeps the records less than `span` older than the newest.
inline auto keep_recent(Duration span) {
  return [span](auto& records) {
    Timestamp newest = start_of_time;
    for (const auto& entry : records) newest = std::max(newest, entry.time);
    std::erase_if(records, [&](const auto& entry) { return entry.time <= saturating_add(newest, -span); });
  };
}

/// The records of one input, in arrival order.
template <Record T>
class RecordLists {
 public:
  RecordLists(StateRegistry& state, const std::string& name)
      : tables_(state.tables(name, type_of<ListPage<Stamped<T>>>())) {}

  void enter(std::int64_t space) { table_ = &tables_.at(space); }
  void drop(std::int64_t space) { tables_.drop(space); }

  void add(const Key& key, std::int64_t window, const Batch& batch, std::size_t row) {
    lists().append(key, window, {batch.rows.as<T>()[row], batch.times[row]});
  }
  std::vector<Stamped<T>> take(const Key& key, std::int64_t window) { return lists().take(key, window); }
  void append(const Key& key, std::int64_t window, std::vector<Stamped<T>> entries) {
    for (Stamped<T>& entry : entries) lists().append(key, window, std::move(entry));
  }
  Column read(const Key& key, std::int64_t window, bool may_take) {
    Column records(type_of<T>());
    if (may_take) {
      for (Stamped<T>& entry : take(key, window)) records.emplace<T>(std::move(entry.record));
    } else {
      lists().for_each(key, window, [&](const Stamped<T>& entry) { records.emplace<T>(entry.record); });
    }
    return records;
  }
  void clear(const Key& key, std::int64_t window) { lists().clear(key, window); }
  void prefetch(std::span<const Key> keys) { lists().prefetch(keys); }

 private:
  PagedList<Stamped<T>> lists() const { return PagedList<Stamped<T>>(*table_); }

  TableFamily& tables_;
  Table* table_ = nullptr;
};

/// Emits for a window, given its records.
using ListFunction = std::function<void(const Key&, const Window&, Column& records, Output&)>;

/// Folds a window's records when it fires, for an aggregate behind an evictor.
ListFunction aggregate_list(AggregationSpec aggregation);

template <Record T>
class ListedContents final : public WindowContents {
 public:
  ListedContents(StateRegistry& state, ListFunction function, Evictor<T> before, Evictor<T> after)
      : records_(state, "window records"),
        function_(std::move(function)),
        before_(std::move(before)),
        after_(std::move(after)) {}

  void add(const Key& key, std::int64_t window, const Batch& batch, std::size_t row) override {
    records_.add(key, window, batch, row);
  }
  void merge(const Key& key, std::int64_t into, std::int64_t from) override {
    records_.append(key, into, records_.take(key, from));
  }
  void fire(const Key& key, std::int64_t window, const Window& bounds, bool is_last, Output& output) override {
    evict(before_, key, window);
    Column records = records_.read(key, window, is_last);
    if (!records.empty()) function_(key, bounds, records, output);
    evict(after_, key, window);
  }
  void enter(std::int64_t space) override { records_.enter(space); }
  void drop(std::int64_t space) override { records_.drop(space); }
  void clear(const Key& key, std::int64_t window) override { records_.clear(key, window); }
  void prefetch(std::span<const Key> keys) override { records_.prefetch(keys); }

 private:
  void evict(const Evictor<T>& evictor, const Key& key, std::int64_t window) {
    if (!evictor) return;
    std::vector<Stamped<T>> entries = records_.take(key, window);
    evictor(entries);
    records_.append(key, window, std::move(entries));
  }

  RecordLists<T> records_;
  ListFunction function_;
  Evictor<T> before_;
  Evictor<T> after_;
};

/// Emits for a window, given the records of both inputs. It may move from the columns.
using GroupsFunction = std::function<void(const Key&, const Window&, Column& left, Column& right, Output&)>;

enum class JoinKind : std::uint8_t { inner, left, right, full };
/// Calls `pair` for every two records, and with null for the partner of an unmatched one, yielding in between.
GroupsFunction join_groups(JoinKind kind, std::function<void(const void* left, const void* right, Column& out)> pair);

template <Record Left, Record Right>
class CoGroupContents final : public WindowContents {
 public:
  CoGroupContents(StateRegistry& state, GroupsFunction function)
      : left_(state, "left records"), right_(state, "right records"), function_(std::move(function)) {}

  void add(const Key& key, std::int64_t window, const Batch& batch, std::size_t row) override {
    batch.input == 0 ? left_.add(key, window, batch, row) : right_.add(key, window, batch, row);
  }
  void merge(const Key& key, std::int64_t into, std::int64_t from) override {
    left_.append(key, into, left_.take(key, from));
    right_.append(key, into, right_.take(key, from));
  }
  void fire(const Key& key, std::int64_t window, const Window& bounds, bool is_last, Output& output) override {
    Column left = left_.read(key, window, is_last);
    Column right = right_.read(key, window, is_last);
    if (!left.empty() || !right.empty()) function_(key, bounds, left, right, output);
  }
  void enter(std::int64_t space) override {
    left_.enter(space);
    right_.enter(space);
  }
  void drop(std::int64_t space) override {
    left_.drop(space);
    right_.drop(space);
  }
  void clear(const Key& key, std::int64_t window) override {
    left_.clear(key, window);
    right_.clear(key, window);
  }
  void prefetch(std::span<const Key> keys) override {
    left_.prefetch(keys);
    right_.prefetch(keys);
  }

 private:
  RecordLists<Left> left_;
  RecordLists<Right> right_;
  GroupsFunction function_;
};

}  // namespace weir
