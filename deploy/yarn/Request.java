// The KEY=VALUE words of a command line. `weir yarn-session` has checked them, and none is a secret.
package weir.yarn;

import java.time.Duration;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import org.apache.hadoop.yarn.api.records.Resource;

final class Request {
  private static final String FILE = "file:";

  private final Map<String, String> values = new TreeMap<>();

  Request(String[] words) {
    for (String word : words) {
      String[] parts = word.split("=", 2);
      values.put(parts[0], parts[1]);
    }
  }

  String text(String key) {
    return Objects.requireNonNull(values.get(key), key);
  }

  Duration timeout() {
    return Duration.ofMillis(number("timeout-ms"));
  }

  int containers() {
    return number("containers");
  }

  Resource taskManager() {
    return Resource.newInstance(number("taskmanager-mib"), number("slots"));
  }

  Resource jobManager() {
    return Resource.newInstance(number("jobmanager-mib"), 1);
  }

  /** The words that the ApplicationMaster needs. They hold only numbers, so a shell leaves them as they are. */
  String forMaster() {
    return String.format(
        "containers=%s slots=%s taskmanager-mib=%s", containers(), number("slots"), number("taskmanager-mib"));
  }

  /** The local path of each file to ship, by its name in a container. */
  Map<String, String> files() {
    Map<String, String> files = new TreeMap<>();
    values.forEach((key, path) -> {
      if (key.startsWith(FILE)) {
        files.put(key.substring(FILE.length()), path);
      }
    });
    return files;
  }

  private int number(String key) {
    return Integer.parseInt(text(key));
  }
}
