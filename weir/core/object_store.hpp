// A Storage without renames, appends or folders, such as S3, and the operations that protocols use in their place.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "weir/core/function_ref.hpp"
#include "weir/core/storage.hpp"

namespace weir {

/// A file appears whole and durable at its one sync(), and so does a clone. A folder exists while something lies in it.
class ObjectStore : public Storage {
 public:
  /// Writes the file if it has this tag, or for an empty tag if it is missing. Returns its new tag, or nothing if
  /// someone else has changed it. Equal contents may have equal tags.
  virtual std::optional<std::string> replace_if(const std::string& path, const std::string& tag,
                                                std::string_view bytes) = 0;
  /// Makes the file `name` of some others in its folder, in one atomic step. They stay.
  virtual void join(const std::string& folder, std::span<const FileInfo> pieces, const std::string& name) = 0;
  /// As list(), but only the names that begin with `start`.
  virtual std::vector<FileInfo> list_starting(const std::string& folder, const std::string& start) = 0;
  virtual void remove_files(std::span<const std::string> paths) = 0;
  /// Frees the parts of large files that were begun anywhere below `folder` and never finished. `is_abandoned` gets
  /// their names, once all are listed.
  virtual void abort_uploads(const std::string& folder, FunctionRef<bool(std::string_view)> is_abandoned) = 0;

  ObjectStore* object_store(const std::string& /*path*/) final { return this; }
  void create_folders(const std::string& /*path*/) final {}
  void sync_folder(const std::string& /*path*/) final {}
  std::unique_ptr<WritableFile> reopen(const std::string& path) final;
  void rename(const std::string& from, const std::string& to) final;
};

}  // namespace weir
