// The Storage of a job or a node: each path goes to the local file system, or to the store that its scheme names.
#pragma once

#include <memory>
#include <mutex>

#include "weir/connectors/remote/patience.hpp"
#include "weir/core/environment.hpp"
#include "weir/core/settings.hpp"

namespace weir {

/// A store is set up when a path first needs it.
class RoutingStorage final : public Storage {
 public:
  explicit RoutingStorage(StoreOptions options = {}) : options_(std::move(options)) {}

  /// For a worker, which learns its job's options after it has started. It has no effect on a store that is in use.
  void configure(StoreOptions options);

  std::unique_ptr<ReadableFile> open(const std::string& path) override { return of(path).open(path); }
  std::unique_ptr<WritableFile> create(const std::string& path) override { return of(path).create(path); }
  std::unique_ptr<WritableFile> reopen(const std::string& path) override { return of(path).reopen(path); }
  std::optional<FileInfo> stat(const std::string& path) override { return of(path).stat(path); }
  std::vector<FileInfo> list(const std::string& folder) override { return of(folder).list(folder); }
  void create_folders(const std::string& path) override { of(path).create_folders(path); }
  void make_private(const std::string& folder) override { of(folder).make_private(folder); }
  void rename(const std::string& from, const std::string& to) override { of(from).rename(from, to); }
  void remove(const std::string& path) override { of(path).remove(path); }
  void remove_all(const std::string& path) override { of(path).remove_all(path); }
  void clone(const std::string& from, const std::string& to) override;
  void sync_folder(const std::string& path) override { of(path).sync_folder(path); }
  ObjectStore* object_store(const std::string& path) override { return of(path).object_store(path); }
  std::vector<std::string> troubles() override { return patience_.troubles(); }
  void stop_waiting() override { patience_.stop_waiting(); }

 private:
  Storage& of(const std::string& path);

  remote::Patience patience_;
  std::mutex mutex_;
  StoreOptions options_;
  std::unique_ptr<Storage> s3_;
  std::unique_ptr<Storage> hdfs_;
};

/// The system's environment, in which paths may be URLs.
std::unique_ptr<Environment> make_routing_environment(StoreOptions options);

}  // namespace weir
