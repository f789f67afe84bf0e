// Hadoop's mini YARN cluster and its own client, driven by the tests. The settings are the XML files on the class path.

import com.fasterxml.jackson.databind.JsonNode;
import java.util.HashMap;
import java.util.Map;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.client.api.YarnClient;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.MiniYARNCluster;

public final class Yarn {
  static final YarnClient client = YarnClient.createYarnClient();

  public static void main(String[] arguments) throws Exception {
    Commands.serve(Map.of("start", Yarn::start, "applications", Yarn::applications, "kill", Yarn::kill));
  }

  static boolean start(JsonNode command) throws Exception {
    var cluster = new MiniYARNCluster("yarn", command.get("nodes").asInt(), 1, 1);
    cluster.init(new YarnConfiguration());
    cluster.start();
    client.init(new YarnConfiguration());
    client.start();
    return cluster.waitForNodeManagersToConnect(30_000);
  }

  static Map<String, Object> applications(JsonNode command) throws Exception {
    var all = new HashMap<String, Object>();
    for (var report : client.getApplications()) {
      all.put(
          report.getApplicationId().toString(),
          Map.of(
              "status", report.getFinalApplicationStatus(),
              "attempt", report.getCurrentApplicationAttemptId().getAttemptId(),
              "report", report.toString()));
    }
    return all;
  }

  static boolean kill(JsonNode command) throws Exception {
    client.killApplication(ApplicationId.fromString(command.get("id").asText()));
    return true;
  }
}
