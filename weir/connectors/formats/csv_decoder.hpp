// Decodes CSV rows into records by header name, into tuples by position, or whole into lists and maps of strings.
#pragma once

#include <memory>

#include "weir/connectors/formats/csv_scanner.hpp"
#include "weir/connectors/formats/decoder.hpp"

namespace weir {

std::unique_ptr<Decoder> make_csv_decoder(const Type& type, const DecoderOptions& options,
                                          std::size_t max_record_bytes);

/// Decoder::decode_messages() for a `decoder` of CSV that is ready. A quote that is never closed spoils only its own
/// message.
void decode_csv_messages(Decoder& decoder, const CsvDialect& dialect, std::span<const std::string_view> messages,
                         DecoderOutput& out);

}  // namespace weir
