// Batches, time and settings.
#include <random>

#include "tests/core/fixtures.hpp"
#include "weir/core/settings.hpp"
#include "weir/core/text.hpp"

namespace weir::test {
namespace {

using namespace std::chrono_literals;
using Catch::Contains;
using Strings = std::vector<std::string>;
using Indexes = std::vector<std::uint32_t>;

/// Rows and marks in the order of the stream.
Strings events(const Batch& batch) {
  Strings all = rows_of<std::string>(batch.rows);
  std::ptrdiff_t inserted = 0;
  for (const Mark& mark : batch.marks) {
    all.insert(all.begin() + static_cast<std::ptrdiff_t>(mark.row) + inserted++,
               "mark " + std::to_string(to_millis(mark.time)));
  }
  return all;
}

TEST_CASE("taken rows keep their times, origins, keys and places among marks") {
  std::mt19937_64 random(3);
  for (int round = 0; round < 200; ++round) {
    Batch taken(type_of<std::string>());
    Strings expected;
    for (std::uint32_t id = 0; id < 20;) {
      Batch from(type_of<std::string>());
      Indexes indexes;
      for (const std::uint32_t end = id + 10; id < end; ++id) {
        if (random() % 3 == 0) {
          from.add_mark(from_millis(id));
          expected.push_back("mark " + std::to_string(id));
          continue;
        }
        const std::string row(id, 'x');
        if (random() % 2 == 0) {
          indexes.push_back(static_cast<std::uint32_t>(from.size()));
          expected.push_back(row);
        }
        from.rows.emplace<std::string>(row);
        from.times.push_back(from_millis(id));
        from.origins.push_back(id);
        from.keys.add_bytes(row);
      }
      taken.take_rows_and_marks(from, indexes);
    }
    const Batch copy = std::exchange(taken, {}).copy();
    REQUIRE(events(copy) == expected);
    for (std::size_t row = 0; row < copy.size(); ++row) {
      const std::string& text = copy.rows.as<std::string>()[row];
      REQUIRE(copy.keys[row].bytes() == text);
      REQUIRE(copy.origins.at(row) == text.size());
      REQUIRE(copy.times.at(row) == from_millis(std::ssize(text)));
    }
  }
}

TEST_CASE("a range of rows moves into a batch that has no type yet") {
  Batch from = batch_of<std::string>({"a", "b", "c"});
  from.origins = {7, 8, 9};
  Batch to;
  to.take_rows(from, 1, 2);
  CHECK(events(to) == Strings{"b", "c"});
  CHECK(to.origins == std::vector<std::uint64_t>{8, 9});
  CHECK(to.times.empty());
}

TEST_CASE("expanding a batch repeats origins and moves marks") {
  Batch batch = batch_of<int>({2, 0, 1});
  batch.origins = {7, 8, 9};
  batch.marks = {{0, from_millis(0)}, {1, from_millis(1)}, {2, from_millis(2)}, {3, from_millis(3)}};
  batch.expand(batch_of<std::string>({"a", "b", "c"}).rows, Indexes{2, 2, 3});
  CHECK(events(batch) == Strings{"mark 0", "a", "b", "mark 1", "mark 2", "c", "mark 3"});
  CHECK(batch.origins == std::vector<std::uint64_t>{7, 7, 9});
}

TEST_CASE("a column keeps the values made before a throw") {
  Column column(type_of<std::string>());
  const auto make = [](std::size_t row) { return Strings{"a", "b"}.at(row); };
  CHECK_THROWS_AS(column.generate<std::string>(3, make), std::out_of_range);
  CHECK(rows_of<std::string>(column) == Strings{"a", "b"});
}

TEST_CASE("times and amounts are spelled briefly") {
  CHECK(format_timestamp(from_millis(0)) == "1970-01-01 00:00:00");
  CHECK(format_timestamp(from_millis(-10)) == "1969-12-31 23:59:59.99");
  CHECK(format_timestamp(end_of_time) == "292278994-08-17 07:12:55.807");
  CHECK(format_duration(90s) == "90s");
  CHECK(format_duration(48h) == "2d");
  CHECK(format_count(1'234'567, "record") == "1,234,567 records");
  CHECK(format_bytes(3U << 19U) == "1.5 MiB");
}

TEST_CASE("the time between two others has a sign, and does not overflow") {
  CHECK(time_between(from_millis(7), from_millis(-3)) == -10ms);
  CHECK(time_between(start_of_time, from_millis(0)) == Duration::max());
  CHECK(time_between(end_of_time, start_of_time) == Duration::min());
}

TEST_CASE("a time zone handles the hours that clocks skip and repeat") {
  const TimeZone berlin("Europe/Berlin");
  const Timestamp spring = Date{2021y / 3 / 28};
  CHECK(berlin.to_local(spring + 1h - 1ms) == spring + 2h - 1ms);
  CHECK(berlin.to_local(spring + 1h) == spring + 3h);
  CHECK(berlin.to_instant(spring + 2h + 30min + 5ms) == spring + 1h);
  CHECK(berlin.to_instant(spring + 3h + 5ms) == spring + 1h + 5ms);
  const Timestamp autumn = Date{2021y / 10 / 31};
  CHECK(berlin.to_local(autumn + 30min) == berlin.to_local(autumn + 90min));
  CHECK(berlin.to_instant(autumn + 2h + 30min) == autumn + 30min);
  CHECK(berlin.to_instant(autumn + 3h) == autumn + 2h);
  CHECK_THAT(error_of(ErrorKind::usage, [] { TimeZone("Europe/Atlantis"); }), Contains("IANA"));
}

TEST_CASE("a time zone stops at the ends of time") {
  CHECK(TimeZone("Asia/Tokyo").to_local(end_of_time) == end_of_time);
  CHECK(TimeZone("Asia/Tokyo").to_instant(start_of_time) == start_of_time);
  CHECK(TimeZone("America/New_York").to_instant(end_of_time) == end_of_time);
}

TEST_CASE("durations and sizes take Flink's spellings") {
  CHECK(parse_duration("500") == 500ms);
  CHECK(parse_duration("5 MIN") == 5min);
  CHECK(parse_size("100 mb") == 100U << 20U);
  for (const char* wrong : {"", "s", "-1s", "1.5s", "5 weeks", "9999999999999999 d"})
    CHECK_FALSE(parse_duration(wrong));
}

TEST_CASE("settings take keys under each spelling") {
  Settings settings;
  CHECK(settings.set("execution.runtime-mode", "BATCH"));
  CHECK(settings.runtime_mode == RuntimeMode::batch);
  CHECK(settings.set("state.checkpoints.dir", "file:///data"));
  CHECK(settings.checkpoint_folder == "/data");
  CHECK_FALSE(settings.set("state.backend.type", "rocksdb"));
}

TEST_CASE("a wrong setting names the key and the remedy") {
  const auto refusal = [](const char* key, const char* value) {
    return error_of(ErrorKind::usage, [&] { Settings().set(key, value); });
  };
  CHECK(refusal("parallelism.default", "0") ==
        "the option parallelism.default takes a whole number from 1 to 1024, not '0'");
  CHECK_THAT(refusal("execution.checkpointing.interval", "soon"), Contains("such as 500ms"));
  CHECK_THAT(refusal("execution.runtime-mode", "fast"), Contains("automatic, streaming, batch"));
  CHECK_THAT(refusal("paralelism.default", "2"), Contains("did you mean 'parallelism.default'?"));
  CHECK(refusal("colour", "red") == "there is no option 'colour'");
}

}  // namespace
}  // namespace weir::test
