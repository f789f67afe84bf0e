// The base of operators that take each key's rows in event-time order, once the watermark has reached them.
//
// Most rows wait for less time than lies between two checkpoints. So they wait in a RowQueue, and become state, with a
// timer, only at a barrier or when the queue is full.
#pragma once

#include "weir/sql/operators/row_queue.hpp"

namespace weir::sql {

class InTimeOrder : public FrameOperator {
 protected:
  /// With `has_ttl`, the job's time to live applies to its keys.
  InTimeOrder(OperatorContext& context, const RowType& input, bool has_ttl);

  struct DueRow {
    std::string_view bytes;
    Timestamp time;
    std::uint64_t origin;
    bool awaits_peer;  // another row of this key and time is about to come
  };

  virtual void on_due(const Key& key, const DueRow& row) = 0;
  /// The key has been idle for its time to live.
  virtual void forget(const Key& key) = 0;
  /// A subclass's own timers have this tag.
  static constexpr std::int64_t own_tag = 1;
  virtual void on_own_timer(const Key& /*key*/, Timestamp /*time*/) {}

  /// The row is not late.
  void wait_for_watermark(const Batch& batch, std::size_t row);
  void keep_alive(const Key& key) {
    if (last_written_ != nullptr) note_write(key);
  }

 private:
  static constexpr std::int64_t ttl_tag = 2;

  bool on_time(TimeDomain domain, Timestamp time) final;
  std::optional<Timestamp> deadline(TimeDomain domain) const final;
  void on_timer(TimeDomain domain, const Key& key, const Timer& timer) final;
  void on_barrier(const Barrier& barrier) final;

  bool release_queued(Timestamp time);
  bool is_next_stored(const Key& key, Timestamp time) const;
  void note_write(const Key& key);
  void forget_if_idle(const Key& key, Timestamp now);

  RowsByTime stored_;
  RowQueue queue_;
  std::size_t queue_limit_;
  std::span<const RowQueue::Row> due_;  // out of the queue, and not yet handed on
  std::vector<Key> due_keys_;
  Duration ttl_;
  Table* last_written_ = nullptr;
};

}  // namespace weir::sql
