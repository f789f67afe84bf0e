// What CSV, JSON and text files give, and what is said about bad ones.
#include <map>

#include "reading.hpp"
#include "weir/connectors/formats/encoder.hpp"

namespace weir::test {
namespace {

using Catch::Contains;
using namespace std::string_view_literals;

struct Sale {
  std::optional<std::string> shop;
  double cost_total = 0;
  std::optional<int> items = 7;

  bool operator==(const Sale&) const = default;
};
WEIR_RECORD(Sale, shop, cost_total, items)

struct Order {
  Note note;
  std::optional<Note> reply;
  std::vector<int> sizes;
  std::map<std::string, double> prices;
  std::pair<bool, Timestamp> paid;

  bool operator==(const Order&) const = default;
};
WEIR_RECORD(Order, note, reply, sizes, prices, paid)

const std::vector<Note> two_notes{{1, "a"}, {2, "b"}};

TEST_CASE_METHOD(Folder, "CSV as people save it reads like the clean file") {
  const std::vector<Sale> expected{{"A, B", 1.5, 2}, {std::nullopt, 3, std::nullopt}};
  for (const char* text : {
           "shop,cost_total,items\n\"A, B\",1.5,2\n,3,\n",
           "\xef\xbb\xbf\"SHOP\",Cost Total $,Items\r\n\"A, B\",1.5,2\r\n,3,",
           "items;unused;shop;cost total\r2;x;A, B; 1.5 \r ;y;;3\r",
           "shop\tcostTotal\titems\nA, B\t1.5\t2\n\t3\t\n",
           "sep=:\r\nshop:cost_total:items\r\nA, B:1.5:2\r\n:3:\r\n",
           "Sales, by shop\nPrinted,today\n\nshop,cost_total,items\n\n\"A, B\",1.5,2\n,,\n  \n,3,\n\n",
           "shop, cost_total, items\n\"A, B\", \"1.5\" , 2\n, 3, \n",
           "shop,cost_total,items,\n\"A, B\",1.5,2,\n\"\",3,\"\"\n",
       }) {
    INFO(text);
    CHECK(rows_of(csv_files<Sale>(write("sales", text))) == expected);
  }
  for (const char* text : {"", "\n\n", "shop,cost_total,items"})
    CHECK(rows_of(csv_files<Sale>(write("none", text))).empty());
}

TEST_CASE_METHOD(Folder, "options settle a CSV file's layout") {
  CHECK(rows_of(csv_files<Note>(write("a", "No.,text\n1,a\n2,b")).column("id", "No.")) == two_notes);
  CHECK(rows_of(csv_files<Note>(write("a", "1;a\n2;b")).no_header()) == two_notes);
  CHECK(rows_of(csv_files<Note>(write("a", "id text\n1 a\n2 \"b\"")).delimiter(' ')) == two_notes);
  CHECK(rows_of(csv_files<double>(write("a", "x;y\n1,5;2\n")).decimal_comma()) == std::vector{1.5});
  CHECK_THROWS_WITH(csv_files<Note>("a").column("txt", "x").make_source(), Contains("did you mean 'text'"));
}

TEST_CASE_METHOD(Folder, "without a header, a row that splits in two ways needs a delimiter") {
  using Price = std::pair<std::string, double>;
  const auto prices = [&](const char* text) { return csv_files<Price>(write("a", text)).no_header(); };
  CHECK_THROWS_WITH(read(prices("tea;2,5\n")), Contains("commas inside numbers") && Contains(".delimiter(c)"));
  CHECK(rows_of(prices("tea;2,5\n").delimiter(';').decimal_comma()) == std::vector<Price>{{"tea", 2.5}});
  CHECK(rows_of(prices("tea;2,5\n").delimiter(',')) == std::vector<Price>{{"tea;2", 5}});
  CHECK(rows_of(prices("tea;milk,5\n")) == std::vector<Price>{{"tea;milk", 5}});
  CHECK(rows_of(prices("1;2;3,5\n")) == std::vector<Price>{{"1;2;3", 5}});
}

TEST_CASE_METHOD(Folder, "tuples, lists and maps take cells without field names") {
  using Pair = std::pair<int, std::string>;
  using Map = std::map<std::string, std::string>;
  const std::string file = write("a", "Title\n\nn;word\n1;\" a\"\"\n\"\n");
  CHECK(rows_of(csv_files<Pair>(file)) == std::vector<Pair>{{1, " a\"\n"}});
  CHECK(rows_of(csv_files<Map>(file)) == std::vector{Map{{"n", "1"}, {"word", " a\"\n"}}});
  CHECK(rows_of(csv_files<Cells>(write("a", "a,b\nc\n")).no_header()) == std::vector{Cells{"a", "b"}, Cells{"c"}});
  CHECK_THROWS_WITH(read(csv_files<Pair>(write("a", "1,a\n2,b\n"))), Contains(".no_header()"));
  CHECK_THROWS_WITH(read(csv_files<Map>(write("a", "x,x\n1,2\n"))), Contains("two columns"));
}

TEST_CASE_METHOD(Folder, "another delimiter within a quoted name does not hide the header") {
  std::string text = "id,\"text;\"\n";
  for (int i = 0; i < 50'000; ++i) text += "1,a\n";
  CHECK(rows_of(csv_files<Note>(write("a", text)), {.max_record_bytes = 100}).size() == 50'000);
}

TEST_CASE_METHOD(Folder, "a header that does not fit is named") {
  CHECK_THROWS_WITH(read(csv_files<Note>(write("a.csv", "id,Texts\n1,a\n"))),
                    Contains("a.csv: there is no column 'text'") && Contains("did you mean \"Texts\"?"));
  CHECK_THROWS_WITH(read(csv_files<Note>(write("a", "ID,Id,text\n1,2,a\n"))), Contains("both match"));
  CHECK_THROWS_WITH(read(csv_files<Note>(write("a", std::string(200'000, ',')))), Contains("100,000 cells"));
  CHECK(rows_of(csv_files<Note>(write("a", "ID,id,text\n0,1,a\n0,2,b\n"))) == two_notes);
}

TEST_CASE_METHOD(Folder, "a bad CSV record has its line, field and text, and reading goes on") {
  const auto result = read(csv_files<Note>(write(
      "a", "id,text\r\n1,\"a\r\nb\"\r\nx,c\r\n3\r\n4,d,e\r\n5,\"f\"g\r\n6,\xe9\r\n,h\r\n7,i\r\n8,\"j\r\n9,k\r\n")));
  CHECK(result.rows == std::vector<Note>{{1, "a\r\nb"}, {7, "i"}});
  REQUIRE(result.faults() == Cells{"4 id", "5", "6", "7", "8", "9 id", "11"});
  CHECK(result.bad[0].source == path() + "/a");
  CHECK(result.bad[0].raw == "x,c");
  const Cells causes{"\"x\" is not a number", "1 cell instead of 2", "3 cells", "closing quote", "UTF-8",
                     "std::optional",         "never closed"};
  for (std::size_t i = 0; i < causes.size(); ++i) CHECK_THAT(result.bad[i].error, Contains(causes[i]));
}

TEST_CASE_METHOD(Folder, "JSON is read as lines, as an array or as indented values") {
  for (const char* text : {
           "{\"id\":1,\"text\":\"a\"}\n\n{\"text\":\"\\u0062\",\"other\":[{}],\"id\":2.0}",
           "\xef\xbb\xbf [{\"id\":1,\"text\":\"a\",\"x\":\"]}\\\"\"},{\"ID\":\"2\",\"Text\":\"b\"}]",
           "[\r\n  {\r\n    \"id\": 1,\r\n    \"text\": \"a\"\r\n  },\r\n  {\"id\": 2, \"text\": \"b\"}\r\n]\r\n",
           "{\n  \"id\": 1,\n  \"text\": \"a\"\n}\n{\n  \"id\": 2,\n  \"text\": \"b\"\n}\n",
       }) {
    INFO(text);
    CHECK(rows_of(json_files<Note>(write("a", text))) == two_notes);
  }
  using Numbers = std::vector<int>;
  CHECK(rows_of(json_files<Note>(write("a", " [ ]\n"))).empty());
  CHECK(rows_of(json_files<int>(write("a", "[1, 2 ,3]"))) == Numbers{1, 2, 3});
  CHECK(rows_of(json_files<Numbers>(write("a", "[1,2]\n[]\n"))) == std::vector<Numbers>{{1, 2}, {}});
  CHECK(rows_of(json_files<Numbers>(write("a", "[[1,2],[]]"))) == std::vector<Numbers>{{1, 2}, {}});
  CHECK(rows_of(json_files<Sale>(write("a", R"({"shop":null,"costTotal":1})"))) == std::vector{Sale{{}, 1, {}}});
  CHECK(rows_of(json_files<Timestamp>(write("a", "1500")).epoch_millis()) == std::vector{from_millis(1500)});
}

TEST_CASE_METHOD(Folder, "a bad JSON record has its line and field, and reading goes on") {
  const std::string deep = std::string(5000, '[') + std::string(5000, ']');
  const auto result = read(json_files<Note>(write("a", R"({"id":1,"text":"a"}
{"id":4294967296,"text":""}
{"id":1,"test":""}
{"id":1,"text":null}
{"id":1,"id":2,"text":""}
{"id":1,
{"x":)" + deep + R"(}
{"id":2,"text":"b"})")));
  CHECK(result.rows == two_notes);
  REQUIRE(result.faults() == Cells{"2 id", "3 text", "4 text", "5 id", "6", "7"});
  const Cells causes{"range", "did you mean 'test'", "std::optional", "twice", "not valid JSON", "nested"};
  for (std::size_t i = 0; i < causes.size(); ++i) CHECK_THAT(result.bad[i].error, Contains(causes[i]));
  CHECK(read(json_files<Order>(write("a", R"({"sizes":[1,"x"]})"))).faults() == Cells{"1 sizes[1]"});
  CHECK(read(json_files<int>(write("a", "[1,\n2,\n3"))).faults() == Cells{"3"});
  CHECK(read(json_files<int>(write("a", "[1,\n2,\n"))).faults() == Cells{"3"});
}

TEST_CASE_METHOD(Folder, "what the encoders write is read back") {
  const std::vector<Order> orders{{{1, "a,\"\n"}, Note{2, ""}, {1, 2}, {{"x", 0.1}}, {true, from_millis(1234)}}, {}};
  const auto encoded = [&](const std::unique_ptr<Encoder>& encoder) {
    std::string text(encoder->header());
    Column rows(type_of<Order>());
    for (const Order& order : orders) rows.emplace<Order>(order);
    for (std::size_t row = 0; row < rows.size(); ++row) encoder->append(text, rows, row);
    return write("orders", text);
  };
  CHECK(rows_of(json_files<Order>(encoded(make_json_encoder(type_of<Order>())))) == orders);
  CHECK(rows_of(csv_files<Order>(encoded(make_csv_encoder(type_of<Order>(), TextGuard::on)))) == orders);
}

TEST_CASE_METHOD(Folder, "text keeps empty lines and refuses other encodings") {
  CHECK(rows_of(text_lines(write("a", "\xef\xbb\xbf a\n\nb\r\nc\rd"))) == Cells{" a", "", "b", "c", "d"});
  CHECK(read(text_lines(write("a", "a\n\xe9\nb\n"))).faults() == Cells{"2"});
  for (const std::string_view text : {"\xff\xfei\0d\0"sv, "i\0d\0\n\0"sv, "\0i\0d"sv}) {
    CHECK_THROWS_WITH(read(text_lines(write("a", text))), Contains("UTF-16"));
  }
}

TEST_CASE_METHOD(Folder, "a record over the limit is refused once, and the next is read") {
  const std::string large(GENERATE(200, 3'000'000), 'x');
  const Plan plan{.reopens = GENERATE(false, true), .max_record_bytes = 100};
  const auto check = [](const auto& result, const auto& expected) {
    CHECK(result.rows == expected);
    REQUIRE(result.faults() == Cells{"3"});
    CHECK_THAT(result.bad[0].error, Contains("weir.max-record-size"));
  };
  check(read(text_lines(write("a", "a\r\n\r\n" + large + "\r\nb")), plan), Cells{"a", "", "b"});
  check(read(csv_files<Note>(write("a", "id,text\n1,a\n3,\"" + large + "\n4,c\n\"\n2,b")), plan), two_notes);
  const std::string array =
      "[\n{\"id\":1,\"text\":\"a\"},\n{\"x\":\"" + large + "\",\n\"y\":{}},{\"id\":2,\"text\":\"b\"}]";
  check(read(json_files<Note>(write("a", array)), plan), two_notes);
}

}  // namespace
}  // namespace weir::test
