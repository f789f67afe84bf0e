// The connector 'site-to-site'. A packet holds many records, or with the format 'raw' one value.
#include <algorithm>

#include "weir/sql/connectors/connector.hpp"
#include "weir/sql/connectors/format.hpp"
#include "weir/sql/connectors/site_to_site_options.hpp"
#include "weir/sql/data/scalar_text.hpp"

namespace weir::sql {
namespace {

constexpr std::string_view all_attributes = "attributes";
constexpr std::string_view one_attribute = "attributes.";

void check_attribute_column(const StoredColumn& column) {
  const std::string& key = column.metadata_key;
  if (key == all_attributes) {
    const auto is_string = [](const DataType& part) { return part.id == TypeId::string; };
    if (column.type.id == TypeId::map && std::ranges::all_of(column.type.children, is_string)) return;
    throw_usage("the metadata 'attributes' is a MAP<STRING, STRING>, and not " + column.type.text());
  }
  if (!key.starts_with(one_attribute))
    throw_usage("a packet has no metadata '" + key + "', only 'attributes' and 'attributes.NAME'");
  if (column.type.is_nested()) throw_usage("the attribute in " + column.name + " cannot be a " + column.type.text());
}

const std::string& as_text(const std::string& attribute) {
  if (!is_utf8(attribute)) throw_permanent("an attribute of the packet is not UTF-8");
  return attribute;
}

std::optional<std::string> attribute_cell(const InputOrigin& origin, const StoredColumn& column) {
  if (column.metadata_key != all_attributes) {
    const auto found = origin.attributes->find(column.metadata_key.substr(one_attribute.size()));
    return found == origin.attributes->end() ? std::nullopt : std::optional(as_text(found->second));
  }
  std::vector<Value> parts;
  for (const auto& [name, value] : *origin.attributes) parts.insert(parts.end(), {as_text(name), as_text(value)});
  return pack(parts);
}

/// One row, whose value is the packet's content as it is.
class WholeContent final : public SplitReader, CellSource {
 public:
  WholeContent(std::shared_ptr<const ReadPlan> plan, const Packet& packet)
      : builder_(std::move(plan), {.attributes = &packet.attributes}), content_(packet.content) {}

  ReadStatus read(SourceOutput& out) override {
    const bool is_valid = builder_.plan().fields[0].type.id != TypeId::string || is_utf8(content_);
    is_valid ? builder_.add(content_) : builder_.add_bad(content_, encoding_fault());
    const auto reject = [&](std::string_view record, Fault fault) {
      out.reject(
          {.line = 1, .field = std::move(fault.field), .error = std::move(fault.error), .raw = std::string(record)});
    };
    DecoderOutput decoded{out.rows(), out.limit(), reject};
    builder_.build(*this, decoded);
    return ReadStatus::finished();
  }
  std::string position() const override { return "-"; }

 private:
  void cells(std::size_t /*field*/, Rows /*rows*/, Cell* out) override { *out = content_; }
  std::optional<Value> parse(const DataType& /*type*/, Cell cell) override { return std::string(cell); }

  FrameBuilder builder_;
  std::string_view content_;
};

class WholeValue final : public Encoder {
 public:
  explicit WholeValue(std::size_t column) : column_(column) {}

  void append(std::string& out, const Column& rows, std::size_t row) override {
    out += frame_of(rows).columns[column_].values<std::string_view>()[row];
  }

 private:
  std::size_t column_;
};

/// The attributes that a row's metadata columns give.
struct AttributesOfRow {
  std::vector<WrittenField> columns;  // named by their metadata keys
  TimeZone zone;
  Attributes attributes;

  const Attributes& operator()(const Column& rows, std::size_t row) {
    attributes.clear();
    for (const auto& [key, type, column] : columns) {
      const Value value = frame_of(rows).columns[column].value(row);
      if (is_null(value)) continue;
      if (key != all_attributes) {
        append_value(attributes[key.substr(one_attribute.size())] = "", type, value, zone);
        continue;
      }
      const std::vector<Value> parts = unpack(type, std::get<std::string>(value));
      for (std::size_t at = 0; at < parts.size(); at += 2) {
        if (is_null(parts[at]) || is_null(parts[at + 1])) continue;
        attributes.try_emplace(std::get<std::string>(parts[at]), std::get<std::string>(parts[at + 1]));
      }
    }
    return attributes;
  }
};

struct PortTable {
  const StoredTable& table;
  site_to_site::Endpoint endpoint;
  RowType fields;
  Format format;
  bool has_one_value = false;

  TableSource open_source(ReadRequest request) const {
    // A decoder lasts for one packet, which is too short to be worth a copy of the filter.
    request.filter.reset();
    const Type& type = *request.type;
    auto plan = std::make_shared<ReadPlan>(read_plan(table, fields, format, std::move(request)));
    plan->constant = attribute_cell;
    plan->lenient_option.clear();  // The job goes on anyway.
    site_to_site::PacketOpener open = [plan](const Packet& packet, const Settings& /*settings*/) {
      return std::make_unique<WholeContent>(plan, packet);
    };
    if (!has_one_value) open = site_to_site::decoding_packets(type, decoder_options(format, plan));
    return {site_to_site::make_source(endpoint, std::move(open)),
            format.ignores_errors ? BadRecords::skip : BadRecords::fail};
  }

  std::shared_ptr<const Sink> open_sink(const Locale& locale) const {
    std::vector<WrittenField> in_content;
    AttributesOfRow attributes{.zone = locale.zone};
    std::size_t index = 0;
    for (const StoredColumn& column : table.columns) {
      if (column.is_virtual) continue;
      column.metadata_key.empty() ? in_content.push_back({column.name, column.type, index++})
                                  : attributes.columns.push_back({column.metadata_key, column.type, index++});
    }
    site_to_site::Packing packing = site_to_site::packing_of(format.family);
    packing.has_packet_for_each = has_one_value;
    packing.make_encoder = [in_content, is_whole = has_one_value,
                            make = format.make_encoder](const Type& /*type*/) -> std::unique_ptr<Encoder> {
      return is_whole ? std::make_unique<WholeValue>(in_content[0].column) : make(in_content);
    };
    if (!attributes.columns.empty()) packing.attributes_of = std::move(attributes);
    return site_to_site::make_sink(endpoint, std::move(packing));
  }
};

}  // namespace

Connector site_to_site_connector(const StoredTable& table, TableOptions& options) {
  if (!table.partition_keys.empty()) throw_usage("a site-to-site table has no partitions; remove PARTITIONED BY");
  PortTable port{table, read_endpoint(options)};
  for (const StoredColumn& column : table.columns) {
    column.metadata_key.empty() ? port.fields.push_back({column.name, column.type}) : check_attribute_column(column);
  }
  if (port.fields.empty()) throw_usage("the table " + table.name + " needs a column that is not metadata");
  port.format = read_format(port.fields, options);
  port.has_one_value = port.format.family == InputFormat::text && !options.flag("raw.lines");
  port.endpoint.is_sequential = port.endpoint.is_sequential || port.format.has_changes;
  return {.open_source = [port](const ReadRequest& request) { return port.open_source(request); },
          .open_sink = [port](const Locale& locale) { return port.open_sink(locale); },
          .is_bounded = false,
          .gives_changes = port.format.has_changes,
          .takes_changes = port.format.has_changes};
}

}  // namespace weir::sql
