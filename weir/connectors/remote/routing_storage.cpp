#include "weir/connectors/remote/routing_storage.hpp"

#include "weir/connectors/hdfs/hdfs_storage.hpp"
#include "weir/connectors/s3/s3_storage.hpp"
#include "weir/core/error.hpp"
#include "weir/core/path.hpp"

namespace weir {

void RoutingStorage::configure(StoreOptions options) {
  const std::lock_guard lock(mutex_);
  options_ = std::move(options);
}

void RoutingStorage::clone(const std::string& from, const std::string& to) {
  Storage& source = of(from);
  &source == &of(to) ? source.clone(from, to) : copy(from, to);
}

Storage& RoutingStorage::of(const std::string& path) {
  const std::string_view scheme = scheme_of(path);
  if (scheme.empty()) return local_storage();
  try {
    check_url(path);
  } catch (const Error& expected) {
    throw_usage(std::string("a path must be ") + expected.what());
  }
  const std::lock_guard lock(mutex_);
  if (scheme.ends_with("hdfs")) {
    if (!hdfs_) hdfs_ = make_hdfs_storage(options_, patience_);
    return *hdfs_;
  }
  if (!s3_) s3_ = make_s3_storage(options_, patience_);
  return *s3_;
}

std::unique_ptr<Environment> make_routing_environment(StoreOptions options) {
  return make_system_environment(std::make_shared<RoutingStorage>(std::move(options)));
}

}  // namespace weir
