// The text that records become, and the print sink.
#include <cmath>
#include <limits>
#include <map>
#include <random>

#include "tests/core/fixtures.hpp"
#include "weir/connectors/basic/print.hpp"
#include "weir/connectors/formats/encoder.hpp"

namespace weir::test {
namespace {

using namespace std::string_literals;

struct WordCount {
  std::string word;
  std::int64_t count = 0;
};
WEIR_RECORD(WordCount, word, count)

struct Nested {
  std::int32_t id = 0;
  std::optional<WordCount> top;
  std::pair<bool, std::optional<double>> pair;
  std::vector<std::string> tags;
};
WEIR_RECORD(Nested, id, top, pair, tags)

template <class T>
std::string line(const std::unique_ptr<Encoder>& encoder, const T* record) {
  Column rows(type_of<T>());
  rows.emplace<T>(*record);
  std::string text;
  encoder->append(text, rows, 0);
  REQUIRE(text.back() == '\n');
  text.pop_back();
  return text;
}

template <class T>
std::string json(const T& value) {
  return line(make_json_encoder(type_of<T>()), &value);
}

template <class T>
std::string csv(const T& value, TextGuard guard = TextGuard::on) {
  return line(make_csv_encoder(type_of<T>(), guard), &value);
}

TEST_CASE("JSON spells each kind of scalar") {
  CHECK(json(true) == "true");
  CHECK(json(std::tuple<std::int8_t, std::int16_t, std::int32_t, std::int64_t>{-128, -300, INT32_MIN, INT64_MIN}) ==
        "[-128,-300,-2147483648,-9223372036854775808]");
  CHECK(json(std::tuple<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>{255, 65535, ~0U, ~0UL}) ==
        "[255,65535,4294967295,18446744073709551615]");
  CHECK(json(std::vector{640.5, 0.1, 100000.0, 1e300}) == "[640.5,0.1,100000,1e+300]");
  CHECK(json(0.1F) == "0.1");
  CHECK(json(std::vector<double>{NAN, INFINITY, -INFINITY}) == R"(["NaN","Infinity","-Infinity"])");
  CHECK(json(from_millis(1'551'435'330'250)) == R"("2019-03-01 10:15:30.25")");
  CHECK(json(date_of(from_millis(-1))) == R"("1969-12-31")");
  CHECK(json(Duration{1500}) == "1500");
  CHECK(json("a\"\\\n\0é"s) == R"("a\"\\\n\u0000é")");
}

TEST_CASE("JSON numbers read back as the same double") {
  std::mt19937_64 random(1);
  for (int i = 0; i < 2000; ++i) {
    const auto number = std::bit_cast<double>(random());
    if (std::isfinite(number)) REQUIRE(std::strtod(json(number).c_str(), nullptr) == number);
  }
}

TEST_CASE("JSON spells records, tuples and containers") {
  CHECK(json(WordCount{"a", 3}) == R"({"word":"a","count":3})");
  CHECK(json(Nested{}) == R"({"id":0,"top":null,"pair":[false,null],"tags":[]})");
  CHECK(json(Nested{1, WordCount{"a", 2}, {true, 0.5}, {"x", ""}}) ==
        R"({"id":1,"top":{"word":"a","count":2},"pair":[true,0.5],"tags":["x",""]})");
  CHECK(json(std::map<std::string, int>{{"a\"", 1}, {"b", 2}}) == R"({"a\"":1,"b":2})");
  CHECK(json(std::map<int, int>{{1, 2}, {3, 4}}) == "[[1,2],[3,4]]");
  CHECK(json(Unit{}) == "[]");
}

TEST_CASE("JSON refuses a string that is not UTF-8, unless it is verbatim") {
  Column rows(type_of<std::vector<std::string>>());
  rows.emplace<std::vector<std::string>>(std::vector<std::string>{"caf\xc3"});
  std::string line;
  make_json_encoder(rows.type(), TextGuard::off)->append(line, rows, 0);
  CHECK(line == "[\"caf\xc3\"]\n");
  CHECK_THROWS_WITH(make_json_encoder(rows.type())->append(line, rows, 0),
                    Catch::Contains("only UTF-8") && Catch::Contains("caf\uFFFD"));
}

TEST_CASE("encoders follow the type that they are given") {
  Type shown = type_of<WordCount>();
  shown.fields.erase(shown.fields.begin());
  shown.fields[0].name = "=say \"n\"";
  const WordCount record{"a", 3};
  CHECK(line(make_json_encoder(shown), &record) == R"({"=say \"n\"":3})");
  CHECK(make_csv_encoder(shown)->header() == "\"'=say \"\"n\"\"\"\n");
  CHECK(line(make_csv_encoder(shown), &record) == "3");
}

TEST_CASE("CSV flattens records and writes containers as JSON") {
  CHECK(make_csv_encoder(type_of<Nested>())->header() == "id,top.word,top.count,pair.f0,pair.f1,tags\n");
  CHECK(csv(Nested{}) == "0,,,false,,[]");
  CHECK(csv(Nested{1, WordCount{"", 2}, {true, -0.5}, {"x", "y"}}) == R"(1,"",2,true,-0.5,"[""x"",""y""]")");
  CHECK(make_csv_encoder(type_of<int>())->header() == "value\n");
  CHECK(csv(std::optional<int>{}) == R"("")");
  CHECK_THAT(error_of(ErrorKind::usage, [] { csv(Unit{}); }), Catch::Contains("no column"));
}

TEST_CASE("CSV quotes what RFC 4180 asks for") {
  CHECK(csv("plain text"s) == "plain text");
  CHECK(csv("a,b"s) == R"("a,b")");
  CHECK(csv(R"("a" b")"s) == R"("""a"" b""")");
  CHECK(csv("a\nb"s) == "\"a\nb\"");
  CHECK(csv("a\rb"s) == "\"a\rb\"");
}

TEST_CASE("CSV keeps formulas as text and numbers as they are") {
  for (const std::string formula : {"=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t=1", "-inf", "--5", "-."}) {
    CHECK(csv(formula) == "\"'" + formula + "\"");
    CHECK(csv(formula, TextGuard::off) == formula);
  }
  for (const std::string harmless : {"-5", "+5", "-.5", "-1.5e-3", "-1e999", "-", "a=b", " "}) {
    CHECK(csv(harmless) == harmless);
  }
}

template <class T>
std::vector<std::string> printed(const AnySink& sink, const std::vector<T>& rows) {
  ManualEnvironment environment;
  IoQueue io(environment, [] {});
  const SinkContext context{environment, io, type_of<T>(), 0, 1, "w", "a"};
  const auto writer = sink.make_sink()->open(context);
  Batch batch = batch_of(rows);
  writer->write(batch);
  writer->flush();
  writer->flush();
  return environment.printed;
}

TEST_CASE("print writes strings as they are and the rest as JSON") {
  CHECK(printed<std::string>(print(), {"a \"b\"", ""}) == std::vector{"a \"b\"\n\n"s});
  CHECK(printed<WordCount>(print("top"), {{"a", 3}}) == std::vector{"top> {\"word\":\"a\",\"count\":3}\n"s});
}

TEST_CASE("print hands over a large batch in blocks of whole lines") {
  const auto blocks = printed(print(), std::vector(300, std::string(999, 'x')));
  CHECK(blocks.size() > 1);
  std::size_t bytes = 0;
  for (const std::string& block : blocks) {
    CHECK(block.size() % 1000 == 0);
    bytes += block.size();
  }
  CHECK(bytes == 300'000);
}

}  // namespace
}  // namespace weir::test
