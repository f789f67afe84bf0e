#include "weir/connectors/files/part_files.hpp"

#include <set>

#include <fmt/core.h>

#include "weir/connectors/files/partition_path.hpp"
#include "weir/core/error.hpp"
#include "weir/core/object_store.hpp"
#include "weir/core/text.hpp"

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

[[noreturn]] void throw_too_short(const PreparedPart& part, std::uint64_t found) {
  throw_permanent(wrong_size(part.hidden_path(), found, part.size) +
                  "; put it back as it was, or start over with --fresh");
}

[[noreturn]] void throw_name_taken(const PreparedPart& part) {
  throw_permanent("cannot commit " + part.hidden_path() + " because " + part.committed_path() +
                  " exists; move that file away");
}

/// Whoever joins the pieces writes the same bytes under the same name, so a rival or a repeat does no harm. Pieces
/// beyond the part's size were written after the checkpoint, and go with the rest.
void reveal_pieces(Environment& environment, ObjectStore& store, const PreparedPart& part) {
  std::vector<FileInfo> found = store.list_starting(part.folder, part.hidden_name);
  std::erase_if(found, [&, later = part.hidden_name + "+"](const FileInfo& file) {
    return file.name != part.hidden_name && !file.name.starts_with(later);
  });
  if (found.empty() || found[0].name != part.hidden_name) return;
  const std::vector<FileInfo> committed = store.list_starting(part.folder, part.committed_name);
  if (committed.empty() || committed[0].name != part.committed_name) {
    std::size_t count = 0;
    for (std::uint64_t size = 0; size != part.size; size += found[count++].size) {
      if (count == found.size() || found[count].name != piece_of(part.hidden_name, size)) throw_too_short(part, size);
    }
    environment.reach("sink: before rename");
    store.join(part.folder, std::span(found).first(count), part.committed_name);
    environment.reach("sink: after rename");
  } else if (committed[0].size != part.size) {
    throw_name_taken(part);
  }
  store.remove(part.hidden_path());
  std::vector<std::string> rest;
  for (const FileInfo& piece : std::span(found).subspan(1)) rest.push_back(part.folder + "/" + piece.name);
  store.remove_files(rest);
}

/// Replaces a file that may have grown since the checkpoint with a copy of the part that counts. Cutting it in place
/// would not do: a node that was given up for dead may still have it open, and append to it after it is committed.
void cut_to_size(Environment& environment, const PreparedPart& part) {
  Storage& storage = environment.storage();
  if (!storage.stat(part.ready_path())) {
    const std::string draft = part.ready_path() + "-" + format_id(environment.random());
    storage.copy(part.hidden_path(), draft, part.size);
    storage.rename(draft, part.ready_path());
  }
  storage.sync_folder(part.folder);
  storage.remove(part.hidden_path());
}

void reveal(Environment& environment, const PreparedPart& part) {
  Storage& storage = environment.storage();
  const std::optional<FileInfo> found = storage.stat(part.hidden_path());
  if (!found && !(part.may_grow && storage.stat(part.ready_path()))) return;
  if (found && found->size < part.size) {
    throw_too_short(part, found->size);
  }
  if (storage.stat(part.committed_path())) {
    // Only a second node that made the same cut leaves one behind.
    if (!found) return storage.remove(part.ready_path());
    throw_name_taken(part);
  }
  if (part.may_grow) {
    if (found) cut_to_size(environment, part);
    storage.sync_folder(part.folder);  // A power cut must not bring back the original beside the committed copy.
  }
  environment.reach("sink: before rename");
  storage.rename(part.ready_path(), part.committed_path());
  environment.reach("sink: after rename");
}

/// A node of an earlier attempt may be committing the same file, and get ahead between any two steps.
void reveal_despite_rival(Environment& environment, const PreparedPart& part) {
  if (ObjectStore* store = environment.storage().object_store(part.folder)) {
    try {
      reveal_pieces(environment, *store, part);
    } catch (const Error&) {
      if (store->stat(part.hidden_path())) throw;
    }
    return;
  }
  try {
    reveal(environment, part);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::permanent || environment.storage().stat(part.hidden_path())) throw;
    reveal(environment, part);
  }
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

std::string piece_of(const std::string& hidden, std::uint64_t offset) {
  return offset == 0 ? hidden : fmt::format("{}+{:015}", hidden, offset);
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
    reveal_despite_rival(environment, part);
    folders.insert(part.folder);  // also if it was renamed before, since that may not be durable yet
  }
  Storage& storage = environment.storage();
  for (const std::string& folder : folders) {
    // A consumer may have moved it away.
    if (storage.object_store(folder) == nullptr && storage.stat(folder)) storage.sync_folder(folder);
  }
}

void abort_joins(Storage& storage, const std::string& folder, const std::string& writer) {
  ObjectStore* const store = storage.object_store(folder);
  if (store == nullptr) return;
  store->abort_uploads(folder,
                       [&](std::string_view name) { return name.starts_with("part-" + escaped(writer) + "-"); });
}

void discard_parts(Storage& storage, const std::string& folder, const std::string& writer, const std::string& attempt) {
  const std::string of_writer = hidden_prefix(writer);
  const auto is_abandoned = [&, own = escaped(attempt)](std::string_view name) {
    if (!name.starts_with(of_writer)) return false;
    name.remove_prefix(of_writer.size());
    return name.substr(0, name.find('~')) < own;
  };
  bool removed = false;
  for (const FileInfo& entry : storage.list(folder)) {
    if (entry.kind == FileInfo::Kind::folder) {
      const bool is_partition = entry.name.find('=') != std::string::npos;
      if (is_partition) discard_parts(storage, folder + "/" + entry.name, writer, attempt);
    } else if (is_abandoned(entry.name)) {
      storage.remove(folder + "/" + entry.name);
      removed = true;
    }
  }
  if (removed) storage.sync_folder(folder);
}

}  // namespace weir
