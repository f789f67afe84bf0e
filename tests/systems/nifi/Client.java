// NiFi's own site-to-site client, driven by the tests.

import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.apache.nifi.remote.Transaction;
import org.apache.nifi.remote.TransferDirection;
import org.apache.nifi.remote.client.SiteToSiteClient;
import org.apache.nifi.remote.protocol.DataPacket;
import org.apache.nifi.remote.protocol.SiteToSiteTransportProtocol;

public final class Client {
  public static void main(String[] arguments) throws Exception {
    Commands.serve(Map.of("send", Client::send, "receive", Client::receive));
  }

  /** One transaction. Returns how many packets it moved. */
  static int send(JsonNode command) throws Exception {
    try (SiteToSiteClient client = connect(command)) {
      Transaction transaction = client.createTransaction(TransferDirection.SEND);
      for (Commands.Packet packet : Commands.packets(command)) {
        transaction.send(packet.content(), packet.attributes());
      }
      return end(transaction, command);
    }
  }

  /** One transaction, which may be empty. */
  static List<Commands.Packet> receive(JsonNode command) throws Exception {
    try (SiteToSiteClient client = connect(command)) {
      Transaction transaction = client.createTransaction(TransferDirection.RECEIVE);
      var packets = new ArrayList<Commands.Packet>();
      for (DataPacket packet; (packet = transaction.receive()) != null; ) {
        packets.add(new Commands.Packet(packet.getAttributes(), packet.getData().readAllBytes()));
      }
      end(transaction, command);
      return packets;
    }
  }

  static int end(Transaction transaction, JsonNode command) throws Exception {
    if (command.path("cancel").asBoolean()) {
      transaction.cancel("the test asks for it");
      return 0;
    }
    transaction.confirm();
    return transaction.complete().getDataPacketsTransferred();
  }

  static SiteToSiteClient connect(JsonNode command) throws Exception {
    return new SiteToSiteClient.Builder()
        .url(command.get("url").asText())
        .portName(command.get("port").asText())
        .transportProtocol(SiteToSiteTransportProtocol.valueOf(command.get("transport").asText().toUpperCase()))
        .useCompression(command.get("compress").asBoolean())
        .requestBatchCount(command.path("batch_count").asInt())
        .sslContext(Commands.tls(command))
        .timeout(30, TimeUnit.SECONDS)
        .build();
  }
}
