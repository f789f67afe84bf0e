#include "weir/connectors/files/file_cuts.hpp"

#include <algorithm>
#include <array>

#include "weir/connectors/files/file_stream.hpp"

namespace weir {
namespace {

/// Walks from one end of a record to the next, under one assumption about where it starts.
class RecordEnds {
 public:
  RecordEnds(Storage& storage, const std::string& path, std::uint64_t start, std::unique_ptr<EndFinder> finder)
      : stream_(file_range(storage, path, start)), finder_(std::move(finder)), offset_(start) {}

  std::uint64_t offset() const { return offset_; }
  bool at_end_of_file() const { return at_end_of_file_; }

  /// Moves past the next end, or to the end of the file. Returns false if the record is longer than `limit`.
  bool advance(std::uint64_t limit = end_of_file) {
    const std::uint64_t start = offset_;
    while (offset_ - start <= limit && has_bytes()) {
      const std::size_t size = finder_->find(pending_);
      const std::size_t taken = std::min(size, pending_.size());
      const bool ends_with_cr = pending_[taken - 1] == '\r';
      pass(taken);
      if (size == std::string_view::npos) continue;
      const bool fits = offset_ - start - 1 <= limit;
      if (ends_with_cr && has_bytes() && pending_.front() == '\n') pass(1);
      return fits;
    }
    return offset_ - start <= limit;
  }

 private:
  bool has_bytes() {
    if (!pending_.empty()) return true;
    // Most walks are short.
    buffer_.resize(std::clamp<std::size_t>(4 * buffer_.size(), 4096, std::size_t{64} << 10U));
    pending_ = {buffer_.data(), stream_->read(buffer_).value_or(0)};
    at_end_of_file_ = pending_.empty();
    return !at_end_of_file_;
  }
  void pass(std::size_t count) {
    pending_.remove_prefix(count);
    offset_ += count;
  }

  std::unique_ptr<ByteStream> stream_;
  std::unique_ptr<EndFinder> finder_;
  std::string buffer_;
  std::string_view pending_;
  std::uint64_t offset_;
  bool at_end_of_file_ = false;
};

/// The boundary of the last cut up to `cut`, or zero.
std::uint64_t last_known(const std::map<std::uint64_t, std::uint64_t>& boundaries, std::uint64_t cut) {
  const auto later = boundaries.upper_bound(cut);
  return later == boundaries.begin() ? 0 : std::prev(later)->second;
}

}  // namespace

FileCuts::FileCuts(Storage& storage, std::string path, const Type& type, const FileSourceOptions& options,
                   const Settings& settings)
    : path_(std::move(path)),
      cut_size_(options.cut_size),
      max_record_bytes_(settings.max_record_bytes),
      first_record_(find_first_record({path_, file_range(storage, path_, 0)}, type, options.decoding, settings)),
      decoder_(make_decoder(type, options.decoding, max_record_bytes_)) {
  decoder_->restore(first_record_.decoder_state);
}

std::uint64_t FileCuts::boundary(Storage& storage, std::uint64_t cut) {
  {
    const std::lock_guard lock(mutex_);
    if (const auto known = boundaries_.find(cut); known != boundaries_.end()) return known->second;
  }
  const std::uint64_t found = find_boundary(storage, cut);
  const std::lock_guard lock(mutex_);
  return boundaries_[cut] = found;
}

// After a line end, either a record starts or a quoted cell goes on. Both readings are followed until they reach the
// same end of a record, or the quoted one makes a record that is larger than any may be. Failing that, the file is
// scanned from a known boundary.
std::uint64_t FileCuts::find_boundary(Storage& storage, std::uint64_t cut) {
  if (cut <= first_record_.offset) return scan_to_boundary(storage, cut);
  // A file without quotes is read this much more for each cut. It is the default limit of a record.
  const std::uint64_t horizon = std::min(cut_size_ / 2, std::uint64_t{16} << 20U);
  RecordEnds line(storage, path_, cut - 1, decoder_->Decoder::end_finder(false));
  if (!line.advance(horizon)) return scan_to_boundary(storage, cut);
  if (decoder_->line_ends() == LineEnds::end_records) return line.offset();

  RecordEnds outside(storage, path_, line.offset(), decoder_->end_finder(false));
  RecordEnds inside(storage, path_, line.offset(), decoder_->end_finder(true));
  if (!inside.advance(horizon)) return max_record_bytes_ <= horizon ? line.offset() : scan_to_boundary(storage, cut);
  while (std::max(outside.offset(), inside.offset()) <= cut + cut_size_) {
    if (outside.offset() == inside.offset()) return outside.offset();
    if (!(outside.offset() < inside.offset() ? outside : inside).advance(horizon)) break;
  }
  return scan_to_boundary(storage, cut);
}

std::uint64_t FileCuts::scan_to_boundary(Storage& storage, std::uint64_t cut) {
  // One scan at a time, so that each starts where another has ended.
  const std::lock_guard scanning(scan_mutex_);
  const std::uint64_t scanned = last_known(scanned_, cut);
  if (scanned >= std::max<std::uint64_t>(cut, 1)) return scanned;  // one long record covers both cuts
  std::uint64_t start = std::max(first_record_.offset, scanned);
  {
    const std::lock_guard lock(mutex_);
    if (const std::uint64_t known = last_known(boundaries_, cut); known <= cut) start = std::max(start, known);
  }
  // The header's line end may be half of a CRLF, which the walk then takes for an empty record.
  const bool may_split_crlf = start == first_record_.offset && first_record_.line_count.after_cr;
  RecordEnds ends(storage, path_, may_split_crlf ? start - 1 : start, decoder_->end_finder(false));
  while (ends.offset() < std::max(cut, start) && !ends.at_end_of_file()) ends.advance();
  return scanned_[cut] = ends.offset();
}

std::uint64_t FileCuts::lines_before(Storage& storage, std::uint64_t boundary) {
  constexpr std::uint64_t stride = std::uint64_t{4} << 20U;
  const std::lock_guard lock(lines_mutex_);
  const auto nearest = std::prev(line_counts_.upper_bound(boundary));
  LineCount count = nearest->second;
  const std::unique_ptr<ByteStream> stream = file_range(storage, path_, nearest->first, boundary);
  for (std::uint64_t offset = nearest->first; offset < boundary;) {
    offset += visit_bytes(*stream, stride, [&](std::string_view bytes) { count.add(bytes); });
    line_counts_[offset] = count;
  }
  return count.lines;
}

}  // namespace weir
