// What each format provides to a connector that carries bytes. formats.cpp lists them.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "weir/connectors/formats/encoder.hpp"
#include "weir/sql/connectors/frame_builder.hpp"
#include "weir/sql/connectors/table_options.hpp"

namespace weir::sql {

/// A value of a record, and its column in the frames that are written.
struct WrittenField {
  std::string name;
  DataType type;
  std::size_t column;
};

/// A format whose options have been read.
struct Format {
  InputFormat family;
  std::function<std::unique_ptr<Decoder>(FrameBuilder, std::size_t max_record_bytes)> make_decoder;
  std::function<std::unique_ptr<Encoder>(std::vector<WrittenField>)> make_encoder;
  std::string lenient_option;  // the one that ignores errors, if there is one
  bool ignores_errors = false;
  bool has_changes = false;
};

/// The one that the option 'format' names, for records of these fields.
Format read_format(const RowType& fields, TableOptions& options);

/// The columns among `fields` come from records, and the others from ReadPlan::constant, which the caller sets.
ReadPlan read_plan(const StoredTable& table, const RowType& fields, const Format& format, ReadRequest request);
DecoderOptions decoder_options(const Format& format, std::shared_ptr<const ReadPlan> plan);

Format csv_format(const RowType& fields, TableOptions& options);
Format json_format(const RowType& fields, TableOptions& options);
Format debezium_format(const RowType& fields, TableOptions& options);
Format raw_format(const RowType& fields, TableOptions& options);

}  // namespace weir::sql
