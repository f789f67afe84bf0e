// Does with NiFi's client what `weir site-to-site send` does, once to each URL, and prints the times.
// Usage: SendPackets RAW|HTTP TRANSACTIONS BATCH_COUNT URL[,URL...] (--lines FILE | FILE...)

import java.io.ByteArrayInputStream;
import java.io.File;
import java.io.FileInputStream;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.nifi.remote.Transaction;
import org.apache.nifi.remote.TransferDirection;
import org.apache.nifi.remote.client.SiteToSiteClient;
import org.apache.nifi.remote.protocol.SiteToSiteTransportProtocol;
import org.apache.nifi.remote.util.StandardDataPacket;

public final class SendPackets {
  private record Packet(String filename, long size, Callable<InputStream> content) {}

  public static void main(String[] arguments) throws Exception {
    var transport = SiteToSiteTransportProtocol.valueOf(arguments[0]);
    int transactions = Integer.parseInt(arguments[1]);
    int batch = Integer.parseInt(arguments[2]);
    List<Packet> packets = packets(List.of(arguments).subList(4, arguments.length));
    ExecutorService threads = Executors.newFixedThreadPool(transactions);
    for (String url : arguments[3].split(",")) {
      try (var client = new SiteToSiteClient.Builder().url(url).portName("in").transportProtocol(transport).build()) {
        var next = new AtomicInteger();
        Callable<Void> sender = () -> {
          for (int first; (first = next.getAndAdd(batch)) < packets.size(); ) {
            send(client, packets.subList(first, Math.min(first + batch, packets.size())));
          }
          return null;
        };
        long start = System.nanoTime();
        for (Future<Void> ended : threads.invokeAll(Collections.nCopies(transactions, sender))) {
          ended.get();
        }
        System.out.println("send_ms " + (System.nanoTime() - start) / 1_000_000);
      }
    }
    System.exit(0);
  }

  /** Lines are read beforehand, so that no code of this file slows the client down. Files are read as they are sent. */
  private static List<Packet> packets(List<String> inputs) throws Exception {
    var packets = new ArrayList<Packet>();
    if (inputs.get(0).equals("--lines")) {
      for (String line : Files.readAllLines(Path.of(inputs.get(1)))) {
        byte[] content = line.getBytes();
        packets.add(new Packet(inputs.get(1), content.length, () -> new ByteArrayInputStream(content)));
      }
    } else {
      inputs.forEach(name -> packets.add(new Packet(name, new File(name).length(), () -> new FileInputStream(name))));
    }
    return packets;
  }

  private static void send(SiteToSiteClient client, List<Packet> packets) throws Exception {
    Transaction transaction;
    while ((transaction = client.createTransaction(TransferDirection.SEND)) == null) {
      Thread.sleep(1);  // The peer is penalised.
    }
    for (Packet packet : packets) {
      // UUID.randomUUID() would charge the client for a secure generator.
      var random = ThreadLocalRandom.current();
      String uuid = new UUID(random.nextLong(), random.nextLong()).toString();
      var attributes = Map.of("uuid", uuid, "filename", packet.filename(), "path", "./");
      try (InputStream content = packet.content().call()) {
        transaction.send(new StandardDataPacket(attributes, content, packet.size()));
      }
    }
    transaction.confirm();
    transaction.complete();
  }
}
