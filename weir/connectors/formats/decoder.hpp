// Turns bytes into rows of a described type. A decoder knows nothing of where its bytes come from, so files, sockets
// and message queues share it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "weir/connectors/formats/decoder_options.hpp"
#include "weir/core/column.hpp"
#include "weir/core/function_ref.hpp"

namespace weir {

/// Why a record could not be decoded.
struct Fault {
  std::string field;  // empty if the fault is not in one field
  std::string error;  // the cause and the remedy
};

struct DecoderOutput {
  Column& rows;
  std::size_t limit;  // the size at which `rows` is full
  /// `record` points into the bytes that are being decoded. May throw.
  FunctionRef<void(std::string_view record, Fault fault)> reject;
  std::uint64_t* filtered = nullptr;  // as in SourceOutput

  bool is_full() const { return rows.size() >= limit; }
  /// Takes back the row that was being filled from `record`.
  void reject_last(std::string_view record, Fault fault) {
    rows.resize(rows.size() - 1);
    reject(record, std::move(fault));
  }
};

/// Finds where records end, in bytes that arrive in parts and need not be kept.
class EndFinder {
 public:
  virtual ~EndFinder() = default;
  /// How many of `bytes` belong to the current record, or npos if it goes on. The next call continues from there.
  virtual std::size_t find(std::string_view bytes) = 0;
};

/// What a line end means in a format, which decides where input can be cut.
enum class LineEnds : std::uint8_t { end_records, end_records_outside_quotes, mean_nothing };

/// Decodes one input from front to back.
class Decoder {
 public:
  virtual ~Decoder() = default;

  /// Decodes the whole records at the front of `bytes` until `out` is full, and returns the number of bytes used. The
  /// next call starts with the rest. With `is_last`, the last record needs no terminator. Throws if the input as a
  /// whole is unusable, as when its header lacks a column.
  virtual std::size_t decode(std::string_view bytes, bool is_last, DecoderOutput& out) = 0;

  /// For input that comes as messages, which have no header and may hold line ends. It decodes all, whatever the
  /// limit. There is at least one, and they lie in order in one buffer, with a line end after each and nothing else
  /// between them.
  virtual void decode_messages(std::span<const std::string_view> messages, DecoderOutput& out) = 0;

  /// It has read what comes before the first record, such as a header. decode() does that even if `out` is full.
  virtual bool is_ready() const { return true; }
  /// What another decoder must restore() to go on after the bytes used so far.
  virtual std::string state() const { return {}; }
  virtual void restore(std::string_view /*state*/) {}

  // For a decoder that is ready.
  virtual LineEnds line_ends() const { return LineEnds::end_records; }
  /// Starts at the start of a record, or within a quoted value.
  virtual std::unique_ptr<EndFinder> end_finder(bool in_quotes) const;
};

/// Throws a usage error if the format cannot give rows of `type` with these options.
std::unique_ptr<Decoder> make_decoder(const Type& type, const DecoderOptions& options, std::size_t max_record_bytes,
                                      const InputOrigin& origin = {});

/// From the start of the first to the end of the last, of some that lie in one buffer.
inline std::string_view bytes_of_all(std::span<const std::string_view> records) {
  return {records.front().data(), records.back().data() + records.back().size()};
}

Fault oversize_fault(std::size_t max_record_bytes, InputFormat format);
Fault encoding_fault();
bool is_utf8(std::string_view bytes);
/// At most `size` bytes from the front of `text`, without splitting a character.
std::string_view shortened(std::string_view text, std::size_t size);
/// `text` as a message shows it: short, in quotes, and with control characters escaped.
std::string shown(std::string_view text);
/// A name without letter case, spaces and punctuation, so that "Cost Total $" and cost_total are the same.
std::string loose_name(std::string_view name);
/// Whether two names have the same loose name, and it is not empty.
bool is_same_name(std::string_view one, std::string_view other);

}  // namespace weir
