// Rows in memory, by time, then by key, then in their order of arrival. It is not state. Rows come nearly in order, so
// it sorts them a run at a time, and merges the few runs that overlap.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "weir/sql/operators/frame_operator.hpp"

namespace weir::sql {

class RowQueue {
 public:
  struct Row {
    Key key;
    std::uint64_t hash;
    TimePlace place;
    std::uint64_t origin;
    std::string_view bytes;
  };

  void push(const Key& key, TimePlace place, std::uint64_t origin, std::string_view bytes);
  std::optional<Timestamp> earliest() const;
  /// Takes out up to `count` rows that are at or before `time`. They last until the next call.
  std::span<const Row> pop(Timestamp time, std::size_t count);
  /// The row that would follow those, if it is at or before that time, and perhaps otherwise.
  const Row* next() const { return runs_.empty() ? nullptr : &runs_.front()->head(); }
  std::size_t memory_bytes() const { return memory_bytes_; }

 private:
  struct Run {
    const Row& head() const { return rows[next]; }

    std::vector<Row> rows;
    std::size_t next = 0;
    Timestamp earliest = end_of_time;
    std::size_t memory_bytes = 0;
    KeyArena keys;
    TextArena text;
  };

  static bool begins_later(const std::unique_ptr<Run>& one, const std::unique_ptr<Run>& other);
  void seal();

  std::unique_ptr<Run> open_;
  std::vector<std::unique_ptr<Run>> runs_;  // a heap
  std::vector<std::unique_ptr<Run>> spent_;
  std::vector<Row> popped_;
  std::size_t memory_bytes_ = 0;
};

}  // namespace weir::sql
