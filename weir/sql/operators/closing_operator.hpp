// The base of GROUP BY, regular joins and top-N. Each is written once, and runs in one of three ways.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "weir/operators/timed_operator.hpp"
#include "weir/sql/data/frame.hpp"
#include "weir/state/timers.hpp"

namespace weir::sql {

/// When an operator's results are final.
enum class Closing : std::uint8_t {
  never,   // so it emits changes as it goes
  window,  // when the watermark passes the window of its rows, whose timestamps are that window's last moment
  end,     // when its input has ended, in batch mode
};

/// Its state lies in one table of each family for each open window, and a window that closes is dropped whole.
class ClosingOperator : public TimedOperator {
 public:
  ClosingOperator(OperatorContext& context, Closing closing);

  void open() override;

 protected:
  /// Rows of one input and one window.
  struct Piece {
    Frame rows;
    std::span<const Key> keys;
    std::size_t input = 0;
    std::int64_t space = 0;
    const Column* partials = nullptr;  // in place of `rows`, from a combiner
    std::size_t first_partial = 0;
  };

  /// Takes rows from `first` on, at least one. Returns the first that it did not take.
  virtual std::size_t take(const Piece& piece, std::size_t first) = 0;
  /// Emits some of a closed window's results. Returns whether they are all out.
  virtual bool close_some(std::int64_t space) = 0;
  /// Forgets what the key has that was last written at or before `cutoff`. Returns whether anything is left.
  virtual bool expire(const Key& key, Timestamp last_written, Timestamp cutoff) = 0;

  TableFamily& tables(const std::string& name, const Type& type);
  void emit(Frame frame, std::int64_t space);
  Closing closing() const { return closing_; }
  bool has_ttl() const { return expiry_.has_value(); }

 private:
  struct Expiry {
    Expiry(Table& times, StateRegistry& state) : last_written(times), timers(state, "expiry") {}

    Table& last_written;
    Timers timers;
  };
  struct Pending {
    Piece piece;
    std::vector<Key> own_keys;
    std::size_t next = 0;
  };

  std::size_t on_rows(Batch& batch, std::size_t first, std::size_t end) final;
  bool on_time(TimeDomain domain, Timestamp time) final;
  std::optional<Timestamp> deadline(TimeDomain domain) const final;
  bool has_windows() const final { return true; }

  void split_by_window(Batch& batch, std::size_t first, std::size_t end);
  std::optional<std::int64_t> first_space() const;
  Timestamp closing_time(std::int64_t space) const {
    return closing_ == Closing::window ? from_millis(space) : end_of_time;
  }
  void note_writes(std::span<const Key> keys);
  bool expire_due(Timestamp now);

  Closing closing_;
  Duration ttl_;
  std::optional<Expiry> expiry_;
  std::vector<TableFamily*> families_;
  std::deque<Pending> pending_;
  std::vector<Slot> slots_;
};

}  // namespace weir::sql
