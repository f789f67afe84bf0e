#include "weir/connectors/kafka/properties.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>
#include <utility>

#include "weir/connectors/kafka/jaas.hpp"
#include "weir/core/error.hpp"
#include "weir/core/option_values.hpp"

namespace weir::kafka {
namespace {

using NamePair = std::pair<std::string_view, std::string_view>;

/// Java's names and librdkafka's own aliases, so that each setting has one name from here on.
constexpr auto other_names = std::to_array<NamePair>({
    {"metadata.broker.list", "bootstrap.servers"},
    {"max.request.size", "message.max.bytes"},
    {"fetch.max.wait.ms", "fetch.wait.max.ms"},
    {"fetch.message.max.bytes", "max.partition.fetch.bytes"},
    {"send.buffer.bytes", "socket.send.buffer.bytes"},
    {"receive.buffer.bytes", "socket.receive.buffer.bytes"},
    {"metadata.max.age.ms", "topic.metadata.refresh.interval.ms"},
    {"queue.buffering.max.ms", "linger.ms"},
    {"compression.codec", "compression.type"},
    {"request.required.acks", "acks"},
    {"message.send.max.retries", "retries"},
    {"message.timeout.ms", "delivery.timeout.ms"},
    {"max.in.flight", "max.in.flight.requests.per.connection"},
    {"sasl.mechanisms", "sasl.mechanism"},
    {"ssl.truststore.certificates", "ssl.ca.pem"},
    {"ssl.keystore.certificate.chain", "ssl.certificate.pem"},
    {"ssl.keystore.key", "ssl.key.pem"},
});

// In these lists, a name that ends with a dot stands for all that start with it.
constexpr auto for_consumers =
    std::to_array<std::string_view>({"group.id", "auto.offset.reset", "isolation.level", "check.crcs", "fetch.",
                                     "max.partition.fetch.bytes", "client.rack"});
constexpr auto for_producers =
    std::to_array<std::string_view>({"acks", "batch.", "buffer.memory", "compression.", "delivery.timeout.ms",
                                     "enable.idempotence", "linger.ms", "message.max.bytes", "partitioner",
                                     "queue.buffering.", "request.timeout.ms", "sticky.", "transaction.timeout.ms"});
/// Weir assigns partitions, commits offsets, and waits for a broker by its own rules.
constexpr auto without_effect = std::to_array<std::string_view>({"auto.commit.",
                                                                 "queued.",
                                                                 "commit.offsets.on.checkpoint",
                                                                 "enable.auto.commit",
                                                                 "group.instance.id",
                                                                 "group.protocol",
                                                                 "heartbeat.interval.ms",
                                                                 "max.poll.",
                                                                 "partition.assignment.strategy",
                                                                 "session.timeout.ms",
                                                                 "max.block.ms",
                                                                 "retries",
                                                                 "default.api.timeout.ms",
                                                                 "retry.backoff.max.ms",
                                                                 "socket.connection.setup.timeout.max.ms",
                                                                 "client.dns.lookup",
                                                                 "client.id.prefix",
                                                                 "metadata.max.idle.ms",
                                                                 "metadata.recovery.",
                                                                 "metrics.",
                                                                 "metric.reporters",
                                                                 "enable.metrics.push",
                                                                 "register.consumer.metrics",
                                                                 "flink.disable-metrics",
                                                                 "ssl.protocol",
                                                                 "ssl.keymanager.algorithm",
                                                                 "ssl.trustmanager.algorithm"});

constexpr std::string_view runs_java = "it names a Java class";
constexpr std::string_view set_by_weir = "Weir's guarantees depend on its own value";
constexpr auto refused = std::to_array<NamePair>({
    {"key.serializer", "the format writes the bytes"},
    {"value.serializer", "the format writes the bytes"},
    {"key.deserializer", "the format reads the bytes"},
    {"value.deserializer", "the format reads the bytes"},
    {"partitioner.class", runs_java},
    {"interceptor.classes", runs_java},
    {"config.providers", runs_java},
    {"sasl.client.callback.handler.class", runs_java},
    {"sasl.login.callback.handler.class", runs_java},
    {"sasl.login.class", runs_java},
    {"ssl.engine.factory.class", runs_java},
    {"ssl.enabled.protocols", "the system's OpenSSL configuration chooses the versions of TLS"},
    {"transactional.id", "each subtask needs an id of its own, so give the sink a transactional id prefix instead"},
    {"enable.auto.offset.store", set_by_weir},
    {"enable.partition.eof", set_by_weir},
    {"delivery.report.only.error", set_by_weir},
    {"queuing.strategy", set_by_weir},
});

bool is_among(std::string_view name, const auto& names) {
  return std::ranges::any_of(
      names, [&](std::string_view entry) { return entry.ends_with('.') ? name.starts_with(entry) : name == entry; });
}

[[noreturn]] void refuse_property(const std::string& name, std::string_view reason) {
  throw_usage("the Kafka property '" + name + "' cannot be used: " + std::string(reason));
}

std::optional<std::string> take_property(Properties& values, const std::string& name) {
  auto node = values.extract(name);
  return node ? std::optional(std::move(node.mapped())) : std::nullopt;
}

/// Whether the store is PEM and not PKCS12. Java calls a store JKS by default, but its tools write PKCS12.
bool take_is_pem(Properties& values, const std::string& store) {
  const std::string type = take_property(values, store + ".type").value_or("PKCS12");
  if (type == "PEM" || type == "pem") return true;
  if (type == "PKCS12" || type == "pkcs12") return false;
  refuse_property(store + ".type", "the types are PEM and PKCS12, not " + type +
                                       "; convert the store with keytool -importkeystore -deststoretype PKCS12");
}

void translate_tls(NativeProperties& native) {
  Properties& values = native.values;
  const bool trusts_pem = take_is_pem(values, "ssl.truststore");
  if (const auto path = take_property(values, "ssl.truststore.location"))
    (trusts_pem ? values["ssl.ca.location"] : native.trust_store) = *path;
  native.trust_store_password = take_property(values, "ssl.truststore.password").value_or("");

  if (take_is_pem(values, "ssl.keystore")) {
    if (const auto path = take_property(values, "ssl.keystore.location"))
      values["ssl.key.location"] = values["ssl.certificate.location"] = *path;
    values.erase("ssl.keystore.password");
  }
  std::string& identification = values.try_emplace("ssl.endpoint.identification.algorithm", "https").first->second;
  if (identification.empty()) identification = "none";
}

void translate_sasl(Properties& values) {
  const std::optional<std::string> text = take_property(values, "sasl.jaas.config");
  if (!text) return;
  const std::optional<JaasEntry> entry = parse_jaas(*text);
  if (!entry) refuse_property("sasl.jaas.config", R"(write it as MODULE required username="..." password="...";)");
  // Flink's users often name the module by its shaded package.
  if (!entry->module.ends_with(".PlainLoginModule") && !entry->module.ends_with(".ScramLoginModule")) {
    refuse_property("sasl.jaas.config",
                    "only PlainLoginModule and ScramLoginModule are translated; for others use librdkafka's "
                    "sasl.kerberos.* or sasl.oauthbearer.* properties");
  }
  if (entry->options.size() != 2 || !entry->options.contains("username") || !entry->options.contains("password"))
    refuse_property("sasl.jaas.config", "it needs a username and a password, and takes no other option");
  values["sasl.username"] = entry->options.at("username");
  values["sasl.password"] = entry->options.at("password");
}

void translate_numbers(Properties& values) {
  if (const auto bytes = take_property(values, "buffer.memory")) {
    option::read_value("buffer.memory", *bytes, [&] {
      values["queue.buffering.max.kbytes"] = std::to_string(option::size(*bytes, 1024, std::size_t{1} << 40U) / 1024);
    });
  }
  // Java says "the system's default" and "never" with -1, and "no batches" with 0.
  for (const char* name : {"socket.send.buffer.bytes", "socket.receive.buffer.bytes", "connections.max.idle.ms"}) {
    if (values.contains(name) && values[name] == "-1") values[name] = "0";
  }
  if (values.contains("batch.size") && values["batch.size"] == "0") values["batch.size"] = "1";
}

}  // namespace

NativeProperties translate(const Properties& given, Role role) {
  NativeProperties native;
  for (const auto& [name, value] : given) {
    if (const auto* reason = std::ranges::find(refused, name, &NamePair::first); reason != refused.end()) {
      // Those that pass bytes through are what Flink sets itself.
      if (value.ends_with(".ByteArraySerializer") || value.ends_with(".ByteArrayDeserializer")) continue;
      refuse_property(name, reason->second);
    }
    const auto* other = std::ranges::find(other_names, name, &NamePair::first);
    const std::string own(other == other_names.end() ? name : other->second);
    if (is_among(own, without_effect)) continue;
    if (role == Role::consumer ? is_among(own, for_producers) : is_among(own, for_consumers)) continue;
    if (!native.values.emplace(own, value).second)
      refuse_property(name, "the same setting is also given under another name; keep one");
  }
  const auto servers = native.values.find("bootstrap.servers");
  if (servers == native.values.end() || servers->second.empty())
    throw_usage("Kafka needs the property 'bootstrap.servers', such as 'host:9092'");
  if (const auto acks = native.values.find("acks"); acks != native.values.end() && acks->second == "0")
    refuse_property("acks", "with 0, records that a broker drops would count as delivered; use all");
  translate_tls(native);
  translate_sasl(native.values);
  translate_numbers(native.values);
  return native;
}

}  // namespace weir::kafka
