#include "weir/core/column.hpp"

#include <algorithm>

#include "weir/core/encoding.hpp"
#include "weir/core/memory.hpp"

namespace weir {

Column::Column(const Column& other) : Column() {
  type_ = other.type_;
  if (!other.block_) {
    append_copied(other, 0, other.size_);
    return;
  }
  block_ = other.block_->clone();
  size_ = other.size_;
}

Column::~Column() {
  if (data_ == nullptr) return;
  type_->array.destroy(*type_, data_, size_);
  ::operator delete(data_);
}

void Column::swap(Column& other) noexcept {
  std::swap(type_, other.type_);
  std::swap(data_, other.data_);
  std::swap(size_, other.size_);
  std::swap(capacity_, other.capacity_);
  std::swap(block_, other.block_);
}

void Column::reserve(std::size_t capacity) {
  if (capacity <= capacity_) return;
  Column larger(*type_);
  larger.data_ = static_cast<std::byte*>(allocate_array(capacity * type_->size));
  larger.capacity_ = capacity;
  type_->array.move(*type_, larger.data_, data_, nullptr, size_);
  larger.size_ = size_;
  swap(larger);
}

void Column::grow(std::size_t more) {
  reserve(std::max({size_ + more, grown_capacity(capacity_, type_->size), std::size_t{4}}));
}

void Column::resize(std::size_t size) {
  if (size > size_) {
    if (size > capacity_) grow(size - size_);
    type_->array.construct(*type_, at(size_), size - size_);
  } else if (size < size_) {
    type_->array.destroy(*type_, at(size), size_ - size);
  }
  size_ = size;
}

void Column::clear() {
  if (!block_) return resize(0);
  block_.reset();
  size_ = 0;
}

void Column::extend_block(std::size_t count, FunctionRef<void(ColumnBlock&)> add) {
  if (!block_) block_ = type_->make_block();
  add(*block_);
  size_ += count;
}

void Column::extend_block_like(const Column& from, std::size_t count, FunctionRef<void(ColumnBlock&)> add) {
  if (!block_) type_ = from.type_;
  extend_block(count, add);
}

void Column::encode_row(std::size_t index, ByteWriter& out) const {
  block_ ? block_->encode_row(index, out) : encode(*type_, at(index), out);
}

void Column::decode_row(ByteReader& in) {
  type_->make_block ? extend_block(1, [&](ColumnBlock& rows) { rows.decode_row(in); }) : decode(*type_, add(), in);
}

void* Column::add() {
  resize(size_ + 1);
  return at(size_ - 1);
}

void Column::reset(std::size_t index) {
  type_->array.destroy(*type_, at(index), 1);
  type_->array.construct(*type_, at(index), 1);
}

void* Column::room_for(const Column& from, std::size_t count) {
  if (capacity_ == 0) type_ = from.type_;
  if (size_ + count > capacity_) grow(count);
  return at(size_);
}

void Column::append_moved(Column& from, std::span<const std::uint32_t> indexes) {
  if (indexes.empty()) return;
  if (from.block_)
    return extend_block_like(from, indexes.size(), [&](ColumnBlock& rows) { rows.append(*from.block_, indexes); });
  from.type_->array.move(*from.type_, room_for(from, indexes.size()), from.data_, indexes.data(), indexes.size());
  size_ += indexes.size();
}

void Column::append_moved(Column& from, std::size_t first, std::size_t count) {
  if (count == 0 || from.block_) return append_copied(from, first, count);
  from.type_->array.move(*from.type_, room_for(from, count), from.at(first), nullptr, count);
  size_ += count;
}

void Column::append_copied(const Column& from, std::size_t first, std::size_t count) {
  if (count == 0) return;
  if (from.block_)
    return extend_block_like(from, count, [&](ColumnBlock& rows) { rows.append(*from.block_, first, count); });
  from.type_->array.copy(*from.type_, room_for(from, count), from.at(first), count);
  size_ += count;
}

}  // namespace weir
