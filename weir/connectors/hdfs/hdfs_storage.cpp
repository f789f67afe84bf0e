#include "weir/connectors/hdfs/hdfs_storage.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <mutex>

#include <pwd.h>
#include <unistd.h>

#include "weir/connectors/hdfs/hdfs_files.hpp"
#include "weir/connectors/hdfs/name_nodes.hpp"
#include "weir/core/path.hpp"

namespace weir::hdfs {
namespace {

std::string store_option(const StoreOptions& options, const std::string& key) {
  const auto found = options.find(key);
  return found == options.end() ? "" : found->second;
}

Identity identity_of(const StoreOptions& options) {
  Identity identity{store_option(options, "hdfs.user"), store_option(options, "hdfs.delegation-token")};
  if (!identity.user.empty() || !identity.delegation_token.empty()) return identity;
  if (const char* name = std::getenv("HADOOP_USER_NAME"); name != nullptr && *name != '\0') return {name, ""};
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 16384> texts{};
  ::getpwuid_r(::geteuid(), &entry, texts.data(), texts.size(), &found);
  if (found == nullptr) throw_usage("this process's user has no name to give HDFS; set hdfs.user");
  return {entry.pw_name, ""};
}

HadoopConfiguration configuration_of(const StoreOptions& options) {
  std::string folder = store_option(options, "hdfs.conf-dir");
  if (!folder.empty() && !std::filesystem::is_directory(folder))
    throw_usage("hdfs.conf-dir: there is no folder " + folder);
  if (folder.empty()) folder = HadoopConfiguration::usual_folder();
  HadoopConfiguration hadoop;
  if (folder.empty()) return hadoop;
  for (const char* file : {"/core-site.xml", "/hdfs-site.xml"}) hadoop.load(folder + file);
  return hadoop;
}

class HdfsStorage final : public Storage {
 public:
  HdfsStorage(const StoreOptions& options, remote::Patience& patience)
      : identity_(identity_of(options)),
        hadoop_(configuration_of(options)),
        http_addresses_(store_option(options, "hdfs.http-address")),
        http_({.ca_file = store_option(options, "hdfs.ca-file"), .uses_proxy = false}),
        patience_(patience) {}

  std::unique_ptr<ReadableFile> open(const std::string& url) override { return open_file(place_of(url)); }
  std::unique_ptr<WritableFile> create(const std::string& url) override { return create_file(place_of(url)); }
  std::unique_ptr<WritableFile> reopen(const std::string& url) override { return reopen_file(place_of(url)); }

  std::optional<FileInfo> stat(const std::string& url) override {
    const Place place = place_of(url);
    std::optional<FileInfo> status;
    place.hdfs.insist("look at " + url, [&](Stop stop) { status = place.hdfs.status(place.path, stop); });
    return status;
  }

  std::vector<FileInfo> list(const std::string& url) override {
    const Place place = place_of(url);
    std::vector<FileInfo> entries;
    place.hdfs.insist("list " + url, [&](Stop stop) {
      try {
        for (bool is_whole = false; !is_whole;) {
          ListingPage page = place.hdfs.list(place.path, entries.empty() ? "" : entries.back().name, stop);
          std::ranges::move(page.entries, std::back_inserter(entries));
          is_whole = page.is_last;
        }
      } catch (const Refusal& refusal) {
        if (!refusal.is_missing()) throw;
        entries.clear();
      }
    });
    std::ranges::sort(entries, {}, &FileInfo::name);  // Hadoop compares signed bytes.
    return entries;
  }

  void create_folders(const std::string& url) override {
    const Place place = place_of(url);
    place.hdfs.insist("create the folder " + url, [&](Stop stop) { place.hdfs.make_folders(place.path, stop); });
  }

  void make_private(const std::string& url) override {
    const Place place = place_of(url);
    place.hdfs.insist("make " + url + " private", [&](Stop stop) { place.hdfs.make_private(place.path, stop); });
  }

  void rename(const std::string& from_url, const std::string& to_url) override {
    const Place from = place_of(from_url);
    const Place to = place_of(to_url);
    std::optional<FileInfo> moved;
    from.hdfs.insist("rename " + from_url + " to " + to_url, [&](Stop stop) {
      if (!from.hdfs.has_name_nodes_of(to.hdfs)) throw_permanent("they are in different file systems");
      if (!moved) moved = from.hdfs.status(from.path, stop);
      if (!moved) throw_permanent("No such file or directory");
      try {
        if (from.path != to.path) from.hdfs.rename(from.path, to.path, stop);
      } catch (const Refusal& refusal) {
        // An earlier try may have worked. That the target exists does not show it, since it may be the old one.
        if (!refusal.is_missing() || from.hdfs.status(to.path, stop).value_or(FileInfo{}).tag != moved->tag) throw;
      }
    });
  }

  void remove(const std::string& url) override { remove(url, false); }
  void remove_all(const std::string& url) override { remove(url, true); }
  /// A NameNode has logged each change before it answers.
  void sync_folder(const std::string& /*url*/) override {}

 private:
  using Stop = WebHdfs::Stop;

  void remove(const std::string& url, bool with_contents) {
    const Place place = place_of(url);
    place.hdfs.insist("remove " + url, [&](Stop stop) { place.hdfs.remove(place.path, with_contents, stop); });
  }

  Place place_of(const std::string& url) {
    const std::string root(url_root(url));
    const std::lock_guard lock(mutex_);
    auto service = services_.find(root);
    if (service == services_.end()) {
      service =
          services_.try_emplace(root, find_name_nodes(root, http_addresses_, hadoop_), identity_, http_, patience_)
              .first;
    }
    const std::string path = normal_path(url).substr(root.size());
    return {service->second, path.empty() ? "/" : path, url};
  }

  const Identity identity_;
  const HadoopConfiguration hadoop_;
  const std::string http_addresses_;
  const remote::HttpClient http_;
  remote::Patience& patience_;
  std::mutex mutex_;
  std::map<std::string, WebHdfs> services_;  // by the root of their URLs
};

}  // namespace
}  // namespace weir::hdfs

std::unique_ptr<weir::Storage> weir::make_hdfs_storage(const StoreOptions& options, remote::Patience& patience) {
  return std::make_unique<hdfs::HdfsStorage>(options, patience);
}
