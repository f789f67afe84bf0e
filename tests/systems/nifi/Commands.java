// What the tests and NiFi's side share: commands and answers as lines of JSON, packets, and TLS.

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.File;
import java.io.FileInputStream;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.security.KeyStore;
import java.security.cert.CertificateFactory;
import java.util.List;
import java.util.Map;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;

final class Commands {
  static final ObjectMapper JSON = new ObjectMapper();

  record Packet(Map<String, String> attributes, byte[] content) {}

  interface Handler {
    Object answer(JsonNode command) throws Exception;
  }

  /** Answers each line of standard input with {"result": ...} or {"error": "..."}, and exits at its end. */
  static void serve(Map<String, Handler> handlers) throws Exception {
    var lines = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line; (line = lines.readLine()) != null; ) {
      JsonNode command = JSON.readTree(line);
      Object answer;
      try {
        answer = Map.of("result", handlers.get(command.get("command").asText()).answer(command));
      } catch (Exception error) {
        error.printStackTrace();
        answer = Map.of("error", error.toString());
      }
      System.out.write(JSON.writeValueAsBytes(answer));
      System.out.println();
    }
    System.exit(0);
  }

  static List<Packet> packets(JsonNode command) throws Exception {
    return List.of(JSON.treeToValue(command.get("packets"), Packet[].class));
  }

  /** Null unless the command names an authority, in PEM, and a key store. */
  static SSLContext tls(JsonNode command) throws Exception {
    if (!command.has("key_store")) {
      return null;
    }
    char[] password = command.get("password").asText().toCharArray();
    var keys = KeyManagerFactory.getInstance("PKIX");
    keys.init(KeyStore.getInstance(new File(command.get("key_store").asText()), password), password);

    var authorities = KeyStore.getInstance("PKCS12");
    authorities.load(null, null);
    try (var pem = new FileInputStream(command.get("authority").asText())) {
      authorities.setCertificateEntry("authority", CertificateFactory.getInstance("X.509").generateCertificate(pem));
    }
    var trust = TrustManagerFactory.getInstance("PKIX");
    trust.init(authorities);

    var context = SSLContext.getInstance("TLS");
    context.init(keys.getKeyManagers(), trust.getTrustManagers(), null);
    return context;
  }
}
