// collection(), sequence() and generator(), read as the runtime reads them.
#include <cmath>

#include "tests/core/fixtures.hpp"
#include "weir/connectors/basic/collection.hpp"
#include "weir/connectors/basic/generator.hpp"
#include "weir/connectors/basic/sequence.hpp"

namespace weir::test {
namespace {

using namespace std::chrono_literals;
using Numbers = std::vector<std::int64_t>;

template <class Builder>
struct Reading {
  using Row = typename Builder::Row;

  Reading(const Builder& builder, std::uint32_t parallelism)
      : source(builder.make_source()), splits(source->list_splits({environment, settings, parallelism, false})) {}

  std::unique_ptr<SplitReader> open(std::size_t split, const std::string& position = {}) {
    return source->open(splits.at(split), position, context);
  }
  std::vector<Row> read(SplitReader& reader, std::size_t limit) {
    SourceOutput out(type_of<Row>(), limit, {});
    status = reader.read(out);
    return rows_of<Row>(out.rows());
  }
  /// The rows of each split, with a new reader for every two.
  std::vector<std::vector<Row>> all() {
    std::vector<std::vector<Row>> rows(splits.size());
    for (std::size_t split = 0; split < splits.size(); ++split) {
      std::string position;
      do {
        const auto reader = open(split, position);
        std::ranges::copy(read(*reader, 2), std::back_inserter(rows[split]));
        position = reader->position();
      } while (status.kind == ReadStatus::Kind::more);
      CHECK(read(*open(split, position), 2).empty());
      CHECK(status.kind == ReadStatus::Kind::finished);
    }
    return rows;
  }

  ManualEnvironment environment;
  Settings settings;
  ReaderContext context{environment, settings, [] {}};
  std::shared_ptr<const Source> source;
  std::vector<Split> splits;
  ReadStatus status = ReadStatus::more();
};

std::int64_t same(std::int64_t index) { return index; }

TEST_CASE("a collection is one split that keeps its order") {
  CHECK(Reading(collection({3, 1, 2}), 4).all() == std::vector<std::vector<int>>{{3, 1, 2}});
  CHECK(Reading(collection({"a", "b"}), 1).all().at(0) == std::vector<std::string>{"a", "b"});
  CHECK(Reading(collection(std::vector{true, false}), 1).all().at(0) == std::vector{true, false});
  CHECK(Reading(collection(std::vector<int>{}), 1).all().empty());
  CHECK(collection({1}).make_source()->traits().bounded);
}

TEST_CASE("a collection's version follows its rows") {
  const auto version = [](const SourceOf<std::string>& rows) { return Reading(rows, 1).splits.at(0).version; };
  CHECK(version(collection({"a", "b"})) == version(collection({"a", "b"})));
  CHECK(version(collection({"a", "b"})) != version(collection({"b", "a"})));
  CHECK(version(collection({"a", "b"})) != version(collection({"ab", ""})));
}

TEST_CASE("a collection that has shrunk ends before its stored split does") {
  Reading shrunk(collection({1, 2}), 1);
  shrunk.splits = Reading(collection({1, 2, 3, 4, 5}), 1).splits;
  CHECK(shrunk.all().at(0) == std::vector{1, 2});
}

TEST_CASE("a sequence is cut into ranges, the longer ones first") {
  Reading reading(sequence(-2, 7), 4);
  CHECK(reading.all() == std::vector<Numbers>{{-2, -1, 0}, {1, 2, 3}, {4, 5}, {6, 7}});
  CHECK(reading.splits[2].order == 6);
  CHECK(reading.splits[3].order == 8);
  CHECK(Reading(sequence(1, 2), 4).all() == std::vector<Numbers>{{1}, {2}});
  CHECK_THAT(error_of(ErrorKind::usage, [] { sequence(2, 1); }), Catch::Contains("from 2 to 1"));
}

TEST_CASE("a sequence may reach the ends of int64") {
  CHECK(Reading(sequence(INT64_MAX - 2, INT64_MAX), 1).all().at(0) == Numbers{INT64_MAX - 2, INT64_MAX - 1, INT64_MAX});
  Reading whole(sequence(INT64_MIN, INT64_MAX), 1);
  CHECK(whole.read(*whole.open(0), 2) == Numbers{INT64_MIN, INT64_MIN + 1});
  Reading halves(sequence(INT64_MIN, INT64_MAX), 2);
  CHECK(halves.read(*halves.open(1), 2) == Numbers{0, 1});
}

TEST_CASE("stored splits mean the same at another parallelism") {
  Reading before(generator(same).count(7), 3);
  Reading after(generator(same).count(7), 2);
  CHECK(after.source->traits().fixed_splits);
  CHECK(sequence(1, 9).make_source()->traits().fixed_splits);
  CHECK(after.splits[0].version == before.splits[0].version);
  CHECK(after.splits[0].version != Reading(generator(same).count(8), 2).splits[0].version);
  after.splits = before.splits;
  CHECK(after.all() == std::vector<Numbers>{{0, 3, 6}, {1, 4}, {2, 5}});
}

TEST_CASE("a generator is bounded only with a count and no rate") {
  CHECK(generator(same).count(5).make_source()->traits().bounded);
  CHECK_FALSE(generator(same).make_source()->traits().bounded);
  CHECK_FALSE(generator(same).count(5).per_second(1).make_source()->traits().bounded);
  CHECK(Reading(generator(same).count(0), 2).all().empty());
  error_of(ErrorKind::usage, [] { generator(same).count(-1); });
  for (const double rate : {0.0, -1.0, double{NAN}})
    error_of(ErrorKind::usage, [&] { generator(same).per_second(rate); });
}

TEST_CASE("a paced generator gives each record its own instant and catches up") {
  using Row = std::pair<std::int64_t, std::int64_t>;
  const Instant start = ManualEnvironment().clock;
  const auto stamp = [start](std::int64_t index, Instant due) { return Row{index, (due - start) / 1ms}; };
  Reading reading(generator(stamp).per_second(100), 2);
  const auto odd = reading.open(1);

  CHECK(reading.read(*odd, 10).empty());
  CHECK(reading.status.kind == ReadStatus::Kind::caught_up);
  CHECK(reading.status.until == start + 10ms);
  reading.environment.clock = reading.status.until;
  CHECK(reading.read(*odd, 10) == std::vector<Row>{{1, 10}});

  reading.environment.clock = start + 75ms;
  CHECK(reading.read(*odd, 2) == std::vector<Row>{{3, 30}, {5, 50}});
  CHECK(reading.status.kind == ReadStatus::Kind::more);
  CHECK(reading.read(*odd, 2) == std::vector<Row>{{7, 70}});
  CHECK(reading.status.until == start + 90ms);

  // A restored reader goes on at the rate: it neither waits for its index nor makes up for the pause.
  reading.environment.clock = start + 1000ms;
  const auto restored = reading.open(1, odd->position());
  reading.environment.clock += 10ms;
  CHECK(reading.read(*restored, 10) == std::vector<Row>{{9, 1010}});
}

TEST_CASE("a paced generator has a record whenever it asked to be read") {
  const double rate = GENERATE(1e-3, 3.0, 7e5, 3e9);
  Reading reading(generator(same).per_second(rate), 3);
  const auto reader = reading.open(2);
  reading.read(*reader, 100);
  for (int read = 0; read < 200; ++read) {
    REQUIRE(reading.status.until > reading.environment.clock);
    reading.environment.clock = reading.status.until;
    REQUIRE_FALSE(reading.read(*reader, 100).empty());
  }
}

TEST_CASE("the slowest rate still starts with a record") {
  Reading reading(generator(same).per_second(1e-305), 1);
  CHECK(reading.read(*reading.open(0), 10) == Numbers{0});
  CHECK(reading.status.until > reading.environment.clock);
}

}  // namespace
}  // namespace weir::test
