// The listings of a bucket, page by page.
#pragma once

#include <string>
#include <vector>

#include "weir/connectors/s3/client.hpp"
#include "weir/core/storage.hpp"

namespace weir::s3 {

struct ListingScope {
  bool is_recursive = false;  // otherwise a folder stands for all that is in it
  bool wants_one = false;
};

/// What has a key that begins with that of `start`. The names are whole keys, and a folder's ends in a slash.
std::vector<FileInfo> list_keys(Client& client, const Location& start, ListingScope scope);

struct OpenUpload {
  std::string key;
  std::string id;
};

/// Empty if the store does not show them.
std::vector<OpenUpload> list_uploads(Client& client, const Location& start);

/// Whole seconds in nanoseconds, since a header has no more. `format` is that of strptime().
std::int64_t parse_modified(const std::string& text, const char* format);

}  // namespace weir::s3
