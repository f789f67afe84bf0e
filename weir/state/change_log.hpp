// A subtask's checkpoints are a log of changed entries, cut into immutable segment files. Replaying a checkpoint's
// segments in order gives its tables.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "weir/core/column.hpp"
#include "weir/core/function_ref.hpp"
#include "weir/core/io_queue.hpp"
#include "weir/state/key_index.hpp"
#include "weir/state/manifest.hpp"

namespace weir {

/// Encodes on the subtask's thread; the files are written and synced by its IoQueue.
class ChangeLog {
 public:
  /// Segments are named `file_prefix` and a number.
  ChangeLog(Storage& storage, IoQueue& io, std::string folder, std::string file_prefix);

  void put(std::uint64_t table, const KeyIndex& index, const Column& values, std::span<const Slot> slots);
  void put_encoded(std::uint64_t table, const Address& address, std::string_view value);
  void erase(std::uint64_t table, const Address& address);

  /// Ends the current segment. The list is durable once the work posted so far is done.
  const std::vector<SegmentInfo>& seal();
  /// Goes on from a restored checkpoint's segments, which are in this log's folder.
  void continue_from(std::vector<SegmentInfo> segments);

  /// Sets aside the sealed segments. Once every live entry has been logged again, drop_old() lets go of them.
  void mark_old();
  void drop_old();

  std::uint64_t bytes() const;
  std::uint64_t entries() const;
  /// No entry takes more.
  std::uint64_t most_entry_bytes() const;
  std::size_t files() const { return segments_.size(); }
  /// Logged since the last seal().
  std::uint64_t new_bytes() const { return current_.bytes + buffer_.size() - carried_bytes_; }

 private:
  void begin_entry(std::uint64_t table, const Address& address, bool erased);
  void begin_block(std::uint64_t table);
  void end_value(std::size_t start);
  void end_block();
  void write_buffer();

  Storage& storage_;
  IoQueue& io_;
  std::string folder_;
  std::string file_prefix_;
  std::uint64_t files_made_ = 0;

  std::vector<SegmentInfo> segments_;
  std::size_t old_segments_ = 0;
  SegmentInfo current_;  // its bytes are those written out so far
  std::shared_ptr<std::unique_ptr<WritableFile>> file_;
  ByteWriter buffer_;
  std::optional<std::uint64_t> block_table_;
  std::size_t block_start_ = 0;
  std::string small_tail_;         // the bytes of the last segment, if it is small
  std::size_t carried_bytes_ = 0;  // how many of those have gone into the current segment
  // Upper bounds, which short keys and values need not update.
  std::uint64_t longest_key_ = sizeof(Key);
  std::uint64_t longest_value_ = 0x80;
};

struct LoggedChange {
  std::string_view key;
  std::int64_t sub = 0;
  std::optional<std::string_view> value;  // nothing: the entry was erased
};

/// Checks a segment and passes on its changes, a block of one table at a time. Throws if the file is damaged; the
/// blocks that came before must then be discarded.
void read_segment(Storage& storage, const std::string& folder, const SegmentInfo& segment,
                  FunctionRef<void(std::uint64_t table, std::span<const LoggedChange>)> visit);

}  // namespace weir
