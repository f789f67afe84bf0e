#include "weir/core/path.hpp"

#include <algorithm>
#include <array>
#include <filesystem>

#include "weir/core/error.hpp"

namespace weir {
namespace {

constexpr std::string_view scheme_end = "://";

std::string without_last_slash(const std::filesystem::path& path) { return (path / "").parent_path(); }

}  // namespace

std::string_view scheme_of(std::string_view path) {
  const std::size_t end = path.find_first_not_of("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+-");
  return end != std::string_view::npos && path.substr(end).starts_with(scheme_end) ? path.substr(0, end) : "";
}

std::string_view url_root(std::string_view path) {
  return is_url(path) ? path.substr(0, path.find('/', scheme_of(path).size() + scheme_end.size())) : "";
}

void check_url(std::string_view path) {
  constexpr auto known = std::to_array<std::string_view>({"", "s3", "s3a", "s3p", "hdfs", "webhdfs", "swebhdfs"});
  const std::string scheme(scheme_of(path));
  if (std::ranges::count(known, scheme) == 0) {
    throw_usage("a local path or a URL with s3://, hdfs://, webhdfs:// or swebhdfs://; Weir has no file system for " +
                scheme + "://");
  }
  if (url_root(path).find('@') != std::string_view::npos) {
    throw_usage("a URL without a user or keys, which go into the options s3.* or hdfs.*");
  }
}

std::string absolute_path(const std::string& path) {
  return path.empty() || is_url(path) || path.starts_with("file:/") ? path : std::filesystem::absolute(path).string();
}

std::string normal_path(const std::string& path) {
  if (!is_url(path)) return without_last_slash(std::filesystem::absolute(path).lexically_normal());
  const std::string root(url_root(path));
  const std::string rest = normal_path("/" + path.substr(root.size()));
  return rest.find_first_not_of('/') == std::string::npos ? root : root + rest;
}

std::string canonical_path(const std::string& path) {
  const std::string_view scheme = scheme_of(path);
  if (scheme == "s3a" || scheme == "s3p") return normal_path("s3" + path.substr(scheme.size()));
  if (!scheme.empty()) return normal_path(path);
  std::error_code error;
  const std::filesystem::path canonical = std::filesystem::weakly_canonical(std::filesystem::absolute(path), error);
  if (error) throw_system("look up " + path, error.value());
  return without_last_slash(canonical);
}

bool lies_in(const std::string& path, const std::string& folder) {
  const std::string parent = canonical_path(folder);
  return (canonical_path(path) + "/").starts_with(parent == "/" ? parent : parent + "/");
}

}  // namespace weir
