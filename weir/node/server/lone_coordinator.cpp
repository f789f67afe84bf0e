// The Coordinator of a JobManager that has no standby: a lock on a folder, and one file in it.
#include <cerrno>
#include <mutex>

#include "weir/core/encoding.hpp"
#include "weir/core/error.hpp"
#include "weir/node/guarded_files.hpp"
#include "weir/node/server/coordinators.hpp"

namespace weir {
namespace {

constexpr const char* file_name = "_coordinator";
constexpr std::uint64_t file_format = 1;

using Values = std::map<std::string, std::string>;

void throw_jobs_lost(const std::string& path, const std::string& how) {
  throw_permanent("the list of jobs in " + path + " is damaged: " + how +
                  ". Restore it from a backup, or move its folder away and submit the jobs again");
}

class LoneCoordinator final : public Coordinator {
 public:
  LoneCoordinator(std::string folder, Storage& storage) : storage_(storage), folder_(std::move(folder)) {
    create_private_folder(storage_, folder_);
    lock_ = hold_lock(storage_, local_twin(folder_) + "/lock", "another JobManager keeps its jobs in " + folder_);
    load();
    ++term_;
    store(values_);
  }

  void start(std::optional<Contact> candidate, LeaderObserver observer) override {
    if (candidate) observer(Leader{*candidate, term_});
  }

  Values read_all(std::uint64_t term) override {
    if (term != term_) throw_deposed();
    const std::lock_guard lock(mutex_);
    return values_;
  }

  void write(std::uint64_t term, const std::string& key, const std::string& value) override {
    change(term, [&](Values& values) { values[key] = value; });
  }

  void erase(std::uint64_t term, const std::string& key) override {
    change(term, [&](Values& values) { values.erase(key); });
  }

 private:
  void change(std::uint64_t term, const std::function<void(Values&)>& edit) {
    if (term != term_) throw_deposed();
    const std::lock_guard lock(mutex_);
    Values changed = values_;
    edit(changed);
    try {
      store(changed);
    } catch (const Error& error) {
      throw Error(ErrorKind::transient, error.what());
    }
    values_ = std::move(changed);
  }

  void load() {
    const std::string path = folder_ + "/" + file_name;
    const std::optional<std::string> bytes = read_checksummed(storage_, path, throw_jobs_lost);
    if (!bytes) return;
    ByteReader in(*bytes);
    if (const std::uint64_t format = in.read_varint(); format != file_format) {
      throw_permanent(path + " has format " + std::to_string(format) + " and this Weir reads format " +
                      std::to_string(file_format) + "; use the Weir that wrote it, or another folder");
    }
    term_ = in.read_varint();
    while (!in.at_end()) {
      const std::string key(in.read_sized());
      values_[key] = in.read_sized();
    }
  }

  void store(const Values& values) {
    ByteWriter out;
    out.write_varint(file_format);
    out.write_varint(term_);
    for (const auto& [key, value] : values) {
      out.write_sized(key);
      out.write_sized(value);
    }
    publish_checksummed(storage_, folder_, file_name, out.view());
  }

  Storage& storage_;
  const std::string folder_;
  Descriptor lock_;
  std::uint64_t term_ = 0;
  std::mutex mutex_;
  Values values_;
};

}  // namespace

std::unique_ptr<Coordinator> make_lone_coordinator(const std::string& folder, Storage& storage) {
  return std::make_unique<LoneCoordinator>(folder, storage);
}

}  // namespace weir
