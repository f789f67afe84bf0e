#include "weir/connectors/files/file_source.hpp"

#include <algorithm>
#include <charconv>

#include <fcntl.h>
#include <unistd.h>

#include "weir/connectors/files/file_cuts.hpp"
#include "weir/connectors/files/file_listing.hpp"
#include "weir/connectors/files/file_stream.hpp"
#include "weir/connectors/formats/live_source.hpp"
#include "weir/core/encoding.hpp"
#include "weir/core/error.hpp"
#include "weir/core/path.hpp"

namespace weir {
namespace {

/// The detail of a split: the records between two cuts of a file.
struct Piece {
  std::string path;  // where it was first listed; Split::whole() says where it is now
  std::uint64_t first = 0;
  std::uint64_t end = end_of_file;
};
WEIR_RECORD(Piece, path, first, end)

std::string source_name(InputFormat format, const std::string& input) {
  return (format == InputFormat::csv ? "csv " : format == InputFormat::json ? "json " : "text ") + input;
}

class FileSource final : public Source {
 public:
  FileSource(const Type& type, FileSourceOptions options) : type_(type), options_(std::move(options)) {}

  SourceTraits traits() const override {
    return {.name = source_name(options_.decoding.format, options_.path),
            .bounded = !options_.watch_interval,
            .blocking = true,
            .discovery_interval = options_.watch_interval.value_or(Duration{0}),
            .parallelism_limit = options_.watch_interval || options_.is_sequential ? 1 : max_parallelism};
  }

  std::vector<Split> list_splits(const ListingContext& context) const override {
    const Duration quiet = std::max<Duration>(options_.watch_interval.value_or(Duration{0}), std::chrono::seconds{1});
    std::vector<ListedFile> files = options_.watch_interval
                                        ? settled_.list(options_.path, quiet, context.environment)
                                        : list_files(context.environment.storage(), options_.path, false);
    if (options_.is_sequential) order_by_numbers(files);
    std::vector<Split> splits;
    std::uint64_t file_order = 0;
    for (const ListedFile& file : files) {
      const std::uint64_t step = should_cut(file, context) ? options_.cut_size : end_of_file;
      for (Piece piece{file.path, 0, 0}; piece.end != end_of_file; piece.first = piece.end) {
        const std::uint64_t size = std::min(step, file.size - piece.first);
        piece.end = piece.first + size < file.size ? piece.first + size : end_of_file;
        splits.push_back({.id = step == end_of_file ? file.path : file.path + "#" + std::to_string(piece.first),
                          .detail = to_bytes(piece),
                          .version = file.version.text(),
                          .weight = std::max<std::uint64_t>(size, 1),
                          .order = file_order + piece.first,
                          .cut_from = step == end_of_file ? "" : file.path});
      }
      file_order += std::uint64_t{1} << 40U;
    }
    return splits;
  }

  std::unique_ptr<SplitReader> open(const Split& split, const std::string& position,
                                    const ReaderContext& context) const override {
    Storage& storage = context.environment.storage();
    const auto piece = from_bytes<Piece>(split.detail);
    const std::string& path = split.whole();
    const SplitVersion version = SplitVersion::parse(split.version);
    RecordInput input{.name = path, .ends_at_cut = piece.end != end_of_file, .storage = &storage};
    if (!position.empty()) input.start = from_bytes<ReadPosition>(position);
    if (piece.first == 0 && !input.ends_at_cut) {
      input.bytes = file_contents(storage, path, input.start.offset);
    } else {
      FileCuts& cuts = cuts_of(path, version.stamp, storage, context.settings);
      if (position.empty()) input.start = {cuts.boundary(storage, piece.first), {}, false, cuts.decoder_state()};
      input.lines_before = [&cuts, &storage, cut = piece.first] {
        return cuts.lines_before(storage, cuts.boundary(storage, cut));
      };
      const std::uint64_t end = input.ends_at_cut ? cuts.boundary(storage, piece.end) : end_of_file;
      input.bytes = file_range(storage, path, input.start.offset, end);
    }
    // The pieces of one object are read through different requests, and must all be of the listed one.
    const std::string& identity = storage.object_store(path) != nullptr ? version.contents : version.file;
    if (!identity.empty() && identity != file_identity(storage, path)) {
      throw_permanent(path + " was replaced before it had been read; leave a file in place until a checkpoint has it");
    }
    return make_record_reader(std::move(input), type_, options_.decoding, context.settings);
  }

 private:
  bool should_cut(const ListedFile& file, const ListingContext& context) const {
    Storage& storage = context.environment.storage();
    return context.may_cut && !options_.is_sequential && !options_.watch_interval && options_.cut_size > 0 &&
           file.size > options_.cut_size && !is_compressed_file(storage, file.path) &&
           cuts_of(file.path, file.version.stamp, storage, context.settings).can_cut();
  }

  FileCuts& cuts_of(const std::string& path, const std::string& version, Storage& storage,
                    const Settings& settings) const {
    const std::lock_guard lock(mutex_);
    return cuts_.try_emplace({path, version, settings.max_record_bytes}, storage, path, type_, options_, settings)
        .first->second;
  }

  const Type& type_;
  FileSourceOptions options_;
  mutable SettledFiles settled_;
  mutable std::mutex mutex_;
  mutable std::map<std::tuple<std::string, std::string, std::size_t>, FileCuts> cuts_;  // only spares work
};

/// The descriptor that a path such as "-" or /dev/fd/63 stands for.
std::optional<int> inherited_descriptor(std::string_view path) {
  if (path == "-" || path == "/dev/stdin") return STDIN_FILENO;
  for (const std::string_view folder : {"/dev/fd/", "/proc/self/fd/"}) {
    int number = 0;
    if (path.starts_with(folder) && path.size() > folder.size() &&
        std::from_chars(&path[folder.size()], path.data() + path.size(), number).ptr == path.data() + path.size()) {
      return number;
    }
  }
  return std::nullopt;
}

Descriptor open_pipe(const std::string& path) {
  const std::optional<int> inherited = inherited_descriptor(path);
  // Without O_NONBLOCK, opening a named pipe waits for its writer.
  if (!inherited) return Descriptor::open(path, O_RDONLY | O_NONBLOCK);
  Descriptor copy(::fcntl(*inherited, F_DUPFD_CLOEXEC, 0));
  if (copy.get() < 0) throw_usage("'" + path + "' is not open in this process");
  return copy;
}

}  // namespace

bool is_pipe(const std::string& path) {
  if (inherited_descriptor(path)) return true;
  if (is_url(path)) return false;
  const std::optional<FileInfo> info = local_storage().stat(path);
  return info && info->kind == FileInfo::Kind::pipe;
}

std::shared_ptr<const Source> make_file_source(const Type& type, FileSourceOptions options) {
  make_decoder(type, options.decoding, 0);  // finds mistakes in the options before the job runs
  if (options.watch_interval && *options.watch_interval <= Duration{0}) {
    throw_usage("the interval of .watch() must be more than zero");
  }
  if (!is_pipe(options.path)) return std::make_shared<FileSource>(type, std::move(options));
  if (options.watch_interval) throw_usage("a pipe is read until it closes; remove .watch()");
  const std::string input = options.path == "-" ? "standard input" : options.path;
  return make_live_source(source_name(options.decoding.format, input), input, true, type, options.decoding,
                          [path = options.path] { return open_pipe(path); });
}

}  // namespace weir
