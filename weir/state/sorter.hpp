// A stable sort of more entries than fit in memory. Sorted runs are pages in a state table, so they spill and
// checkpoint like any other state.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "weir/core/encoding.hpp"
#include "weir/state/state.hpp"

namespace weir {

struct SortedRun {
  std::string id;  // runs sort by it in the order that they were made
  std::int64_t pages = 0;
  GroupRange groups;  // after a rescale several subtasks hold the run, and each reads the entries of its own groups
  bool rescaled = false;
  std::string format;          // of its payloads
  std::int64_t next_page = 0;  // where its unread entries begin
  std::uint64_t next_byte = 0;
};
WEIR_RECORD(SortedRun, id, pages, groups, rescaled, format, next_page, next_byte)

class Sorter {
 public:
  /// The group of an entry that every subtask has, such as a broadcast record.
  static constexpr std::uint16_t every_group = 0xffff;
  /// The group of an entry that holds only among the entries that this subtask added with it, such as a watermark.
  /// A rescale drops it.
  static constexpr std::uint16_t this_subtask_only = 0xfffe;

  /// `format` says how the payloads are encoded, and is kept with them.
  Sorter(StateRegistry& registry, const std::string& name, std::string format);
  ~Sorter();

  void open();
  bool empty() const { return buffered_.empty() && runs_.empty(); }

  /// Entries come out by `order`, compared as bytes.
  void add(std::string_view order, std::string_view payload, std::uint16_t group);
  /// Turns what is buffered into a run, and notes how far each run has been read, so that a snapshot has both.
  void seal();
  /// The next payload, valid until the next call. After the last one the sorter is empty again.
  std::optional<std::string_view> next();
  /// The order of that payload.
  std::string_view order() const;
  /// Whether the order of the entry after it starts with `prefix`. It ends the life of the payload and its order.
  bool next_starts_with(std::string_view prefix);
  /// The format of that payload, if it is not this sorter's own.
  const std::string* other_format() const;

 private:
  struct Buffered {
    std::array<std::uint64_t, 2> prefix;  // the first bytes of the order
    std::size_t offset;
  };
  class Cursor;

  void sort_buffered(std::span<Buffered> entries, std::span<Buffered> spare) const;
  void make_run();
  void begin_merge();
  void pass_given_entry();

  StateRegistry registry_;
  TableFamily& pages_;
  Column& runs_;
  std::string format_;
  std::size_t buffer_limit_;
  std::uint64_t runs_made_ = 0;

  ByteWriter buffer_;
  std::vector<Buffered> buffered_;
  std::vector<Buffered> spare_;  // for sorting them
  bool merging_ = false;
  bool has_given_ = false;  // the first cursor's entry
  std::vector<std::unique_ptr<Cursor>> heap_;
};

}  // namespace weir
