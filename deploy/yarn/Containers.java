// What the containers of the ApplicationMaster and of the TaskManagers have in common.
package weir.yarn;

import java.io.IOException;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.api.ApplicationConstants;
import org.apache.hadoop.yarn.api.records.ContainerLaunchContext;
import org.apache.hadoop.yarn.api.records.LocalResource;

final class Containers {
  /** Where a container has the shipped files. The binary's loader and run-weir rely on this name. */
  static final String SHIPMENT = "weir";
  static final String RUN_WEIR = SHIPMENT + "/run-weir";

  private Containers() {}

  /** YARN quotes the end of a file named stderr when a container fails. */
  static ContainerLaunchContext context(SessionFolder folder, String command, Map<String, String> variables,
      Map<String, LocalResource> archives) throws IOException {
    Map<String, LocalResource> resources = new HashMap<>(archives);
    resources.put(SHIPMENT, folder.archive(SessionFolder.SHIPMENT));
    Map<String, String> environment = new HashMap<>(variables);
    environment.put("HADOOP_USER_NAME", UserGroupInformation.getCurrentUser().getShortUserName());
    String line = String.format(
        "exec %s >%2$s/stdout 2>%2$s/stderr", command, ApplicationConstants.LOG_DIR_EXPANSION_VAR);
    return ContainerLaunchContext.newInstance(
        resources, environment, Collections.singletonList(line), null, null, null);
  }

  /** YARN's diagnostics repeat themselves, with a time before each copy. */
  static String tidy(String diagnostics) {
    return Arrays.stream(diagnostics.split("\n"))
        .map(line -> line.replaceAll("\\[\\d{4}-[-\\d :.]+\\]", "").trim())
        .filter(line -> !line.isEmpty() && !line.contains("prelaunch.err :"))
        .distinct()
        .collect(Collectors.joining("\n  "));
  }
}
