// NiFi's own server classes around a stand-in for its flow, driven by the tests. RAW is NiFi's from the socket on.

import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;
import java.util.Map;
import javax.net.ssl.SSLContext;
import org.apache.nifi.remote.SocketRemoteSiteListener;
import org.apache.nifi.util.NiFiProperties;

public final class Server {
  private Flow flow;
  private SocketRemoteSiteListener raw;
  private RestApi rest;

  public static void main(String[] arguments) throws Exception {
    var server = new Server();
    Commands.serve(Map.of(
        "start", server::start,
        "stop", command -> server.stop(),
        "offer", command -> server.flow.offered.addAll(Commands.packets(command)),
        "unconfirmed", command -> server.flow.unconfirmed(),
        "stored", command -> List.copyOf(server.flow.stored),
        "fill", command -> server.flow.full = command.get("full").asBoolean(),
        "refusals", command -> server.flow.refusals.get()));
  }

  /** Returns the URL. */
  private String start(JsonNode command) throws Exception {
    SSLContext tls = Commands.tls(command);
    int rawPort = command.get("raw_port").asInt();
    var properties = new NiFiProperties(Map.of(
        NiFiProperties.REMOTE_INPUT_HOST, RestApi.HOST,
        NiFiProperties.REMOTE_INPUT_PORT, String.valueOf(rawPort),
        NiFiProperties.SITE_TO_SITE_SECURE, String.valueOf(tls != null),
        NiFiProperties.SITE_TO_SITE_HTTP_ENABLED, "false"));
    flow = new Flow(tls == null ? null : command.get("allowed").asText());
    raw = new SocketRemoteSiteListener(rawPort, tls, properties);
    raw.setRootGroup(flow.rootGroup());
    raw.start();
    rest = new RestApi(flow, tls, rawPort, properties);
    return rest.origin() + "/nifi";
  }

  private boolean stop() {
    raw.stop();
    rest.stop();
    return true;
  }
}
