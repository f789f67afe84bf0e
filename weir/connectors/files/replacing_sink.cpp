#include "weir/connectors/files/replacing_sink.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

#include "weir/connectors/files/file_listing.hpp"
#include "weir/connectors/files/part_files.hpp"
#include "weir/core/error.hpp"
#include "weir/core/path.hpp"

namespace weir {
namespace {

namespace fs = std::filesystem;

// The checkpoint names each file, so a commit that is repeated much later cannot touch a newer run's output.
constexpr std::string_view removal = "remove ";

class ReplacingWriter final : public SinkWriter {
 public:
  ReplacingWriter(const Sink& files, const SinkContext& context, bool is_partitioned,
                  const std::string& named_partition)
      : writer_(files.open(context)),
        storage_(context.environment.storage()),
        folder_(absolute_path(files.traits().folder)),
        own_prefix_("part-" + context.writer),
        is_partitioned_(is_partitioned) {
    if (!named_partition.empty()) written_.insert(normal_path(folder_ / named_partition));
  }

  void write(Batch& batch) override { writer_->write(batch); }
  void flush() override { writer_->flush(); }
  void finish() override { writer_->finish(); }

  Prepared prepare(const Barrier& barrier) override {
    Prepared prepared = writer_->prepare(barrier);
    for (const std::string& description : prepared.complete) {
      if (const auto part = described_part(description)) written_.insert(normal_path(part->folder));
    }
    if (barrier.ends_run) add_removals(folder_, prepared.complete);
    return prepared;
  }

 private:
  bool is_own(std::string_view name) const {
    return name.substr(name.starts_with('.') ? 1 : 0).starts_with(own_prefix_);
  }

  void add_removals(const fs::path& folder, std::vector<std::string>& descriptions) const {
    const std::vector<FileInfo> entries = storage_.list(folder);
    const bool is_replaced = !is_partitioned_ || written_.contains(normal_path(folder)) ||
                             std::ranges::any_of(entries, [&](const FileInfo& entry) { return is_own(entry.name); });
    for (const FileInfo& entry : entries) {
      if (entry.kind == FileInfo::Kind::folder) {
        if (is_partitioned_ && entry.name.find('=') != std::string::npos)
          add_removals(folder / entry.name, descriptions);
      } else if (is_replaced && !is_own(entry.name) && !entry.name.starts_with('.') && !entry.name.starts_with('_')) {
        descriptions.push_back(std::string(removal) + (folder / entry.name).string());
      }
    }
  }

  std::unique_ptr<SinkWriter> writer_;
  Storage& storage_;
  fs::path folder_;
  std::string own_prefix_;
  bool is_partitioned_;
  std::set<std::string> written_;  // their files may not be on the disk yet
};

class ReplacingSink final : public Sink {
 public:
  ReplacingSink(std::shared_ptr<const Sink> files, bool is_partitioned, std::string named_partition)
      : files_(std::move(files)), is_partitioned_(is_partitioned), named_partition_(std::move(named_partition)) {}

  SinkTraits traits() const override {
    SinkTraits traits = files_->traits();
    traits.blocking = is_url(traits.folder);  // The last barrier lists the folder.
    return traits;
  }
  void check(const Type& type) const override { files_->check(type); }
  std::unique_ptr<SinkWriter> open(const SinkContext& context) const override {
    return std::make_unique<ReplacingWriter>(*files_, context, is_partitioned_, named_partition_);
  }

  void commit(Environment& environment, const std::vector<std::string>& prepared) const override {
    std::vector<std::string> parts = prepared;
    std::erase_if(parts, [](const std::string& description) { return description.starts_with(removal); });
    files_->commit(environment, parts);
    std::set<std::string> folders;
    for (const std::string& description : prepared) {
      if (!description.starts_with(removal)) continue;
      const fs::path path = description.substr(removal.size());
      environment.storage().remove(path);
      folders.insert(path.parent_path());
    }
    for (const std::string& folder : folders) environment.storage().sync_folder(folder);
  }

  void discard_abandoned(Environment& environment, const std::string& writer,
                         const std::string& attempt) const override {
    files_->discard_abandoned(environment, writer, attempt);
  }

 private:
  std::shared_ptr<const Sink> files_;
  bool is_partitioned_;
  std::string named_partition_;
};

}  // namespace

void refuse_subfolders(Storage& storage, const std::string& folder) {
  if (!storage.stat(folder)) return;
  for (const ListedFile& file : list_files(storage, folder, true)) {
    const std::size_t slash = file.version.name.find('/');
    if (slash == std::string::npos) continue;
    throw_usage("INSERT OVERWRITE would leave the rows in the folder '" +
                (fs::path(folder) / file.version.name.substr(0, slash)).string() +
                "', which the table also reads; move it away, or declare the table's PARTITIONED BY");
  }
}

std::shared_ptr<const Sink> replacing_sink(std::shared_ptr<const Sink> files, bool is_partitioned,
                                           const std::string& named_partition) {
  return std::make_shared<ReplacingSink>(std::move(files), is_partitioned, named_partition);
}

}  // namespace weir
