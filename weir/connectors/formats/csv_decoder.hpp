// Decodes CSV rows into records by header name, into tuples by position, or whole into lists and maps of strings.
#pragma once

#include <memory>

#include "weir/connectors/formats/decoder.hpp"

namespace weir {

std::unique_ptr<Decoder> make_csv_decoder(const Type& type, const DecoderOptions& options,
                                          std::size_t max_record_bytes);

}  // namespace weir
