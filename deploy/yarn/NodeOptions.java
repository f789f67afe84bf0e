// The YAML file of a node: the session's own options, and over them the user's.
package weir.yarn;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.LinkedHashMap;
import java.util.Map;

final class NodeOptions {
  /** Keys and values are in quotes. Of two spellings of a key, a node takes the later. */
  private final Map<String, String> entries = new LinkedHashMap<>();

  NodeOptions set(String key, Object value) {
    entries.put(quoted(key), quoted(value.toString()));
    return this;
  }

  byte[] toYaml() throws IOException {
    // `weir yarn-session` writes a line for each key, and leaves out those that a session must decide.
    for (String line : Files.readAllLines(Paths.get(Containers.SHIPMENT, "options.yaml"), StandardCharsets.UTF_8)) {
      String[] entry = line.split(": ", 2);
      entries.remove(entry[0]);
      entries.put(entry[0], entry[1]);
    }
    StringBuilder yaml = new StringBuilder();
    entries.forEach((key, value) -> yaml.append(key).append(": ").append(value).append('\n'));
    return yaml.toString().getBytes(StandardCharsets.UTF_8);
  }

  private static String quoted(String text) {
    return '"' + text.replace("\\", "\\\\").replace("\"", "\\\"") + '"';
  }
}
