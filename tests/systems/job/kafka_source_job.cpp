// Reads a topic to its end in the form that --as names, and writes what it gets to out/ and what it cannot to bad/.
#include <weir/weir.hpp>

namespace {

struct Order {
  std::int64_t id = 0;
  std::string note;
};
WEIR_RECORD(Order, id, note)

}  // namespace

WEIR_JOB(job) {
  const auto topic = weir::kafka_source(
      {.servers = job.arg("servers"), .topics = {job.arg("topic")}, .end = weir::KafkaOffsets::latest()});
  const auto copy = [&](const auto& source) {
    const auto records = job.read(source);
    records.bad_records().write(weir::json_files("bad"));
    records.write(weir::json_files("out"));
  };
  const std::string form = job.arg("as");
  if (form == "messages") copy(topic.messages());
  if (form == "json") copy(topic.json<Order>());
  if (form == "csv") copy(topic.csv<Order>());
  if (form == "text") copy(topic.text());
}
