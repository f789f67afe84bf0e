// Works out the table that a path stands for, by reading all of its files once.
#include <algorithm>
#include <set>

#include "weir/connectors/files/file_listing.hpp"
#include "weir/connectors/files/file_source.hpp"
#include "weir/connectors/files/file_stream.hpp"
#include "weir/connectors/files/partition_path.hpp"
#include "weir/connectors/formats/csv_header.hpp"
#include "weir/connectors/formats/json_decoder.hpp"
#include "weir/connectors/formats/record_reader.hpp"
#include "weir/connectors/formats/value_parser.hpp"
#include "weir/core/option_values.hpp"
#include "weir/core/text.hpp"
#include "weir/sql/connectors/connector.hpp"
#include "weir/sql/connectors/csv_format.hpp"
#include "weir/sql/connectors/json_format.hpp"
#include "weir/sql/connectors/type_guess.hpp"

namespace weir::sql {
namespace {

constexpr std::string_view repeated_header =
    "the header comes again, as when files are joined; remove the line, or read a folder of those files";

bool is_text_cell(const std::string& cell) {
  TypeGuess guess;
  guess.add(cell);
  return guess.type().id == TypeId::string;
}

/// A number or a time is no name, but a year beside some text may be one.
bool can_be_header(const std::vector<std::string>& cells) {
  return std::ranges::any_of(cells, is_text_cell) && std::ranges::all_of(cells, [](const std::string& cell) {
           return is_text_cell(cell) || (cell.size() == 4 && cell >= "1900" && cell <= "2100");
         });
}

/// What the CSV files so far have shown.
struct CsvSurvey {
  CsvHeader header;  // of the first
  bool has_header = true;
  std::vector<TypeGuess> columns;

  std::vector<std::string> column_names() const {
    std::vector<std::string> names;
    std::set<std::string> taken;
    for (const std::string& given : header.names) {
      const std::string number = std::to_string(names.size() + 1);
      std::string name = has_header && !given.empty() ? given : "column" + number;
      while (!taken.insert(name).second) name += "_" + number;
      names.push_back(name);
    }
    return names;
  }
};

class CsvSurveyor final : public Decoder {
 public:
  explicit CsvSurveyor(CsvSurvey& survey) : survey_(survey) {}

  std::size_t decode(std::string_view bytes, bool is_last, DecoderOutput& out) override {
    std::size_t used = is_ready() ? 0 : read_top(bytes, is_last);
    while (is_ready() && !out.is_full()) {
      scanner_.scan(bytes.substr(used), survey_.header.delimiter, is_last, 256);
      if (scanner_.size() == 0) break;
      for (std::size_t index = 0; index < scanner_.size(); ++index) add(scanner_.row(index), out);
      used += scanner_.bytes_in(scanner_.size());
    }
    return used;
  }

  void decode_messages(std::span<const std::string_view> /*messages*/, DecoderOutput& /*out*/) override {
    throw_usage("only the columns of files are inferred");
  }

  bool is_ready() const override { return !positions_.empty(); }
  std::unique_ptr<EndFinder> end_finder(bool in_quotes) const override {
    return make_csv_end_finder(survey_.header.delimiter, in_quotes);
  }

 private:
  /// Leaves the last word to the reader that the query will use, so that both see the same rows.
  std::size_t read_top(std::string_view bytes, bool is_last) {
    const bool is_first = survey_.columns.empty();
    const auto found = find_csv_header(
        bytes, is_last, {.delimiter = is_first ? std::nullopt : std::optional(survey_.header.delimiter)}, {}, 0);
    if (!found) return is_last ? bytes.size() : 0;
    const std::vector<std::string>& names = found->header.names;
    if (is_first) {
      const bool may_have_header = survey_.has_header;  // SQL's own output has none, and no decimal commas
      survey_ = {found->header, may_have_header && can_be_header(names), std::vector<TypeGuess>(names.size())};
      if (may_have_header && !survey_.has_header) require_one_reading(*found, "'csv.field-delimiter' in CREATE TABLE");
    }
    RowType fields;
    for (const std::string& name : survey_.column_names()) fields.push_back({name, {}});
    const bool may_be_reordered = survey_.column_names() == survey_.header.names;
    if (survey_.has_header && names != survey_.header.names &&
        !(may_be_reordered && std::ranges::is_permutation(names, survey_.header.names))) {
      throw_usage("its columns are " + shown(join(names)) + ", but those of the first file are " +
                  shown(join(survey_.header.names)));
    }
    using Header = CsvOptions::Header;
    const auto top = read_csv_top(
        bytes, is_last, fields,
        {.delimiter = survey_.header.delimiter, .header = survey_.has_header ? Header::present : Header::absent});
    if (!top) return 0;
    positions_ = top->layout.positions;
    return top->data_start;
  }

  void add(const CsvRow& row, DecoderOutput& out) {
    if (holds_no_record(row, {})) return;
    if (const char* problem = scanner_.quote_problem(row)) return out.reject(row.text(), {.error = problem});
    if (const std::size_t size = filled_width(row, positions_.size()); size != positions_.size()) {
      return out.reject(row.text(), {.error = "the row has " + format_count(size, "cell") + ", but the first has " +
                                              std::to_string(positions_.size())});
    }
    if (repeats_header(row)) return out.reject(row.text(), {.error = std::string(repeated_header)});
    for (std::size_t index = 0; index < positions_.size(); ++index) {
      if (TypeGuess& column = survey_.columns[index]; !column.is_settled())
        column.add(scanner_.value(row.cell(positions_[index])));
    }
  }

  /// It would make every column a STRING. In a file of one column, it may well be a value.
  bool repeats_header(const CsvRow& row) const {
    if (!survey_.has_header || positions_.size() < 2) return false;
    for (std::size_t index = 0; index < positions_.size(); ++index) {
      std::string_view cell = row.cell(positions_[index]);
      if (cell.starts_with(byte_order_mark)) cell.remove_prefix(byte_order_mark.size());
      const std::string& name = survey_.header.names[index];
      const bool is_quoted = cell.size() == name.size() + 2 && cell.starts_with('"') && cell.ends_with('"');
      if ((is_quoted ? cell.substr(1, name.size()) : cell) != name) return false;
    }
    return true;
  }

  CsvSurvey& survey_;
  CsvScanner scanner_;
  std::vector<std::uint32_t> positions_;
};

void read_all(Storage& storage, const std::vector<ListedFile>& files, const DecoderOptions& options) {
  const auto refuse = [](const BadRecord& bad) {
    throw_usage(
        bad.source + ", line " + std::to_string(bad.line) + ": " + bad.error +
        (bad.error == repeated_header ? "" : ". To skip such records, use CREATE TABLE with ignore-parse-errors"));
  };
  for (const ListedFile& file : files) {
    const auto reader =
        make_record_reader({file.path, file_contents(storage, file.path, 0)}, type_of<std::string>(), options, {});
    SourceOutput no_rows(type_of<std::string>(), 1, refuse);
    while (reader->read(no_rows).kind != ReadStatus::Kind::finished) continue;
  }
}

void infer_csv(Storage& storage, const std::vector<ListedFile>& files, StoredTable& table) {
  CsvSurvey survey{.has_header = files.empty() || !is_sql_output(files[0].path)};
  read_all(storage, files, {.format = InputFormat::csv, .custom = [&](const InputOrigin&, std::size_t) {
                              return std::make_unique<CsvSurveyor>(survey);
                            }});
  for (const std::string& name : survey.column_names())
    table.columns.push_back({name, survey.columns[table.columns.size()].type()});
  table.options.insert({{"format", "csv"},
                        {"csv.field-delimiter", {survey.header.delimiter}},
                        {"csv.null-literal", ""},
                        {"csv.header", survey.has_header ? "true" : "false"}});
}

void infer_json(Storage& storage, const std::vector<ListedFile>& files, StoredTable& table) {
  TypeGuess guess;
  const auto add = [&](std::span<const std::string_view> records, std::string_view /*bytes*/, DecoderOutput& out) {
    for (const std::string_view record : records) {
      JsonCursor cursor(record);
      const JsonToken object = cursor.value();
      if (object.kind == JsonToken::Kind::invalid || !cursor.at_end())
        return out.reject(record, json_syntax_fault(record, cursor));
      if (object.kind != JsonToken::Kind::object)
        return out.reject(record, json_syntax_fault(record, JsonCursor(record)));
      guess.add(object);
      if (guess.is_settled())
        return out.reject(
            record, {.error = "the records have more than " + format_count(TypeGuess::max_fields, "different key")});
    }
  };
  read_all(storage, files, {.format = InputFormat::json, .custom = [&](const InputOrigin&, std::size_t limit) {
                              return make_json_splitter(add, 0, limit);
                            }});
  const DataType row = guess.type();
  for (std::size_t index = 0; index < row.names.size(); ++index)
    table.columns.push_back({row.names[index], row.children[index]});
  table.options.emplace("format", "json");
}

/// Adds a column for each `name=value` folder, below the table's path, that all files lie in.
void infer_partitions(const std::vector<ListedFile>& files, StoredTable& table) {
  const std::string& first = files[0].version.name;
  for (std::size_t start = 0, end = 0; (end = first.find('/', start)) != std::string::npos; start = end + 1) {
    const std::size_t equals = first.find('=', start);
    if (equals == start || equals > end) continue;
    const std::string key = path_unescaped(first.substr(start, equals - start));
    std::string marker = "/";
    append_path_escaped(marker, key);
    const auto lies_in_one = [&](const ListedFile& file) {
      const std::string path = "/" + file.version.name;
      return path.find(marker + "=") < path.rfind('/');
    };
    if (std::ranges::count(table.columns, key, &StoredColumn::name) > 0 || !std::ranges::all_of(files, lies_in_one))
      continue;
    TypeGuess guess;
    for (const ListedFile& file : files) guess.add(partition_value(file.path, key, usual_null_partition).value_or(""));
    table.columns.push_back({key, guess.type()});
    table.partition_keys.push_back(key);
  }
}

/// By its name or, for Flink's part files and the like, by its first character.
bool is_json(Storage& storage, const ListedFile& file) {
  std::string_view name = file.path;
  const auto has_extension = [&](std::string_view extension) {
    return name.size() > extension.size() && is_word(name.substr(name.size() - extension.size()), extension);
  };
  if (has_extension(".gz") || has_extension(".zst")) name = name.substr(0, name.rfind('.'));
  for (const std::string_view planned : {".parquet", ".avro", ".orc"}) {
    if (has_extension(planned))
      throw_usage(file.path + ": the format '" + std::string(planned.substr(1)) + "' is not supported yet");
  }
  if (has_extension(".csv") || has_extension(".tsv")) return false;
  if (has_extension(".json") || has_extension(".jsonl") || has_extension(".ndjson")) return true;
  char first = 0;
  file_contents(storage, file.path, 0)->read({&first, 1});
  return first == '{';
}

}  // namespace

StoredTable infer_table(const std::string& path, Storage& storage) {
  StoredTable table{.name = path, .options = {{"connector", "filesystem"}, {"path", path}}};
  try {
    std::string local;
    option::read_value("'path'", path, [&] { local = option::folder(path); });
    if (is_pipe(local))
      throw_usage("a pipe can be read only once, so its types cannot be found first; use CREATE TABLE");
    std::vector<ListedFile> files = list_files(storage, local, false);
    std::erase_if(files, [](const ListedFile& file) { return file.size == 0; });
    !files.empty() && is_json(storage, files[0]) ? infer_json(storage, files, table) : infer_csv(storage, files, table);
    if (table.columns.empty()) throw_usage("'" + path + "' holds nothing that names a column");
    infer_partitions(files, table);
  } catch (const Error& error) {
    throw_usage(error.what());
  }
  return table;
}

}  // namespace weir::sql
