#include "weir/sql/operators/row_stacks.hpp"

#include <unordered_set>

#include "weir/sql/operators/closing_operator.hpp"
#include "weir/sql/operators/row_buffer.hpp"

namespace weir::sql {
namespace {

class RowStacks : public ClosingOperator {
 public:
  RowStacks(OperatorContext& context, const RowType& row)
      : ClosingOperator(context, Closing::never),
        heights_(context.state().table("row counts", type_of<std::int64_t>())),
        rows_(context.state().table("rows", type_of<std::string>(), Scope::keyed, describe(row))),
        results_(row) {}

 protected:
  std::int64_t height(const Key& key) {
    const Slot slot = heights_.find(key);
    return slot == no_slot ? 0 : heights_.value<std::int64_t>(slot);
  }
  /// The oldest row is at 1.
  std::string at(const Key& key, std::int64_t place) { return rows_.value<std::string>(rows_.find(key, place)); }
  void put(const Key& key, std::int64_t place, std::string row) {
    rows_.value<std::string>(rows_.change(key, place)) = std::move(row);
  }
  void push(const Key& key, std::string row) {
    put(key, ++heights_.value<std::int64_t>(heights_.change(key)), std::move(row));
  }
  void pop(const Key& key) {
    const Slot slot = heights_.change(key);
    const std::int64_t place = heights_.value<std::int64_t>(slot)--;
    rows_.erase(rows_.find(key, place));
    if (place == 1) heights_.erase(slot);
  }
  std::optional<std::string> top(const Key& key) {
    const std::int64_t place = height(key);
    return place == 0 ? std::nullopt : std::optional(at(key, place));
  }

  std::string row_as_bytes(const Frame& rows, std::size_t row) { return std::string(encode_(rows, row)); }

  void add_result(std::string_view row, Change change) {
    results_.add(row);
    changes_.push_back(change);
  }
  void emit_results() {
    Frame out = results_.take();
    out.changes = std::exchange(changes_, {});
    emit(std::move(out), 0);
  }

 private:
  bool close_some(std::int64_t /*space*/) final { return true; }
  bool expire(const Key& key, Timestamp last_written, Timestamp cutoff) final {
    if (last_written > cutoff) return true;
    while (height(key) > 0) pop(key);
    return false;
  }

  Table& heights_;
  Table& rows_;
  RowBuffer results_;
  RowEncoder encode_;
  std::vector<Change> changes_;
};

class Upsert final : public RowStacks {
 public:
  using RowStacks::RowStacks;

 private:
  std::size_t take(const Piece& piece, std::size_t /*first*/) override {
    std::vector<std::pair<Key, std::optional<std::string>>> touched;  // each with the row that it showed before
    std::unordered_set<std::string_view> seen;
    for (std::size_t row = 0; row < piece.rows.size; ++row) {
      const Key& key = piece.keys[row];
      if (seen.insert(key.bytes()).second) touched.emplace_back(key, top(key));
      std::string bytes = row_as_bytes(piece.rows, row);
      piece.rows.weight(row) > 0 ? push(key, std::move(bytes)) : remove(key, bytes);
    }
    for (const auto& [key, before] : touched) {
      const std::optional<std::string> after = top(key);
      if (before == after) continue;
      if (before) add_result(*before, after ? Change::update_before : Change::remove);
      if (after) add_result(*after, before ? Change::update_after : Change::insert);
    }
    emit_results();
    return piece.rows.size;
  }

  void remove(const Key& key, const std::string& row) {
    const std::int64_t last = height(key);
    std::int64_t place = last;
    while (place > 0 && at(key, place) != row) --place;
    // The row has expired, or is older than the job. Its key may still be in the table.
    if (last == 0) add_result(row, Change::remove);
    if (place == 0) return;
    for (; place < last; ++place) put(key, place, at(key, place + 1));
    pop(key);
  }
};

class KeyTracking final : public RowStacks {
 public:
  KeyTracking(OperatorContext& context, const RowType& row, bool deletes_by_key)
      : RowStacks(context, row), deletes_by_key_(deletes_by_key) {}

 private:
  std::size_t take(const Piece& piece, std::size_t /*first*/) override {
    for (std::size_t row = 0; row < piece.rows.size; ++row) {
      const Key& key = piece.keys[row];
      const Change change = piece.rows.change(row);
      const std::optional<std::string> current = top(key);
      std::string bytes = row_as_bytes(piece.rows, row);
      if (retracts(change)) {
        // Without a current row, it has expired or is older than the log.
        if (current || !deletes_by_key_) add_result(current.value_or(bytes), change);
        if (current) pop(key);
      } else if (current != bytes) {
        if (current) add_result(*current, Change::update_before);
        add_result(bytes, current ? Change::update_after : change);
        current ? put(key, 1, std::move(bytes)) : push(key, std::move(bytes));
      }
    }
    emit_results();
    return piece.rows.size;
  }

  bool deletes_by_key_;
};

class Recall final : public RowStacks {
 public:
  using RowStacks::RowStacks;

 private:
  std::size_t take(const Piece& piece, std::size_t /*first*/) override {
    for (std::size_t row = 0; row < piece.rows.size; ++row) {
      const Key& key = piece.keys[row];
      const bool adds = piece.rows.weight(row) > 0;
      const std::optional<std::string> recalled = adds ? std::nullopt : top(key);
      std::string bytes = recalled ? *recalled : row_as_bytes(piece.rows, row);
      add_result(bytes, piece.rows.change(row));
      if (adds) push(key, std::move(bytes));
      if (recalled) pop(key);
    }
    emit_results();
    return piece.rows.size;
  }
};

}  // namespace

OperatorFactory upsert_operator(RowType row) {
  return [row = std::move(row)](OperatorContext& context) { return std::make_unique<Upsert>(context, row); };
}

OperatorFactory key_tracking_operator(RowType row, bool deletes_by_key) {
  return [row = std::move(row), deletes_by_key](OperatorContext& context) {
    return std::make_unique<KeyTracking>(context, row, deletes_by_key);
  };
}

OperatorFactory recall_operator(RowType row) {
  return [row = std::move(row)](OperatorContext& context) { return std::make_unique<Recall>(context, row); };
}

}  // namespace weir::sql
