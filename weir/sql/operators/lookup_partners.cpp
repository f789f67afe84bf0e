#include "weir/sql/operators/lookup_partners.hpp"

#include <algorithm>

#include "weir/operators/source_operator.hpp"
#include "weir/sql/operators/lookup_cache.hpp"
#include "weir/sql/operators/row_buffer.hpp"

namespace weir::sql {
namespace {

Frame columns_at(const Frame& frame, std::span<const std::size_t> columns) {
  Frame chosen;
  chosen.size = frame.size;
  for (const std::size_t column : columns) chosen.columns.push_back(frame.columns[column]);
  return chosen;
}

void make_keys_of(const Frame& frame, std::span<const std::size_t> columns, KeyColumn& keys) {
  make_keys(columns_at(frame, columns).columns, frame.size, keys);
}

/// Right rows, with a chain through those of each key.
class LookupTable {
 public:
  explicit LookupTable(const LookupSpec& spec) : spec_(spec), partners_{Frame(spec.shape.right)} {}

  void add(const Frame& frame) {
    if (frame.size == 0) return;
    make_keys_of(frame, spec_.right_keys, keys_);
    const std::size_t known = partners_.rows.size;
    partners_.next.resize(known + frame.size, Vector::no_row);
    for (std::size_t row = 0; row < frame.size; ++row) {
      const auto is_missing = [&](std::size_t column) { return frame.columns[column].is_null(row); };
      if (std::ranges::any_of(spec_.shape.right_strict_keys, is_missing)) continue;
      const auto number = static_cast<std::uint32_t>(known + row);
      const Slot slot = index_.insert(keys_[row], 0);
      if (slot == chains_.size()) {
        chains_.push_back({number, number});
      } else {
        partners_.next[std::exchange(chains_[slot].last, number)] = number;
      }
    }
    partners_.rows.append(frame, 0, frame.size);
  }

  const Partners& partners_of(const Frame& left) {
    make_keys_of(left, spec_.left_keys, keys_);
    partners_.first.resize(left.size);
    for (std::size_t row = 0; row < left.size; ++row) {
      const Slot slot = index_.find(keys_[row], 0);
      partners_.first[row] = slot == no_slot ? Vector::no_row : chains_[slot].first;
    }
    return partners_;
  }

 private:
  struct Chain {
    std::uint32_t first;
    std::uint32_t last;
  };

  const LookupSpec& spec_;
  Partners partners_;
  KeyIndex index_;
  std::vector<Chain> chains_;
  KeyColumn keys_;
};

class WholeTable final : public PartnerSource {
 public:
  WholeTable(const LookupSpec& spec, OperatorContext& context) : spec_(spec), context_(context), table_(spec) {}

  const Partners& partners_of(const Batch& batch) override {
    if (!std::exchange(is_loaded_, true)) load();
    return table_.partners_of(frame_of(batch.rows));
  }

 private:
  void load() {
    const ReaderContext reading{context_.environment(), context_.settings(), [] {}};
    const auto reject = [&](const BadRecord& record) {
      if (spec_.bad_records == BadRecords::fail) throw_bad_record(record, *spec_.source_type);
      if (context_.subtask().subtask == 0) ++context_.subtask().counters.bad;
    };
    for (const Split& split : spec_.source->list_splits({context_.environment(), context_.settings(), 1, false})) {
      const std::unique_ptr<SplitReader> reader = spec_.source->open(split, {}, reading);
      for (bool is_finished = false; !is_finished;) {
        SourceOutput out(*spec_.source_type, context_.settings().batch_size, reject);
        is_finished = reader->read(out).kind == ReadStatus::Kind::finished;
        if (!out.rows().empty()) table_.add(spec_.prepare(frame_of(out.rows()), context_.environment()));
      }
    }
  }

  const LookupSpec& spec_;
  OperatorContext& context_;
  LookupTable table_;
  bool is_loaded_ = false;
};

/// Asks once for each batch, for those of its keys that the cache lacks.
class AskedTable final : public PartnerSource {
 public:
  AskedTable(const LookupSpec& spec, OperatorContext& context)
      : spec_(spec), context_(context), cache_(spec.keyed->cache) {}

  void open() override { find_ = spec_.keyed->open(spec_.asked, context_.monitor(), context_.subtask().stop); }

  const Partners& partners_of(const Batch& batch) override {
    const Frame& left = frame_of(batch.rows);
    const Frame keys = columns_at(left, std::span(spec_.left_keys).first(spec_.asked.size()));
    const Instant now = context_.environment().steady_now();
    const std::vector<std::uint32_t> missing = find_missing(keys, now);
    table_.emplace(spec_);
    if (!missing.empty()) {
      const Frame found = spec_.prepare(find_(keys.gather(missing)), context_.environment());
      spec_.keyed->cache.most_rows > 0 ? remember(found, now) : table_->add(found);
    }
    table_->add(cached_.take());
    return table_->partners_of(left);
  }

 private:
  /// Gives a row of each key that must be asked for, and puts the others' partners into cached_.
  std::vector<std::uint32_t> find_missing(const Frame& keys, Instant now) {
    make_keys(keys.columns, keys.size, keys_);
    KeyIndex seen;
    missing_keys_.clear();
    std::vector<std::uint32_t> missing;
    for (std::uint32_t row = 0; row < keys.size; ++row) {
      if (const std::size_t known = seen.size(); seen.insert(keys_[row], 0) < known) continue;
      if (std::ranges::any_of(keys.columns, [&](const Vector& part) { return part.is_null(row); })) continue;
      if (const LookupCache::StoredRows* const rows = cache_.find(keys_[row].bytes(), now)) {
        for (const std::string& bytes : *rows) cached_.add(bytes);
      } else {
        missing_keys_.insert(keys_[row], 0);
        missing.push_back(row);
      }
    }
    return missing;
  }

  void remember(const Frame& found, Instant now) {
    std::vector<LookupCache::StoredRows> by_key(missing_keys_.size());
    if (found.size > 0) make_keys_of(found, std::span(spec_.right_keys).first(spec_.asked.size()), keys_);
    for (std::size_t row = 0; row < found.size; ++row) {
      // The table may give more than it was asked for, also of keys that are in the cache.
      const Slot slot = missing_keys_.find(keys_[row], 0);
      if (slot != no_slot) cached_.add(by_key[slot].emplace_back(encode_(found, row)));
    }
    for (Slot slot = 0; slot < by_key.size(); ++slot)
      cache_.add(missing_keys_[slot].key.bytes(), std::move(by_key[slot]), now);
  }

  const LookupSpec& spec_;
  OperatorContext& context_;
  KeyedTable::Find find_;
  LookupCache cache_;

  // Of the current batch.
  KeyColumn keys_;
  KeyIndex missing_keys_;
  RowBuffer cached_{spec_.shape.right};
  RowEncoder encode_;
  std::optional<LookupTable> table_;
};

/// The table may have changed by the time a row is taken back, and what follows knows a result only by all its values.
class RememberedPartners final : public PartnerSource {
 public:
  RememberedPartners(const LookupSpec& spec, OperatorContext& context)
      : right_(spec.shape.right),
        table_(spec, context),
        copies_(context.state().table("partners", type_of<Copies>(), Scope::keyed, describe(right_))) {}

  void open() override { table_.open(); }

  const Partners& partners_of(const Batch& batch) override {
    const Partners& current = table_.partners_of(batch);
    partners_.first.clear();
    partners_.next.clear();
    for (std::size_t row = 0; row < batch.size(); ++row) {
      const bool adds = frame_of(batch.rows).weight(row) > 0;
      const Slot slot = copies_.change(batch.keys[row]);
      auto& copies = copies_.value<Copies>(slot);
      // A row that is taken back without a trace is older than the job.
      if (adds || copies.empty()) {
        std::vector<std::string>& rows = copies.emplace_back();
        for (std::uint32_t partner = current.first[row]; partner != Vector::no_row; partner = current.next[partner])
          rows.emplace_back(encode_(current.rows, partner));
      }
      add_chain(copies.back());
      if (!adds) copies.pop_back();
      if (copies.empty()) copies_.erase(slot);
    }
    partners_.rows = rows_.take();
    return partners_;
  }

 private:
  using Copies = std::vector<std::vector<std::string>>;  // the partners of each copy of a left row

  void add_chain(const std::vector<std::string>& rows) {
    partners_.first.push_back(rows.empty() ? Vector::no_row : rows_.size());
    for (const std::string& row : rows) {
      rows_.add(row);
      partners_.next.push_back(&row == &rows.back() ? Vector::no_row : rows_.size());
    }
  }

  const RowType& right_;
  AskedTable table_;
  Table& copies_;
  RowBuffer rows_{right_};
  RowEncoder encode_;
  Partners partners_;
};

}  // namespace

std::unique_ptr<PartnerSource> make_partner_source(const LookupSpec& spec, OperatorContext& context) {
  if (spec.remembers_partners) return std::make_unique<RememberedPartners>(spec, context);
  if (spec.keyed) return std::make_unique<AskedTable>(spec, context);
  return std::make_unique<WholeTable>(spec, context);
}

}  // namespace weir::sql
