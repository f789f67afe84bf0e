// Sinks that fill a folder with JSON lines, CSV or text files, exactly once; docs/output.md describes them.
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "weir/connectors/files/partition_path.hpp"
#include "weir/connectors/formats/encoder.hpp"
#include "weir/operators/sink.hpp"

namespace weir {

struct FileSinkOptions {
  enum class Format : std::uint8_t { json, csv, text };

  Format format = Format::json;
  std::string folder;
  std::uint64_t roll_bytes = std::uint64_t{128} << 20U;
  Duration roll_age{0};
  std::vector<std::string> partition_fields;
  TextGuard guard = TextGuard::on;
  bool create_empty_folder = true;

  // For rows that their Type does not describe.
  std::function<std::unique_ptr<Encoder>()> custom_encoder;
  PartitionValue partition_value;
};

std::shared_ptr<const Sink> make_file_sink(FileSinkOptions options);

class FileSinkBuilder {
 public:
  FileSinkBuilder(FileSinkOptions::Format format, std::string folder);

  /// Ends a file with the record that brings it to this size.
  FileSinkBuilder& roll_at_size(std::uint64_t bytes);
  /// Keeps a file open until the first checkpoint at which it is this old. Without this, each checkpoint ends it.
  FileSinkBuilder& roll_after(Duration age);
  /// Puts each record into the folder `field=value/`, one level for each field.
  FileSinkBuilder& partition_by(std::vector<std::string> fields);
  template <std::convertible_to<std::string>... Names>
  FileSinkBuilder& partition_by(const Names&... fields) {
    return partition_by(std::vector<std::string>{std::string(fields)...});
  }
  /// Writes strings unchanged: in CSV although a spreadsheet would run them, and in JSON although they are not UTF-8.
  FileSinkBuilder& verbatim();
  /// Whether the folder is created even if no record comes, which is the default.
  FileSinkBuilder& create_empty_folder(bool create);

  std::shared_ptr<const Sink> make_sink() const;

 private:
  FileSinkOptions options_;
};

FileSinkBuilder json_files(std::string folder);
FileSinkBuilder csv_files(std::string folder);
FileSinkBuilder text_files(std::string folder);

}  // namespace weir
