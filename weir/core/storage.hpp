// Files, as checkpoints and file connectors see them. The simulator puts a disk that loses and fails behind this.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace weir {

class ObjectStore;

struct FileInfo {
  enum class Kind : std::uint8_t { file, folder, pipe };  // a pipe is anything that can only be read once

  std::string name;
  Kind kind = Kind::file;
  std::uint64_t size = 0;
  std::int64_t modified_nanos = 0;
  std::string tag;  // in an object store it changes with the contents; in HDFS it is the file's id
};

class ReadableFile {
 public:
  virtual ~ReadableFile() = default;
  /// Fills `buffer`, or as much of it as the file holds from `offset` on. Returns the number of bytes read.
  virtual std::size_t read_at(std::uint64_t offset, std::span<char> buffer) = 0;
};

class WritableFile {
 public:
  virtual ~WritableFile() = default;
  virtual void append(std::string_view bytes) = 0;
  /// Makes the contents survive a power cut. The file's name needs Storage::sync_folder().
  virtual void sync() = 0;
};

/// Every call may block, may come from any thread, and throws an Error that names the path. A change that throws may
/// still have happened.
class Storage {
 public:
  virtual ~Storage() = default;

  virtual std::unique_ptr<ReadableFile> open(const std::string& path) = 0;
  /// Starts an empty file, in place of any that has the path.
  virtual std::unique_ptr<WritableFile> create(const std::string& path) = 0;
  /// Opens a file to write on at its end.
  virtual std::unique_ptr<WritableFile> reopen(const std::string& path) = 0;
  /// Nothing if the path does not exist. Follows links.
  virtual std::optional<FileInfo> stat(const std::string& path) = 0;
  /// Sorted by name. Empty if the folder does not exist.
  virtual std::vector<FileInfo> list(const std::string& folder) = 0;
  /// Creates a folder and its parents, durably.
  virtual void create_folders(const std::string& path) = 0;
  /// Lets only this user enter a folder, where the store has modes.
  virtual void make_private(const std::string& /*folder*/) {}
  /// Atomic, and replaces `to`.
  virtual void rename(const std::string& from, const std::string& to) = 0;
  /// Removes a file or an empty folder, if it is there.
  virtual void remove(const std::string& path) = 0;
  /// Gives the contents of `from`, which never changes, a second path. The contents are durable; the name is not yet.
  virtual void clone(const std::string& from, const std::string& to);
  /// Makes the creations, renames and removals in a folder survive a power cut.
  virtual void sync_folder(const std::string& path) = 0;

  /// Writes a new file with the first `bytes` of `from`, or all that it has. The contents are durable.
  void copy(const std::string& from, const std::string& to, std::uint64_t bytes = UINT64_MAX);
  std::string read_all(const std::string& path);
  /// Replaces `folder`/`name` in one atomic step, which is durable on return. The draft is written in
  /// `draft_folder`, if one is given.
  void publish(const std::string& folder, const std::string& name, std::string_view bytes,
               const std::string& draft_folder = {});
  /// Removes a file, or a folder with all that is in it. A link is removed, not followed.
  virtual void remove_all(const std::string& path);

  /// Null for a path in a file system. Otherwise there is no rename() or reopen(), and the result has what serves
  /// instead.
  virtual ObjectStore* object_store(const std::string& /*path*/) { return nullptr; }

  // A call waits for as long as its server is down. These two never block.
  /// A sentence for each server that calls are waiting for.
  virtual std::vector<std::string> troubles() { return {}; }
  /// Makes the calls that wait throw. Later ones do not wait.
  virtual void stop_waiting() {}
};

/// The machine's own file system.
Storage& local_storage();

}  // namespace weir
