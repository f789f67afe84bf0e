// The Table API: its operations, the way from streams to tables and back, and the user's functions.
#include "weir/table.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <catch2/catch.hpp>

#include "weir/testkit.hpp"

namespace table_tests {
namespace {

using namespace std::chrono_literals;
using namespace weir::table;
using Catch::Contains;
using weir::from_millis;
using Lines = std::vector<std::string>;
using Tables = const TableEnvironment&;

struct Sale {
  std::string item;
  std::optional<std::int32_t> amount;
  weir::Timestamp at;

  bool operator==(const Sale&) const = default;
};
WEIR_RECORD(Sale, item, amount, at)

const std::vector<Sale> sales{{"tea", 2, from_millis(1000)},
                              {"jam", 5, from_millis(2000)},
                              {"tea", 3, from_millis(4000)},
                              {"egg", {}, from_millis(11000)},
                              {"tea", 2, from_millis(12000)}};

/// Only add(), so rows can neither leave it nor be combined ahead of it.
struct Digits {
  std::string text;

  void add(std::int32_t value) { text += std::to_string(value); }
  std::string result() const { return text; }
};
WEIR_RECORD(Digits, text)

struct Median {
  std::multiset<std::int64_t> values;

  void add(std::int64_t value) { values.insert(value); }
  void retract(std::int64_t value) { values.erase(values.find(value)); }
  void merge(const Median& other) { values.insert(other.values.begin(), other.values.end()); }
  std::optional<std::int64_t> result() const {
    return values.empty() ? std::nullopt : std::optional(*std::next(values.begin(), std::ssize(values) / 2));
  }
};
WEIR_RECORD(Median, values)

TableEnvironment with_functions(weir::Job& job) {
  TableEnvironment tables(job);
  tables.create_aggregate<Digits>("digits");
  tables.create_aggregate<Median>("median");
  tables.create_function("times", [](std::string_view text, int count) {
    std::string all;
    while (count-- > 0) all += text;
    return all;
  });
  tables.create_function("or_zero", [](std::optional<std::int64_t> value) { return value.value_or(0); });
  tables.create_table_function("halves", [](int whole, weir::Collector<std::pair<int, int>>& out) {
    for (int part = 1; part <= whole / 2; ++part) out.emit({part, whole - part});
  });
  return tables;
}

/// What the changelog of a query of `sales` folds to, as sorted lines.
Lines rows_of(const std::function<Table(Tables, const Table&)>& query, const std::string& mode) {
  weir::Harness harness;
  harness.set("execution.runtime-mode", mode).set("parallelism.default", "2");
  const weir::TestOutput<Change<std::string>> output;
  harness.start([&](weir::Job& job) {
    const TableEnvironment tables = with_functions(job);
    const Table input = tables.from_stream(job.read(weir::collection(sales)).event_time(&Sale::at), "at");
    tables.create_view("sales", input);
    const Table result = query(tables, input);
    std::vector<Expr> cells{" "};
    for (const ColumnInfo& column : result.columns())
      cells.push_back(call("coalesce", col(column.name).cast("STRING"), "-"));
    result.select(call("concat_ws", cells)).to_changelog<std::string>().write(output);
  });
  harness.finish();
  std::map<std::string, std::ptrdiff_t> counts;
  for (const auto& change : output.take()) counts[change.row] += change.retracts() ? -1 : 1;
  Lines lines;
  for (const auto& [line, count] : counts) {
    REQUIRE(count >= 0);
    lines.insert(lines.end(), static_cast<std::size_t>(count), line);
  }
  return lines;
}

/// The message with which a job over `sales` is refused, or fails.
std::string error_of(const std::function<void(Tables, const Table&)>& build) {
  try {
    weir::Harness harness;
    harness.set("execution.runtime-mode", "streaming");
    harness.start([&](weir::Job& job) {
      const TableEnvironment tables = with_functions(job);
      build(tables, tables.from_stream(job.read(weir::collection(sales))));
    });
    harness.finish();
  } catch (const weir::Error& error) {
    return error.what();
  }
  return "no error";
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define QUERY(...) [&]([[maybe_unused]] Tables tables, [[maybe_unused]] const Table& t) { return __VA_ARGS__; }
// NOLINTEND(bugprone-macro-parentheses)

const Expr item = col("item");
const Expr amount = col("amount");

TEST_CASE("table operations give the same rows in batch and in streaming mode") {
  const std::string mode = GENERATE("batch", "streaming");
  const auto check = [&](const std::function<Table(Tables, const Table&)>& query, const Lines& expected) {
    INFO(mode);
    CHECK(rows_of(query, mode) == expected);
  };
  const Expr second = call("extract", "SECOND", col("window_end"));

  SECTION("rows") {
    check(QUERY(t.filter(amount > 2 && item != "egg").select(call("upper", item), amount * 2 + 1, sql("-amount AS n"))),
          {"JAM 11 -5", "TEA 7 -3"});
    check(QUERY(t.filter(item.in({"egg", "jam"}))
                    .add_columns(if_then_else(amount.is_null(), 0.5, 1).as("x"))
                    .add_or_replace_columns(call("upper", item).as("item"))
                    .rename("x", "y")
                    .drop_columns({"at", "amount"})),
          {"EGG 0.5", "JAM 1.0"});
    check(QUERY(t.select(item).distinct()), {"egg", "jam", "tea"});
    check(QUERY(t.select(amount).order_by(amount.desc()).limit(3).limit(5, 1)), {"2", "3"});
  }
  SECTION("names and values are never SQL text") {
    const std::string odd = "a.b` '; --";
    check(QUERY(t.select(lit(odd).as(odd)).filter(col(odd) == odd).limit(1)), {odd});
    check(QUERY(t.group_by(2).select(count_all())), {"5"});
  }
  SECTION("groups and windows") {
    check(QUERY(t.group_by(item).select(item, amount.sum(), amount.count().distinct(), count_all().filter(amount > 2))),
          {"egg - 0 0", "jam 5 1 1", "tea 7 2 1"});
    check(QUERY(t.group_by((amount % 2).as("odd")).select(col("odd"), count_all())), {"- 1", "0 2", "1 2"});
    check(QUERY(t.window(tumble("at", 10s)).group_by().select(second, amount.sum())), {"10 10", "20 2"});
    check(QUERY(t.window(hop("at", 10s, 20s)).group_by().select(second, count_all())), {"10 3", "20 5", "30 2"});
    check(QUERY(t.window(cumulate("at", 10s, 20s)).group_by().select(second, count_all())), {"10 3", "20 5"});
    check(QUERY(t.window(session("at", 4s)).group_by(item).select(item, second, call("median", amount))),
          {"egg 15 -", "jam 6 5", "tea 16 2", "tea 8 3"});
    check(QUERY(t.window(tumble("at", 10s)).rows().filter(amount == 2).select(second)), {"10", "20"});
    const Over by_time = Over().partition_by(item).order_by(col("at"));
    check(QUERY(t.select(amount.sum().over(by_time), amount.sum().over(by_time.rows(1)),
                         call("median", amount).over(by_time.range(3s)))),
          {"- - -", "2 2 2", "5 5 3", "5 5 5", "7 5 2"});
  }
  SECTION("joins and sets") {
    const auto join = [&](JoinType type) {
      return [=](Tables tables, const Table& t) {
        const Table prices = tables.sql_query("SELECT * FROM (VALUES ('jam', 4), ('oil', 9)) AS p(name, price)");
        return t.filter(item != "tea").join(prices, item == col("name"), type).select(item, col("price"));
      };
    };
    check(join(JoinType::inner), {"jam 4"});
    check(join(JoinType::left), {"egg -", "jam 4"});
    check(join(JoinType::right), {"- 9", "jam 4"});
    check(join(JoinType::full), {"- 9", "egg -", "jam 4"});
    const auto set = [&](Table (Table::*operation)(const Table&) const) {
      return [=](Tables /*tables*/, const Table& t) {
        return (t.select(item).*operation)(t.filter(amount == 2).select(item));
      };
    };
    check(set(&Table::union_all), {"egg", "jam", "tea", "tea", "tea", "tea", "tea"});
    check(set(&Table::union_distinct), {"egg", "jam", "tea"});
    check(set(&Table::intersect), {"tea"});
    check(set(&Table::intersect_all), {"tea", "tea"});
    check(set(&Table::minus), {"egg", "jam"});
    check(set(&Table::minus_all), {"egg", "jam", "tea"});
  }
  SECTION("the user's functions") {
    check(QUERY(t.filter(amount.is_null() || amount == 3).select(call("times", item, amount), call("or_zero", amount))),
          {"- 0", "teateatea 3"});
    check(QUERY(t.filter(item != "tea").left_join_lateral(call("halves", amount), {"a", "b"}).drop_columns({"at"})),
          {"egg - - -", "jam 5 1 4", "jam 5 2 3"});
    check(QUERY(t.filter(item == "jam").join_lateral(lit(std::vector{7, 8}).as("n")).select(col("n"))), {"7", "8"});
    check(QUERY(tables.sql_query("SELECT times('a', 2), b FROM sales, LATERAL TABLE(halves(amount)) AS h(a, b) "
                                 "WHERE item = 'jam'")),
          {"aa 3", "aa 4"});
    check(QUERY(tables.sql_query("SELECT item, digits(amount), median(DISTINCT amount) FROM sales GROUP BY item")),
          {"egg  -", "jam 5 5", "tea 232 3"});
    check(QUERY(t.group_by(item).select(count_all().as("n")).select(call("median", col("n")))), {"1"});
  }
}

struct Everything {
  enum class Size : std::uint8_t { small, large };

  bool flag = false;
  Size size = Size::small;
  std::uint64_t huge = 0;
  float ratio = 0;
  weir::Date day;
  weir::Duration span{0};
  std::optional<Sale> sale;
  std::vector<std::optional<std::string>> words;
  std::map<std::string, std::vector<double>> series;

  bool operator==(const Everything&) const = default;
};
WEIR_RECORD(Everything, flag, size, huge, ratio, day, span, sale, words, series)

TEST_CASE("records of every kind come back from a table as they were") {
  const std::vector<Everything> records{{},
                                        {true,
                                         Everything::Size::large,
                                         UINT64_MAX,
                                         0.1F,
                                         weir::Date{std::chrono::days{-2}},
                                         90s,
                                         sales[3],
                                         {"a", {}, ""},
                                         {{"x", {1.5, -2}}, {"y", {}}}}};
  weir::Harness harness;
  const weir::TestOutput<Everything> output;
  harness.start([&](weir::Job& job) {
    const TableEnvironment tables(job);
    tables.create_function("same", [](const Sale& sale) { return sale; });
    tables.from_stream(job.read(weir::collection(records)))
        .add_or_replace_columns(call("same", col("sale")).as("sale"))
        .to_stream<Everything>()
        .write(output);
  });
  harness.finish();
  CHECK(output.take() == records);
}

TEST_CASE("event time goes from a stream through a table to a stream, and on to another table") {
  using Count = std::pair<weir::Timestamp, std::int64_t>;
  weir::Harness harness;
  harness.set("execution.runtime-mode", GENERATE("batch", "streaming"));
  const weir::TestOutput<Count> output;
  harness.start([&](weir::Job& job) {
    const TableEnvironment tables(job);
    const auto teas = tables.from_stream(job.read(weir::collection(sales)).event_time(&Sale::at), "rowtime")
                          .filter(item == "tea")
                          .to_stream<Sale>();
    const auto counts = teas.window_all(weir::tumbling(10s)).aggregate(weir::count()).map([](const auto& window) {
      return window.value;
    });
    tables.from_stream(counts, "end").select(col("end"), col("f0")).to_stream<Count>().write(output);
  });
  harness.finish();
  CHECK(output.take() == std::vector<Count>{{from_millis(9999), 2}, {from_millis(19999), 1}});
}

TEST_CASE("a user's aggregate gives a changelog and survives a restore") {
  using Row = std::pair<std::string, std::string>;
  using enum RowKind;
  weir::Harness harness;
  const auto input = harness.input<Sale>();
  const weir::TestOutput<Change<Row>> output;
  harness.start([&](weir::Job& job) {
    const Table all = with_functions(job).from_stream(job.read(input));
    all.group_by(item).select(item, call("digits", amount)).to_changelog<Row>().write(output);
  });
  input.push(sales[0]);
  harness.restore(harness.snapshot());
  input.push(sales[2]);
  CHECK(output.take() ==
        std::vector<Change<Row>>{{insert, {"tea", "2"}}, {update_before, {"tea", "2"}}, {update_after, {"tea", "23"}}});
}

TEST_CASE("the state of a table's operator gets no advice to name that") {
  weir::Harness harness;
  const auto counting = [](const std::string& table) {
    return [table](weir::Job& job) {
      TableEnvironment(job).execute_sql(
          "CREATE TABLE " + table +
          " (n INT) WITH ('connector' = 'datagen', 'rows-per-second' = '1'); SELECT COUNT(*) FROM " + table);
    };
  };
  harness.start(counting("earlier"));
  harness.advance(3s);
  const weir::Harness::Snapshot snapshot = harness.snapshot();
  CHECK_THROWS_WITH(harness.restore(snapshot, counting("later")), Contains("would be dropped") && !Contains(".name("));
}

TEST_CASE("a user's aggregate is exactly once in the simulator") {
  const auto build = [](weir::Job& job) {
    const auto input = job.read(weir::sequence(1, 300)).map([](std::int64_t number) {
      return Sale{"item " + std::to_string(number % 7), number * 37 % 101, from_millis(number * 100)};
    });
    with_functions(job)
        .from_stream(input.event_time(&Sale::at, 1min), "at")
        .window(hop("at", 5s, 10s))
        .group_by(item)
        .select(item, call("median", amount).as("amount"), col("window_time").as("at"))
        .to_stream<Sale>()
        .write(weir::json_files("out"));
  };
  const std::string mode = GENERATE("batch", "streaming");
  const weir::SimulationReport report =
      weir::simulate(build, {.seeds = 12, .options = {{"execution.runtime-mode", mode}}});
  INFO(report.text());
  CHECK(report.passed == 12);
  CHECK(report.batch_mode == (mode == "batch"));
}

TEST_CASE("queries are planned together, once the whole job is known") {
  weir::Harness harness;
  const auto later = harness.input<int>();
  harness.start([&](weir::Job& job) {
    const TableEnvironment tables(job);
    job.set("table.local-time-zone", "Asia/Tokyo");
    tables.execute_sql("SET 'parallelism.default' = '1'");
    CHECK(job.settings().time_zone == "Asia/Tokyo");

    const Table total = tables.from_stream(job.read(weir::collection(sales))).select(amount.sum().as("total"));
    CHECK(total.columns() == std::vector<ColumnInfo>{{"total", "INT"}});
    total.to_changelog<std::optional<int>>().write(weir::discard());
    CHECK_THAT(total.explain(), Contains("group of Sale"));
    tables.execute_sql("CREATE TABLE shown (note STRING, total BIGINT) WITH ('connector' = 'print')");
    total.insert_into("shown", {"total"});
    // This source has no end, so the job is no batch after all.
    job.read(later).write(weir::discard());
  });
  harness.advance(1s);
  CHECK_THAT(harness.printed(), Contains("[null, 12]"));
  CHECK_THAT(harness.plan(), !Contains("group of Sale, into"));  // as a second copy would be named
}

TEST_CASE("a table keeps its meaning when its view is dropped") {
  const auto query = [](Tables tables, const Table& /*t*/) {
    const Table old = tables.from("sales");
    tables.execute_sql("DROP VIEW sales; CREATE VIEW sales AS SELECT 1 AS item");
    return old.select(item.max());
  };
  CHECK(rows_of(query, "batch") == Lines{"tea"});
}

TEST_CASE("mistakes with tables get errors that name them") {
  const auto check = [](const std::function<void(Tables, const Table&)>& build, const std::string& expected) {
    CHECK_THAT(error_of(build), Contains(expected));
  };
  const auto drain = [](const auto& stream) { stream.write(weir::discard()); };
  check(QUERY(t.select(col("itme"))), "did you mean 'item'");
  check(QUERY(t.add_columns(lit(1).as("item"))), "two columns named 'item'");
  check(QUERY(t.join(t, true)), "both sides of the join have a column 'item'");
  check(QUERY(t.join_lateral(call("halves", amount), {"at", "b"})), "both sides of the join have a column 'at'");
  check(QUERY(t.drop_columns({"at"}).to_stream<Sale>()), "no column 'at'");
  check(QUERY(t.to_stream<int>()), "int32 takes 1 column");
  check(QUERY(t.add_or_replace_columns(item.as("amount")).to_stream<Sale>()),
        "the field 'amount' of Sale takes INT, and the query gives STRING");
  check(QUERY(t.select(amount * 0.5).to_stream<std::uint64_t>()), "add a CAST");
  check(QUERY(drain(t.select(amount).to_stream<int>())), "NULL for the column 'amount'");
  check(QUERY(drain(t.select(lit(-1)).to_stream<unsigned>())), "holds 0 to 4294967295, and a row has -1");
  check(QUERY(drain(t.select(lit(300)).to_stream<std::int8_t>())), "300");
  check(QUERY(drain(t.select(count_all()).to_stream<std::int64_t>())), "Use to_changelog()");
  check(QUERY(t.select(call("times", item))), "TIMES takes (STRING, INT)");
  check(QUERY(t.select(call("times", 1, 2))), "argument 1 of TIMES takes STRING");
  check(QUERY(t.select(amount.max().as("n")).select(call("digits", col("n"))).print()), "DIGITS has no retract()");
  check(QUERY(tables.create_aggregate<Digits>("sum")), "there is a function SUM already");
  check(QUERY(tables.from_stream(t.to_stream<Sale>(), "at")), "call event_time() on it first");
  check(QUERY(tables.from_stream(t.to_stream<Sale>().ingestion_time(), "at").print()), "its field 'at' does not");
  check(QUERY(tables.from_stream(t.to_stream<Sale>().event_time(&Sale::at), "at")
                  .window(session("at", 1s))
                  .group_by()
                  .select(call("digits", amount))
                  .print()),
        "no merge()");
  check(
      [](Tables /*tables*/, const Table& /*t*/) {
        Expr doubled = amount;
        for (int step = 0; step < 100; ++step) doubled = doubled + doubled;
      },
      "more than 100,000 parts");
}

}  // namespace
}  // namespace table_tests
