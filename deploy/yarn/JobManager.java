// The JobManager's process, in the ApplicationMaster's container. Its log goes to that container's.
package weir.yarn;

import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.TimeUnit;

final class JobManager {
  private static final Path PRIVATE = Paths.get("private");
  private static final long POLL_MILLISECONDS = 20;

  /** Holds its certificates and token. */
  final Path certificates = PRIVATE.resolve("certificates");
  final Process process;
  /** HOST:PORT, for TaskManagers. */
  final String address;
  final URI url;

  /** Returns once it listens. The certificates are made here, since they must name the host that YARN has picked. */
  JobManager(String host, SessionFolder folder, int attempt) throws Failure, IOException, InterruptedException {
    Files.createDirectory(PRIVATE, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
    Process maker = weir("certificates", certificates.toString(), "--host", host);
    if (maker.waitFor() != 0) {
      throw Failure.of("`weir certificates` has ended with status %s on %s", maker.exitValue(), host);
    }

    Path addresses = PRIVATE.resolve("addresses");
    NodeOptions options = new NodeOptions()
        .set("weir.node.role", "jobmanager")
        .set("weir.node.certificates", certificates)
        .set("weir.node.address-file", addresses)
        .set("jobmanager.rpc.address", host)
        .set("jobmanager.bind-host", "0.0.0.0")
        .set("jobmanager.rpc.bind-port", 0)
        .set("rest.address", host)
        .set("rest.bind-address", "0.0.0.0")
        .set("rest.bind-port", 0)
        .set("high-availability.storageDir", folder.takeOverJobs(attempt))
        .set("execution.checkpointing.dir", folder.checkpoints());
    process = weir("node", "-c", Files.write(PRIVATE.resolve("config.yaml"), options.toYaml()).toString());
    while (!Files.exists(addresses)) {
      if (process.waitFor(POLL_MILLISECONDS, TimeUnit.MILLISECONDS)) {
        throw death();
      }
    }
    List<String> lines = Files.readAllLines(addresses);
    address = lines.get(0);
    url = URI.create(lines.get(1));
  }

  Failure death() {
    return Failure.of("the JobManager has ended with status %s", process.exitValue());
  }

  private static Process weir(String... words) throws IOException {
    List<String> command = new ArrayList<>(Arrays.asList("/bin/sh", Containers.RUN_WEIR));
    command.addAll(Arrays.asList(words));
    return new ProcessBuilder(command).inheritIO().start();
  }
}
