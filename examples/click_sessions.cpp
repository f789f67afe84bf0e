// Session windows with an aggregate of its own: it sums up each visit, which ends after 30 minutes without a click.
//
//   weir run click_sessions.so -- --input examples/data/page_views.jsonl [--output DIR]
#include <set>

#include <weir/weir.hpp>

using namespace std::chrono_literals;

struct View {
  std::string user;
  weir::Timestamp at;
  std::string page;
};
WEIR_RECORD(View, user, at, page)

struct DistinctPages {
  using Accumulator = std::set<std::string>;

  static std::string label() { return "pages"; }
  static void add(Accumulator& pages, const View& view) { pages.insert(view.page); }
  // A click that falls between two sessions joins them.
  static void merge(Accumulator& pages, const Accumulator& other) { pages.insert(other.begin(), other.end()); }
  static std::int64_t result(const Accumulator& pages) { return std::ssize(pages); }
};

WEIR_JOB(job) {
  const auto visits = job.read(weir::json_files<View>(job.arg("input")))
                          .event_time(&View::at, /*out_of_order=*/15min)
                          .key_by(&View::user)
                          .window(weir::sessions(30min))
                          .aggregate(weir::count(), DistinctPages{});

  const auto output = job.optional_arg("output");
  output ? visits.write(weir::json_files(*output)) : visits.write(weir::print());
}
