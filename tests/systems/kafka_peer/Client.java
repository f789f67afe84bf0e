// What the tests do to a broker, through Kafka's own client.

import com.fasterxml.jackson.databind.JsonNode;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Future;
import org.apache.kafka.clients.admin.*;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;

final class Client {
  record Header(String name, byte[] value) {}

  record Message(byte[] value, byte[] key, Integer partition, Long timestamp, List<Header> headers, Long offset) {}

  record Offset(String topic, int partition, long offset, String metadata) {}

  static final Map<String, Object> SETTINGS = new HashMap<>(Map.of(
      "bootstrap.servers", System.getProperty("servers"), "retry.backoff.ms", 10, "reconnect.backoff.max.ms", 100));
  static final Admin ADMIN = Admin.create(SETTINGS);
  /** By transactional id; "" has no transactions. */
  static final Map<String, KafkaProducer<byte[], byte[]>> PRODUCERS = new HashMap<>();

  public static void main(String[] arguments) throws Exception {
    var handlers = new HashMap<String, Commands.Handler>();
    handlers.put("create_topic", Client::createTopic);
    handlers.put("delete_topic", c -> done(ADMIN.deleteTopics(Set.of(topic(c))).all()));
    handlers.put("add_partitions", Client::addPartitions);
    handlers.put("delete_records", Client::deleteRecords);
    handlers.put("produce", Client::produce);
    handlers.put("end_transaction", Client::endTransaction);
    handlers.put("consume", Client::consume);
    handlers.put("groups", c -> ADMIN.listGroups().all().get().stream().map(GroupListing::groupId).toList());
    handlers.put("delete_group", c -> done(ADMIN.deleteConsumerGroups(Set.of(group(c))).all()));
    handlers.put("group_offsets", Client::groupOffsets);
    handlers.put("commit_offset", Client::commitOffset);
    handlers.put("open_transactions", Client::openTransactions);
    Commands.serve(handlers);
  }

  static String topic(JsonNode command) {
    return command.get("topic").asText();
  }

  static String group(JsonNode command) {
    return command.get("group").asText();
  }

  static TopicPartition partition(JsonNode command) {
    return new TopicPartition(topic(command), command.get("partition").asInt());
  }

  static boolean done(Future<?> work) throws Exception {
    work.get();
    return true;
  }

  static Object createTopic(JsonNode command) throws Exception {
    var settings = new HashMap<String, String>();
    command.get("settings").properties().forEach(each -> settings.put(each.getKey(), each.getValue().asText()));
    int count = command.get("partitions").asInt();
    done(ADMIN.createTopics(Set.of(new NewTopic(topic(command), count, (short) 1).configs(settings))).all());
    return awaitPartitions(topic(command), count);
  }

  static Object addPartitions(JsonNode command) throws Exception {
    int count = command.get("total").asInt();
    done(ADMIN.createPartitions(Map.of(topic(command), NewPartitions.increaseTo(count))).all());
    KafkaProducer<byte[], byte[]> outdated = PRODUCERS.remove("");
    if (outdated != null) {
      outdated.close();
    }
    return awaitPartitions(topic(command), count);
  }

  /** The controller answers before the broker serves what it has made. */
  static boolean awaitPartitions(String topic, int count) throws Exception {
    while (true) {
      try {
        if (ADMIN.describeTopics(Set.of(topic)).allTopicNames().get().get(topic).partitions().size() == count) {
          return done(ADMIN.listOffsets(Map.of(new TopicPartition(topic, count - 1), OffsetSpec.latest())).all());
        }
      } catch (java.util.concurrent.ExecutionException error) {
        if (!(error.getCause() instanceof UnknownTopicOrPartitionException)) {
          throw error;
        }
      }
      Thread.sleep(5);
    }
  }

  static Object deleteRecords(JsonNode command) throws Exception {
    var before = RecordsToDelete.beforeOffset(command.get("before").asLong());
    return done(ADMIN.deleteRecords(Map.of(partition(command), before)).all());
  }

  static Object produce(JsonNode command) throws Exception {
    String transaction = command.get("transaction").asText();
    var producer = PRODUCERS.computeIfAbsent(transaction, Client::newProducer);
    var sent = new ArrayList<Future<?>>();
    for (Message each : Commands.JSON.treeToValue(command.get("messages"), Message[].class)) {
      var record = new ProducerRecord<>(topic(command), each.partition, each.timestamp, each.key, each.value);
      each.headers.forEach(header -> record.headers().add(header.name, header.value));
      sent.add(producer.send(record));
    }
    producer.flush();
    for (var each : sent) {
      each.get();
    }
    return true;
  }

  static KafkaProducer<byte[], byte[]> newProducer(String transaction) {
    var settings = new HashMap<>(SETTINGS);
    settings.putAll(Map.of("max.request.size", 16 << 20, "batch.size", 256 << 10));
    if (!transaction.isEmpty()) {
      settings.put("transactional.id", transaction);
    }
    // A partition that is just being created may refuse a first batch and take the second. The first never gets in then.
    settings.put("max.in.flight.requests.per.connection", 1);
    var producer = new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer());
    if (!transaction.isEmpty()) {
      producer.initTransactions();
      producer.beginTransaction();
    }
    return producer;
  }

  static Object endTransaction(JsonNode command) {
    try (var producer = PRODUCERS.remove(command.get("transaction").asText())) {
      if (command.get("commit").asBoolean()) {
        producer.commitTransaction();
      } else {
        producer.abortTransaction();
      }
    }
    return true;
  }

  static Object consume(JsonNode command) {
    var settings = new HashMap<>(SETTINGS);
    settings.putAll(Map.of("isolation.level", command.get("isolation").asText(), "fetch.max.wait.ms", 5,
                           "max.poll.records", 100_000, "enable.metrics.push", false));
    var messages = new ArrayList<Message>();
    try (var consumer = new KafkaConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
      var partitions = consumer.partitionsFor(topic(command)).stream()
                           .map(each -> new TopicPartition(each.topic(), each.partition())).toList();
      consumer.assign(partitions);
      consumer.seekToBeginning(partitions);
      var ends = consumer.endOffsets(partitions);
      while (partitions.stream().anyMatch(each -> consumer.position(each) < ends.get(each))) {
        for (var each : consumer.poll(Duration.ofMillis(10))) {
          var headers = new ArrayList<Header>();
          each.headers().forEach(header -> headers.add(new Header(header.key(), header.value())));
          messages.add(
              new Message(each.value(), each.key(), each.partition(), each.timestamp(), headers, each.offset()));
        }
      }
    }
    return messages;
  }

  static Object groupOffsets(JsonNode command) throws Exception {
    var offsets = new ArrayList<Offset>();
    ADMIN.listConsumerGroupOffsets(group(command)).partitionsToOffsetAndMetadata().get().forEach(
        (where, at) -> offsets.add(new Offset(where.topic(), where.partition(), at.offset(), at.metadata())));
    return offsets;
  }

  static Object commitOffset(JsonNode command) throws Exception {
    var offset = new OffsetAndMetadata(command.get("offset").asLong());
    return done(ADMIN.alterConsumerGroupOffsets(group(command), Map.of(partition(command), offset)).all());
  }

  static Object openTransactions(JsonNode command) throws Exception {
    var open = new ListTransactionsOptions().filterStates(Set.of(TransactionState.ONGOING));
    var ids = ADMIN.listTransactions(open).all().get().stream().map(TransactionListing::transactionalId).toList();
    var found = new ArrayList<String>();
    for (String id : ids) {
      var partitions = ADMIN.describeTransactions(Set.of(id)).description(id).get().topicPartitions();
      if (partitions.stream().anyMatch(each -> each.topic().equals(topic(command)))) {
        found.add(id);
      }
    }
    return found;
  }
}
