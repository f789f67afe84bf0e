// The job of the Kafka sink's tests. It writes the numbers up to --count in the way that --as names.
#include <weir/weir.hpp>

namespace {

struct Sale {
  std::int64_t number = 0;
  std::string shop;
};
WEIR_RECORD(Sale, number, shop)

Sale sale_of(std::int64_t number) { return {number, "shop " + std::to_string(number % 10)}; }

/// Every second one is a tombstone for the topic "TOPIC-other".
weir::KafkaMessage message_of(std::int64_t number, const std::string& topic) {
  weir::KafkaMessage message{.key = std::to_string(number), .timestamp = weir::from_millis(1000 + number)};
  if (number % 2 == 1) {
    message.topic = topic + "-other";
    message.partition = 1;
    return message;
  }
  message.value = "";
  message.headers = {{"bytes", std::string("\0\xff", 2)}, {"empty", ""}, {"null", std::nullopt}};
  return message;
}

}  // namespace

WEIR_JOB(job) {
  const std::string topic = job.arg("topic");
  const std::string way = job.arg("as");
  const weir::KafkaSink sink = weir::kafka_sink({.servers = job.arg("servers"), .topics = {topic}});
  const auto numbers =
      job.read(weir::generator([](std::int64_t index) { return index; }).count(job.integer_arg("count")));
  if (way.ends_with("messages")) {
    numbers.map([topic](std::int64_t number) { return message_of(number, topic); })
        .write(way == "messages" ? sink.messages() : sink.addressed_messages());
    return;
  }
  numbers.map(sale_of).write(way == "json"  ? sink.key(&Sale::shop).json()
                             : way == "csv" ? sink.key<Sale>([](const Sale& sale) { return sale.number; }).csv()
                                            : sink.text());
}
