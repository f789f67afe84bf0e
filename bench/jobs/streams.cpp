// The throughput, latency and footprint workloads: weir run streams.so -- --workload NAME ...
#include "bench/jobs/workloads.hpp"

using namespace std::chrono_literals;

namespace {

using WordCount = std::pair<std::string, std::int64_t>;

void word_count(weir::Job& job) {
  job.read(weir::text_lines(job.arg("input")))
      .flat_map([](std::string_view line, weir::Collector<WordCount>& out) {
        for (std::size_t start = 0, end = 0; start < line.size(); start = end + 1) {
          end = std::min(line.find(' ', start), line.size());
          out.emplace(line.substr(start, end - start), 1);
        }
      })
      .key_by<0>()
      .sum(weir::field<1>)
      .write(tally<WordCount, &WordCount::second>());
}

auto to_event(std::int64_t keys) {
  return [keys](std::int64_t index) { return Event{key_of(index, keys), index & 127}; };
}

void windows(weir::Job& job, const weir::WindowGrid& grid) {
  using Sum = weir::Windowed<std::int64_t, std::int64_t>;
  timed_events(job, 1ms).key_by<0>().window(grid).aggregate(weir::sum(weir::field<1>)).write(tally<Sum, &Sum::value>());
}

weir::KeyedStream<Event, std::int64_t> keyed_events(weir::Job& job, std::int64_t keys) {
  return job.read(weir::sequence(0, job.integer_arg("events") - 1)).map(to_event(keys)).key_by<0>();
}

/// Stamps each record with the time it was due, not the time it left, so that stalls count: 8 s warm-up, 10 s measured.
void latency(weir::Job& job) {
  const std::int64_t rate = job.integer_arg("rate");
  const auto stamp = [rate](std::int64_t index, weir::Instant due) {
    return Event{key_of(index, 1000), index < 8 * rate ? 0 : due.time_since_epoch().count()};
  };
  job.read(weir::generator(stamp).count(18 * rate).per_second(static_cast<double>(rate)))
      .key_by<0>()
      .partitioned()
      .write(latency_meter(static_cast<std::size_t>(10 * rate)));
}

}  // namespace

weir::Stream<Event> timed_events(weir::Job& job, weir::Duration step) {
  const std::int64_t events = job.integer_arg("events");
  return job.read(weir::sequence(0, events - 1))
      .event_time([half = events / 2, mask = -step.count()](std::int64_t index) {
        return weir::from_millis((index < half ? index : index - half) / 500 & mask);
      })
      .map(to_event(job.integer_arg("keys")));
}

weir::Stream<std::int64_t> silence(weir::Job& job) {
  return job.read(weir::generator([](std::int64_t index) { return index; }).per_second(1e-6))
      .filter([](std::int64_t /*index*/) { return false; });
}

WEIR_JOB(job) {
  const std::string workload = job.arg("workload");
  if (workload == "wordcount") {
    word_count(job);
  } else if (workload == "tumbling" || workload == "sliding") {
    windows(job, weir::sliding(10s, workload == "sliding" ? 1s : 10s));
  } else if (workload == "shuffle") {
    keyed_events(job, 1000).partitioned().write(tally<Event, &Event::second>());
  } else if (workload == "rolling") {
    // Rolling totals depend on how the two sources interleave, so the keys are what is added up.
    keyed_events(job, job.integer_arg("keys")).sum(weir::field<1>).write(tally<Event, &Event::first>());
  } else if (workload == "latency") {
    latency(job);
  } else if (workload == "hello") {
    job.read(weir::collection<std::string>({"hello"})).write(weir::print());
  } else if (workload == "idle") {
    silence(job).map(to_event(1000)).key_by<0>().sum(weir::field<1>).write(weir::print());
  } else if (workload == "flood") {
    job.read(weir::generator(to_event(1000))).key_by<0>().sum(weir::field<1>).write(weir::print());
  } else if (!build_state_workload(workload, job) && !build_cluster_workload(workload, job) &&
             !build_keyed_workload(workload, job)) {
    weir::throw_usage("there is no workload '" + workload + "'");
  }
}
