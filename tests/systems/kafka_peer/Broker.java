// Apache Kafka's broker. It formats its storage itself, which saves starting a second JVM.

import java.util.Map;
import java.util.Properties;
import kafka.server.KafkaConfig;
import kafka.server.KafkaRaftServer;
import kafka.tools.StorageTool;
import org.apache.kafka.common.utils.Time;
import org.apache.kafka.common.utils.Utils;

final class Broker {
  public static void main(String[] arguments) throws Exception {
    Commands.serve(Map.of("start", command -> {
      String file = command.get("settings").asText();
      String user = "=[name=" + command.get("user").asText() + ",password=" + command.get("password").asText() + "]";
      String[] format = {"format", "--ignore-formatted", "--config", file, "--cluster-id", command.get("id").asText(),
                         "--add-scram", "SCRAM-SHA-256" + user, "--add-scram", "SCRAM-SHA-512" + user};
      StorageTool.execute(format, System.err);
      Properties settings = Utils.loadProps(file);
      new KafkaRaftServer(KafkaConfig.fromProps(settings, false), Time.SYSTEM).startup();
      return true;
    }));
  }
}
