// The list of formats, and how a connector reads with one.
#include <algorithm>
#include <array>

#include "weir/sql/connectors/format.hpp"

namespace weir::sql {
namespace {

struct NamedFormat {
  const char* name;
  Format (*make)(const RowType&, TableOptions&);
};

constexpr auto formats = std::to_array<NamedFormat>(
    {{"csv", csv_format}, {"json", json_format}, {"debezium-json", debezium_format}, {"raw", raw_format}});

}  // namespace

Format read_format(const RowType& fields, TableOptions& options) {
  std::vector<std::string> names;
  for (const NamedFormat& format : formats) names.emplace_back(format.name);
  const std::vector<std::string> planned{"avro",     "debezium-avro", "parquet",      "orc",
                                         "protobuf", "canal-json",    "maxwell-json", "ogg-json"};
  Format format = formats[options.pick("format", names, planned)].make(fields, options);
  if (format.lenient_option.empty()) return format;
  format.ignores_errors = options.flag(format.lenient_option);
  format.lenient_option = options.full_key(format.lenient_option);
  return format;
}

ReadPlan read_plan(const StoredTable& table, const RowType& fields, const Format& format, ReadRequest request) {
  ReadPlan plan{.columns = table.columns,
                .fields = fields,
                .request = std::move(request),
                .lenient_option = format.lenient_option,
                .ignores_errors = format.ignores_errors,
                .has_primary_key = !table.primary_key.empty()};
  for (const StoredColumn& column : table.columns) {
    const auto field = std::ranges::find(fields, column.name, &NamedType::name);
    plan.field_of.push_back(field == fields.end() ? ReadPlan::no_field
                                                  : static_cast<std::size_t>(field - fields.begin()));
  }
  return plan;
}

DecoderOptions decoder_options(const Format& format, std::shared_ptr<const ReadPlan> plan) {
  return {.format = format.family,
          .custom = [plan = std::move(plan), make = format.make_decoder](const InputOrigin& origin,
                                                                         std::size_t max_record_bytes) {
            return make({plan, origin}, max_record_bytes);
          }};
}

}  // namespace weir::sql
