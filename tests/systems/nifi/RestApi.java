// Stands in for NiFi's web application, with its routes, media types and statuses. Behind them are NiFi's own classes
// for HTTP transactions and for the JSON bodies.

import static org.apache.nifi.remote.protocol.http.HttpHeaders.*;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import com.sun.net.httpserver.HttpsConfigurator;
import com.sun.net.httpserver.HttpsExchange;
import com.sun.net.httpserver.HttpsParameters;
import com.sun.net.httpserver.HttpsServer;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.Executors;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.net.ssl.SSLContext;
import org.apache.nifi.remote.HttpRemoteSiteListener;
import org.apache.nifi.remote.Peer;
import org.apache.nifi.remote.PeerDescription;
import org.apache.nifi.remote.StandardVersionNegotiator;
import org.apache.nifi.remote.exception.HandshakeException;
import org.apache.nifi.remote.io.http.HttpServerCommunicationsSession;
import org.apache.nifi.remote.protocol.HandshakeProperty;
import org.apache.nifi.remote.protocol.ResponseCode;
import org.apache.nifi.remote.protocol.http.StandardHttpFlowFileServerProtocol;
import org.apache.nifi.util.NiFiProperties;
import org.apache.nifi.web.api.dto.ControllerDTO;
import org.apache.nifi.web.api.dto.PortDTO;
import org.apache.nifi.web.api.dto.remote.PeerDTO;
import org.apache.nifi.web.api.entity.ControllerEntity;
import org.apache.nifi.web.api.entity.PeersEntity;
import org.apache.nifi.web.api.entity.TransactionResultEntity;

final class RestApi {
  static final String HOST = "127.0.0.1";
  private static final String JSON = "application/json";
  private static final String BYTES = "application/octet-stream";
  private static final String TEXT = "text/plain";
  private static final Pattern TRANSFER =
      Pattern.compile("/nifi-api/data-transfer/(input|output)-ports/([^/]+)/transactions(?:/([^/]+)(/flow-files)?)?");
  private static final Map<String, HandshakeProperty> HANDSHAKE_HEADERS = Map.of(
      HANDSHAKE_PROPERTY_USE_COMPRESSION, HandshakeProperty.GZIP,
      HANDSHAKE_PROPERTY_REQUEST_EXPIRATION, HandshakeProperty.REQUEST_EXPIRATION_MILLIS,
      HANDSHAKE_PROPERTY_BATCH_COUNT, HandshakeProperty.BATCH_COUNT,
      HANDSHAKE_PROPERTY_BATCH_SIZE, HandshakeProperty.BATCH_SIZE,
      HANDSHAKE_PROPERTY_BATCH_DURATION, HandshakeProperty.BATCH_DURATION);

  private record Reply(int status, String type, byte[] body) {}

  private final Flow flow;
  private final boolean secure;
  private final int rawPort;
  private final NiFiProperties properties;
  private final HttpRemoteSiteListener transactions;
  private final HttpServer server;

  RestApi(Flow flow, SSLContext tls, int rawPort, NiFiProperties properties) throws IOException {
    this.flow = flow;
    this.secure = tls != null;
    this.rawPort = rawPort;
    this.properties = properties;
    transactions = HttpRemoteSiteListener.getInstance(properties);
    server = secure ? demandingCertificates(tls) : HttpServer.create();
    server.bind(new InetSocketAddress(HOST, 0), 0);
    server.setExecutor(Executors.newCachedThreadPool());
    server.createContext("/", this::handle);
    server.start();
  }

  String origin() {
    return (secure ? "https://" : "http://") + HOST + ":" + server.getAddress().getPort();
  }

  void stop() {
    server.stop(0);
  }

  private static HttpsServer demandingCertificates(SSLContext tls) throws IOException {
    HttpsServer made = HttpsServer.create();
    made.setHttpsConfigurator(new HttpsConfigurator(tls) {
      @Override
      public void configure(HttpsParameters connection) {
        var parameters = tls.getDefaultSSLParameters();
        parameters.setNeedClientAuth(true);
        connection.setSSLParameters(parameters);
      }
    });
    return made;
  }

  private void handle(HttpExchange http) throws IOException {
    Reply reply;
    try {
      reply = route(http);
    } catch (HandshakeException refusal) {
      int status = switch (refusal.getResponseCode()) {
        case UNKNOWN_PORT -> 404;
        case UNAUTHORIZED -> 401;
        case PORT_NOT_IN_VALID_STATE, PORTS_DESTINATION_FULL -> 503;
        default -> 400;
      };
      reply = result(status, refusal.getResponseCode(), refusal.getMessage());
    } catch (Exception error) {
      error.printStackTrace();
      reply = result(500, ResponseCode.ABORT, error.toString());
    }
    String accept = Objects.requireNonNullElse(http.getRequestHeaders().getFirst("Accept"), "*/*");
    if (reply.status() < 300 && !accept.contains("*/*") && !accept.contains(reply.type())) {
      reply = text(406, "the reply is " + reply.type());
    }
    http.getRequestBody().readAllBytes();
    http.getResponseHeaders().set("Content-Type", reply.type());
    http.getResponseHeaders().set(PROTOCOL_VERSION, "1");
    http.getResponseHeaders().set(SERVER_SIDE_TRANSACTION_TTL, String.valueOf(transactions.getTransactionTtlSec()));
    http.sendResponseHeaders(reply.status(), 0);
    http.getResponseBody().write(reply.body());
    http.close();
  }

  private Reply route(HttpExchange http) throws Exception {
    String path = http.getRequestURI().getPath();
    boolean hasVersion = http.getRequestHeaders().containsKey(PROTOCOL_VERSION);
    if (path.equals("/nifi-api/site-to-site")) {
      return details(hasVersion);
    }
    if (!hasVersion) {
      return text(400, "the protocol version is missing");
    }
    Matcher transfer = TRANSFER.matcher(path);
    if (transfer.matches()) {
      return transfer(http, transfer.group(1), transfer.group(2), transfer.group(3), transfer.group(4) != null);
    }
    return path.equals("/nifi-api/site-to-site/peers") ? peers() : text(404, "no such resource");
  }

  private Reply details(boolean withHttp) throws IOException {
    var controller = new ControllerDTO();
    controller.setId(Flow.id("root"));
    controller.setInstanceId(Flow.id("instance"));
    controller.setRemoteSiteListeningPort(rawPort);
    controller.setRemoteSiteHttpListeningPort(withHttp ? server.getAddress().getPort() : null);
    controller.setSiteToSiteSecure(secure);
    controller.setInputPorts(Set.of(describe(Flow.INPUT)));
    controller.setOutputPorts(Set.of(describe(Flow.OUTPUT)));
    var entity = new ControllerEntity();
    entity.setController(controller);
    return json(200, entity);
  }

  private static PortDTO describe(String name) {
    var port = new PortDTO();
    port.setId(Flow.id(name));
    port.setName(name);
    port.setState("RUNNING");
    return port;
  }

  private Reply peers() throws IOException {
    var self = new PeerDTO();
    self.setHostname(HOST);
    self.setPort(server.getAddress().getPort());
    self.setSecure(secure);
    var entity = new PeersEntity();
    entity.setPeers(List.of(self));
    return json(200, entity);
  }

  private Reply transfer(HttpExchange http, String kind, String port, String known, boolean ofData) throws Exception {
    if (known != null && !transactions.isTransactionActive(known)) {
      return result(404, ResponseCode.ABORT, "no such transaction");
    }
    String id = known == null ? transactions.createTransaction() : known;
    var sent = new ByteArrayOutputStream();
    String user = http instanceof HttpsExchange https ? https.getSSLSession().getPeerPrincipal().toString() : null;
    var session = new HttpServerCommunicationsSession(http.getRequestBody(), sent, id, user);
    session.setDataTransferUrl(origin() + http.getRequestURI().getPath());
    session.putHandshakeParam(HandshakeProperty.PORT_IDENTIFIER, port);
    session.putHandshakeParam(HandshakeProperty.GZIP, "false");
    HANDSHAKE_HEADERS.forEach((header, property) -> {
      if (http.getRequestHeaders().containsKey(header)) {
        session.putHandshakeParam(property, http.getRequestHeaders().getFirst(header));
      }
    });
    var peer = new Peer(new PeerDescription(HOST, http.getRemoteAddress().getPort(), secure), session, origin(), "");
    // Version 1 of the HTTP transport stands for version 5 of the transactions.
    var protocol = new StandardHttpFlowFileServerProtocol(new StandardVersionNegotiator(5), properties);
    protocol.setRootProcessGroup(flow.rootGroup());
    protocol.handshake(peer);

    String request = http.getRequestMethod() + " " + kind + (known == null ? "" : ofData ? " data" : " transaction");
    String type = Objects.requireNonNullElse(http.getRequestHeaders().getFirst("Content-Type"), BYTES);
    if ((request.equals("POST input data") || request.startsWith("DELETE")) && !type.equals(BYTES)) {
      return text(415, "the request must be " + BYTES);
    }
    switch (request) {
      case "POST input", "POST output":
        http.getResponseHeaders().set(LOCATION_HEADER_NAME, origin() + http.getRequestURI().getPath() + "/" + id);
        http.getResponseHeaders().set(LOCATION_URI_INTENT_NAME, LOCATION_URI_INTENT_VALUE);
        return result(201, ResponseCode.PROPERTIES_OK, "created");
      case "POST input data":
        int received = protocol.getPort().receiveFlowFiles(peer, protocol);
        return received > 0 ? text(202, session.getChecksum()) : text(400, "there is no packet");
      case "GET output data":
        int transferred = protocol.getPort().transferFlowFiles(peer, protocol);
        return new Reply(transferred > 0 ? 202 : 200, BYTES, sent.toByteArray());
      case "PUT input transaction", "PUT output transaction":
        transactions.extendTransaction(id);
        return result(200, ResponseCode.CONTINUE_TRANSACTION, "extended");
      case "DELETE input transaction", "DELETE output transaction":
        ResponseCode code = ResponseCode.fromCode(Integer.parseInt(parameter(http, "responseCode")));
        if (code != ResponseCode.CONFIRM_TRANSACTION) {
          transactions.cancelTransaction(id);
          return result(200, ResponseCode.CANCEL_TRANSACTION, "cancelled");
        }
        if (kind.equals("output")) {
          protocol.commitTransferTransaction(peer, parameter(http, "checksum"));
          return result(200, code, null);
        }
        session.setResponseCode(code);
        protocol.commitReceiveTransaction(peer);
        return result(200, session.getResponseCode(), null);
      default:
        return text(405, "not allowed: " + request);
    }
  }

  private static String parameter(HttpExchange http, String name) {
    Matcher found = Pattern.compile("(?:^|&)" + name + "=([^&]*)").matcher(http.getRequestURI().getQuery());
    return found.find() ? found.group(1) : "";
  }

  private static Reply result(int status, ResponseCode code, String message) throws IOException {
    var entity = new TransactionResultEntity();
    entity.setResponseCode(code.getCode());
    entity.setMessage(message);
    return json(status, entity);
  }

  private static Reply json(int status, Object entity) throws IOException {
    return new Reply(status, JSON, Commands.JSON.writeValueAsBytes(entity));
  }

  private static Reply text(int status, String text) {
    return new Reply(status, TEXT, text.getBytes(StandardCharsets.UTF_8));
  }
}
