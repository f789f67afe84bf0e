#include "weir/sql/operators/distinct_values.hpp"

#include <algorithm>

#include "weir/sql/data/row_codec.hpp"

namespace weir::sql {

Type DistinctValues::Shape::entry_type() const {
  std::vector<const Type*> parts(counts ? calls : 1, &type_of<std::int64_t>());
  if (!is_integer) parts.push_back(&type_of<std::string>());
  return tuple_type(parts);
}

DistinctValues::DistinctValues(Shape shape, TableFamily& entries, TableFamily* index)
    : shape_(std::move(shape)), entries_(entries), index_(index) {}

std::string& DistinctValues::bytes(Slot slot) const {
  return *static_cast<std::string*>(entries_.type().fields.back().in(table().values().at(slot)));
}

bool DistinctValues::is_held(const Column& entries, Slot slot) const {
  const auto* const notes = static_cast<const std::int64_t*>(entries.at(slot));
  if (!shape_.counts) return *notes != 0;
  return std::any_of(notes, notes + shape_.calls, [](std::int64_t note) { return note != 0; });
}

void DistinctValues::look_up(std::span<const Key> keys, const Frame& rows, std::size_t first) {
  const Vector& integers = rows.columns[shape_.arguments[0]];
  KeyColumn values;
  if (!shape_.is_integer) {
    std::vector<Vector> arguments;
    for (const std::size_t argument : shape_.arguments)
      arguments.push_back(rows.columns[argument].slice(first, keys.size()));
    make_keys(arguments, keys.size(), values);
  }
  addresses_.resize(keys.size());
  for (std::size_t row = 0; row < keys.size(); ++row) {
    addresses_[row] = {keys[row], shape_.is_integer ? integers.values<std::int64_t>()[first + row]
                                                    : static_cast<std::int64_t>(values[row].hash() >> 1U)};
  }
  slots_.resize(keys.size());
  table().change(addresses_, slots_.data());
  for (const Column& entries = table().values(); const Slot slot : slots_) __builtin_prefetch(entries.at(slot));
  for (std::size_t row = 0; row < keys.size() && !shape_.is_integer; ++row) {
    // Values with the same hash take the sub-keys that follow.
    while (!bytes(slots_[row]).empty() && bytes(slots_[row]) != values[row].bytes())
      slots_[row] = table().change(keys[row], ++addresses_[row].sub);
    if (bytes(slots_[row]).empty()) bytes(slots_[row]) = values[row].bytes();
  }
  for (std::size_t row = 0; row < keys.size() && index_ != nullptr; ++row) {
    if (!is_held(table().values(), slots_[row]))
      PagedList<std::int64_t>(index_->at(0)).append(keys[row], 0, addresses_[row].sub);
  }
  const std::uint8_t* const nulls = shape_.is_integer ? integers.nulls() : nullptr;
  is_null_.assign(nulls != nullptr ? nulls + first : nulls, nulls != nullptr ? nulls + first + keys.size() : nulls);
}

void DistinctValues::keep_firsts(std::size_t call, std::span<std::int8_t> weights) {
  for (std::size_t row = 0; row < is_null_.size(); ++row)
    weights[row] = is_null_[row] != 0 ? std::int8_t{0} : weights[row];
  auto* const first_note = static_cast<std::byte*>(table().values().at(0));
  const std::size_t stride = entries_.type().size;
  const auto bit = static_cast<std::int64_t>(std::uint64_t{1} << call);
  const Slot* const slots = slots_.data();
  const auto notes_of = [=](std::size_t row) {
    return reinterpret_cast<std::int64_t*>(first_note + slots[row] * stride);
  };
  if (shape_.counts) {
    for (std::size_t row = 0; row < weights.size(); ++row) {
      std::int64_t& count = notes_of(row)[call];
      const bool was_there = count > 0;
      count += weights[row];
      weights[row] = static_cast<std::int8_t>((count > 0 ? 1 : 0) - (was_there ? 1 : 0));
    }
    return;
  }
  for (std::size_t row = 0; row < weights.size(); ++row) {
    // One test for both conditions: a filter's outcome is hard to predict, and a first sighting is rare.
    const std::int64_t news = bit & ~*notes_of(row) & -std::int64_t{weights[row]};
    if (news != 0) [[unlikely]]
      *notes_of(row) |= news;
    weights[row] = news != 0 ? 1 : 0;
  }
}

void DistinctValues::tidy() {
  const Column& entries = table().values();
  std::vector<Address> unused;
  for (std::size_t row = 0; row < slots_.size(); ++row) {
    if (!is_held(entries, slots_[row])) unused.push_back(addresses_[row]);
  }
  for (const auto& [key, sub] : unused) {
    // One that another value has had to step over stays.
    const bool is_stepped_over = !shape_.is_integer && table().find(key, sub + 1) != no_slot;
    if (const Slot slot = table().find(key, sub); slot != no_slot && !is_stepped_over) table().erase(slot);
  }
}

void DistinctValues::forget(const Key& key) {
  for (const std::int64_t sub : PagedList<std::int64_t>(index_->at(0)).take(key, 0)) {
    if (const Slot slot = table().find(key, sub); slot != no_slot) table().erase(slot);
  }
}

}  // namespace weir::sql
