// The translation of Java's properties, and the checks of a source's options.
#include <catch2/catch.hpp>

#include "weir/connectors/kafka/source_builder.hpp"

namespace weir::kafka {
namespace {

using Catch::Contains;

Properties translated(Properties given, Role role = Role::consumer) {
  given["bootstrap.servers"] = "127.0.0.1:1";
  return translate(given, role).values;
}

}  // namespace

TEST_CASE("Java's names and values become librdkafka's, for the role that they concern") {
  const Properties given{{"fetch.max.wait.ms", "7"},
                         {"max.request.size", "2000"},
                         {"buffer.memory", "4096"},
                         {"send.buffer.bytes", "-1"},
                         {"max.poll.records", "5"}};
  Properties expected{{"bootstrap.servers", "127.0.0.1:1"},
                      {"socket.send.buffer.bytes", "0"},
                      {"ssl.endpoint.identification.algorithm", "https"}};
  const Role role = GENERATE(Role::consumer, Role::producer);
  expected.merge(role == Role::consumer
                     ? Properties{{"fetch.wait.max.ms", "7"}}
                     : Properties{{"queue.buffering.max.kbytes", "4"}, {"message.max.bytes", "2000"}});
  CHECK(translated(given, role) == expected);
}

TEST_CASE("a login may be quoted either way, and hold anything") {
  const Properties native = translated(
      {{"sasl.jaas.config", "shaded.ScramLoginModule required\n username = 'a b' password=\"x;=\\\"y\" ;\n"}});
  CHECK(native.at("sasl.username") == "a b");
  CHECK(native.at("sasl.password") == "x;=\"y");
}

TEST_CASE("what cannot be honoured is refused by name, without its secrets") {
  const auto [name, value] = GENERATE(table<std::string, std::string>({
      {"sasl.jaas.config", "a.PlainLoginModule required username=\"u\" password=\"secret;"},
      {"sasl.jaas.config", "a.PlainLoginModule required password=\"secret\";"},
      {"sasl.jaas.config", "a.Krb5LoginModule required keyTab=\"secret\";"},
      {"ssl.truststore.type", "JKS"},
      {"value.serializer", "org.apache.kafka.common.serialization.StringSerializer"},
      {"transactional.id", "mine"},
      {"acks", "0"},
  }));
  CHECK_THROWS_WITH(translated({{name, value}}, Role::producer), Contains("'" + name + "'") && !Contains("secret"));
}

TEST_CASE("a source's options are checked without a broker") {
  const auto make = [](KafkaSourceOptions options) {
    options.servers = "127.0.0.1:1";
    return kafka_source(std::move(options)).text();
  };
  CHECK_THROWS_WITH(make({}), Contains("either topics or a pattern"));
  CHECK_THROWS_WITH(make({.topic_pattern = "a("}), Contains("not a regular expression"));
  CHECK_THROWS_WITH(make({.topics = {"a"}, .start = KafkaOffsets::committed()}), Contains("group.id"));
  CHECK_THROWS_WITH(make({.topics = {"a", "b"}, .end = KafkaOffsets::specific({{0, 1}})}), Contains("single topic"));
  CHECK_THROWS_WITH(make({.topics = {"a"}, .properties = {{"auto.offset.reset", "soon"}}}), Contains("earliest"));
}

TEST_CASE("a topic's partitions are spread evenly") {
  const std::uint32_t parallelism = GENERATE(2U, 3U, 7U);
  std::vector<int> loads(parallelism);
  for (std::int32_t number = 0; number < 42; ++number) ++loads[PartitionName{"orders", number}.lane() % parallelism];
  CHECK(loads == std::vector<int>(parallelism, static_cast<int>(42 / parallelism)));
}

}  // namespace weir::kafka
