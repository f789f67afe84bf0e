// Reading and writing one file over WebHDFS.
#pragma once

#include <memory>

#include "weir/connectors/hdfs/web_hdfs.hpp"

namespace weir::hdfs {

struct Place {
  WebHdfs& hdfs;
  std::string path;
  std::string url;  // for messages
};

/// It gives the file as it was when opened. If the file is replaced meanwhile, reading throws a transient error.
std::unique_ptr<ReadableFile> open_file(const Place& place);

/// These send 8 MiB at a time, and the rest at sync(). So a small file does not exist before that.
std::unique_ptr<WritableFile> create_file(const Place& place);
std::unique_ptr<WritableFile> reopen_file(const Place& place);

}  // namespace weir::hdfs
