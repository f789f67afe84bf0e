#include "weir/connectors/formats/record_reader.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "weir/core/encoding.hpp"
#include "weir/core/error.hpp"

namespace weir {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t buffer_size = std::size_t{64} << 10U;
constexpr std::size_t bytes_per_read = std::size_t{1} << 20U;
constexpr std::size_t largest_record = std::size_t{1} << 30U;
/// Up to this size, decoding a partial record again costs less than following it.
constexpr std::size_t short_record = 4096;

/// Refuses what is plainly not UTF-8 by name, since "invalid text on line 1" would not say what to do.
void check_is_text(std::string_view start) {
  if (start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff") || start.starts_with("\0\0\xfe\xff"sv) ||
      (start.size() >= 4 && (start[0] == 0) != (start[1] == 0) && (start[0] == 0) == (start[2] == 0) &&
       (start[1] == 0) == (start[3] == 0))) {
    throw_permanent("the text is UTF-16 or UTF-32; save it as UTF-8, or convert it with iconv");
  }
  if (start.starts_with("PK\x03\x04"))
    throw_permanent("this is a zip file or a workbook; unpack it, or save it as CSV");
}

class RecordReader final : public SplitReader {
 public:
  RecordReader(RecordInput input, const Type& type, const DecoderOptions& options, const Settings& settings)
      : input_(std::move(input)),
        format_(options.format),
        is_custom_(options.custom),
        max_record_bytes_(std::min(settings.max_record_bytes, largest_record)),
        decoder_(make_decoder(type, options, max_record_bytes_, {input_.name, input_.storage, input_.attributes})),
        offset_(input_.start.offset),
        line_count_(input_.start.line_count) {
    if (!input_.start.decoder_state.empty()) decoder_->restore(input_.start.decoder_state);
    if (input_.start.is_refused) {
      refused_at_ = input_.start;
      finder_ = decoder_->end_finder(false);
    }
  }

  ReadStatus read(SourceOutput& out) override {
    const auto reject = [&](std::string_view record, Fault fault) { report(record, std::move(fault), out); };
    Column& rows = out.rows();
    DecoderOutput decoded{rows, rows.size() + out.limit(), reject, &out.filtered()};
    const std::uint64_t stop = offset_ + bytes_per_read;
    // A reader that resumes at a refused record passes all of it, or one that is often reopened would never advance.
    const bool must_pass = std::exchange(input_.start.is_refused, false);
    while (!decoded.is_full() && (offset_ < stop || (must_pass && refused_at_))) {
      if (needs_bytes_ && has_ended_) return finish();
      if (needs_bytes_ && !fill()) return ReadStatus::caught_up();
      if (pending_.size() > short_record && !rows.type().make_block)
        rows.reserve(std::min(decoded.limit, pending_.size()));
      needs_bytes_ = true;
      if (!finder_ || follow_record(decoded)) decode(decoded);
    }
    return ReadStatus::more();
  }

  std::string position() const override { return to_bytes(refused_at_ ? *refused_at_ : here()); }

  ReadPosition find_first_record(const Type& type) {
    const auto reject = [](std::string_view /*record*/, const Fault& /*fault*/) {};
    Column rows(type);
    DecoderOutput no_rows{rows, 0, reject};
    while (fill()) {
      decode(no_rows);
      if (has_ended_ || decoder_->is_ready()) break;
    }
    return here();
  }

 private:
  ReadPosition here() const { return {offset_, line_count_, false, decoder_->state()}; }

  bool fill() {
    const std::size_t kept = pending_.size();
    // The buffer grows for a long record, and shrinks again after it.
    if (kept >= capacity_ / 2 || (capacity_ > 4 * buffer_size && kept < buffer_size / 2)) {
      capacity_ = std::max(buffer_size, 4 * kept);
      auto resized = std::make_unique_for_overwrite<char[]>(capacity_ + reader_slack);
      std::ranges::copy(pending_, resized.get());
      buffer_ = std::move(resized);
    } else if (pending_.data() != buffer_.get()) {
      std::memmove(buffer_.get(), pending_.data(), kept);
    }
    const std::size_t room = std::min(capacity_ - kept, std::max(buffer_size, kept));
    const std::optional<std::size_t> count = input_.bytes->read({buffer_.get() + kept, room});
    pending_ = {buffer_.get(), kept + count.value_or(0)};
    has_ended_ = count == 0;
    return count.has_value();
  }

  void consume(std::size_t count) {
    count_lines_to(count);
    pending_.remove_prefix(count);
    offset_ += count;
    counted_ = 0;
  }
  void count_lines_to(std::size_t end) {
    line_count_.add(pending_.substr(counted_, end - counted_));
    counted_ = end;
  }

  void decode(DecoderOutput& out) {
    if (offset_ == 0 && !pass_byte_order_mark()) return;
    if (line_count_.after_cr && pending_.starts_with('\n')) consume(1);
    consume(decoder_->is_ready() ? decoder_->decode(pending_, is_last(), out) : decode_start(out));
    if (out.is_full()) {
      needs_bytes_ = false;
    } else if (decoder_->is_ready() && pending_.size() > std::min(short_record, max_record_bytes_)) {
      finder_ = decoder_->end_finder(false);
      followed_ = 0;
      follow_record(out);
    }
  }

  bool is_last() const { return has_ended_ && !input_.ends_at_cut; }

  /// Returns false if there are too few bytes to tell whether there is one.
  bool pass_byte_order_mark() {
    naming_input([&] { check_is_text(pending_); });
    if (pending_.starts_with(byte_order_mark)) {
      consume(byte_order_mark.size());
      return true;
    }
    return has_ended_ || !byte_order_mark.starts_with(pending_);
  }

  /// Lets the decoder read its header alone, so that errors in it can be told from those of reject().
  std::size_t decode_start(DecoderOutput& out) {
    std::size_t used = 0;
    naming_input([&] {
      DecoderOutput no_rows{out.rows, 0, out.reject};
      used = decoder_->decode(pending_, is_last(), no_rows);
      if (!decoder_->is_ready() && pending_.size() - used > std::max(max_record_bytes_, buffer_size)) {
        throw_permanent("at the start, " + oversize_fault(max_record_bytes_, format_).error);
      }
    });
    if (decoder_->is_ready()) return used + decoder_->decode(pending_.substr(used), is_last(), out);
    return used;
  }

  void naming_input(FunctionRef<void()> work) const {
    try {
      work();
    } catch (const Error&) {
      throw current_error(input_.name);
    }
  }

  /// Looks for the end of a long record in the new bytes only, and drops them once it is too long. Returns whether
  /// it has ended.
  bool follow_record(DecoderOutput& out) {
    const std::size_t size = finder_->find(pending_.substr(followed_));
    const bool is_whole = size != std::string_view::npos;
    followed_ = is_whole ? followed_ + size : pending_.size();
    if (!is_whole && followed_ > max_record_bytes_ && !refused_at_) {
      out.reject(pending_, oversize_fault(max_record_bytes_, format_));
      refused_at_ = here();
      refused_at_->is_refused = true;
    }
    if (refused_at_) consume(std::exchange(followed_, 0));
    if (!is_whole && !is_last()) return false;
    finder_.reset();
    refused_at_.reset();
    return true;
  }

  void report(std::string_view record, Fault fault, SourceOutput& out) {
    count_lines_to(static_cast<std::size_t>(record.data() - pending_.data()));
    if (input_.lines_before) lines_before_ = std::exchange(input_.lines_before, nullptr)();
    if (record.size() > max_record_bytes_) record = shortened(record, std::min<std::size_t>(max_record_bytes_, 1024));
    out.reject({input_.name, static_cast<std::int64_t>(lines_before_ + line_count_.lines + 1), std::move(fault.field),
                std::move(fault.error), std::string(record)});
  }

  ReadStatus finish() const {
    if (pending_.empty() && !refused_at_) return ReadStatus::finished();
    throw_permanent(input_.name + ": a record runs over the cut at byte " + std::to_string(offset_ + pending_.size()) +
                    (format_ == InputFormat::csv ? "; look for a quote that is never closed, " : "; ") +
                    "raise weir.max-record-size" + (is_custom_ ? "" : ", or add .cut_size(0)"));
  }

  RecordInput input_;
  InputFormat format_;
  bool is_custom_;
  std::size_t max_record_bytes_;
  std::unique_ptr<Decoder> decoder_;

  std::unique_ptr<char[]> buffer_;
  std::size_t capacity_ = 0;
  std::string_view pending_;  // read but not used
  std::uint64_t offset_;      // of pending_
  bool needs_bytes_ = true;
  bool has_ended_ = false;

  LineCount line_count_;
  std::size_t counted_ = 0;  // the bytes of pending_ that line_count_ includes
  std::uint64_t lines_before_ = 0;

  std::unique_ptr<EndFinder> finder_;       // while pending_ is the start of a long record
  std::size_t followed_ = 0;                // the bytes of pending_ that finder_ has seen
  std::optional<ReadPosition> refused_at_;  // while that record is being dropped
};

}  // namespace

std::unique_ptr<SplitReader> make_record_reader(RecordInput input, const Type& type, const DecoderOptions& options,
                                                const Settings& settings) {
  return std::make_unique<RecordReader>(std::move(input), type, options, settings);
}

ReadPosition find_first_record(RecordInput input, const Type& type, const DecoderOptions& options,
                               const Settings& settings) {
  return RecordReader(std::move(input), type, options, settings).find_first_record(type);
}

}  // namespace weir
