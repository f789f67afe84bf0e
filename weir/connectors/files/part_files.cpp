#include "weir/connectors/files/part_files.hpp"

#include <set>

#include <fmt/core.h>

#include "weir/connectors/files/partition_path.hpp"
#include "weir/core/error.hpp"

namespace weir {
namespace {

constexpr std::string_view format_version = "part1:";

PreparedPart parse_part(std::string_view description) {
  std::optional<PreparedPart> part = described_part(description);
  if (!part) {
    throw_permanent("the checkpoint describes an output file in an unknown format; use the version that wrote it");
  }
  return std::move(*part);
}

std::string escaped(std::string_view text) {
  std::string result;
  append_path_escaped(result, text);
  return result;
}

// Escaping removes '~', so one writer's or attempt's prefix never begins another's.
std::string hidden_prefix(const std::string& writer) { return ".part-" + escaped(writer) + "~"; }
std::string hidden_prefix(const std::string& writer, const std::string& attempt) {
  return hidden_prefix(writer) + escaped(attempt) + "~";
}

std::string wrong_size(const std::string& path, std::uint64_t found, std::uint64_t written) {
  return fmt::format("the unfinished output file {} holds {} bytes, but {} were written", path, found, written);
}

void reveal(Environment& environment, const PreparedPart& part) {
  Storage& storage = environment.storage();
  const std::string hidden = part.folder + "/" + part.hidden_name;
  const std::string committed = part.folder + "/" + part.committed_name;
  const std::optional<FileInfo> found = storage.stat(hidden);
  if (!found) return;
  if (found->size < part.size) {
    throw_permanent(wrong_size(hidden, found->size, part.size) + "; put it back as it was, or start over with --fresh");
  }
  if (storage.stat(committed)) {
    throw_permanent("cannot commit " + hidden + " because " + committed + " exists; move that file away");
  }
  // Also when the size is right: an earlier commit may have cut the file and failed before that was durable.
  if (part.may_grow) storage.truncate(hidden, part.size);
  environment.reach("sink: before rename");
  storage.rename(hidden, committed);
  environment.reach("sink: after rename");
}

}  // namespace

std::string describe_part(const PreparedPart& part) { return std::string(format_version) + to_bytes(part); }

std::optional<PreparedPart> described_part(std::string_view description) {
  if (!description.starts_with(format_version)) return std::nullopt;
  return from_bytes<PreparedPart>(description.substr(format_version.size()));
}

std::string hidden_part_name(const SinkContext& context, std::uint64_t number) {
  return fmt::format("{}{}-{}", hidden_prefix(context.writer, context.attempt), context.subtask, number);
}

std::string committed_part_name(const SinkContext& context, std::uint64_t checkpoint, std::size_t number,
                                std::string_view extension) {
  return fmt::format("part-{}-{:010}-{:04}-{:06}.{}", escaped(context.writer), checkpoint, context.subtask, number,
                     extension);
}

void sync_part(Storage& storage, const std::string& path, std::uint64_t size) {
  storage.reopen(path)->sync();
  const std::uint64_t found = storage.stat(path).value_or(FileInfo{}).size;
  if (found != size) throw Error(ErrorKind::transient, wrong_size(path, found, size));
}

void commit_parts(Environment& environment, const std::vector<std::string>& descriptions) {
  std::set<std::string> folders;
  for (const std::string& description : descriptions) {
    const PreparedPart part = parse_part(description);
    reveal(environment, part);
    folders.insert(part.folder);  // also if it was renamed before, since that may not be durable yet
  }
  Storage& storage = environment.storage();
  for (const std::string& folder : folders) {
    if (storage.stat(folder)) storage.sync_folder(folder);  // a consumer may have moved it away
  }
}

void discard_parts(Storage& storage, const std::string& folder, const std::string& writer, const std::string& attempt) {
  const std::string of_writer = hidden_prefix(writer);
  const std::string of_attempt = hidden_prefix(writer, attempt);
  bool removed = false;
  for (const FileInfo& entry : storage.list(folder)) {
    if (entry.kind == FileInfo::Kind::folder) {
      const bool is_partition = entry.name.find('=') != std::string::npos;
      if (is_partition) discard_parts(storage, folder + "/" + entry.name, writer, attempt);
    } else if (entry.name.starts_with(of_writer) && !entry.name.starts_with(of_attempt)) {
      storage.remove(folder + "/" + entry.name);
      removed = true;
    }
  }
  if (removed) storage.sync_folder(folder);
}

}  // namespace weir
