#include "weir/sql/operators/rank.hpp"

#include <algorithm>
#include <deque>

#include "weir/sql/operators/row_buffer.hpp"
#include "weir/state/paged_map.hpp"

namespace weir::sql {
namespace {

struct Ranked {
  std::string_view order;
  std::string_view row;
  std::uint32_t source = Vector::no_row;  // of a row in the batch that has not been encoded yet
  std::int64_t rank = 0;
};

/// Best first.
using Ranking = std::vector<Ranked>;

struct Copies {
  std::int64_t count = 0;
  std::int64_t order_size = 0;
};
WEIR_RECORD(Copies, count, order_size)

/// By the bytes of their order and then their own.
using AllRows = PagedMap<std::string, Copies>;

class RankOperator final : public ClosingOperator {
 public:
  RankOperator(OperatorContext& context, RankSpec spec)
      : ClosingOperator(context, spec.closing),
        spec_(std::move(spec)),
        tables_(spec_.takes_changes ? tables("all rows", type_of<AllRows::Page>())
                                    : tables("best rows", type_of<std::string>())),
        results_(spec_.input) {}

 private:
  /// The rank of what comes after `before`.
  std::int64_t next_rank(std::span<const Ranked> before, std::string_view order) const {
    if (spec_.kind == OverCall::Kind::row_number || before.empty()) return std::ssize(before) + 1;
    if (before.back().order == order) return before.back().rank;
    return spec_.kind == OverCall::Kind::rank ? std::ssize(before) + 1 : before.back().rank + 1;
  }

  /// Numbers the rows from `from` on, and drops those beyond the last rank.
  void renumber(Ranking& ranking, std::size_t from) const {
    for (std::size_t index = from; index < ranking.size(); ++index) {
      ranking[index].rank = next_rank({ranking.data(), index}, ranking[index].order);
      if (ranking[index].rank > spec_.last) return ranking.resize(index);
    }
  }

  void parse(std::string_view packed, Ranking& ranking) const {
    ranking.clear();
    for (ByteReader in(packed); !in.at_end();) {
      const std::string_view order = in.read_sized();
      ranking.push_back({order, in.read_sized(), Vector::no_row, next_rank(ranking, order)});
    }
  }

  std::size_t take(const Piece& piece, std::size_t /*first*/) override {
    const std::size_t count = piece.rows.size;
    orders_.clear();
    order_ends_.assign(1, 0);
    for (std::size_t row = 0; row < count; ++row) {
      write_order(spec_.order, spec_.input, piece.rows.columns, row, orders_);
      order_ends_.push_back(orders_.size());
    }
    // Each key's rows are chained in their order.
    keys_.clear();
    keys_.reserve(count);
    slots_.resize(count);
    keys_.insert(piece.keys, 0, slots_.data());
    first_of_key_.assign(keys_.size(), Vector::no_row);
    next_of_key_.resize(count);
    for (auto row = static_cast<std::uint32_t>(count); row-- > 0;)
      next_of_key_[row] = std::exchange(first_of_key_[slots_[row]], row);

    Table& table = tables_.at(piece.space);
    table.prefetch(
        piece.keys, spec_.takes_changes ? nullptr : +[](const void* packed) {
          const std::string& rows = *static_cast<const std::string*>(packed);
          for (std::size_t at = 0; at < std::min<std::size_t>(rows.size(), 256); at += 64)
            __builtin_prefetch(&rows[at]);
        });
    for (Slot key = 0; key < keys_.size(); ++key) {
      spec_.takes_changes ? apply_changes(table, key, piece.rows) : add_rows(table, key, piece.rows);
    }
    emit_results(piece.space);
    return count;
  }

  std::string_view order_of(std::uint32_t row) const {
    return orders_.view().substr(order_ends_[row], order_ends_[row + 1] - order_ends_[row]);
  }

  void add_rows(Table& table, Slot key, const Frame& rows) {
    Slot slot = table.find(keys_[key].key);
    parse(slot == no_slot ? std::string_view() : table.value<std::string>(slot), before_);
    after_ = before_;
    bool is_changed = false;
    for (std::uint32_t row = first_of_key_[key]; row != Vector::no_row; row = next_of_key_[row]) {
      const std::string_view order = order_of(row);
      // Most rows are worse than the last of a full ranking.
      if (!after_.empty() && after_.back().rank >= spec_.last && order > after_.back().order) continue;
      const auto place = spec_.prefers_later ? std::ranges::lower_bound(after_, order, {}, &Ranked::order)
                                             : std::ranges::upper_bound(after_, order, {}, &Ranked::order);
      const auto index = static_cast<std::size_t>(place - after_.begin());
      if (next_rank({after_.data(), index}, order) > spec_.last) continue;
      after_.insert(place, {order, {}, row});
      renumber(after_, index);
      is_changed = true;
    }
    if (!is_changed) return;
    packed_.clear();
    for (const Ranked& entry : after_) {
      packed_.write_sized(entry.order);
      packed_.write_sized(entry.source != Vector::no_row ? encode_(rows, entry.source) : entry.row);
    }
    if (closing() == Closing::never) {
      parse(packed_.view(), after_);
      add_differences();
    }
    slot == no_slot ? void(slot = table.change(keys_[key].key)) : table.touch(slot);
    // A string that grows in place would double, and there may be millions.
    std::string& stored = table.value<std::string>(slot);
    packed_.size() <= stored.capacity() ? void(stored = packed_.view()) : std::string(packed_.view()).swap(stored);
  }

  void apply_changes(Table& table, Slot key, const Frame& rows) {
    const AllRows all(table);
    const Key& owner = keys_[key].key;
    texts_.clear();
    read_best(all, owner, before_);
    for (std::uint32_t row = first_of_key_[key]; row != Vector::no_row; row = next_of_key_[row]) {
      scratch_.clear();
      scratch_.write(order_of(row));
      write_row(rows.columns, row, scratch_);
      const std::string bytes(scratch_.view());
      Copies& copies = all.change(owner, bytes);
      copies = {copies.count + rows.weight(row), std::ssize(order_of(row))};
      if (copies.count <= 0) all.erase(owner, bytes);
    }
    read_best(all, owner, after_);
    add_differences();
  }

  void read_best(const AllRows& all, const Key& owner, Ranking& ranking) {
    ranking.clear();
    all.scan(owner, nullptr, [&](const AllRows::Entry& entry) {
      const std::string_view bytes = texts_.emplace_back(entry.first);
      const std::string_view order = bytes.substr(0, static_cast<std::size_t>(entry.second.order_size));
      for (std::int64_t copy = 0; copy < entry.second.count; ++copy) {
        const std::int64_t rank = next_rank(ranking, order);
        if (rank > spec_.last) return false;
        ranking.push_back({order, bytes.substr(order.size()), Vector::no_row, rank});
      }
      return true;
    });
  }

  std::span<Ranked> shown(Ranking& ranking) const {
    return {std::ranges::lower_bound(ranking, spec_.first, {}, &Ranked::rank), ranking.end()};
  }

  void add_differences() {
    const std::span<Ranked> before = shown(before_);
    const std::span<Ranked> after = shown(after_);
    if (spec_.kind == OverCall::Kind::row_number && (spec_.shows_rank || spec_.first == spec_.last)) {
      // Each place is a row that is updated.
      for (std::size_t index = 0; index < std::max(before.size(), after.size()); ++index) {
        const bool stays = index < std::min(before.size(), after.size());
        if (stays && before[index].row == after[index].row) continue;
        if (index < before.size()) add_result(before[index], stays ? Change::update_before : Change::remove);
        if (index < after.size()) add_result(after[index], stays ? Change::update_after : Change::insert);
      }
      return;
    }
    const auto identity = [this](const Ranked& entry) {
      return std::pair(spec_.shows_rank ? entry.rank : 0, entry.row);
    };
    std::ranges::sort(before, {}, identity);
    std::ranges::sort(after, {}, identity);
    for (const auto& [from, without, change] :
         {std::tuple(before, after, Change::remove), std::tuple(after, before, Change::insert)}) {
      difference_.clear();
      std::ranges::set_difference(from, without, std::back_inserter(difference_), {}, identity, identity);
      for (const Ranked& entry : difference_) add_result(entry, change);
    }
  }

  void add_result(const Ranked& entry, Change change) {
    results_.add(entry.row);
    ranks_.push_back(entry.rank);
    changes_.push_back(change);
  }

  void emit_results(std::int64_t space) {
    Frame out = results_.take();
    if (spec_.shows_rank)
      std::ranges::copy(ranks_, out.columns.emplace_back(Layout::integer, out.size).edit<std::int64_t>());
    if (std::ranges::count(changes_, Change::insert) < std::ssize(changes_)) out.changes = changes_;
    ranks_.clear();
    changes_.clear();
    emit(std::move(out), space);
  }

  bool close_some(std::int64_t space) override {
    if (!scan_) scan_.emplace(tables_.at(space));
    const auto ranks = static_cast<std::size_t>(std::max<std::int64_t>(spec_.last, 1));
    const Table::Chunk chunk = scan_->next(context().settings().batch_size / ranks + 1);
    if (chunk.addresses.empty()) return scan_.reset(), true;
    for (const std::string& packed :
         chunk.values->as<std::string>().subspan(chunk.first_value, chunk.addresses.size())) {
      parse(packed, after_);
      for (const Ranked& entry : shown(after_)) add_result(entry, Change::insert);
    }
    emit_results(space);
    return false;
  }

  bool expire(const Key& key, Timestamp last_written, Timestamp cutoff) override {
    if (last_written > cutoff) return true;
    Table& table = tables_.at(0);
    if (spec_.takes_changes) return AllRows(table).clear(key), false;
    if (const Slot slot = table.find(key); slot != no_slot) table.erase(slot);
    return false;
  }

  RankSpec spec_;
  TableFamily& tables_;

  // Of one batch.
  ByteWriter orders_;
  std::vector<std::size_t> order_ends_;
  KeyIndex keys_;
  std::vector<Slot> slots_;
  std::vector<std::uint32_t> first_of_key_;
  std::vector<std::uint32_t> next_of_key_;
  RowBuffer results_;
  std::vector<std::int64_t> ranks_;
  std::vector<Change> changes_;

  // Of one key.
  Ranking before_;
  Ranking after_;
  Ranking difference_;
  std::deque<std::string> texts_;
  ByteWriter packed_;
  ByteWriter scratch_;
  RowEncoder encode_;

  std::optional<Table::Scan> scan_;
};

}  // namespace

OperatorFactory rank_operator(RankSpec spec) {
  return [spec = std::move(spec)](OperatorContext& context) { return std::make_unique<RankOperator>(context, spec); };
}

}  // namespace weir::sql
