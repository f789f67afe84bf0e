#include "weir/connectors/files/file_sink.hpp"

#include "weir/connectors/files/moved_sink.hpp"
#include "weir/connectors/files/part_files.hpp"
#include "weir/connectors/files/part_writer.hpp"
#include "weir/connectors/files/partition_path.hpp"
#include "weir/core/error.hpp"
#include "weir/core/option_values.hpp"
#include "weir/core/path.hpp"

namespace weir {
namespace {

using Format = FileSinkOptions::Format;

std::string format_name(Format format) {
  if (format == Format::text) return "text";
  return format == Format::csv ? "csv" : "json";
}

class FileSink final : public Sink {
 public:
  explicit FileSink(FileSinkOptions options) : given_folder_(options.folder), options_(std::move(options)) {
    // A checkpoint names files by this path, and may be restored in another working folder.
    options_.folder = absolute_path(given_folder_);
    while (options_.folder.size() > 1 && options_.folder.ends_with('/')) options_.folder.pop_back();
  }

  SinkTraits traits() const override {
    return {.name = format_name(options_.format) + " " + given_folder_,
            .effect = SinkTraits::Effect::storage,
            .blocking = false,
            .shows_order = false,
            .folder = given_folder_};
  }

  void check(const Type& type) const override {
    // Each throws for a type that it cannot take.
    make_encoder(type);
    const PartitionPath partitions(type, options_.partition_fields, options_.partition_value);
  }

  std::unique_ptr<SinkWriter> open(const SinkContext& context) const override {
    std::string extension = options_.format == Format::text ? "txt" : format_name(options_.format);
    // SQL writes no header, and readers must be able to tell, since a first row may look like one.
    if (options_.format == Format::csv && context.type.make_block) extension = "rows.csv";
    return make_part_writer(context, options_, make_encoder(context.type), extension);
  }

  void commit(Environment& environment, const std::vector<std::string>& prepared) const override {
    commit_parts(environment, prepared);
  }

  void discard_abandoned(Environment& environment, const std::string& writer,
                         const std::string& attempt) const override {
    abort_joins(environment.storage(), options_.folder, writer);
    discard_parts(environment.storage(), options_.folder, writer, attempt);
  }

  const FileSinkOptions& options() const { return options_; }

 private:
  std::unique_ptr<Encoder> make_encoder(const Type& type) const {
    if (options_.custom_encoder) return options_.custom_encoder();
    if (options_.format == Format::csv) return make_csv_encoder(type, options_.guard);
    return options_.format == Format::json ? make_json_encoder(type, options_.guard) : make_text_encoder(type);
  }

  std::string given_folder_;
  FileSinkOptions options_;
};

}  // namespace

FileSinkBuilder::FileSinkBuilder(Format format, std::string folder) {
  options_.format = format;
  options_.folder = std::move(folder);
  try {
    options_.folder = option::folder(options_.folder);
  } catch (const Error& expected) {
    throw_usage(std::string("the folder of a file sink must be ") + expected.what());
  }
}

FileSinkBuilder& FileSinkBuilder::roll_at_size(std::uint64_t bytes) {
  if (bytes == 0) throw_usage("roll_at_size() needs a size of at least 1 byte");
  options_.roll_bytes = bytes;
  return *this;
}

FileSinkBuilder& FileSinkBuilder::roll_after(Duration age) {
  if (age < Duration::zero()) throw_usage("roll_after() needs a duration of 0 or more, not " + format_duration(age));
  options_.roll_age = age;
  return *this;
}

FileSinkBuilder& FileSinkBuilder::partition_by(std::vector<std::string> fields) {
  options_.partition_fields = std::move(fields);
  return *this;
}

FileSinkBuilder& FileSinkBuilder::verbatim() {
  options_.guard = TextGuard::off;
  return *this;
}

FileSinkBuilder& FileSinkBuilder::create_empty_folder(bool create) {
  options_.create_empty_folder = create;
  return *this;
}

std::shared_ptr<const Sink> FileSinkBuilder::make_sink() const { return make_file_sink(options_); }

std::shared_ptr<const Sink> make_file_sink(FileSinkOptions options) {
  return std::make_shared<FileSink>(std::move(options));
}

std::shared_ptr<const Sink> moved_file_sink(const Sink& sink, std::string folder) {
  const auto* files = dynamic_cast<const FileSink*>(&sink);
  if (files == nullptr) return nullptr;
  FileSinkOptions options = files->options();
  options.folder = std::move(folder);
  return std::make_shared<FileSink>(std::move(options));
}

FileSinkBuilder json_files(std::string folder) { return {Format::json, std::move(folder)}; }

FileSinkBuilder csv_files(std::string folder) { return {Format::csv, std::move(folder)}; }

FileSinkBuilder text_files(std::string folder) { return {Format::text, std::move(folder)}; }

}  // namespace weir
