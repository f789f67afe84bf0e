#include "weir/testkit/stand_ins.hpp"

#include <algorithm>

#include "weir/connectors/files/file_sink.hpp"
#include "weir/connectors/files/file_source.hpp"
#include "weir/connectors/files/moved_sink.hpp"
#include "weir/core/storage.hpp"
#include "weir/core/text.hpp"
#include "weir/operators/split_version.hpp"

namespace weir {
namespace {

/// A source whose splits are listed once, and read by no more subtasks than those of the source that it replaces.
class ListedOnce final : public Source {
 public:
  ListedOnce(std::shared_ptr<const Source> source, std::uint32_t parallelism_limit)
      : source_(std::move(source)), parallelism_limit_(parallelism_limit) {}

  SourceTraits traits() const override {
    SourceTraits traits = source_->traits();
    if (std::exchange(traits.discovery_interval, {}) > Duration::zero()) traits.bounded = true;
    traits.parallelism_limit = std::min(traits.parallelism_limit, parallelism_limit_);
    return traits;
  }
  std::vector<Split> list_splits(const ListingContext& context) const override {
    std::vector<Split> splits = source_->list_splits(context);
    // No later listing would take the newest files.
    for (Split& split : splits) {
      SplitVersion version = SplitVersion::parse(split.version);
      if (!std::exchange(version.is_settled, true)) split.version = version.text();
    }
    return splits;
  }
  std::unique_ptr<SplitReader> open(const Split& split, const std::string& position,
                                    const ReaderContext& context) const override {
    return source_->open(split, position, context);
  }

 private:
  std::shared_ptr<const Source> source_;
  std::uint32_t parallelism_limit_;
};

/// A file as the content of one packet, which the source that it replaces decodes in its own format.
class FileAsPacket final : public Source {
 public:
  FileAsPacket(const Type& type, Unpacking unpacking, const std::string& path)
      : type_(type),
        unpacking_(std::move(unpacking)),
        packet_{{{"filename", path.substr(path.rfind('/') + 1)}}, local_storage().read_all(path)} {}

  SourceTraits traits() const override { return {.name = "stand-in"}; }
  std::vector<Split> list_splits(const ListingContext& /*context*/) const override { return {{.id = "packet"}}; }
  std::unique_ptr<SplitReader> open(const Split& /*split*/, const std::string& position,
                                    const ReaderContext& context) const override {
    auto reader = std::make_unique<Reader>(type_, unpacking_.open(packet_, context.settings));
    for (const std::uint64_t done = position.empty() ? 0 : std::stoull(position); reader->steps < done;) {
      SourceOutput skipped(type_, 1, [](const BadRecord& /*record*/) {});
      reader->step(skipped);
    }
    return reader;
  }

 private:
  /// A packet's reader cannot seek. So it is read in equal steps, and the position is their number.
  struct Reader final : SplitReader {
    Reader(const Type& row_type, std::unique_ptr<SplitReader> of_packet)
        : type(row_type), inner(std::move(of_packet)) {}

    void step(SourceOutput& out) {
      SourceOutput one(type, 1, [&](BadRecord record) { out.reject(std::move(record)); });
      has_ended = inner->read(one).kind == ReadStatus::Kind::finished;
      ++steps;
      if (!one.rows().empty()) out.rows().append_moved(one.rows(), 0, one.rows().size());
    }
    ReadStatus read(SourceOutput& out) override {
      while (!has_ended && out.rows().size() < out.limit()) step(out);
      return has_ended ? ReadStatus::finished() : ReadStatus::more();
    }
    std::string position() const override { return std::to_string(steps); }

    const Type& type;
    std::unique_ptr<SplitReader> inner;
    std::uint64_t steps = 0;
    bool has_ended = false;
  };

  const Type& type_;
  Unpacking unpacking_;
  Packet packet_;
};

std::shared_ptr<const Source> file_stand_in(const Node& node, std::string_view path) {
  const Type& type = *node.ports[0].type;
  // Only a SQL table's own connector can make its rows.
  if (type.make_block) {
    if (auto unpacking = node.source->unpacking()) {
      return std::make_shared<FileAsPacket>(type, std::move(*unpacking), std::string(path));
    }
    throw_usage("a file cannot stand in for the table '" + node.name + "'; define it as a 'filesystem' table instead");
  }
  FileSourceOptions options{.path = std::string(path)};
  for (const std::string_view packed : {".gz", ".zst"}) path.remove_suffix(path.ends_with(packed) ? packed.size() : 0);
  const InputFormat of_records = path.ends_with(".csv") ? InputFormat::csv : InputFormat::json;
  options.decoding.format = type.kind == Kind::string ? InputFormat::text : of_records;
  return make_file_source(type, std::move(options));
}

void name_stand_ins(Graph& graph, const std::string& name, const std::string& path) {
  std::vector<std::string> names;
  for (Node& node : graph.nodes) {
    if (node.source) names.push_back(node.name);
    if (node.source && node.name == name) node.source_stand_in = file_stand_in(node, path);
  }
  if (std::ranges::count(names, name) > 0) return;
  throw_usage("the job has no source '" + name + "' to stand in for; it has '" + join(names, "', '") + "'");
}

void replace_source(Node& node) {
  const SourceTraits original = node.source->traits();
  const std::shared_ptr<const Source> source = node.source_stand_in ? node.source_stand_in : node.source;
  const SourceTraits traits = source->traits();
  if (traits.live || !traits.replayable) {
    const bool takes_file = !node.ports[0].type->make_block || node.source->unpacking();
    throw_usage((node.source_stand_in ? "the stand-in for the source '" : "the source '") + node.name + "' " +
                (traits.live ? "is live" : "cannot be read again") + ", so it cannot be simulated; " +
                (takes_file ? "pass --stand-in '" + node.name + "=FILE', or add .stand_in(SOURCE) after job.read(...)"
                            : "define it as a 'filesystem' table instead"));
  }
  if (traits.has_timestamps != original.has_timestamps) {
    throw_usage("the source '" + node.name + "' and its stand-in must both emit timestamps, or neither");
  }
  node.source = std::make_shared<ListedOnce>(source, original.parallelism_limit);
}

}  // namespace

void put_in_stand_ins(Graph& graph, const SimulationOptions::Pairs& files, const std::string& recordings) {
  for (const auto& [name, path] : files) name_stand_ins(graph, name, path);
  std::size_t recorded = 0;
  for (Node& node : graph.nodes) {
    if (node.source) replace_source(node);
    if (node.make_stand_in) {
      node.make = node.make_stand_in;
    } else if (node.calls_outside) {
      throw_usage("'" + node.name + "' calls an outside service, so it cannot be simulated; add .stand_in(FUNCTION) " +
                  "after map_async(...) to answer in the service's place");
    }
    if (!node.sink) continue;
    const SinkTraits traits = node.sink->traits();
    if (traits.effect != SinkTraits::Effect::storage) {
      node.sink = json_files(recordings + "/" + std::to_string(++recorded)).verbatim().make_sink();
    } else if (traits.folder.empty()) {
      throw_usage("the sink '" + node.name + "' does not say where its output is; set SinkTraits::folder");
    }
  }
}

void move_sinks(Graph& graph, const std::string& folder) {
  std::size_t moved = 0;
  for (Node& node : graph.nodes) {
    if (!node.sink) continue;
    const std::string own = folder + "/" + std::to_string(++moved);
    node.sink = moved_file_sink(*node.sink, own);
    if (!node.sink) node.sink = json_files(own).verbatim().make_sink();
  }
}

}  // namespace weir
