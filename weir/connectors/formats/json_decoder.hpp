// Decodes JSON records: one on each line, the elements of an array, or indented values that follow each other.
#pragma once

#include <memory>

#include "weir/connectors/formats/decoder.hpp"

namespace weir {

std::unique_ptr<Decoder> make_json_decoder(const Type& type, const Spelling& spelling, std::size_t max_record_bytes);

}  // namespace weir
