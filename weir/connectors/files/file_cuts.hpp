// Cuts a large file into pieces between records. A piece is named by round byte offsets; where its records really
// start and end follows from the file alone, so the readers of neighbouring pieces agree without talking.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "weir/connectors/files/file_source.hpp"
#include "weir/connectors/formats/record_reader.hpp"

namespace weir {

/// What is known about one version of an uncompressed file. Any thread may call it.
class FileCuts {
 public:
  /// Reads the file's header.
  FileCuts(Storage& storage, std::string path, const Type& type, const FileSourceOptions& options,
           const Settings& settings);

  bool can_cut() const { return decoder_->is_ready() && decoder_->line_ends() != LineEnds::mean_nothing; }
  /// The decoder's state at the start of any record.
  const std::string& decoder_state() const { return first_record_.decoder_state; }

  /// The start of a record at or soon after `cut`, or the end of the file. It never falls from one cut to the
  /// next, and does not depend on the settings, which may change before a job resumes.
  std::uint64_t boundary(Storage& storage, std::uint64_t cut);
  /// The number of lines before `boundary`. Counts are kept, so all pieces together cost about one pass.
  std::uint64_t lines_before(Storage& storage, std::uint64_t boundary);

 private:
  std::uint64_t find_boundary(Storage& storage, std::uint64_t cut);
  std::uint64_t scan_to_boundary(Storage& storage, std::uint64_t cut);

  std::string path_;
  std::uint64_t cut_size_;
  std::size_t max_record_bytes_;
  ReadPosition first_record_;
  std::unique_ptr<Decoder> decoder_;

  std::mutex mutex_;
  std::map<std::uint64_t, std::uint64_t> boundaries_;  // by cut
  std::mutex scan_mutex_;
  std::map<std::uint64_t, std::uint64_t> scanned_;  // the same, for those that a scan found
  std::mutex lines_mutex_;
  std::map<std::uint64_t, LineCount> line_counts_{{0, {}}};  // by offset
};

}  // namespace weir
