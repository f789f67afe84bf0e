#include "weir/connectors/hdfs/hdfs_files.hpp"

#include <fmt/core.h>

#include "weir/connectors/remote/ranged_file.hpp"

namespace weir::hdfs {
namespace {

using Stop = WebHdfs::Stop;

FileInfo existing_file(const Place& place, Stop stop) {
  const std::optional<FileInfo> status = place.hdfs.status(place.path, stop);
  if (!status) throw_permanent("No such file or directory");
  if (status->kind == FileInfo::Kind::folder) throw_permanent("Is a directory");
  return *status;
}

/// Returns false if the path has another file by now.
bool read_range(const Place& place, const std::string& id, std::uint64_t offset, std::span<char> buffer, Stop stop) {
  const auto is_same = [&] { return existing_file(place, stop).tag == id; };
  try {
    return buffer.empty() || (place.hdfs.read(place.path, offset, buffer, stop) == buffer.size() && is_same());
  } catch (const Refusal& refusal) {
    if (!is_same()) return false;
    // The writer died with a DataNode. Hadoop closes such a file only after 20 minutes, or when someone asks to append.
    if (refusal.is("CannotObtainBlockLengthException")) place.hdfs.append(place.path, {}, stop);
    throw;
  }
}

/// An append says nothing of where its bytes belong, and one that fails may have written any number of them. So after
/// a failure this waits until the file is closed, and goes on from the length that it then has.
class Upload final : public WritableFile {
 public:
  Upload(Place place, std::optional<std::uint64_t> size)
      : place_(std::move(place)), exists_(size.has_value()), size_(size.value_or(0)) {}

  void append(std::string_view bytes) override {
    while (buffer_.size() + bytes.size() >= part_bytes) {
      const std::string_view rest_of_part = bytes.substr(0, part_bytes - buffer_.size());
      bytes.remove_prefix(rest_of_part.size());
      send(buffer_.empty() ? rest_of_part : std::string_view(buffer_ += rest_of_part));
      buffer_.clear();
    }
    buffer_ += bytes;
  }

  void sync() override {
    send(buffer_);
    buffer_.clear();
  }

 private:
  static constexpr std::size_t part_bytes = std::size_t{8} << 20U;

  void send(std::string_view bytes) {
    if (problem_.empty() && (!exists_ || !bytes.empty())) {
      const std::uint64_t start = size_;
      try {
        place_.hdfs.insist("write " + place_.url, [&](Stop stop) {
          if (is_unsettled_) settle(stop);
          while (problem_.empty() && (!exists_ || size_ < start + bytes.size()))
            write(bytes.substr(size_ - start), stop);
        });
      } catch (const Error&) {
        problem_ = "an earlier write failed";
        throw;
      }
    }
    if (!problem_.empty()) throw Error(ErrorKind::transient, "cannot write " + place_.url + ": " + problem_);
  }

  void write(std::string_view bytes, Stop stop) {
    // A DataNode that refuses a long request hangs up, and its reason can get lost. With a short one it cannot.
    if (was_lost_) bytes = bytes.substr(0, 1);
    was_lost_ = false;
    is_unsettled_ = exists_;
    in_doubt_ = 0;
    try {
      exists_ ? place_.hdfs.append(place_.path, bytes, stop) : create(bytes, stop);
    } catch (const Refusal& refusal) {
      if (!refusal.is_leased()) in_doubt_ = bytes.size();
      throw;
    } catch (const LostReply&) {
      was_lost_ = true;
      in_doubt_ = bytes.size();
      throw;
    }
    exists_ = true;
    is_unsettled_ = false;
    size_ += bytes.size();
  }

  /// It does not ask to overwrite, since a request that was given up could still arrive and do that.
  void create(std::string_view bytes, Stop stop) const {
    try {
      return place_.hdfs.create(place_.path, bytes, stop);
    } catch (const Refusal& refusal) {
      if (!refusal.is("FileAlreadyExistsException") && !refusal.is_leased()) throw;
    }
    place_.hdfs.remove(place_.path, false, stop);
    place_.hdfs.create(place_.path, bytes, stop);
  }

  void settle(Stop stop) {
    place_.hdfs.append(place_.path, {}, stop);  // refused while the file is open
    const std::uint64_t found = existing_file(place_, stop).size;
    if (found < size_ || found > size_ + in_doubt_) {
      problem_ = fmt::format("it holds {} bytes, but {} were written", found, size_);
    } else if (was_lost_ && found == size_) {
      problem_ = "a request got no reply and may still arrive, so it cannot be repeated";
    }
    size_ = found;
    is_unsettled_ = false;
  }

  const Place place_;
  bool exists_;
  std::uint64_t size_;  // that HDFS is known to hold
  std::string buffer_;

  bool is_unsettled_ = false;   // the last append failed
  bool was_lost_ = false;       // the last request got no reply
  std::uint64_t in_doubt_ = 0;  // the bytes that it may have written
  std::string problem_;         // why the file is given up
};

}  // namespace

std::unique_ptr<ReadableFile> open_file(const Place& place) {
  // Small files are read at once, since they are the ones that get replaced, such as manifests.
  constexpr std::size_t small_bytes = std::size_t{64} << 10U;
  FileInfo status;
  std::string whole;
  place.hdfs.insist("read " + place.url, [&](Stop stop) {
    status = existing_file(place, stop);
    whole.resize(status.size <= small_bytes ? status.size : 0);
    if (!read_range(place, status.tag, 0, whole, stop)) throw Error(ErrorKind::transient, "it keeps changing");
  });
  return remote::make_ranged_file(status.size, [place, id = status.tag, whole = std::move(whole)](
                                                   std::uint64_t offset, std::span<char> buffer) {
    if (!whole.empty()) {
      whole.copy(buffer.data(), buffer.size(), offset);
      return;
    }
    bool is_same = false;
    place.hdfs.insist("read " + place.url, [&](Stop stop) { is_same = read_range(place, id, offset, buffer, stop); });
    if (!is_same) throw Error(ErrorKind::transient, place.url + " was replaced or cut short while it was being read");
  });
}

std::unique_ptr<WritableFile> create_file(const Place& place) { return std::make_unique<Upload>(place, std::nullopt); }

std::unique_ptr<WritableFile> reopen_file(const Place& place) {
  std::uint64_t size = 0;
  place.hdfs.insist("open " + place.url, [&](Stop stop) { size = existing_file(place, stop).size; });
  return std::make_unique<Upload>(place, size);
}

}  // namespace weir::hdfs
