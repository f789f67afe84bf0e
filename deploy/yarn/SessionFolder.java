// A session's files on HDFS. Only its user can read them, and they go when the session ends.
//
//   ~/.weir/checkpoints                   shared by the user's sessions, and never removed
//   ~/.weir/sessions/ID/weir.zip          the binary, its libraries, this launcher and the options
//   ~/.weir/sessions/ID/stop              asks the ApplicationMaster to end the session
//   ~/.weir/sessions/ID/attempt-N/        of each ApplicationMaster: certificates, token, and the cluster's jobs
package weir.yarn;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.io.IOUtils;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.LocalResource;
import org.apache.hadoop.yarn.api.records.LocalResourceType;
import org.apache.hadoop.yarn.api.records.LocalResourceVisibility;
import org.apache.hadoop.yarn.api.records.URL;

final class SessionFolder {
  static final String SHIPMENT = "weir.zip";
  static final String STOP = "stop";
  /** Why TaskManagers keep dying, for a client that waits for them. */
  static final String TROUBLE = "trouble";

  private static final FsPermission PRIVATE_FOLDER = new FsPermission("700");
  private static final FsPermission PRIVATE_FILE = new FsPermission("600");
  private static final int BUFFER_BYTES = 1 << 16;

  private final FileSystem files;
  private final Path root;

  SessionFolder(FileSystem files, ApplicationId id) {
    this.files = files;
    root = new Path(sessions(files), id.toString());
  }

  /** The names of all the user's session folders. */
  static List<String> names(FileSystem files) throws IOException {
    List<String> names = new ArrayList<>();
    if (files.exists(sessions(files))) {
      for (FileStatus entry : files.listStatus(sessions(files))) {
        names.add(entry.getPath().getName());
      }
    }
    return names;
  }

  static String ofAttempt(int attempt, String name) {
    return "attempt-" + attempt + "/" + name;
  }

  Path checkpoints() {
    return new Path(home(files), "checkpoints");
  }

  Path path(String name) {
    return new Path(root, name);
  }

  void make() throws IOException {
    files.mkdirs(home(files), PRIVATE_FOLDER);
    files.mkdirs(root, PRIVATE_FOLDER);
  }

  /**
   * Moves the cluster's jobs from the last attempt that had them, and returns their folder. A JobManager that was only
   * cut off, and wakes, then cannot change them.
   */
  Path takeOverJobs(int attempt) throws IOException {
    Path jobs = path(ofAttempt(attempt, "jobs"));
    files.mkdirs(jobs.getParent(), PRIVATE_FOLDER);
    for (int earlier = attempt - 1; earlier > 0; earlier--) {
      Path old = path(ofAttempt(earlier, "jobs"));
      if (files.exists(old)) {
        if (!files.rename(old, jobs)) {
          throw new IOException("cannot move " + old + " to " + jobs);
        }
        break;
      }
    }
    return jobs;
  }

  boolean has(String name) throws IOException {
    return files.exists(path(name));
  }

  /** It makes no folder, so that a late write cannot bring back a session that has been removed. */
  OutputStream create(String name) throws IOException {
    return files.createFile(path(name)).permission(PRIVATE_FILE).overwrite(true).build();
  }

  void write(String name, byte[] content) throws IOException {
    try (OutputStream out = create(name)) {
      out.write(content);
    }
  }

  void copy(String name, OutputStream out) throws IOException {
    try (InputStream in = files.open(path(name))) {
      IOUtils.copyBytes(in, out, BUFFER_BYTES);
    }
  }

  /** A zip file, as YARN is to unpack it for this application alone. */
  LocalResource archive(String name) throws IOException {
    FileStatus file = files.getFileStatus(path(name));
    return LocalResource.newInstance(URL.fromPath(file.getPath()), LocalResourceType.ARCHIVE,
        LocalResourceVisibility.APPLICATION, file.getLen(), file.getModificationTime());
  }

  void remove() throws IOException {
    files.delete(root, true);
  }

  private static Path home(FileSystem files) {
    return new Path(files.getHomeDirectory(), ".weir");
  }

  private static Path sessions(FileSystem files) {
    return new Path(home(files), "sessions");
  }
}
