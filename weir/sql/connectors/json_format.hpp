// The parts of the formats 'json' and 'debezium-json'.
#pragma once

#include "weir/sql/connectors/format.hpp"
#include "weir/sql/data/json_cursor.hpp"
#include "weir/sql/data/json_text.hpp"

namespace weir::sql {

struct JsonOptions {
  enum class Envelope : std::uint8_t { none, debezium, debezium_with_schema };

  Envelope envelope = Envelope::none;
  bool needs_all_fields = false;
  JsonStyle style;
};

/// For a record that is no JSON object. `cursor` has stopped at the fault.
Fault json_syntax_fault(std::string_view record, const JsonCursor& cursor);

std::unique_ptr<Decoder> make_json_decoder(FrameBuilder builder, JsonOptions options, std::size_t max_record_bytes);

}  // namespace weir::sql
