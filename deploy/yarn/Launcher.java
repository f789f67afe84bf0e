// The part of `weir yarn-session` that talks to Hadoop. Results go to standard output, and messages to standard error.
package weir.yarn;

import java.io.IOException;
import java.net.ConnectException;
import java.nio.file.Paths;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.yarn.api.records.ApplicationReport;
import org.apache.hadoop.yarn.client.api.YarnClient;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.exceptions.YarnException;

public final class Launcher {
  private static final long RETRY_MILLISECONDS = 1000;

  private Launcher() {}

  public static void main(String[] words) {
    int status = 1;
    try {
      perform(new Request(words));
      status = 0;
    } catch (Failure failure) {
      say(failure.getMessage());
      status = failure.status;
    } catch (ConnectException error) {
      say("cannot reach Hadoop: " + firstLine(error));
    } catch (IOException | YarnException | InterruptedException error) {
      say(firstLine(error));
    } catch (RuntimeException | LinkageError error) {
      say(error.toString());
    }
    System.exit(status);
  }

  static void say(String message) {
    System.err.println("weir: " + message);
  }

  /** A server's error comes with its stack trace. */
  static String firstLine(Exception error) {
    return error.getMessage() == null ? error.toString() : error.getMessage().split("\n", 2)[0];
  }

  /** As the XML files on the class path give them. */
  static Configuration hadoopSettings() {
    HdfsConfiguration.init();
    return new YarnConfiguration();
  }

  private static void perform(Request request) throws Failure, IOException, YarnException, InterruptedException {
    Configuration settings = clientSettings(request);
    YarnClient yarn = YarnClient.createYarnClient();
    yarn.init(settings);
    yarn.start();
    Sessions sessions = new Sessions(yarn, FileSystem.get(settings), Paths.get(request.text("local-folder")));
    sessions.removeEnded();
    switch (request.text("action")) {
      case "start":
        new Start(sessions, request).perform();
        break;
      case "list":
        list(sessions);
        break;
      case "attach":
        System.out.println(sessions.named(request.text("id")).await(1, request.timeout()));
        break;
      case "locate":
        System.out.print(sessions.named(request.text("id")).locate().orElse(""));
        break;
      case "stop":
        sessions.named(request.text("id")).stop();
        break;
      default:
        throw new IllegalArgumentException(request.text("action"));
    }
  }

  private static Configuration clientSettings(Request request) throws Failure {
    Configuration settings = hadoopSettings();
    String files = FileSystem.getDefaultUri(settings).toString();
    if (!files.matches("(hdfs|s?webhdfs):.*")) {
      throw Failure.usage("fs.defaultFS is %s, not HDFS; set HADOOP_CONF_DIR to the cluster's configuration", files);
    }
    if (!settings.getTrimmed("hadoop.security.authentication").equalsIgnoreCase("simple")) {
      throw Failure.usage("this Hadoop cluster uses Kerberos, which weir yarn-session does not support");
    }
    // Hadoop's client would wait a quarter of an hour for a ResourceManager that is not there.
    settings.setLong(YarnConfiguration.RESOURCEMANAGER_CONNECT_MAX_WAIT_MS, request.timeout().toMillis());
    settings.setLong(YarnConfiguration.RESOURCEMANAGER_CONNECT_RETRY_INTERVAL_MS, RETRY_MILLISECONDS);
    settings.setInt("ipc.client.connect.max.retries", 0);
    settings.setBoolean(YarnConfiguration.TIMELINE_SERVICE_ENABLED, false);
    settings.setBoolean("fs.automatic.close", false); // An interrupted start still has files to remove.
    return settings;
  }

  private static void list(Sessions sessions) throws IOException, YarnException {
    String row = "%-32s  %-8s  %-32s  %-14s  %s%n";
    System.out.printf(row, "ID", "STATE", "URL", "QUEUE", "NAME");
    for (ApplicationReport report : sessions.reports()) {
      if (!Session.hasEnded(report)) {
        System.out.printf(row, report.getApplicationId(), report.getYarnApplicationState(),
            Session.url(report).orElse("-"), report.getQueue(), report.getName());
      }
    }
  }
}
