// The SplitReader that feeds a byte stream to a decoder. It buffers partial records, bounds their size, gives bad ones
// their line numbers, and knows its position.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "weir/connectors/formats/byte_stream.hpp"
#include "weir/connectors/formats/decoder.hpp"
#include "weir/connectors/formats/lines.hpp"
#include "weir/operators/source.hpp"

namespace weir {

inline constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";

WEIR_RECORD(LineCount, lines, after_cr)

/// A place between two records. It is stored in checkpoints.
struct ReadPosition {
  std::uint64_t offset = 0;  // in the bytes after decompression
  LineCount line_count;      // since the start of the split
  bool is_refused = false;   // the next record is too large and has been rejected already
  std::string decoder_state;
};
WEIR_RECORD(ReadPosition, offset, line_count, is_refused, decoder_state)

struct RecordInput {
  std::string name;
  std::unique_ptr<ByteStream> bytes;  // from `start` on
  ReadPosition start;
  /// The bytes end at a cut, where a record must end too.
  bool ends_at_cut = false;
  /// The number of lines before the split, if there are any. Called only for a bad record.
  std::function<std::uint64_t()> lines_before;
  Storage* storage = nullptr;              // if the name is the path of a file
  const Attributes* attributes = nullptr;  // if it is a packet
};

std::unique_ptr<SplitReader> make_record_reader(RecordInput input, const Type& type, const DecoderOptions& options,
                                                const Settings& settings);

/// Reads what comes before the first record, such as a header, and returns the position after it.
ReadPosition find_first_record(RecordInput input, const Type& type, const DecoderOptions& options,
                               const Settings& settings);

}  // namespace weir
