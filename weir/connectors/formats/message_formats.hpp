// The formats of records that travel in another system's messages, for the connectors of C++ jobs.
#pragma once

#include <memory>
#include <utility>

#include "weir/connectors/formats/decoder_options.hpp"
#include "weir/connectors/formats/encoder.hpp"
#include "weir/operators/source.hpp"

namespace weir {

/// Gives a source for each format to a builder that has `source_of(const Type&, DecoderOptions)`.
template <class Builder>
class DecodedSources {
 public:
  template <Record T>
  SourceOf<T> decoded(DecoderOptions format) const {
    return {static_cast<const Builder&>(*this).source_of(type_of<T>(), std::move(format))};
  }
  template <Record T>
  SourceOf<T> json() const {
    return decoded<T>({.format = InputFormat::json});
  }
  template <Record T>
  SourceOf<T> csv() const {
    return decoded<T>({.format = InputFormat::csv});
  }
};

/// CSV is written unchanged, since a program reads it.
inline std::unique_ptr<Encoder> make_message_encoder(InputFormat format, const Type& type) {
  if (format == InputFormat::json) return make_json_encoder(type);
  return format == InputFormat::text ? make_text_encoder(type) : make_csv_encoder(type, TextGuard::off);
}

/// A job has its own copy of each Type, so their addresses cannot be compared.
inline bool is_same_record(const Type& one, const Type& other) {
  return one.name == other.name && one.size == other.size && one.fields.size() == other.fields.size();
}

}  // namespace weir
