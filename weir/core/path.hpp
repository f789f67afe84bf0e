// Paths, which are local or URLs such as s3://bucket/folder. What follows a URL's host is taken as it stands, without
// percent-decoding.
#pragma once

#include <string>
#include <string_view>

namespace weir {

/// Empty for a local path.
std::string_view scheme_of(std::string_view path);
inline bool is_url(std::string_view path) { return !scheme_of(path).empty(); }
/// The part of a URL before its path, such as s3://bucket. Empty for a local path.
std::string_view url_root(std::string_view path);

/// For a URL of an unknown scheme or with a password, throws a usage error that says what was expected.
void check_url(std::string_view path);

/// A URL or an empty path stays as it is.
std::string absolute_path(const std::string& path);
/// Absolute, and without "." or "..", repeated slashes or one at its end.
std::string normal_path(const std::string& path);
/// As normal_path(), and the same for all spellings of a place, so also without links. The place need not exist.
std::string canonical_path(const std::string& path);
/// Whether `path` is `folder`, or lies anywhere below it.
bool lies_in(const std::string& path, const std::string& folder);

}  // namespace weir
