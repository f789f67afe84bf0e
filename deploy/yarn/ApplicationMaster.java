// Runs a session's JobManager, and keeps its TaskManagers running. It lives and dies with the JobManager: YARN then
// ends the TaskManagers and starts another attempt, whose JobManager recovers the jobs.
package weir.yarn;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.time.LocalDateTime;
import java.time.format.DateTimeFormatter;
import java.util.Collections;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.yarn.api.ApplicationConstants.Environment;
import org.apache.hadoop.yarn.api.records.ApplicationAttemptId;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.api.records.ContainerLaunchContext;
import org.apache.hadoop.yarn.exceptions.YarnException;

public final class ApplicationMaster {
  private static final DateTimeFormatter LOG_TIME = DateTimeFormatter.ofPattern("yyyy-MM-dd HH:mm:ss.SSS");

  private final Configuration settings = Launcher.hadoopSettings();
  private final String host = System.getenv(Environment.NM_HOST.name());
  private final int attempt;
  private final SessionFolder folder;

  private ApplicationMaster() throws IOException {
    ApplicationAttemptId id =
        ContainerId.fromString(System.getenv(Environment.CONTAINER_ID.name())).getApplicationAttemptId();
    attempt = id.getAttemptId();
    folder = new SessionFolder(FileSystem.get(settings), id.getApplicationId());
  }

  public static void main(String[] words) {
    try {
      new ApplicationMaster().run(new Request(words));
      System.exit(0);
    } catch (Failure failure) {
      die(failure.getMessage());
    } catch (IOException | YarnException | InterruptedException | RuntimeException error) {
      error.printStackTrace();
      die(Launcher.firstLine(error));
    }
  }

  static void log(String message) {
    System.err.println(LOG_TIME.format(LocalDateTime.now()) + " weir-yarn: " + message);
  }

  /** YARN ends all that is left of the container. */
  static void die(String cause) {
    log(cause);
    Runtime.getRuntime().halt(1);
  }

  private void run(Request request) throws Failure, IOException, YarnException, InterruptedException {
    JobManager jobManager = new JobManager(host, folder, attempt);
    for (String name : Access.FILES) {
      folder.write(SessionFolder.ofAttempt(attempt, name), Files.readAllBytes(jobManager.certificates.resolve(name)));
    }
    TaskManagers taskManagers = new TaskManagers(settings, request, configureTaskManagers(jobManager));
    taskManagers.register(jobManager.url);

    String reported = "";
    while (!jobManager.process.waitFor(1, TimeUnit.SECONDS)) {
      try {
        if (folder.has(SessionFolder.STOP)) {
          break;
        }
        reported = report(taskManagers.trouble(), reported);
      } catch (IOException outage) {
        log("cannot use HDFS: " + Launcher.firstLine(outage));
      }
    }
    if (!jobManager.process.isAlive()) {
      throw jobManager.death();
    }
    log("stopping, as asked");
    jobManager.process.destroyForcibly().waitFor();
    taskManagers.unregister();
    folder.remove();
  }

  private String report(String trouble, String before) throws IOException {
    if (!trouble.equals(before)) {
      folder.write(SessionFolder.ofAttempt(attempt, SessionFolder.TROUBLE), trouble.getBytes(StandardCharsets.UTF_8));
    }
    return trouble;
  }

  /** A TaskManager gets the certificates of the links, and not the token. */
  private Callable<ContainerLaunchContext> configureTaskManagers(JobManager jobManager) throws IOException {
    String name = SessionFolder.ofAttempt(attempt, "taskmanager.zip");
    try (Archive archive = new Archive(folder.create(name))) {
      for (String file : new String[] {"ca.pem", "node.pem", "node.key"}) {
        archive.add(file, jobManager.certificates.resolve(file));
      }
      NodeOptions options = new NodeOptions()
          .set("weir.node.certificates", "node")
          .set("taskmanager.bind-host", "0.0.0.0");
      archive.add("config.yaml", options.toYaml());
    }
    String command = String.join(" ", "/bin/sh", Containers.RUN_WEIR, "node -c node/config.yaml",
        "--join", jobManager.address, "--advertise", Environment.NM_HOST.$$());
    return () -> Containers.context(
        folder, command, Collections.emptyMap(), Collections.singletonMap("node", folder.archive(name)));
  }
}
