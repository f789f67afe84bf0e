// The private folder on a client's host with a session's ca.pem and token, which --certificates takes.
package weir.yarn;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.net.Proxy;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.CertificateFactory;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import javax.net.ssl.HttpsURLConnection;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLSocketFactory;
import javax.net.ssl.TrustManagerFactory;
import org.apache.hadoop.fs.FileUtil;

final class Access {
  static final String[] FILES = {"ca.pem", "token"};

  private static final int ANSWER_MILLISECONDS = 5000;
  private static final Pattern TASK_MANAGERS = Pattern.compile("\"taskmanagers\": *(\\d+)");

  private final Path folder;

  Access(Path folder) {
    this.folder = folder;
  }

  void fetch(SessionFolder from, int attempt) throws IOException {
    Files.createDirectories(folder, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
    for (String name : FILES) {
      // Only its owner can read a temporary file, and another command may be using the old one.
      Path draft = Files.createTempFile(folder, name, null);
      try (OutputStream out = Files.newOutputStream(draft)) {
        from.copy(SessionFolder.ofAttempt(attempt, name), out);
      }
      Files.move(draft, folder.resolve(name), StandardCopyOption.ATOMIC_MOVE);
    }
  }

  void remove() {
    FileUtil.fullyDelete(folder.toFile());
  }

  int countTaskManagers(String url) throws IOException {
    HttpsURLConnection call = (HttpsURLConnection) URI.create(url + "/overview").toURL().openConnection(Proxy.NO_PROXY);
    call.setSSLSocketFactory(trusting());
    call.setConnectTimeout(ANSWER_MILLISECONDS);
    call.setReadTimeout(ANSWER_MILLISECONDS);
    call.setRequestProperty("Authorization", "Bearer " + Files.readAllLines(folder.resolve("token")).get(0));
    try (BufferedReader in = new BufferedReader(new InputStreamReader(call.getInputStream(), StandardCharsets.UTF_8))) {
      Matcher count = TASK_MANAGERS.matcher(in.lines().collect(Collectors.joining()));
      return count.find() ? Integer.parseInt(count.group(1)) : 0;
    } finally {
      call.disconnect();
    }
  }

  private SSLSocketFactory trusting() throws IOException {
    try (InputStream pem = Files.newInputStream(folder.resolve("ca.pem"))) {
      KeyStore authorities = KeyStore.getInstance("JKS");
      authorities.load(null, null);
      authorities.setCertificateEntry("session", CertificateFactory.getInstance("X.509").generateCertificate(pem));
      TrustManagerFactory trust = TrustManagerFactory.getInstance("PKIX");
      trust.init(authorities);
      SSLContext context = SSLContext.getInstance("TLS");
      context.init(null, trust.getTrustManagers(), null);
      return context.getSocketFactory();
    } catch (GeneralSecurityException error) {
      throw new IOException(error);
    }
  }
}
