import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.time.LocalDateTime;
import java.time.format.DateTimeFormatter;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.locks.LockSupport;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.common.serialization.StringDeserializer;

/**
 * Feeds the Kafka benchmarks through Kafka's own client.
 *   Load bids SERVERS TOPIC PARTITIONS COUNT
 *   Load latency SERVERS TOPIC PARTITIONS OUTPUT RATE WARM_UP_SECONDS SECONDS
 */
public class Load {
    public static void main(String[] args) throws Exception {
        boolean isBulk = args[0].equals("bids");
        Map<String, Object> settings = Map.of(
                "bootstrap.servers", args[1], "linger.ms", isBulk ? 50 : 0, "batch.size", 256 << 10);
        try (var producer = new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer())) {
            Topic topic = new Topic(producer, args[2], Integer.parseInt(args[3]));
            if (isBulk) {
                bids(topic, Integer.parseInt(args[4]));
            } else {
                int rate = Integer.parseInt(args[5]);
                latency(topic, args[1], args[4], rate, rate * Integer.parseInt(args[6]), rate * Integer.parseInt(args[7]));
            }
        }
    }

    record Topic(KafkaProducer<byte[], byte[]> producer, String name, int partitions) {
        void send(int number, String value) {
            producer.send(new ProducerRecord<>(name, number % partitions, null, value.getBytes(StandardCharsets.UTF_8)));
        }
    }

    /** Ten for each millisecond of event time, on 1,000 auctions. */
    static void bids(Topic topic, int count) {
        var random = new SplittableRandom(1);
        var format = DateTimeFormatter.ofPattern("yyyy-MM-dd HH:mm:ss.SSS");
        String[] channels = {"web", "phone", "tablet", "partner"};
        String time = "";
        for (int number = 0; number < count; number++) {
            if (number % 10 == 0) {
                time = format.format(LocalDateTime.of(2026, 1, 1, 0, 0).plusNanos(number * 100_000L));
            }
            topic.send(number, "{\"auction\":" + random.nextInt(1000) + ",\"bidder\":" + random.nextInt(1_000_000)
                    + ",\"price\":" + random.nextInt(100_000) + ",\"channel\":\"" + channels[random.nextInt(4)]
                    + "\",\"ts\":\"" + time + "\"}");
        }
    }

    /**
     * Sends a burst each millisecond. A record's latency counts from when it was due, so a stall of the sender does
     * not hide one of the engine.
     */
    static void latency(Topic topic, String servers, String output, int rate, int warmUp, int measured) throws Exception {
        Map<String, Object> settings = Map.of("bootstrap.servers", servers, "auto.offset.reset", "earliest");
        try (var consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
            consumer.assign(List.of(new TopicPartition(output, 0)));
            // The clock starts when the engine is seen to run.
            topic.send(0, "{\"id\":-1}");
            while (consumer.poll(Duration.ofMillis(100)).isEmpty()) {}
            int burst = rate / 1000;
            long start = System.nanoTime();
            Thread sender = new Thread(() -> {
                for (int id = 0; id < warmUp + measured; id++) {
                    long due = start + id / burst * 1_000_000L;
                    while (System.nanoTime() < due) {
                        LockSupport.parkNanos(due - System.nanoTime());
                    }
                    topic.send(id, "{\"id\":" + id + ",\"note\":\"a record of about sixty bytes in all\"}");
                }
            });
            sender.start();
            long[] nanos = new long[warmUp + measured];
            for (int missing = nanos.length; missing > 0; ) {
                var records = consumer.poll(Duration.ofMillis(100));
                long now = System.nanoTime();
                for (var record : records) {
                    String value = record.value();
                    int id = Integer.parseInt(value, "{\"id\":".length(), value.indexOf(','), 10);
                    if (id >= 0 && nanos[id] == 0) {
                        nanos[id] = now - start - id / burst * 1_000_000L;
                        missing--;
                    }
                }
            }
            sender.join();
            Arrays.sort(nanos, warmUp, nanos.length);
            System.out.printf(java.util.Locale.ROOT, "p50_ms %.3f p99_ms %.3f%n",
                    nanos[warmUp + measured / 2] / 1e6, nanos[warmUp + measured / 100 * 99] / 1e6);
        }
    }
}
