// The harness runs the job on the real runtime. When a call returns, the job has done all that it can.
#include "job.hpp"

#include <catch2/catch.hpp>
#include <weir/testkit.hpp>

TEST_CASE("a hot minute is reported when it is over, even after a crash") {
  const weir::Timestamp nine{9h};
  weir::Harness harness;
  const auto readings = harness.input<Reading>();
  const weir::TestOutput<Minute> minutes;
  harness.start([&](weir::Job& job) { hot_minutes(job.read(readings)).write(minutes); });

  readings.push({"press-1", nine + 5s, 71.5});
  readings.push({"press-2", nine + 20s, 96.5});
  harness.restore(harness.snapshot());
  readings.push({"press-2", nine + 50s, 93.0});
  CHECK(minutes.take().empty());

  readings.push({"press-1", nine + 2min, 70.0});
  CHECK(minutes.take() == std::vector<Minute>{{"press-2", nine, nine + 1min, 96.5}});
}
