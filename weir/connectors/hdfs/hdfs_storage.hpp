// HDFS as a Storage, through WebHDFS. docs/hdfs.md describes the URLs and options.
#pragma once

#include <memory>

#include "weir/connectors/remote/patience.hpp"
#include "weir/core/settings.hpp"
#include "weir/core/storage.hpp"

namespace weir {

/// Its paths are whole URLs with hdfs://, webhdfs:// or swebhdfs://. What is appended to a file may wait for sync().
/// `patience` must outlive it, and it must outlive its files.
std::unique_ptr<Storage> make_hdfs_storage(const StoreOptions& options, remote::Patience& patience);

}  // namespace weir
