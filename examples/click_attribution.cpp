// An interval join: it credits each purchase to the ads that the same user clicked in the hour before.
//
//   weir run click_attribution.so -- --clicks examples/data/clicks.jsonl --purchases examples/data/purchases.csv
#include <weir/weir.hpp>

using namespace std::chrono_literals;

struct Click {
  std::string user;
  weir::Timestamp at;
  std::string ad;
};
WEIR_RECORD(Click, user, at, ad)

struct Purchase {
  std::string user;
  weir::Timestamp at;
  double amount;
};
WEIR_RECORD(Purchase, user, at, amount)

struct Attribution {
  std::string ad;
  std::string user;
  double amount;
};
WEIR_RECORD(Attribution, ad, user, amount)

WEIR_JOB(job) {
  const auto clicks = job.read(weir::json_files<Click>(job.arg("clicks"))).event_time(&Click::at, 1min);
  const auto purchases = job.read(weir::csv_files<Purchase>(job.arg("purchases"))).event_time(&Purchase::at, 1min);

  const auto credited = clicks.key_by(&Click::user)
                            .interval_join(purchases.key_by(&Purchase::user), {.lower = 0h, .upper = 1h},
                                           [](const Click& click, const Purchase& purchase) {
                                             return Attribution{click.ad, click.user, purchase.amount};
                                           });

  const auto output = job.optional_arg("output");
  output ? credited.write(weir::json_files(*output)) : credited.write(weir::print());
}
