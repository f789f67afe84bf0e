#include "weir/connectors/files/part_writer.hpp"

#include <set>
#include <unordered_map>
#include <utility>
#include <vector>

#include "weir/connectors/files/part_files.hpp"
#include "weir/connectors/files/partition_path.hpp"
#include "weir/core/path.hpp"

namespace weir {
namespace {

struct Buffering {
  std::size_t block_bytes;
  std::size_t max_bytes;  // of all open files together
  /// A posted block counts with this fraction of its size against the queue's limit, which is made for small ones.
  std::size_t queue_divisor;
};
constexpr Buffering local_buffering{std::size_t{256} << 10U, std::size_t{4} << 20U, 1};
// There each block costs several requests. One fits a request, with the record that fills it, and is
// large enough for S3 to join it without a download. The job goes on while up to two are under way.
constexpr Buffering remote_buffering{std::size_t{7} << 20U, std::size_t{32} << 20U, 4};

struct Part {
  std::string path() const { return folder + "/" + name; }
  std::uint64_t size() const { return posted + buffer.size(); }

  std::string folder;
  std::string name;
  Instant started;
  std::string buffer;
  std::uint64_t posted = 0;
  std::uint64_t synced = 0;
};

class PartWriter final : public SinkWriter {
 public:
  PartWriter(const SinkContext& context, FileSinkOptions options, std::unique_ptr<Encoder> encoder,
             std::string extension)
      : context_(context),
        storage_(context.environment.storage()),
        options_(std::move(options)),
        buffering_(is_url(options_.folder) ? remote_buffering : local_buffering),
        encoder_(std::move(encoder)),
        extension_(std::move(extension)),
        partitions_(context.type, options_.partition_fields, options_.partition_value),
        writes_pieces_(storage_.object_store(options_.folder) != nullptr) {}

  void write(Batch& batch) override {
    auto current = open_.end();
    for (std::size_t row = 0; row < batch.size(); ++row) {
      if (current == open_.end() || partitions_.is_partitioned())
        current = find_or_start(partitions_.of(batch.rows, row));
      Part& part = current->second;
      const std::size_t before = part.buffer.size();
      encoder_->append(part.buffer, batch.rows, row);
      buffered_ += part.buffer.size() - before;

      if (part.size() >= options_.roll_bytes) {
        roll(std::exchange(current, open_.end()));
      } else if (part.buffer.size() >= buffering_.block_bytes) {
        post_buffer(part);
        if (!partitions_.is_partitioned()) part.buffer.reserve(buffering_.block_bytes / 16 * 17);
      } else if (buffered_ >= buffering_.max_bytes) {
        for (auto& [partition, open] : open_) post_buffer(open);
      }
    }
  }

  Prepared prepare(const Barrier& barrier) override {
    const Instant now = context_.environment.steady_now();
    for (auto next = open_.begin(); next != open_.end();) {
      const auto entry = next++;
      if (barrier.last || barrier.is_savepoint ||
          std::chrono::floor<Duration>(now - entry->second.started) >= options_.roll_age) {
        roll(entry);
      } else {
        post_sync(entry->second);
      }
    }
    for (const std::string& folder : std::exchange(unsynced_folders_, {})) {
      context_.io.post([&storage = storage_, folder] { storage.sync_folder(folder); });
    }

    std::size_t number = 0;
    const auto describe = [&](const Part& part, bool may_grow) {
      return describe_part({part.folder, part.name,
                            committed_part_name(context_, barrier.checkpoint, number++, extension_), part.size(),
                            may_grow});
    };
    Prepared prepared;
    for (const Part& part : std::exchange(rolled_, {})) prepared.complete.push_back(describe(part, false));
    for (const auto& [partition, part] : open_) prepared.unfinished.push_back(describe(part, true));
    return prepared;
  }

  void finish() override {
    if (!options_.create_empty_folder || parts_started_ > 0) return;
    context_.io.post([&storage = storage_, folder = options_.folder, needs_marker = writes_pieces_] {
      needs_marker ? storage.create(folder + "/")->sync() : storage.create_folders(folder);
    });
  }

 private:
  using OpenParts = std::unordered_map<std::string, Part>;

  OpenParts::iterator find_or_start(const std::string& partition) {
    const auto [entry, is_new] = open_.try_emplace(partition);
    if (is_new) {
      entry->second = {.folder = options_.folder + partition,
                       .name = hidden_part_name(context_, parts_started_++),
                       .started = context_.environment.steady_now(),
                       .buffer = std::string(encoder_->header())};
      buffered_ += entry->second.buffer.size();
      unsynced_folders_.insert(entry->second.folder);
    }
    return entry;
  }

  void post_buffer(Part& part) {
    if (part.buffer.empty()) return;
    const std::uint64_t offset = part.posted;
    const std::size_t memory = part.buffer.capacity();
    part.posted += part.buffer.size();
    buffered_ -= part.buffer.size();
    context_.io.post(
        [&storage = storage_, offset, is_piece = writes_pieces_, name = part.name, folder = part.folder,
         path = part.path(), block = std::exchange(part.buffer, {})] {
          if (is_piece) return storage.publish(folder, piece_of(name, offset), block);
          const bool is_first = offset == 0;
          if (is_first) storage.create_folders(folder);
          const std::unique_ptr<WritableFile> file = is_first ? storage.create(path) : storage.reopen(path);
          file->append(block);
          if (is_url(path)) file->sync();  // Until then the bytes may be in this process.
        },
        memory / buffering_.queue_divisor);
  }

  void post_sync(Part& part) {
    post_buffer(part);
    if (writes_pieces_ || std::exchange(part.synced, part.posted) == part.posted) return;
    context_.io.post([&storage = storage_, path = part.path(), size = part.posted] { sync_part(storage, path, size); });
  }

  void roll(OpenParts::iterator entry) {
    post_sync(entry->second);
    entry->second.buffer.shrink_to_fit();
    rolled_.push_back(std::move(entry->second));
    open_.erase(entry);
  }

  const SinkContext& context_;
  Storage& storage_;
  FileSinkOptions options_;
  Buffering buffering_;
  std::unique_ptr<Encoder> encoder_;
  std::string extension_;
  PartitionPath partitions_;
  bool writes_pieces_;

  OpenParts open_;                          // by partition
  std::vector<Part> rolled_;                // since the last barrier, in order
  std::set<std::string> unsynced_folders_;  // those that gained a file since the last barrier
  std::uint64_t parts_started_ = 0;
  std::size_t buffered_ = 0;
};

}  // namespace

std::unique_ptr<SinkWriter> make_part_writer(const SinkContext& context, FileSinkOptions options,
                                             std::unique_ptr<Encoder> encoder, std::string extension) {
  return std::make_unique<PartWriter>(context, std::move(options), std::move(encoder), std::move(extension));
}

}  // namespace weir
