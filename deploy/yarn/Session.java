// One session, as a client sees it.
package weir.yarn;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.EnumSet;
import java.util.Optional;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ApplicationReport;
import org.apache.hadoop.yarn.api.records.YarnApplicationState;
import org.apache.hadoop.yarn.client.api.YarnClient;
import org.apache.hadoop.yarn.exceptions.ApplicationNotFoundException;
import org.apache.hadoop.yarn.exceptions.YarnException;

final class Session {
  private static final long POLL_MILLISECONDS = 200;
  private static final Duration TIME_TO_END = Duration.ofSeconds(20);

  final ApplicationId id;
  final SessionFolder folder;
  private final YarnClient yarn;
  private final Access access;
  private int fetchedAttempt;

  Session(YarnClient yarn, ApplicationId id, SessionFolder folder, Path localFolder) {
    this.yarn = yarn;
    this.id = id;
    this.folder = folder;
    access = new Access(localFolder);
  }

  static boolean hasEnded(ApplicationReport report) {
    return EnumSet.of(YarnApplicationState.FINISHED, YarnApplicationState.FAILED, YarnApplicationState.KILLED)
        .contains(report.getYarnApplicationState());
  }

  /** The ApplicationMaster registers with the JobManager's REST port. */
  static Optional<String> url(ApplicationReport report) {
    boolean serves = report.getYarnApplicationState() == YarnApplicationState.RUNNING && report.getRpcPort() > 0;
    return serves ? Optional.of("https://" + report.getHost() + ":" + report.getRpcPort()) : Optional.empty();
  }

  /** "ID URL" if it runs, and this host then has its certificate and token. */
  Optional<String> locate() throws IOException, YarnException {
    Optional<ApplicationReport> report = liveReport();
    return report.isPresent() ? reach(report.get()).map(this::answer) : Optional.empty();
  }

  /** As locate(), once so many TaskManagers have joined. */
  String await(int taskManagers, Duration timeout) throws Failure, IOException, YarnException, InterruptedException {
    Instant deadline = Instant.now().plus(timeout);
    while (true) {
      ApplicationReport report = yarn.getApplicationReport(id);
      if (hasEnded(report)) {
        throw Failure.of("%s has ended as %s: %s", id, report.getYarnApplicationState(), diagnostics(report));
      }
      String obstacle = "YARN has not started it: " + diagnostics(report);
      Optional<String> url = reach(report);
      if (url.isPresent()) {
        try {
          int joined = access.countTaskManagers(url.get());
          if (joined >= taskManagers) {
            return answer(url.get());
          }
          obstacle = joined + " of " + taskManagers + " TaskManagers have joined; the queue or the nodes may be full";
        } catch (IOException error) {
          obstacle = "cannot reach " + url.get() + ": " + error;
        }
        checkTaskManagers();
      }
      if (Instant.now().isAfter(deadline)) {
        throw Failure.of("%s is not ready after %s s; %s", id, timeout.getSeconds(), obstacle);
      }
      Thread.sleep(POLL_MILLISECONDS);
    }
  }

  /** Asks the ApplicationMaster to end it, so that YARN records a success. One that does not is killed. */
  void stop() throws IOException, YarnException, InterruptedException {
    if (liveReport().flatMap(Session::url).isPresent() && folder.has(SessionFolder.SHIPMENT)) {
      folder.write(SessionFolder.STOP, new byte[0]);
      Instant deadline = Instant.now().plus(TIME_TO_END);
      while (liveReport().isPresent() && Instant.now().isBefore(deadline)) {
        Thread.sleep(POLL_MILLISECONDS);
      }
    }
    kill("Stopped by weir yarn-session");
    Launcher.say(id + " has ended, and its files are removed; its jobs' checkpoints stay");
  }

  void kill(String reason) throws IOException, YarnException {
    if (liveReport().isPresent()) {
      yarn.killApplication(id, reason);
    }
    removeFiles();
  }

  void removeFiles() throws IOException {
    access.remove();
    folder.remove();
  }

  private Optional<ApplicationReport> liveReport() throws IOException, YarnException {
    try {
      return Optional.of(yarn.getApplicationReport(id)).filter(report -> !hasEnded(report));
    } catch (ApplicationNotFoundException forgotten) {
      return Optional.empty();
    }
  }

  private Optional<String> reach(ApplicationReport report) throws IOException {
    Optional<String> url = url(report);
    if (url.isPresent() && fetchedAttempt != report.getCurrentApplicationAttemptId().getAttemptId()) {
      fetchedAttempt = report.getCurrentApplicationAttemptId().getAttemptId();
      access.fetch(folder, fetchedAttempt);
    }
    return url;
  }

  private void checkTaskManagers() throws Failure, IOException {
    String name = SessionFolder.ofAttempt(fetchedAttempt, SessionFolder.TROUBLE);
    ByteArrayOutputStream trouble = new ByteArrayOutputStream();
    if (folder.has(name)) {
      folder.copy(name, trouble);
    }
    if (trouble.size() > 0) { // It is empty while it is written.
      throw Failure.of("the TaskManagers of %s keep dying. %s", id, trouble.toString("UTF-8"));
    }
  }

  private String answer(String url) {
    return id + " " + url;
  }

  private static String diagnostics(ApplicationReport report) {
    return Containers.tidy(report.getDiagnostics());
  }
}
