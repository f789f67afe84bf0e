// SQL's connectors and formats, on real files.
#include <random>

#include "tests/sql/tables.hpp"
#include "weir/sql/data/row_codec.hpp"

namespace weir::sql::tables {
namespace {

using Catch::Contains;

const DataType integer{TypeId::integer};
const DataType text{TypeId::string};
const std::vector<StoredColumn> notes{{"id", integer}, {"note", text}};
const Options json{{"format", "json"}};

struct Folder : test::TemporaryFolder {
  std::string put(const std::string& name, std::string_view bytes) const {
    std::string file = *this / name;
    local_storage().create_folders(file.substr(0, file.rfind('/')));
    local_storage().create(file)->append(bytes);
    return file;
  }
};

/// The rows, and then "!LINE COLUMN" for each bad record.
std::string outcome_of_reading(const StoredTable& table, std::size_t limit = 2048) {
  std::vector<BadRecord> bad;
  std::string shown = printed(table, read(table, bad, limit));
  for (const BadRecord& record : bad) shown += "!" + std::to_string(record.line) + record.field;
  return shown;
}

std::vector<std::string> bytes_of(const Frame& frame) {
  std::vector<std::string> rows;
  for (std::size_t row = 0; row < frame.size; ++row) {
    ByteWriter out;
    write_row(frame.columns, row, out);
    rows.push_back(out.take());
  }
  return rows;
}

TEST_CASE_METHOD(Folder, "formats read what people save") {
  struct Case {
    Options options;
    std::string bytes;
    std::string expected;
  };
  const Options debezium{{"format", "debezium-json"}};
  const std::vector<Case> cases{
      {{}, "1,a\n2,\n,b", "+I[1, a]+I[2, ]+I[null, b]"},
      {{}, "\xef\xbb\xbfid,note\r\n1,a\r\n\r\n\r\n", "+I[1, a]"},
      {{}, "Report\n\nNote;x;ID\n\"a;\"\"b\";9;1\n", "+I[1, a;\"b]"},
      {{}, "Report,\n,\nid,note\n1,a\n", "+I[1, a]"},
      {{}, "Report\nBy,me\nid,note\n", "!1!2id!3id"},
      {{}, "id, note\n1, a\n", "+I[1, a]"},
      {{}, "1,a\nid,note\n2147483648,b\n3\n4,c,d\n5,e,\n6,\xff\n", "+I[1, a]+I[5, e]!2id!3id!4!5!7"},
      {{{"csv.header", "true"}}, "a,b\n1,c\n", "+I[1, c]"},
      {{{"csv.header", "false"}}, "id,note\n", "!1id"},
      {{{"csv.ignore-parse-errors", "true"}}, "x,a\n2\n3,b,c\n", "+I[null, a]+I[2, null]!3"},
      {{{"csv.field-delimiter", "\\t"}, {"csv.disable-quote-character", "true"}},
       "1\t\"a\n2\tb\"\n",
       "+I[1, \"a]+I[2, b\"]"},
      {{{"csv.quote-character", "~"}, {"csv.null-literal", "-"}}, "-,~a,~~\"~\n1,-\n", "+I[null, a,~\"]+I[1, null]"},
      {{{"csv.escape-character", "\\"}, {"csv.allow-comments", "true"}},
       "# \"a,\nid,note\n1,a\\,b\\n\n2,\"\\\"\"\n3,\"a\"b\n",
       "+I[1, a,b\n]+I[2, \"]!5"},
      {json, "{\"id\":1,\"note\":\"a\"}\n{\"id\":2}\n{\"id\":3}\n{\"note\":1.50,\"x\":[{}],\"id\":\"4\"}\n",
       "+I[1, a]+I[2, null]+I[3, null]+I[4, 1.50]"},
      {json, "[\n {\"id\": 1,\n  \"note\": {\"a\": [1, \" \"]}},\n {\"n\\u006fte\": \"\\ud83d\\ude00\\u00e9\\t\"}\n]",
       "+I[1, {\"a\":[1,\" \"]}]+I[null, 😀é\t]"},
      {json, "{\"id\":1}\n{\"id\":1.5}\n{\"id\":01}\n{\"id\":1} x\n{\"note\":\"a\n7\n{\"note\":\"\\x\"}\n{\"id\":1,}\n",
       "+I[1, null]!2id!3!4!5!6!7!8"},
      {json, "{\"x\":" + std::string(100'000, '['), "!1"},
      {{{"format", "json"}, {"json.fail-on-missing-field", "true"}},
       "{\"id\":1,\"note\":null}\n{\"id\":2}\n",
       "+I[1, null]!2note"},
      {debezium,
       "{\"after\":{\"id\":1},\"op\":\"r\"}\nnull\n{\"op\":\"u\",\"after\":{\"id\":2}}\n{\"op\":\"u\",\"before\":{"
       "\"id\":1},\"after\":{\"id\":2}}\n{\"op\":\"d\",\"before\":{\"id\":2}}",
       "+I[1, null]-U[1, null]+U[2, null]-D[2, null]!3"},
      {{{"format", "debezium-json"}, {"debezium-json.schema-include", "true"}},
       R"({"schema":{},"payload":{"op":"c","after":{"id":1,"note":"a"}}})",
       "+I[1, a]"},
  };
  for (const Case& sample : cases) {
    CAPTURE(sample.bytes.substr(0, 200));
    const StoredTable table = files(notes, put("in", sample.bytes), sample.options);
    CHECK(outcome_of_reading(table) == sample.expected);
    CHECK(outcome_of_reading(table, 1) == sample.expected);
  }
  const std::string spelt =
      put("in", "By,me\nid,fare,day\n1,\"1,234.50\",31.12.2024\n2,\"0,5\",\n3,\"1,234\",\n4,1e9,\n5,1,01/02/2024\n");
  CHECK(outcome_of_reading(files({{"id", integer}, {"fare", DataType::decimal(6, 2)}, {"day", {TypeId::date}}}, spelt,
                                 {})) == "+I[1, 1234.50, 2024-12-31]!4fare!5fare!6fare!7day");
  CHECK(outcome_of_reading(files({{"line", text}}, put("in", "a,\"\n\nb"), {{"format", "raw"}})) ==
        "+I[a,\"]+I[]+I[b]");
}

TEST_CASE_METHOD(Folder, "Debezium's numbers count the unit of the column's precision") {
  const auto outcome = [&](TypeId id, int precision, const std::string& number) {
    const std::string change = R"({"op":"c","after":{"at":)" + number + "}}";
    return outcome_of_reading(files({{"at", {id, precision}}}, put("in", change), {{"format", "debezium-json"}}));
  };
  const auto is_read_as = [&](TypeId id, int precision, const std::string& number, const std::string& spelt) {
    CAPTURE(number);
    CHECK(outcome(id, precision, number).starts_with("+I"));
    CHECK(outcome(id, precision, number) == outcome(id, precision, '"' + spelt + '"'));
  };
  is_read_as(TypeId::date, 0, "17702", "2018-06-20");
  is_read_as(TypeId::date, 0, "-1", "1969-12-31");
  is_read_as(TypeId::time, 0, "54796000", "15:13:16");
  is_read_as(TypeId::time, 6, "54796945104", "15:13:16.945104");
  is_read_as(TypeId::timestamp, 3, "1529507596945", "2018-06-20 15:13:16.945");
  is_read_as(TypeId::timestamp, 6, "1529507596945104", "2018-06-20 15:13:16.945104");
  is_read_as(TypeId::timestamp, 6, "0", "1970-01-01 00:00:00");
  is_read_as(TypeId::timestamp, 6, "-1", "1969-12-31 23:59:59.999999");
  is_read_as(TypeId::timestamp, 9, "1529507596945104001", "2018-06-20 15:13:16.945104001");
  is_read_as(TypeId::timestamp_ltz, 3, "1529507596945", "2018-06-20 15:13:16.945Z");

  CHECK(outcome(TypeId::timestamp, 3, "1529507596945104") == "!1at");
  CHECK(outcome(TypeId::timestamp, 6, "1529507596945") == "!1at");
  CHECK(outcome(TypeId::timestamp, 9, "1529507596945104") == "!1at");
  CHECK(outcome(TypeId::time, 0, "54796945104") == "!1at");
  CHECK(outcome(TypeId::date, 0, "1529507596945") == "!1at");
  CHECK(outcome(TypeId::date, 0, "1.5") == "!1at");
}

TEST_CASE_METHOD(Folder, "an update without its old row needs a primary key, and all of its values") {
  const std::string changes = R"({"op":"u","before":null,"after":{"id":1,"note":"a"}}
{"op":"u","before":null,"after":{"id":1,"note":"__debezium_unavailable_value"}}
{"op":"u","before":null,"after":{"id":2,"unread":"__debezium_unavailable_value"}}
{"op":"d","before":null})";
  StoredTable table = files({{"id", integer}, {"note", text}}, put("in", changes), {{"format", "debezium-json"}});
  CHECK(outcome_of_reading(table) == "!1!2!3!4");
  table.primary_key = {"id"};
  CHECK(outcome_of_reading(table) == "+I[1, a]+I[2, null]!2note!4");
}

TEST_CASE_METHOD(Folder, "doubled quotes become one wherever they lie in a cell") {
  std::mt19937_64 random(1);
  std::string bytes;
  std::string expected;
  for (int row = 0; row < 2000; ++row) {
    bytes += "1,\"";
    expected += "+I[1, ";
    for (std::uint64_t left = random() % 200, odds = 1 + random() % 60; left > 0; --left) {
      const char letter = random() % odds == 0 ? '"' : static_cast<char>('a' + random() % 26);
      bytes.append(letter == '"' ? 2 : 1, letter);
      expected += letter;
    }
    bytes += "\"\n";
    expected += "]";
  }
  CHECK(outcome_of_reading(files(notes, put("in", bytes), {})) == expected);
}

TEST_CASE_METHOD(Folder, "a bad value names its column and the remedy, unless a filter has dropped its row") {
  const StoredTable table = files({{"id", integer, true}, {"size", integer}}, put("in", "1,x\n,2\n3,y\n4,5\n"), {});
  const auto above_one = [](const Frame& ids, std::vector<std::uint32_t>& rows) {
    for (std::uint32_t row = 0; row < ids.size; ++row) {
      if (ids.columns[0].values<std::int64_t>()[row] > 1) rows.push_back(row);
    }
  };
  std::vector<BadRecord> bad;
  CHECK(printed(table, read(table, bad, 100, RowFilter{{0}, above_one})) == "+I[4, 5]");
  REQUIRE(bad.size() == 2);
  CHECK_THAT(bad[0].error, Contains("NOT NULL"));
  CHECK(bad[1].field == "size");
  CHECK_THAT(bad[1].error, Contains("\"y\" is not a value of type INT") && Contains("'csv.ignore-parse-errors'"));
}

TEST_CASE_METHOD(Folder, "every type reads back from every format") {
  StoredTable random{.name = "r", .options = {{"connector", "datagen"}, {"number-of-rows", "3000"}}};
  std::vector<DataType> types{text,
                              {TypeId::boolean},
                              {TypeId::tinyint},
                              {TypeId::smallint},
                              integer,
                              {TypeId::bigint},
                              {TypeId::real},
                              {TypeId::double_precision},
                              DataType::decimal(38, 10),
                              DataType::decimal(5, 2),
                              {TypeId::date},
                              {TypeId::time, 3},
                              {TypeId::timestamp, 0},
                              {TypeId::timestamp, 3},
                              {TypeId::timestamp_ltz, 9},
                              {TypeId::bytes, 7},
                              DataType::array(integer),
                              {.id = TypeId::row, .children = {integer, {TypeId::date}}, .names = {"a", "b"}}};
  const Options options = GENERATE(
      Options{{"csv.null-literal", "NULL"}},
      Options{{"csv.null-literal", "NULL"},
              {"csv.field-delimiter", ":"},
              {"csv.quote-character", "~"},
              {"csv.escape-character", "\\"},
              {"csv.allow-comments", "true"}},
      Options{{"csv.null-literal", "NULL"}, {"csv.disable-quote-character", "true"}, {"csv.escape-character", "\\"}},
      Options{{"format", "json"}},
      Options{{"format", "json"},
              {"json.encode.ignore-null-fields", "true"},
              {"json.timestamp-format.standard", "ISO-8601"}},
      Options{{"format", "debezium-json"}});
  if (options.contains("format")) types.push_back(DataType::map(text, DataType::array(DataType::decimal(4, 1))));
  for (const DataType& type : types) {
    const std::string name = "c" + std::to_string(random.columns.size());
    random.columns.push_back({name, type});
    random.options["fields." + name + ".null-rate"] = "0.1";
    if (type.is_timestamp()) random.options["fields." + name + ".max-past"] = type.precision == 3 ? "90s" : "9000d";
  }
  Frame frame = read(random);
  REQUIRE(frame.size == 3000);
  const std::vector<std::string> pieces{
      "a", " ", ",", ":", "\"", "~", "\\", "\n", "\r", "#", "=1", "'", "é", "\t", std::string(40, 'n')};
  std::mt19937 dice(7);  // NOLINT(cert-msc*): the test repeats
  for (std::size_t row = 0; row < frame.size; row += 2) {
    std::string awkward;
    while (dice() % 4 != 0) awkward += pieces[dice() % pieces.size()];
    frame.columns[0].set(row, awkward);
  }
  const StoredTable table = files(random.columns, *this / "out", options);
  write(table, frame);
  CHECK((bytes_of(read(table, 700)) == bytes_of(frame)));
}

TEST_CASE_METHOD(Folder, "text that a spreadsheet would run is guarded in files, and reads back") {
  const std::string rows = "-1,=1+1,-1;2,@a;b\n2,'=1+1,,'a\n3,-5,, -x\n";
  StoredTable table =
      files({{"id", integer}, {"note", text}, {"sizes", DataType::array(integer)}, {"tags", DataType::array(text)}},
            put("in", rows), {});
  const Frame frame = read(table);
  const bool is_turned_off = GENERATE(false, true);
  if (is_turned_off) table.options["csv.guard-formulas"] = "false";
  const std::string folder = table.options["path"] = *this / "out";
  write(table, frame);
  CHECK(local_storage().read_all(folder + "/" + local_storage().list(folder).at(0).name) ==
        (is_turned_off ? rows : "-1,'=1+1,-1;2,'@a;b\n2,''=1+1,,'a\n3,-5,,' -x\n"));
  CHECK(bytes_of(read(table)) == bytes_of(frame));
  if (!is_turned_off) CHECK_THAT(outcome_of_reading(infer_table(folder)), Contains("+I[-1, =1+1, -1;2, @a;b]"));
}

TEST_CASE_METHOD(Folder, "partitions lie in folders and not in records") {
  StoredTable table = files(notes, put("in", "1,a/b\n2,\n3,..\n"), {});
  const Frame frame = read(table);
  table.options["path"] = "file://" + *this / "out";
  table.partition_keys = {"note"};
  write(table, frame);
  const std::string folder = *this / "out/note=a%2Fb/";
  CHECK(local_storage().read_all(folder + local_storage().list(folder).at(0).name) == "1\n");
  table.columns.push_back({"size", {TypeId::bigint}, false, "file.size", true});
  CHECK(outcome_of_reading(table) == "+I[3, .., 2]+I[2, null, 2]+I[1, a/b, 2]");
}

TEST_CASE("datagen repeats its rows, and ends with its shortest sequence") {
  const StoredTable table{.name = "g",
                          .columns = {{"id", integer}, {"note", text}, {"one", integer}},
                          .options = {{"connector", "datagen"},
                                      {"fields.id.kind", "sequence"},
                                      {"fields.id.start", "-1"},
                                      {"fields.id.end", "3"},
                                      {"fields.note.length", "0"},
                                      {"fields.one.min", "7"},
                                      {"fields.one.max", "7"}}};
  CHECK(check_table(table).is_bounded);
  CHECK(outcome_of_reading(table, 2) == "+I[-1, , 7]+I[0, , 7]+I[1, , 7]+I[2, , 7]+I[3, , 7]");
  const StoredTable random{
      .name = "g", .columns = notes, .options = {{"connector", "datagen"}, {"number-of-rows", "50"}}};
  CHECK(outcome_of_reading(random, 7) == outcome_of_reading(random));
}

TEST_CASE("wrong options are refused by name") {
  const std::vector<std::pair<Options, std::string>> cases{
      {{{"connector", "kinesis"}}, "'kinesis' is not supported yet"},
      {{{"connector", "filesystm"}}, "did you mean 'filesystem'"},
      {{{"format", "parquet"}}, "'parquet' is not supported yet"},
      {{{"csv.field-delimeter", ";"}}, "did you mean 'csv.field-delimiter'"},
      {{{"null-literal", ""}}, "did you mean 'csv.null-literal'"},
      {{{"csv.field-delimiter", "||"}}, "one ASCII character"},
      {{{"path", "gs://bucket/x"}}, "no file system for gs://"},
      {{{"format", "raw"}}, "one column"},
  };
  for (const auto& sample : cases) {
    CHECK_THAT(test::error_of(ErrorKind::usage, [&] { check_table(files(notes, "in", sample.first)); }),
               Contains(sample.second));
  }
}

TEST_CASE_METHOD(Folder, "inferred types lose nothing") {
  std::string many;
  for (int row = 0; row < 30'000; ++row) many += "12\n";
  const std::vector<std::pair<std::string, std::string>> cases{{"1\n\"\"\n-9223372036854775808", "BIGINT"},
                                                               {"1\n00123", "STRING"},
                                                               {"+1 555", "STRING"},
                                                               {"+1", "STRING"},
                                                               {"12E34", "STRING"},
                                                               {"12345678901234567890", "STRING"},
                                                               {"0.125\n-300", "DECIMAL(6, 3)"},
                                                               {"1.5e-7\n2", "DOUBLE"},
                                                               {"1.5e3\n9007199254740993", "STRING"},
                                                               {"true\nFALSE", "BOOLEAN"},
                                                               {"2024-02-29", "DATE"},
                                                               {"2023-02-29", "STRING"},
                                                               {"2024-02-29 10:00:00.1234", "TIMESTAMP(6)"},
                                                               {"2024-02-29T10:00:00Z", "TIMESTAMP_LTZ(0)"},
                                                               {many + "n/a", "STRING"}};
  for (const auto& [values, type] : cases) {
    CAPTURE(values.substr(0, 60));
    const StoredTable table = infer_table(put("one.csv", "x\n" + values));
    CHECK(describe(row_of(table)) == "x " + type);
    CHECK(read(table).size == static_cast<std::size_t>(std::ranges::count(values, '\n')) + 1);
  }
  put("tsv/a.tsv", "id\tzip\n1\t00123\n");
  put("tsv/b.tsv", "zip\tid\n\t2\n");
  CHECK(outcome_of_reading(infer_table(*this / "tsv")) == "+I[1, 00123]+I[2, null]");
  CHECK(describe(row_of(infer_table(put("twice.csv", "a,a,\n1,2,3\n")))) == "a BIGINT, a_2 BIGINT, column3 BIGINT");
  for (const std::string header : {"a,b", "\uFEFFa,b", "\uFEFF\"a\",\"b\""}) {
    CHECK_THROWS_WITH(infer_table(put("joined.csv", "a,b\n1,2\n" + header + "\n3,4\n")),
                      Contains("line 3: the header comes again"));
  }
  CHECK(outcome_of_reading(infer_table(put("like.csv", "id,name\nvalid,name\n"))) == "+I[valid, name]");
  CHECK(outcome_of_reading(infer_table(put("bare.csv", "1,a\n2,b\n"))) == "+I[1, a]+I[2, b]");
  const StoredTable nested = infer_table(put("n.jsonl", "{\"a\":\"1\",\"b\":[1]}\n{\"b\":[2.5],\"c\":{\"d\":true}}\n"));
  CHECK(outcome_of_reading(nested) == "+I[1, [1.0], null]+I[null, [2.5], +I[true]]");
}

TEST_CASE_METHOD(Folder, "a result is an aligned table") {
  const StoredTable table = files(notes, put("in", "1,日本語\n,\"a\n\x1b\"\n1,日本語\n"), {});
  Frame frame = read(table);
  CHECK(format_table(row_of(table), frame.slice(0, 2), {}) ==
        "+--------+-----------+\n"
        "|     id |      note |\n"
        "+--------+-----------+\n"
        "|      1 |    日本語 |\n"
        "| <NULL> | a\\n\\u001b |\n"
        "+--------+-----------+\n"
        "2 rows in set\n");
  frame.changes = {Change::insert, Change::insert, Change::remove};
  CHECK(write(*result_printer(row_of(table), true, true, {}), row_of(table), frame) ==
        format_table(row_of(table), frame.slice(1, 1), {}));
  CHECK_THAT(write(*result_printer(row_of(table), false, true, {}), row_of(table), frame), Contains("| -D |      1 |"));
}

}  // namespace
}  // namespace weir::sql::tables
