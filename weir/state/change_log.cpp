#include "weir/state/change_log.hpp"

#include <algorithm>
#include <numeric>

#include "weir/state/segment_blocks.hpp"

namespace weir {
namespace {

constexpr std::size_t block_bytes = std::size_t{256} << 10U;
// A segment below this size is copied into the next one, so that a trickle of changes does not pile up files.
constexpr std::size_t small_segment_bytes = std::size_t{128} << 10U;

constexpr std::uint64_t erased_flag = 1;
constexpr std::uint64_t sub_flag = 2;

LoggedChange parse_change(ByteReader& in) {
  const std::uint64_t head = in.read_varint();
  LoggedChange change{.key = in.read(head >> 2U)};
  if ((head & sub_flag) != 0) change.sub = static_cast<std::int64_t>(in.read_varint());
  if ((head & erased_flag) == 0) change.value = in.read_sized();
  return change;
}

}  // namespace

ChangeLog::ChangeLog(Storage& storage, IoQueue& io, std::string folder, std::string file_prefix)
    : storage_(storage), io_(io), folder_(std::move(folder)), file_prefix_(std::move(file_prefix)) {}

void ChangeLog::begin_block(std::uint64_t table) {
  end_block();
  if (buffer_.size() >= block_bytes) write_buffer();
  if (!small_tail_.empty()) {
    carried_bytes_ = small_tail_.size();
    buffer_.write(std::exchange(small_tail_, {}));
    current_ = {.entries = segments_.back().entries, .checksum = segments_.back().checksum};
    segments_.pop_back();
  }
  block_table_ = table;
  block_start_ = buffer_.size();
  buffer_.extend(sizeof(BlockHeader));
}

[[gnu::always_inline]] inline void ChangeLog::begin_entry(std::uint64_t table, const Address& address, bool erased) {
  if (block_table_ != table || buffer_.size() >= block_bytes) [[unlikely]]
    begin_block(table);
  const std::string_view key = address.key.bytes();
  const std::uint64_t head = key.size() << 2U | (address.sub != 0 ? sub_flag : 0) | (erased ? erased_flag : 0);
  if (address.key.is_long()) {
    buffer_.write_varint(head);
    buffer_.write(key);
    longest_key_ = std::max(longest_key_, key.size());
  } else {
    // The head takes one byte, and a copy of fixed size is faster.
    const std::size_t start = buffer_.size();
    char* const out = buffer_.extend(1 + sizeof(Key));
    out[0] = static_cast<char>(head);
    std::memcpy(out + 1, &address.key, sizeof(Key));
    buffer_.truncate(start + 1 + key.size());
  }
  if (address.sub != 0) buffer_.write_varint(static_cast<std::uint64_t>(address.sub));
  ++current_.entries;
}

/// Fills in the size of the value that begins at `start`, for which one byte was left.
inline void ChangeLog::end_value(std::size_t start) {
  const std::size_t size = buffer_.size() - start;
  if (size < 0x80) {
    buffer_.data()[start - 1] = static_cast<char>(size);
    return;
  }
  longest_value_ = std::max(longest_value_, size);
  ByteWriter varint;
  varint.write_varint(size);
  buffer_.extend(varint.size() - 1);
  char* const place = buffer_.data() + start - 1;
  std::memmove(place + varint.size(), place + 1, size);
  varint.view().copy(place, varint.size());
}

void ChangeLog::put(std::uint64_t table, const KeyIndex& index, const Column& values, std::span<const Slot> slots) {
  const Type& type = values.type();
  const bool is_word = type.plain && type.size == sizeof(std::uint64_t);
  for (const Slot slot : slots) {
    begin_entry(table, index[slot], false);
    if (is_word) {
      char* const out = buffer_.extend(1 + sizeof(std::uint64_t));
      out[0] = sizeof(std::uint64_t);
      std::memcpy(out + 1, values.at(slot), sizeof(std::uint64_t));
      continue;
    }
    buffer_.extend(1);
    const std::size_t start = buffer_.size();
    encode(type, values.at(slot), buffer_);
    end_value(start);
  }
}

void ChangeLog::put_encoded(std::uint64_t table, const Address& address, std::string_view value) {
  begin_entry(table, address, false);
  buffer_.write_sized(value);
  longest_value_ = std::max(longest_value_, value.size());
}

void ChangeLog::erase(std::uint64_t table, const Address& address) { begin_entry(table, address, true); }

void ChangeLog::end_block() {
  if (!block_table_) return;
  char* const start = buffer_.data() + block_start_;
  const BlockHeader header{0, *block_table_, buffer_.size() - block_start_ - sizeof header};
  std::memcpy(start, &header, sizeof header);
  current_.checksum = checksum(buffer_.view().substr(block_start_ + sizeof header.checksum), current_.checksum);
  std::memcpy(start, &current_.checksum, sizeof header.checksum);
  block_table_.reset();
}

void ChangeLog::write_buffer() {
  if (!file_) {
    current_.file = file_prefix_ + std::to_string(++files_made_);
    file_ = std::make_shared<std::unique_ptr<WritableFile>>();
    io_.post([&storage = storage_, file = file_, folder = folder_, name = current_.file] {
      storage.create_folders(folder);
      *file = storage.create(folder + "/" + name);
    });
  }
  current_.bytes += buffer_.size();
  // A large snapshot is encoded in one go, and must not pile up in memory while the disk is behind.
  io_.make_room();
  io_.post([file = file_, bytes = std::string(buffer_.view())] { (*file)->append(bytes); }, buffer_.size());
  buffer_.clear();
}

const std::vector<SegmentInfo>& ChangeLog::seal() {
  if (current_.entries == 0) return segments_;
  end_block();
  if (!file_ && buffer_.size() < small_segment_bytes) small_tail_ = buffer_.view();
  write_buffer();
  io_.post([file = std::exchange(file_, nullptr)] { (*file)->sync(); });
  segments_.push_back(std::exchange(current_, {}));
  carried_bytes_ = 0;
  return segments_;
}

void ChangeLog::continue_from(std::vector<SegmentInfo> segments) {
  segments_ = std::move(segments);
  for (const SegmentInfo& segment : segments_) longest_value_ = std::max(longest_value_, segment.bytes);
}

void ChangeLog::mark_old() {
  old_segments_ = segments_.size();
  small_tail_.clear();
}

void ChangeLog::drop_old() {
  segments_.erase(segments_.begin(), segments_.begin() + static_cast<std::ptrdiff_t>(std::exchange(old_segments_, 0)));
}

std::uint64_t ChangeLog::bytes() const {
  return std::accumulate(segments_.begin(), segments_.end(), current_.bytes + buffer_.size(),
                         [](std::uint64_t sum, const SegmentInfo& segment) { return sum + segment.bytes; });
}

std::uint64_t ChangeLog::entries() const {
  return std::accumulate(segments_.begin(), segments_.end(), current_.entries,
                         [](std::uint64_t sum, const SegmentInfo& segment) { return sum + segment.entries; });
}

std::uint64_t ChangeLog::most_entry_bytes() const {
  constexpr std::uint64_t three_varints = 30;
  return sizeof(BlockHeader) + three_varints + longest_key_ + longest_value_;
}

void read_segment(Storage& storage, const std::string& folder, const SegmentInfo& segment,
                  FunctionRef<void(std::uint64_t, std::span<const LoggedChange>)> visit) {
  std::vector<LoggedChange> changes;
  read_blocks(storage, folder, segment, [&](std::uint64_t table, std::string_view bytes) {
    changes.clear();
    for (ByteReader in(bytes); !in.at_end();) changes.push_back(parse_change(in));
    visit(table, changes);
  });
}

}  // namespace weir
