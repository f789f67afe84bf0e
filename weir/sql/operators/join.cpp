#include "weir/sql/operators/join.hpp"

#include <algorithm>

#include "weir/core/error.hpp"
#include "weir/sql/operators/row_buffer.hpp"
#include "weir/sql/operators/row_store.hpp"

namespace weir::sql {
namespace {

using RowList = std::vector<std::uint32_t>;

class JoinOperator final : public ClosingOperator {
 public:
  JoinOperator(OperatorContext& context, JoinShape shape, std::array<bool, 2> takes_changes, Closing closing)
      : ClosingOperator(context, closing),
        shape_(std::move(shape)),
        sides_{make_side(0, takes_changes[0]), make_side(1, takes_changes[1])},
        loaded_{RowBuffer(shape_.left), RowBuffer(shape_.right)} {}

  /// In batch mode, which has no idle inputs, the other side's rows can meet no new partner from here on.
  void on_input_quiet(std::size_t input) override {
    if (closing() != Closing::end) return;
    sides_.at(input).ended->resize(1);
    if (is_passing(1 - input) && !sides_.at(1 - input).is_watched) sides_.at(1 - input).tables.drop(0);
  }

 private:
  struct Side {
    const std::vector<std::size_t>& strict_keys;
    bool takes_changes;
    bool is_watched;  // whether its rows have a partner shows in the result
    std::unique_ptr<RowStore> store;
    TableFamily& tables;
    Column* ended;  // in batch mode; it has an item once the input has ended
  };

  /// The other side's rows of one key, among the loaded ones.
  struct Group {
    std::uint32_t first = 0;
    std::uint32_t end = 0;
    bool is_changed = false;
  };

  /// Result rows, as a row or no_row of each side.
  struct Results {
    std::array<RowList, 2> rows;
    std::vector<Change> changes;
    std::vector<std::int64_t> marks;
  };

  Side make_side(std::size_t input, bool takes_changes) {
    const JoinKind kind = shape_.kind;
    const bool is_watched = kind == JoinKind::full ||
                            (input == 0 ? kind != JoinKind::inner && kind != JoinKind::right : kind == JoinKind::right);
    std::unique_ptr<RowStore> store = make_row_store(takes_changes, is_watched, has_ttl());
    const std::string name = input == 0 ? "left" : "right";
    TableFamily& family = tables(name + (has_ttl() ? " rows with their ages" : " rows"), store->page_type());
    return {input == 0 ? shape_.left_strict_keys : shape_.right_strict_keys,
            takes_changes,
            is_watched,
            std::move(store),
            family,
            closing() == Closing::end ? &context().state().list(name + " has ended", type_of<bool>(), Scope::all)
                                      : nullptr};
  }

  bool has_ended(std::size_t input) const {
    return sides_.at(input).ended != nullptr && !sides_.at(input).ended->empty();
  }
  /// Whether its rows are done with once they have met their partners, so that they are not stored.
  bool is_passing(std::size_t input) const { return !sides_.at(input).takes_changes && has_ended(1 - input); }
  void on_drained() override {
    for (const Side& side : sides_) {
      if (side.ended != nullptr) side.ended->clear();
    }
  }

  bool emits_pairs() const { return shape_.kind <= JoinKind::full; }
  bool shows_alone(bool has_partner) const {
    return shape_.kind == JoinKind::mark || has_partner == (shape_.kind == JoinKind::semi);
  }

  bool has_null_key(const Piece& piece, std::size_t row) const {
    return std::ranges::any_of(sides_.at(piece.input).strict_keys,
                               [&](std::size_t key) { return piece.rows.columns[key].is_null(row); });
  }

  std::size_t take(const Piece& piece, std::size_t first) override {
    const std::size_t own = piece.input;
    if (has_ended(own)) {
      throw_permanent(
          "a table of a join has new rows, though it had ended at the checkpoint; run the job from the start");
    }
    const bool passes = is_passing(own);
    const Side& other = sides_.at(1 - own);
    Table& others = other.tables.at(piece.space);
    const std::size_t end = find_candidates(piece, first, others);
    std::array<Frame, 2> frames;
    frames.at(own) = piece.rows;
    frames.at(1 - own) = loaded_.at(1 - own).take();
    if (shape_.condition && !pairs_[0].empty()) keep_matching_pairs(frames);

    Table& table = sides_.at(own).tables.at(piece.space);
    if (!passes) sides_.at(own).store->prefetch(table, piece.keys.subspan(first, end - first));
    const Timestamp now = has_ttl() ? context().environment().now() : Timestamp{};
    const RowList& paired = pairs_.at(own);
    std::size_t pair = 0;
    const auto take_partners = [&](std::size_t row) {
      const std::size_t first_pair = pair;
      while (pair < paired.size() && paired[pair] == row) ++pair;
      return Rows(pairs_.at(1 - own)).subspan(first_pair, pair - first_pair);
    };
    for (std::size_t row = first; row < end; ++row) {
      const Slot group = group_of_row_[row - first];
      const Rows partners = take_partners(row);
      if (row + 1 < end && piece.rows.change(row) == Change::update_before && !retracts(piece.rows.change(row + 1)) &&
          group_of_row_[row + 1 - first] == group) {
        const Rows next_partners = take_partners(row + 1);
        const bool was_there = store_update(piece, row, table, {std::ssize(next_partners), now});
        if (was_there) meet(piece, row, partners, group, false);
        meet(piece, ++row, next_partners, group, false);
      } else if (passes || store(piece, row, table, {std::ssize(partners), now})) {
        meet(piece, row, partners, group, passes);
      }
    }
    for (Slot group = 0; group < groups_.size(); ++group) {
      const auto [from, to, is_changed] = groups_[group];
      if (is_changed)
        other.store->set_partners(others, keys_[group].key, std::span(partners_).subspan(from, to - from));
    }
    emit_results(frames, piece.space);
    return end;
  }

  /// Pairs rows with all those of their key, until there are enough pairs for one step. Each key's are loaded once.
  std::size_t find_candidates(const Piece& piece, std::size_t first, Table& others) {
    const std::size_t enough = 4 * context().settings().batch_size;
    const std::size_t end = std::min(piece.rows.size, first + rows_per_step_);
    const std::span<const Key> keys = piece.keys.subspan(first, end - first);
    const RowStore& store = *sides_.at(1 - piece.input).store;
    keys_.clear();
    keys_.reserve(keys.size());
    groups_.clear();
    partners_.clear();
    for (RowList& rows : pairs_) rows.clear();
    group_of_row_.resize(keys.size());
    keys_.insert(keys, 0, group_of_row_.data());
    store.prefetch(others, keys);
    RowBuffer& loaded = loaded_.at(1 - piece.input);
    RowList& own_rows = pairs_.at(piece.input);
    RowList& other_rows = pairs_.at(1 - piece.input);
    auto row = static_cast<std::uint32_t>(first);
    for (; row < end && own_rows.size() < enough; ++row) {
      const Slot slot = group_of_row_[row - first];
      if (slot == groups_.size()) {
        const std::uint32_t start = loaded.size();
        if (!has_null_key(piece, row)) {
          store.for_each(others, piece.keys[row], [&](std::string_view bytes, const RowNotes& notes) {
            loaded.add(bytes);
            partners_.push_back(notes.partners);
          });
        }
        groups_.push_back({start, loaded.size()});
      }
      for (std::uint32_t partner = groups_[slot].first; partner < groups_[slot].end; ++partner) {
        own_rows.push_back(row);
        other_rows.push_back(partner);
      }
    }
    // With many partners for each row, looking up a whole batch for each step would cost more than the pairs.
    rows_per_step_ = row < end ? 2 * (row - first) : std::min(2 * rows_per_step_, enough);
    output().spend(own_rows.size() / 4);
    return row;
  }

  void keep_matching_pairs(const std::array<Frame, 2>& frames) {
    Frame pairs;
    pairs.size = pairs_[0].size();
    for (std::size_t side = 0; side < 2; ++side) {
      for (const Vector& values : frames.at(side).columns) {
        pairs.columns.push_back(shape_.condition->reads(pairs.columns.size()) ? values.gather(pairs_.at(side))
                                                                              : Vector());
      }
    }
    shape_.condition->select(pairs, &context().environment(), matching_);
    for (RowList& rows : pairs_) {
      for (std::size_t index = 0; index < matching_.size(); ++index) rows[index] = rows[matching_[index]];
      rows.resize(matching_.size());
    }
  }

  /// Returns false for a row that has no effect: one that cannot match, or the deletion of one that is not there.
  bool store(const Piece& piece, std::size_t row, Table& table, const RowNotes& notes) {
    const Side& side = sides_.at(piece.input);
    if (!side.is_watched && has_null_key(piece, row)) return false;
    scratch_.clear();
    write_row(piece.rows.columns, row, scratch_);
    if (retracts(piece.rows.change(row))) return side.store->remove(table, piece.keys[row], scratch_.view());
    side.store->add(table, piece.keys[row], scratch_.view(), notes);
    return true;
  }

  /// store() for a row that is taken back and the next, which has the same key. Returns what it does for the first.
  bool store_update(const Piece& piece, std::size_t row, Table& table, const RowNotes& notes) {
    scratch_.clear();
    write_row(piece.rows.columns, row, scratch_);
    const std::size_t old_size = scratch_.size();
    write_row(piece.rows.columns, row + 1, scratch_);
    const std::string_view both = scratch_.view();
    const RowStore& rows = *sides_.at(piece.input).store;
    if (rows.replace_only(table, piece.keys[row], both.substr(0, old_size), both.substr(old_size), notes)) return true;
    const bool was_there = store(piece, row, table, notes);
    store(piece, row + 1, table, notes);
    return was_there;
  }

  void meet(const Piece& piece, std::size_t row, Rows partners, Slot group, bool passes) {
    const std::size_t own = piece.input;
    const std::size_t other = 1 - own;
    const Change change = piece.rows.change(row);
    const bool is_open = closing() == Closing::never;
    const auto own_row = static_cast<std::uint32_t>(row);
    for (const std::uint32_t partner : partners) {
      bool flips = false;
      if (sides_.at(other).is_watched) {
        groups_[group].is_changed = true;
        const std::int64_t before = std::exchange(partners_[partner], partners_[partner] + piece.rows.weight(row));
        flips = is_open && (before > 0) != (partners_[partner] > 0);
      }
      const bool has_partner = !retracts(change);
      if (flips && shows_alone(!has_partner)) add_result(other, partner, Vector::no_row, Change::remove, !has_partner);
      if (emits_pairs()) add_result(own, own_row, partner, change, false);
      if (flips && shows_alone(has_partner)) add_result(other, partner, Vector::no_row, Change::insert, has_partner);
    }
    if ((is_open || passes) && sides_.at(own).is_watched && shows_alone(!partners.empty()))
      add_result(own, own_row, Vector::no_row, change, !partners.empty());
  }

  void add_result(std::size_t side, std::uint32_t row, std::uint32_t partner, Change change, bool mark) {
    results_.rows.at(side).push_back(row);
    results_.rows.at(1 - side).push_back(partner);
    results_.changes.push_back(change);
    if (shape_.kind == JoinKind::mark) results_.marks.push_back(mark ? 1 : 0);
  }

  void emit_results(const std::array<Frame, 2>& frames, std::int64_t space) {
    Frame out;
    out.size = results_.changes.size();
    if (out.size == 0) return;
    for (const std::size_t column : shape_.output) {
      const std::size_t side = column < shape_.left.size() ? 0 : 1;
      if (side == 1 && shape_.kind == JoinKind::mark) {
        std::ranges::copy(results_.marks, out.columns.emplace_back(Layout::integer, out.size).edit<std::int64_t>());
      } else {
        out.columns.push_back(
            frames.at(side).columns[column - side * shape_.left.size()].gather(results_.rows.at(side)));
      }
    }
    if (std::ranges::count(results_.changes, Change::insert) < std::ssize(results_.changes))
      out.changes = results_.changes;
    for (RowList& rows : results_.rows) rows.clear();
    results_.changes.clear();
    results_.marks.clear();
    emit(std::move(out), space);
  }

  bool close_some(std::int64_t space) override {
    constexpr std::size_t pages_per_step = 128;
    while (closing_side_ < 2 && !sides_.at(closing_side_).is_watched) ++closing_side_;
    if (closing_side_ == 2) return closing_side_ = 0, true;
    const Side& side = sides_.at(closing_side_);
    RowBuffer& loaded = loaded_.at(closing_side_);
    if (!scan_) scan_.emplace(side.tables.at(space));
    const Table::Chunk chunk = scan_->next(pages_per_step);
    for (std::size_t page = 0; page < chunk.addresses.size(); ++page) {
      side.store->for_each_in(
          chunk.values->at(chunk.first_value + page), [&](std::string_view row, const RowNotes& notes) {
            if (!shows_alone(notes.partners > 0)) return;
            add_result(closing_side_, loaded.size(), Vector::no_row, Change::insert, notes.partners > 0);
            loaded.add(row);
          });
    }
    std::array frames{Frame(shape_.left), Frame(shape_.right)};
    frames.at(closing_side_) = loaded.take();
    emit_results(frames, space);
    if (chunk.addresses.empty()) {
      scan_.reset();
      ++closing_side_;
    }
    return false;
  }

  bool expire(const Key& key, Timestamp /*last_written*/, Timestamp cutoff) override {
    bool is_left = false;
    for (const Side& side : sides_) is_left = side.store->expire(side.tables.at(0), key, cutoff) || is_left;
    return is_left;
  }

  JoinShape shape_;
  std::array<Side, 2> sides_;

  // Of one step.
  std::size_t rows_per_step_ = 64;
  KeyIndex keys_;
  std::vector<Slot> group_of_row_;
  std::vector<Group> groups_;
  std::array<RowBuffer, 2> loaded_;
  std::vector<std::int64_t> partners_;  // of each loaded row
  std::array<RowList, 2> pairs_;
  RowList matching_;
  Results results_;
  ByteWriter scratch_;

  std::size_t closing_side_ = 0;
  std::optional<Table::Scan> scan_;
};

}  // namespace

OperatorFactory join_operator(JoinShape shape, std::array<bool, 2> takes_changes, Closing closing) {
  return [shape = std::move(shape), takes_changes, closing](OperatorContext& context) {
    return std::make_unique<JoinOperator>(context, shape, takes_changes, closing);
  };
}

}  // namespace weir::sql
