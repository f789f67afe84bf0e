// Reads dates and times in their common spellings. docs/input.md lists them.
#pragma once

#include <string_view>

#include "weir/connectors/formats/value_parser.hpp"

namespace weir {

/// The ValueParser of Timestamp. Digits beyond the millisecond are dropped.
Problem parse_timestamp(std::string_view text, const Spelling& spelling, void* value);
/// The ValueParser of Date. A time of day must be midnight.
Problem parse_date(std::string_view text, const Spelling& spelling, void* value);

}  // namespace weir
