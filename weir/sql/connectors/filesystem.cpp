// The connector 'filesystem', on the file source and file sink of C++ jobs.
#include <algorithm>
#include <filesystem>

#include "weir/connectors/files/file_sink.hpp"
#include "weir/connectors/files/file_source.hpp"
#include "weir/core/option_values.hpp"
#include "weir/core/path.hpp"
#include "weir/core/text.hpp"
#include "weir/sql/connectors/connector.hpp"
#include "weir/sql/connectors/format.hpp"
#include "weir/sql/connectors/partition_pruning.hpp"
#include "weir/sql/data/scalar_text.hpp"

namespace weir::sql {
namespace {

void append_partition_value(std::string& out, const DataType& type, const Value& value, const TimeZone& zone,
                            const std::string& null_name) {
  if (!is_null(value)) {
    type.id == TypeId::boolean ? void(out += std::get<std::int64_t>(value) != 0 ? "true" : "false")
                               : append_value(out, type, value, zone);
  }
  if (out.empty()) out = null_name;
}

bool is_in_records(const StoredTable& table, const StoredColumn& column) {
  return column.metadata_key.empty() && std::ranges::count(table.partition_keys, column.name) == 0;
}

void check_columns(const StoredTable& table) {
  const std::vector<std::string> keys{"file.path", "file.name", "file.size", "file.modification-time"};
  for (const StoredColumn& column : table.columns) {
    if (column.metadata_key.empty() || std::ranges::count(keys, column.metadata_key) > 0) continue;
    throw_usage("files have no metadata '" + column.metadata_key + "', only " + join(keys) +
                did_you_mean(column.metadata_key, keys));
  }
  for (const std::string& key : table.partition_keys) {
    const auto column = std::ranges::find(table.columns, key, &StoredColumn::name);
    if (column != table.columns.end() && column->metadata_key.empty() && !column->type.is_nested() &&
        column->type.id != TypeId::bytes)
      continue;
    throw_usage("cannot partition by " + key + "; use a physical column that holds a string, a number or a time");
  }
}

std::optional<std::string> metadata(const InputOrigin& origin, const StoredColumn& column, const TimeZone& zone) {
  if (origin.storage == nullptr) return std::nullopt;
  if (column.metadata_key == "file.path") return normal_path(origin.name);
  if (column.metadata_key == "file.name") return std::filesystem::path(origin.name).filename();
  const std::optional<FileInfo> info = origin.storage->stat(origin.name);
  if (!info) throw_permanent(origin.name + " was removed while it was being read");
  if (column.metadata_key == "file.size") return std::to_string(info->size);
  const Timestamp time = from_millis(info->modified_nanos / 1'000'000);
  return column.type.id == TypeId::timestamp_ltz ? format_timestamp(time) + "Z" : format_timestamp(zone.to_local(time));
}

/// Folders are read one after another, so the changes of a key that moved between them would lose their order.
void check_keys_stay_in_partition(const StoredTable& table) {
  for (const std::string& column : table.partition_keys) {
    if (table.primary_key.empty() || std::ranges::count(table.primary_key, column) > 0) continue;
    throw_usage("the changes of one key of " + table.name +
                " could fall into several partitions, and lose their order; add " + column +
                " to its PRIMARY KEY, or remove it from PARTITIONED BY");
  }
}

struct Files {
  const StoredTable& table;
  RowType fields;
  Format format;
  std::string null_partition;
  FileSourceOptions reading;
  FileSinkOptions writing;

  TableSource open_source(const ReadRequest& request) const {
    ReadPlan plan = read_plan(table, fields, format, request);
    plan.constant = [null_name = null_partition, zone = request.locale.zone](const InputOrigin& origin,
                                                                             const StoredColumn& column) {
      return column.metadata_key.empty() ? partition_value(origin.name, column.name, null_name)
                                         : metadata(origin, column, zone);
    };
    FileSourceOptions options = reading;
    options.is_sequential = format.has_changes;
    const auto shared_plan = std::make_shared<const ReadPlan>(std::move(plan));
    options.decoding = decoder_options(format, shared_plan);
    return {prune_partitions(make_file_source(*request.type, std::move(options)), shared_plan),
            format.ignores_errors ? BadRecords::skip : BadRecords::fail, true};
  }

  std::shared_ptr<const Sink> open_sink(const Locale& locale) const {
    if (const auto found = local_storage().stat(writing.folder); found && found->kind != FileInfo::Kind::folder) {
      throw_usage("to write to " + table.name + ", its 'path' must be a folder, but '" + writing.folder +
                  "' is a file");
    }
    if (format.has_changes) check_keys_stay_in_partition(table);
    std::vector<WrittenField> in_records;
    std::vector<WrittenField> in_path(table.partition_keys.size());
    std::size_t index = 0;
    for (const StoredColumn& column : table.columns) {
      if (column.is_virtual) continue;
      if (!column.metadata_key.empty())
        throw_usage("a file's metadata cannot be written; declare the column " + column.name + " as VIRTUAL");
      const auto key = std::ranges::find(table.partition_keys, column.name);
      WrittenField& field = key == table.partition_keys.end()
                                ? in_records.emplace_back()
                                : in_path[static_cast<std::size_t>(key - table.partition_keys.begin())];
      field = {column.name, column.type, index++};
    }
    FileSinkOptions options = writing;
    using Written = FileSinkOptions::Format;
    options.format = format.family == InputFormat::csv    ? Written::csv
                     : format.family == InputFormat::json ? Written::json
                                                          : Written::text;
    options.custom_encoder = [in_records, make = format.make_encoder] { return make(in_records); };
    options.custom_encoder();  // finds mistakes in the options before the job runs
    options.partition_fields = table.partition_keys;
    options.partition_value = [in_path, null_name = null_partition, zone = locale.zone](
                                  std::string& out, const Column& rows, std::size_t row, std::size_t level) {
      const DataType& type = in_path[level].type;
      append_partition_value(out, type, frame_of(rows).columns[in_path[level].column].value(row), zone, null_name);
    };
    return make_file_sink(std::move(options));
  }
};

}  // namespace

std::optional<std::string> partition_value(const std::string& path, const std::string& key,
                                           const std::string& null_name) {
  std::string marker = "/";
  append_path_escaped(marker, key);
  marker += '=';
  const std::string folders = "/" + path.substr(0, path.rfind('/') + 1);
  const std::size_t found = folders.rfind(marker);
  if (found == std::string::npos) {
    throw_permanent(path + " lies in no folder named " + key + "=VALUE; move it into one, or remove " + key +
                    " from PARTITIONED BY");
  }
  const std::size_t start = found + marker.size();
  const std::string value = path_unescaped(std::string_view(folders).substr(start, folders.find('/', start) - start));
  return value == null_name || value == default_partition ? std::nullopt : std::optional(value);
}

Connector filesystem_connector(const StoredTable& table, TableOptions& options) {
  check_columns(table);
  Files files{table};
  for (const StoredColumn& column : table.columns) {
    if (is_in_records(table, column)) files.fields.push_back({column.name, column.type});
  }
  if (files.fields.empty())
    throw_usage("the table " + table.name + " needs a column that is neither metadata nor a partition key");
  options.required("path");
  options.read("path",
               [&](const std::string& path) { files.reading.path = files.writing.folder = option::folder(path); });
  options.set_default("csv.guard-formulas", "true");  // Spreadsheets open files, and not messages.
  files.format = read_format(files.fields, options);
  files.null_partition = options.text("partition.default-name").value_or(usual_null_partition);
  options.read("source.monitor-interval", [&](const std::string& text) {
    files.reading.watch_interval = option::duration(text);
    if (files.reading.watch_interval == Duration{0}) throw_usage("a duration above zero");
  });
  files.writing.roll_bytes = options.size("sink.rolling-policy.file-size").value_or(files.writing.roll_bytes);
  files.writing.roll_age = options.duration("sink.rolling-policy.rollover-interval").value_or(Duration{0});
  if (const auto idle = options.duration("sink.rolling-policy.inactivity-interval"))
    files.writing.roll_age = std::min(files.writing.roll_age, *idle);
  options.refuse("source.path.regex-pattern", "give 'path' a glob such as 'logs/**/*.csv'");
  options.refuse("sink.partition-commit.policy.kind",
                 "remove it: a file is whole as soon as its name starts with 'part-'");
  options.accept({"source.report-statistics", "sink.rolling-policy.check-interval", "sink.shuffle-by-partition.enable",
                  "auto-compaction", "compaction.file-size", "compaction.parallelism", "sink.partition-commit.trigger",
                  "sink.partition-commit.delay", "sink.partition-commit.watermark-time-zone",
                  "sink.partition-commit.success-file.name", "partition.time-extractor.kind",
                  "partition.time-extractor.timestamp-pattern", "partition.time-extractor.timestamp-formatter"});
  return {.open_source = [files](const ReadRequest& request) { return files.open_source(request); },
          .open_sink = [files](const Locale& locale) { return files.open_sink(locale); },
          .is_bounded = !files.reading.watch_interval && !is_pipe(files.reading.path),
          .gives_changes = files.format.has_changes,
          .takes_changes = files.format.has_changes};
}

std::string partition_folder(const StoredTable& table, const std::map<std::string, Value>& values,
                             const Locale& locale) {
  const auto null_name = table.options.find("partition.default-name");
  std::string folder;
  for (const std::string& key : table.partition_keys) {
    if (!values.contains(key)) return {};
    std::string text;
    append_partition_value(text, std::ranges::find(table.columns, key, &StoredColumn::name)->type, values.at(key),
                           locale.zone, null_name == table.options.end() ? usual_null_partition : null_name->second);
    append_path_escaped(folder, key);
    append_path_escaped(folder += '=', text);
    folder += '/';
  }
  return folder;
}

}  // namespace weir::sql
