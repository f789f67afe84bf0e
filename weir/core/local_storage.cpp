// Storage on the machine's own file system.
#include <algorithm>
#include <cerrno>
#include <filesystem>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "weir/core/descriptor.hpp"
#include "weir/core/error.hpp"
#include "weir/core/storage.hpp"

namespace weir {
namespace {

namespace fs = std::filesystem;

class LocalFile final : public ReadableFile, public WritableFile {
 public:
  LocalFile(std::string path, int flags) : path_(std::move(path)), descriptor_(Descriptor::open(path_, flags)) {}

  std::size_t read_at(std::uint64_t offset, std::span<char> buffer) override {
    std::size_t filled = 0;
    while (filled < buffer.size()) {
      const ssize_t count = ::pread(descriptor_.get(), buffer.data() + filled, buffer.size() - filled,
                                    static_cast<off_t>(offset + filled));
      if (count == 0) break;
      if (count < 0 && errno != EINTR) throw_system("read " + path_, errno);
      if (count > 0) filled += static_cast<std::size_t>(count);
    }
    return filled;
  }
  void append(std::string_view bytes) override { write_all(descriptor_.get(), bytes, path_); }
  void sync() override {
    if (::fsync(descriptor_.get()) != 0) throw_system("sync " + path_, errno);
  }

 private:
  std::string path_;
  Descriptor descriptor_;
};

class LocalStorage final : public Storage {
 public:
  std::unique_ptr<ReadableFile> open(const std::string& path) override {
    return std::make_unique<LocalFile>(path, O_RDONLY);
  }
  std::unique_ptr<WritableFile> create(const std::string& path) override {
    remove(path);  // Truncating would also empty any clone that shares the file.
    return std::make_unique<LocalFile>(path, O_WRONLY | O_CREAT | O_EXCL);
  }
  std::unique_ptr<WritableFile> reopen(const std::string& path) override {
    return std::make_unique<LocalFile>(path, O_WRONLY | O_APPEND);
  }

  std::optional<FileInfo> stat(const std::string& path) override {
    struct ::stat status {};
    if (::stat(path.c_str(), &status) != 0) {
      if (errno == ENOENT || errno == ENOTDIR) return std::nullopt;
      throw_system("look at " + path, errno);
    }
    FileInfo info{.name = fs::path(path).filename(),
                  .size = static_cast<std::uint64_t>(status.st_size),
                  .modified_nanos = status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec};
    if (!S_ISREG(status.st_mode)) info.kind = S_ISDIR(status.st_mode) ? FileInfo::Kind::folder : FileInfo::Kind::pipe;
    return info;
  }

  std::vector<FileInfo> list(const std::string& folder) override {
    std::vector<FileInfo> entries;
    std::error_code error;
    for (fs::directory_iterator next(folder, error); !error && next != fs::directory_iterator();
         next.increment(error)) {
      if (auto info = stat(next->path())) {
        entries.push_back(std::move(*info));
      } else if (std::error_code gone; fs::is_symlink(next->path(), gone)) {
        // It leads nowhere. A source must refuse it, since its records would be missing.
        entries.push_back({.name = next->path().filename(), .kind = FileInfo::Kind::pipe});
      }
    }
    if (error && error.value() != ENOENT) throw_system("list " + folder, error.value());
    std::ranges::sort(entries, {}, &FileInfo::name);
    return entries;
  }

  void create_folders(const std::string& path) override {
    if (const auto info = stat(path)) {
      if (info->kind != FileInfo::Kind::folder) throw_system("use " + path + " as a folder", ENOTDIR);
      return;
    }
    const fs::path parent = fs::absolute(path).parent_path();
    create_folders(parent);
    if (::mkdir(path.c_str(), 0777) != 0 && errno != EEXIST) throw_system("create the folder " + path, errno);
    sync_folder(parent);
  }

  void make_private(const std::string& folder) override {
    if (::chmod(folder.c_str(), S_IRWXU) != 0) throw_system("make " + folder + " private", errno);
  }

  void rename(const std::string& from, const std::string& to) override {
    if (::rename(from.c_str(), to.c_str()) != 0) throw_system("rename " + from + " to " + to, errno);
  }
  void remove(const std::string& path) override {
    if (::remove(path.c_str()) != 0 && errno != ENOENT) throw_system("remove " + path, errno);
  }
  void remove_all(const std::string& path) override {
    std::error_code error;
    // The library stops at an entry that someone else has just taken away, and leaves the rest.
    do {
      fs::remove_all(path, error);
    } while (error.value() == ENOENT && stat(path));
    if (error && error.value() != ENOENT) throw_system("remove " + path, error.value());
  }
  void clone(const std::string& from, const std::string& to) override {
    // A hard link is free, but cannot cross file systems.
    if (::link(from.c_str(), to.c_str()) != 0) Storage::clone(from, to);
  }
  void sync_folder(const std::string& path) override { LocalFile(path, O_RDONLY | O_DIRECTORY).sync(); }
};

}  // namespace

Storage& local_storage() {
  static LocalStorage storage;
  return storage;
}

}  // namespace weir
