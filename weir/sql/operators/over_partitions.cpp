#include "weir/sql/operators/over_partitions.hpp"

#include <algorithm>
#include <cmath>

namespace weir::sql {
namespace {

using Kind = OverCall::Kind;

constexpr std::int64_t rows_in_page = 16;

/// In a page, each row has its size and its place in the page in front.
void write_paged(std::int64_t number, const OverRow& row, const OverPlace& place, ByteWriter& out) {
  out.clear();
  out.write_fixed(std::uint32_t{});
  out.write_fixed(static_cast<std::uint8_t>(number % rows_in_page));
  out.write_fixed(row.time);
  out.write_fixed(place.moment);
  out.write_varint(row.origin);
  out.write_varint(static_cast<std::uint64_t>(place.rank));
  out.write_varint(static_cast<std::uint64_t>(place.dense_rank));
  out.write_sized(row.place.value);
  out.write(row.bytes);
  const auto size = static_cast<std::uint32_t>(out.size());
  std::memcpy(out.data(), &size, sizeof size);
}

/// The page from that row on.
std::string_view find_paged(std::string_view page, std::int64_t number) {
  for (;;) {
    ByteReader in(page);
    const auto size = in.read_fixed<std::uint32_t>();
    if (in.read_fixed<std::uint8_t>() == number % rows_in_page) return page;
    page = page.substr(size);
  }
}

OverRow read_paged(std::string_view page) {
  ByteReader in(page.substr(0, ByteReader(page).read_fixed<std::uint32_t>()));
  in.read(sizeof(std::uint32_t) + 1);
  OverRow row{.time = in.read_fixed<Timestamp>()};
  row.place.moment = in.read_fixed<Timestamp>();
  row.origin = in.read_varint();
  row.place.rank = static_cast<std::int64_t>(in.read_varint());
  row.place.dense_rank = static_cast<std::int64_t>(in.read_varint());
  row.place.value = in.read_sized();
  row.bytes = in.rest();
  return row;
}

std::int64_t last_page_of(const OverPartition& partition) { return (partition.arrived - 1) / rows_in_page; }

template <class T>
int compare(const T& one, const T& other) {
  return one < other ? -1 : other < one ? 1 : 0;
}

/// Compares `value` with `base` + `offset`, which have one layout.
int compare_shifted(const Value& value, const Value& base, const Value& offset, int direction) {
  if (const auto* real = std::get_if<double>(&value))
    return compare(*real, std::get<double>(base) + direction * std::get<double>(offset));
  const auto wide = [](const Value& number) {
    return std::holds_alternative<Int128>(number) ? std::get<Int128>(number) : std::get<std::int64_t>(number);
  };
  Int128 bound = 0;
  if (__builtin_add_overflow(wide(base), direction * wide(offset), &bound)) return wide(base) < 0 ? 1 : -1;
  return compare(wide(value), bound);
}

/// The first buckets take one more row each, as far as the remainder goes.
std::int64_t tile_of(std::int64_t number, std::int64_t total, std::int64_t tiles) {
  const std::int64_t size = total / tiles;
  const std::int64_t in_large_tiles = total % tiles * (size + 1);
  return 1 + (number < in_large_tiles ? number / (size + 1) : total % tiles + (number - in_large_tiles) / size);
}

}  // namespace

OverPartitions::OverPartitions(OperatorContext& context, OverSpec spec, Output& output, Stamps& stamps)
    : context_(context),
      spec_(std::move(spec)),
      output_(output),
      stamps_(stamps),
      partitions_(context.state().table("partitions", type_of<OverPartition>())),
      full_pages_(context.state().table("rows", type_of<std::string>(), Scope::keyed, describe(spec_.input))),
      complete_(spec_.input) {
  if (spec_.accumulator && !spec_.accumulator->calls().empty()) {
    accumulators_ = &context.state().table("accumulators", spec_.accumulator->type());
    steps_.emplace(*spec_.accumulator, spec_.input);
  }
  for (const OverCall& call : spec_.calls) {
    gathered_.push_back({.neighbours = RowBuffer(spec_.input)});
    if (call.kind == Kind::lag) most_lag_ = std::max(most_lag_, call.count);
    if (call.kind == Kind::lead) most_lead_ = std::max(most_lead_, call.count);
    needs_peers_end_ = needs_peers_end_ || call.kind == Kind::cume_dist;
  }
}

void OverPartitions::prefetch(std::span<const Key> keys) {
  partitions_.prefetch(keys, [](const void* partition) {
    __builtin_prefetch(static_cast<const OverPartition*>(partition)->page.data());
  });
  if (steps_) accumulators_->prefetch(keys);
}

bool OverPartitions::push(const Key& key, const OverRow& row, std::string_view order, bool awaits_peer) {
  const Slot slot = partitions_.change(key);
  auto& partition = partitions_.value<OverPartition>(slot);
  if (partition.arrived % rows_in_page == 0 && !partition.page.empty()) {
    full_pages_.value<std::string>(full_pages_.change(key, last_page_of(partition))) =
        std::exchange(partition.page, {});
  }
  const bool is_first = partition.arrived++ == 0;
  OverPlace& last = partition.last;
  const bool is_peer = spec_.kind == OverSpec::Order::sorted
                           ? order == partition.last_order
                           : spec_.kind == OverSpec::Order::event_time && row.place.moment == last.moment;
  if (is_first || !is_peer) {
    last.rank = partition.arrived;
    ++last.dense_rank;
    if (!order.empty()) partition.last_order = order;
  }
  // The wall clock may be set back.
  last.moment = is_first ? row.place.moment : std::max(last.moment, row.place.moment);
  while (is_first && steps_ && accumulators_->find(key, partition.accumulator) != no_slot) ++partition.accumulator;
  write_paged(partition.arrived - 1, row, last, scratch_);
  // A sorted partition is short-lived, and holds two rows at a time.
  if (is_first && spec_.kind == OverSpec::Order::sorted) partition.page.reserve(3 * scratch_.size());
  partition.page += scratch_.view();
  awaits_peer_ = awaits_peer;
  advance(key, slot);
  if (has_backlog_) {
    backlog_key_.clear();
    backlog_key_.add(key);
  }
  return is_first;
}

void OverPartitions::resume() { advance(backlog_key_[0], partitions_.change(backlog_key_[0])); }

void OverPartitions::advance(const Key& key, Slot slot) {
  auto& partition = partitions_.value<OverPartition>(slot);
  const Cursor cursor{key, partition, steps_ ? accumulators_->change(key, partition.accumulator) : no_slot};
  while (partition.emitted < partition.arrived && !output_.is_full()) {
    const OverPlace current = row_at(cursor, partition.emitted).place;
    if ((steps_ && !slide_frame(cursor, current)) || !look_ahead(cursor, current)) break;
    emit_row(cursor, current);
  }
  has_backlog_ = partition.emitted < partition.arrived && output_.is_full();
  if (partition.emitted == partition.total && partition.total > 0) return drop_partition(cursor, slot);

  const std::int64_t in_frame = !steps_                    ? partition.arrived
                                : spec_.lower.is_unbounded ? partition.added
                                                           : partition.taken_back;
  drop_rows(cursor, std::min(partition.emitted - most_lag_, in_frame));
}

const OverRow& OverPartitions::row_at(const Cursor& cursor, std::int64_t number) {
  const std::size_t place = number == cursor.partition.emitted ? 0 : 1;
  if (cursor.numbers[1 - place] == number) return cursor.rows[1 - place];
  if (std::exchange(cursor.numbers[place], number) == number) return cursor.rows[place];
  const std::int64_t page = number / rows_in_page;
  const std::string& rows = page == last_page_of(cursor.partition)
                                ? cursor.partition.page
                                : full_pages_.value<std::string>(full_pages_.find(cursor.key, page));
  return cursor.rows[place] = read_paged(find_paged(rows, number));
}

/// Whether a row lies before the bound of the current row's frame, on it or after it.
int OverPartitions::compare_with_bound(const Cursor& cursor, std::int64_t number, const OverPlace& current,
                                       const FrameBound& bound) {
  if (!spec_.is_range) {
    return compare<std::int64_t>(number - cursor.partition.emitted,
                                 is_null(bound.offset) ? 0 : std::get<std::int64_t>(bound.offset));
  }
  const OverPlace& place = row_at(cursor, number).place;
  const int by_rank = compare(place.dense_rank, current.dense_rank);
  if (is_null(bound.offset)) return by_rank;
  if (spec_.kind != OverSpec::Order::sorted)
    return compare_shifted(to_millis(place.moment), to_millis(current.moment), bound.offset, 1);
  const DataType type = DataType::array(spec_.input[spec_.order[0].column].type);
  const Value value = unpack(type, place.value)[0];
  const Value base = unpack(type, current.value)[0];
  // No offset reaches a NULL or leads away from one, and the same goes for NaN.
  const auto is_apart = [](const Value& one) {
    return is_null(one) || (std::holds_alternative<double>(one) && std::isnan(std::get<double>(one)));
  };
  const int direction = spec_.order[0].descending ? -1 : 1;
  return is_apart(value) || is_apart(base) ? by_rank
                                           : direction * compare_shifted(value, base, bound.offset, direction);
}

/// Returns false if the turn is over first, or if rows that belong to the frame may still come.
bool OverPartitions::slide_frame(const Cursor& cursor, const OverPlace& current) {
  OverPartition& partition = cursor.partition;
  const auto is_within_upper = [&](std::int64_t number) {
    return spec_.upper.is_unbounded || compare_with_bound(cursor, number, current, spec_.upper) <= 0;
  };
  for (;; output_.spend(1)) {
    const bool leaves = !spec_.lower.is_unbounded && partition.taken_back < partition.added &&
                        compare_with_bound(cursor, partition.taken_back, current, spec_.lower) < 0;
    if (!leaves && (partition.added == partition.arrived || !is_within_upper(partition.added))) break;
    if (output_.is_full()) return false;
    steps_->change(cursor.accumulator, row_at(cursor, leaves ? partition.taken_back++ : partition.added++).bytes,
                   leaves ? Change::remove : Change::insert);
  }
  if (partition.added < partition.arrived || partition.arrived == partition.total) return true;
  if (!spec_.is_range) return !is_within_upper(partition.arrived);
  return spec_.kind != OverSpec::Order::sorted && !awaits_peer_;
}

/// Returns false if LEAD or CUME_DIST needs rows that are still to come.
bool OverPartitions::look_ahead(const Cursor& cursor, const OverPlace& current) {
  OverPartition& partition = cursor.partition;
  if (needs_peers_end_) {
    while (
        partition.peers_end < partition.arrived &&
        (partition.peers_end <= partition.emitted || row_at(cursor, partition.peers_end).place.rank == current.rank)) {
      ++partition.peers_end;
    }
  }
  return partition.arrived == partition.total || (most_lead_ < partition.arrived - partition.emitted &&
                                                  (!needs_peers_end_ || partition.peers_end < partition.arrived));
}

void OverPartitions::emit_row(const Cursor& cursor, const OverPlace& current) {
  const OverPartition& partition = cursor.partition;
  const std::int64_t number = cursor.partition.emitted++;
  const auto share = [](std::int64_t part, std::int64_t whole) {
    return whole == 0 ? 0.0 : static_cast<double>(part) / static_cast<double>(whole);
  };
  for (std::size_t index = 0; index < spec_.calls.size(); ++index) {
    const OverCall& call = spec_.calls[index];
    auto& [numbers, neighbours, without_neighbour] = gathered_[index];
    switch (call.kind) {
      case Kind::aggregate: break;
      case Kind::row_number: numbers.emplace_back(number + 1); break;
      case Kind::rank: numbers.emplace_back(current.rank); break;
      case Kind::dense_rank: numbers.emplace_back(current.dense_rank); break;
      case Kind::percent_rank: numbers.emplace_back(share(current.rank - 1, partition.total - 1)); break;
      case Kind::cume_dist: numbers.emplace_back(share(partition.peers_end, partition.total)); break;
      case Kind::ntile: numbers.emplace_back(tile_of(number, partition.total, call.count)); break;
      case Kind::lag:
      case Kind::lead:
        if (call.kind == Kind::lag ? call.count <= number : call.count < partition.arrived - number) {
          neighbours.add(row_at(cursor, call.kind == Kind::lag ? number - call.count : number + call.count).bytes);
        } else {
          without_neighbour.push_back(static_cast<std::uint32_t>(neighbours.size()));
          neighbours.add_nulls();
        }
    }
  }
  if (steps_) steps_->read(cursor.accumulator);
  const OverRow& row = row_at(cursor, number);
  complete_.add(row.bytes);
  stamps_.add(row.time, row.origin);
  output_.spend(1);
}

void OverPartitions::drop_rows(const Cursor& cursor, std::int64_t end) {
  OverPartition& partition = cursor.partition;
  if (end <= partition.dropped) return;
  const std::int64_t last_page = last_page_of(partition);
  for (auto page = std::exchange(partition.dropped, end) / rows_in_page; page < std::min(end / rows_in_page, last_page);
       ++page) {
    full_pages_.erase(full_pages_.find(cursor.key, page));
  }
  if (end == partition.arrived) {
    partition.page.clear();
  } else if (end > last_page * rows_in_page) {
    partition.page.erase(0, partition.page.size() - find_paged(partition.page, end).size());
  }
}

void OverPartitions::drop_partition(const Cursor& cursor, Slot slot) {
  drop_rows(cursor, cursor.partition.arrived);
  if (steps_) unused_accumulators_.push_back(accumulators_->find(cursor.key, cursor.partition.accumulator));
  partitions_.erase(slot);
}

std::optional<Duration> OverSpec::lifetime() const {
  const bool only_aggregates =
      std::ranges::all_of(calls, [](const OverCall& call) { return call.kind == Kind::aggregate; });
  if (kind == Order::sorted || !only_aggregates || !is_range || lower.is_unbounded) return std::nullopt;
  return Duration{is_null(lower.offset) ? 1 : 1 - std::get<std::int64_t>(lower.offset)};
}

std::optional<Timestamp> OverPartitions::expire(const Key& key, Timestamp now, Duration lifetime) {
  const auto& partition = partitions_.value<OverPartition>(partitions_.find(key));
  const Timestamp end = saturating_add(partition.last.moment, lifetime);
  if (end > now) return end;
  forget(key);
  return std::nullopt;
}

void OverPartitions::forget(const Key& key) {
  const Slot slot = partitions_.find(key);
  drop_partition({key, partitions_.value<OverPartition>(slot), no_slot}, slot);
}

Vector OverPartitions::take_result(const OverCall& call, Gathered& gathered, const Frame& rows) {
  if (call.kind == Kind::lag || call.kind == Kind::lead) {
    Vector values = gathered.neighbours.take().columns[call.argument];
    const std::vector<std::uint32_t> missing = std::exchange(gathered.without_neighbour, {});
    if (call.fallback && !missing.empty()) values.scatter(rows.columns[*call.fallback].gather(missing), missing);
    return values;
  }
  Vector values(call.kind == Kind::percent_rank || call.kind == Kind::cume_dist ? Layout::real : Layout::integer,
                rows.size);
  for (std::size_t row = 0; row < rows.size; ++row) values.set(row, gathered.numbers[row]);
  gathered.numbers.clear();
  return values;
}

void OverPartitions::settle() {
  const std::vector<Vector> aggregates = steps_ ? steps_->run(accumulators_->values()) : std::vector<Vector>();
  for (const Slot slot : std::exchange(unused_accumulators_, {})) accumulators_->erase(slot);
  Frame rows = complete_.take();
  for (std::size_t index = 0; index < spec_.calls.size() && rows.size > 0; ++index) {
    const OverCall& call = spec_.calls[index];
    rows.columns.push_back(call.kind == Kind::aggregate ? aggregates[call.aggregate]
                                                        : take_result(call, gathered_[index], rows));
  }
  stamps_.emit(context_, output_, std::move(rows));
}

}  // namespace weir::sql
