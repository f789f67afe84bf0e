// Trips and revenue for each pickup day and borough, from CSV files of taxi trips in any order.
//
//   weir run taxi_revenue.so -- --input PATH [--output DIR]
#include <weir/weir.hpp>

using namespace std::chrono_literals;

struct Trip {
  weir::Timestamp pickup;
  std::optional<std::string> pickup_borough;
  double total;
};
WEIR_RECORD(Trip, pickup, pickup_borough, total)

struct DailyRevenue {
  weir::Date day;
  std::optional<std::string> borough;
  std::int64_t trips;
  double revenue;
};
WEIR_RECORD(DailyRevenue, day, borough, trips, revenue)

WEIR_JOB(job) {
  const auto days = job.read(weir::csv_files<Trip>(job.arg("input")))
                        .event_time(&Trip::pickup, /*out_of_order=*/10min)
                        .key_by(&Trip::pickup_borough)
                        .window(weir::tumbling(24h))
                        .aggregate(weir::count(), weir::sum(&Trip::total))
                        .map([](const auto& day) {
                          const auto [trips, revenue] = day.value;
                          const double in_whole_cents = std::round(revenue * 100) / 100;
                          return DailyRevenue{weir::date_of(day.start), day.key, trips, in_whole_cents};
                        });

  const auto output = job.optional_arg("output");
  output ? days.write(weir::json_files(*output)) : days.write(weir::print());
}
