// Starts a session: checks, uploads, submits and waits. A start that fails or is interrupted leaves nothing behind.
package weir.yarn;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Paths;
import java.util.Collections;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.yarn.api.ApplicationConstants.Environment;
import org.apache.hadoop.yarn.api.records.ApplicationSubmissionContext;
import org.apache.hadoop.yarn.api.records.ContainerLaunchContext;
import org.apache.hadoop.yarn.client.api.YarnClientApplication;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.exceptions.YarnException;

final class Start {
  /** Deaths of the ApplicationMaster that lie further back do not count against YARN's limit of attempts. */
  private static final long FAILURE_MEMORY_MILLISECONDS = 60_000;
  /** Small, also in the address space that YARN may count. */
  private static final String MASTER_FLAGS = "-Xmx128m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 "
      + "-XX:CompressedClassSpaceSize=64m -XX:ReservedCodeCacheSize=32m -XX:+ExitOnOutOfMemoryError "
      + "-Dhadoop.root.logger=WARN,console";

  private final Sessions sessions;
  private final Request request;
  private boolean isSettled; // it has succeeded, or is being undone

  Start(Sessions sessions, Request request) {
    this.sessions = sessions;
    this.request = request;
  }

  void perform() throws Failure, IOException, YarnException, InterruptedException {
    YarnClientApplication application = sessions.yarn.createApplication();
    new Room(sessions.yarn, request).check(application.getNewApplicationResponse().getMaximumResourceCapability());

    ApplicationSubmissionContext submission = application.getApplicationSubmissionContext();
    Session session = sessions.get(submission.getApplicationId());
    Runtime.getRuntime().addShutdownHook(new Thread(() -> undo(session)));
    Launcher.say("uploading Weir for " + session.id);
    unlessSettled(session.folder::make);
    upload(session.folder);
    describe(submission, session.folder);
    unlessSettled(() -> sessions.yarn.submitApplication(submission));
    Launcher.say("waiting for its containers");
    String answer = session.await(request.containers(), request.timeout());
    unlessSettled(() -> {
      System.out.println(answer);
      isSettled = true;
    });
  }

  private interface Step {
    void take() throws IOException, YarnException;
  }

  /** After a signal, this thread runs on beside the one that undoes its work. */
  private synchronized void unlessSettled(Step step) throws Failure, IOException, YarnException {
    if (isSettled) {
      throw Failure.of("interrupted");
    }
    step.take();
  }

  private synchronized void undo(Session session) {
    if (isSettled) {
      return;
    }
    isSettled = true;
    try {
      session.kill("weir yarn-session gave up the start");
      Launcher.say("the start is undone, and its files are removed");
    } catch (IOException | YarnException error) {
      Launcher.say("cannot undo the start: " + Launcher.firstLine(error) + "; later, run weir yarn-session --stop "
          + session.id);
    }
  }

  private void upload(SessionFolder folder) throws IOException {
    try (Archive archive = new Archive(folder.create(SessionFolder.SHIPMENT))) {
      for (Map.Entry<String, String> file : request.files().entrySet()) {
        archive.add(file.getKey(), Paths.get(file.getValue()));
      }
      // Hadoop reads each part's defaults after the files of the parts before it, so each file needs the settings.
      byte[] settings = siteSettings();
      for (String part : new String[] {"core", "hdfs", "yarn"}) {
        archive.add("hadoop/" + part + "-site.xml", settings);
      }
    }
  }

  /** All of Hadoop's settings here that are not its defaults, so that a URL means the same in the containers. */
  private static byte[] siteSettings() throws IOException {
    Configuration all = Launcher.hadoopSettings();
    Configuration site = new Configuration(false);
    for (Map.Entry<String, String> entry : all) {
      String[] sources = all.getPropertySources(entry.getKey());
      if (sources == null || !sources[0].endsWith("-default.xml")) {
        site.set(entry.getKey(), entry.getValue());
      }
    }
    ByteArrayOutputStream xml = new ByteArrayOutputStream();
    site.writeXml(xml);
    return xml.toByteArray();
  }

  private void describe(ApplicationSubmissionContext submission, SessionFolder folder) throws IOException {
    submission.setApplicationType(Sessions.APPLICATION_TYPE);
    submission.setApplicationName(request.text("name"));
    if (!request.text("queue").isEmpty()) {
      submission.setQueue(request.text("queue"));
    }
    submission.setResource(request.jobManager());
    submission.setAttemptFailuresValidityInterval(FAILURE_MEMORY_MILLISECONDS);
    submission.setAMContainerSpec(masterContext(folder));
  }

  private ContainerLaunchContext masterContext(SessionFolder folder) throws IOException {
    String[] hadoop = sessions.yarn.getConfig().getTrimmedStrings(YarnConfiguration.YARN_APPLICATION_CLASSPATH);
    String classPath = String.format("%1$s/classes:%1$s/hadoop:%2$s", Containers.SHIPMENT, String.join(":",
        hadoop.length > 0 ? hadoop : YarnConfiguration.DEFAULT_YARN_CROSS_PLATFORM_APPLICATION_CLASSPATH));
    String command = String.join(" ",
        Environment.JAVA_HOME.$$() + "/bin/java", MASTER_FLAGS, ApplicationMaster.class.getName(), request.forMaster());
    return Containers.context(
        folder, command, Collections.singletonMap(Environment.CLASSPATH.name(), classPath), Collections.emptyMap());
  }
}
