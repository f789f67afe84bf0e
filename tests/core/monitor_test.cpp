// What operators tell through their monitor, and retries.
#include "weir/core/monitor.hpp"

#include <catch2/catch.hpp>

#include "weir/core/backoff.hpp"
#include "weir/core/error.hpp"

namespace weir::test {
namespace {

TEST_CASE("metrics are told apart by operator, name and labels") {
  const Monitor task;
  const Monitor sink = task.for_operator("sink");
  CHECK_FALSE(task.is_in_use());
  sink.counter("sent", {{"peer", "a"}}).add(2);
  sink.counter("sent", {{"peer", "a"}}).add();
  sink.counter("sent", {{"peer", "b"}}).add(7);
  const Histogram sizes = task.for_operator("source").histogram("sizes", {1, 10});
  for (const double size : {1, 2, 10, 11}) sizes.observe(size);
  sink.forget({{"peer", "b"}});

  CHECK(task.collect().samples ==
        std::vector<Sample>{{"sink", "sent", {{"peer", "a"}}, Sample::Kind::counter, 3},
                            {"source", "sizes", {}, Sample::Kind::histogram, 24, {1, 10}, {1, 2, 1}}});
  CHECK_THROWS_WITH(sink.gauge("sent", {{"peer", "a"}}), Catch::Contains("two kinds"));
  CHECK_THROWS_WITH(sink.gauge("a b"), Catch::Contains("cannot name a metric"));
  CHECK_THROWS_WITH(sink.histogram("h", {2, 2}), Catch::Contains("must rise"));
}

TEST_CASE("an outage is a trouble while it lasts, and one event at each end") {
  const Monitor monitor;
  int tries = 0;
  CHECK(keep_trying("the server", monitor, {}, [&] {
    if (++tries < 3) throw Error(ErrorKind::transient, "refused " + std::to_string(tries));
    const Observations seen = monitor.collect();
    CHECK_THAT(seen.troubles.at(0).text, Catch::EndsWith("refused 2"));
    CHECK(seen.events.size() == 1);
  }));
  CHECK(monitor.collect() == Observations{.events = {{"", "the server works again"}}});
  CHECK_THROWS_WITH(keep_trying("the server", monitor, {}, [] { throw_permanent("wrong password"); }),
                    "wrong password");

  std::stop_source stop;
  CHECK_FALSE(keep_trying("the server", monitor, stop.get_token(), [&] {
    stop.request_stop();
    throw Error(ErrorKind::transient, "refused");
  }));
}

}  // namespace
}  // namespace weir::test
