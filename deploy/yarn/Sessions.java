// One user's sessions, on YARN, on HDFS and on this host.
package weir.yarn;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Collectors;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ApplicationReport;
import org.apache.hadoop.yarn.client.api.YarnClient;
import org.apache.hadoop.yarn.exceptions.YarnException;

final class Sessions {
  static final String APPLICATION_TYPE = "Weir";

  final YarnClient yarn;
  private final FileSystem files;
  private final Path localFolder;

  Sessions(YarnClient yarn, FileSystem files, Path localFolder) {
    this.yarn = yarn;
    this.files = files;
    this.localFolder = localFolder;
  }

  /** All that YARN remembers, oldest first. */
  List<ApplicationReport> reports() throws IOException, YarnException {
    String user = UserGroupInformation.getCurrentUser().getShortUserName();
    return yarn.getApplications(Collections.singleton(APPLICATION_TYPE)).stream()
        .filter(report -> report.getUser().equals(user))
        .sorted(Comparator.comparing(ApplicationReport::getApplicationId))
        .collect(Collectors.toList());
  }

  Session get(ApplicationId id) {
    return new Session(yarn, id, new SessionFolder(files, id), localFolder.resolve(id.toString()));
  }

  /** Never another user's application, nor one of another kind. */
  Session named(String id) throws Failure, IOException, YarnException {
    if (reports().stream().noneMatch(report -> report.getApplicationId().toString().equals(id))
        && !SessionFolder.names(files).contains(id)) {
      throw Failure.usage("you have no session '%s'; weir yarn-session --list shows yours", id);
    }
    return get(ApplicationId.fromString(id));
  }

  /**
   * Removes the files of sessions that failed or were killed. One that YARN does not know is let be: it may be about to
   * start, or run on another YARN with the same HDFS.
   */
  void removeEnded() throws IOException, YarnException {
    List<ApplicationReport> reports = reports();
    List<String> uploaded = SessionFolder.names(files);
    for (ApplicationReport report : reports) {
      String id = report.getApplicationId().toString();
      if (Session.hasEnded(report) && (uploaded.contains(id) || Files.exists(localFolder.resolve(id)))) {
        get(report.getApplicationId()).removeFiles();
      }
    }
  }
}
