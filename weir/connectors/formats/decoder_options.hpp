// What a job can say about its input where the text alone does not settle the reading.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "weir/core/time.hpp"

namespace weir {

class Decoder;
class Storage;

enum class InputFormat : std::uint8_t { text, csv, json };

/// How numbers and times are written. What is left unknown is refused where it would matter.
struct Spelling {
  enum class DateOrder : std::uint8_t { unknown, day_first, month_first };
  enum class DecimalMark : std::uint8_t { unknown, point, comma };

  DateOrder date_order = DateOrder::unknown;
  DecimalMark decimal_mark = DecimalMark::unknown;
  std::optional<TimeZone> zone;  // of times without an offset; otherwise UTC
  Duration epoch_unit{0};        // of times that are a bare number
};

/// Where a decoder's bytes come from.
struct InputOrigin {
  std::string name;
  Storage* storage = nullptr;                                      // if the name is the path of a file
  const std::map<std::string, std::string>* attributes = nullptr;  // if it is a packet
};

inline constexpr std::size_t reader_slack = 64;

struct DecoderOptions {
  InputFormat format = InputFormat::text;
  Spelling spelling;

  // CSV only.
  bool has_header = true;
  std::optional<char> delimiter;
  std::map<std::string, std::string> columns;  // a field's name, and its name in the header

  /// Takes the place of the format's own decoder. At least `reader_slack` bytes after its input may be read.
  std::function<std::unique_ptr<Decoder>(const InputOrigin& origin, std::size_t max_record_bytes)> custom;
};

}  // namespace weir
