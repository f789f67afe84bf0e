// The names of a file sink's files, and the steps on disk that take one from hidden to committed.
//
// A file is written under a hidden name that no other attempt uses. Before a checkpoint completes, its contents and its
// name are synced and the checkpoint holds a PreparedPart. The commit is one rename, so a hidden file that is gone has
// been committed.
//
// In an object store, the hidden file is a row of pieces that never change. The commit joins them under the committed
// name, and only then removes the first piece, which has the hidden name. So the same rule holds.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "weir/operators/sink.hpp"

namespace weir {

/// What a checkpoint holds for one file.
struct PreparedPart {
  std::string folder;  // absolute
  std::string hidden_name;
  std::string committed_name;
  std::uint64_t size = 0;
  bool may_grow = false;  // what lies beyond `size` was written after the checkpoint

  std::string hidden_path() const { return folder + "/" + hidden_name; }
  /// Where it lies, with exactly `size` bytes, just before it is committed.
  std::string ready_path() const { return hidden_path() + (may_grow ? "-cut" : ""); }
  std::string committed_path() const { return folder + "/" + committed_name; }
};
WEIR_RECORD(PreparedPart, folder, hidden_name, committed_name, size, may_grow)

/// The string that stands for `part` in Prepared.
std::string describe_part(const PreparedPart& part);
/// The reverse; nothing for a description in any other format.
std::optional<PreparedPart> described_part(std::string_view description);

/// `number` counts the files of the subtask's attempt.
std::string hidden_part_name(const SinkContext& context, std::uint64_t number);
/// `number` counts the subtask's files in this checkpoint.
std::string committed_part_name(const SinkContext& context, std::uint64_t checkpoint, std::size_t number,
                                std::string_view extension);

/// The name or path of the piece that begins at `offset`.
std::string piece_of(const std::string& hidden, std::uint64_t offset);

/// Makes a hidden file's contents durable. Throws unless it holds the `size` bytes that were written.
void sync_part(Storage& storage, const std::string& path, std::uint64_t size);

/// Gives the described files their committed names, durably. It can be repeated.
void commit_parts(Environment& environment, const std::vector<std::string>& descriptions);

/// Frees what commits that were cut short have left in an object store. One that is under way fails, and is repeated.
void abort_joins(Storage& storage, const std::string& folder, const std::string& writer);

/// Removes the hidden files of `writer`'s earlier attempts from a folder and its partitions.
void discard_parts(Storage& storage, const std::string& folder, const std::string& writer, const std::string& attempt);

}  // namespace weir
