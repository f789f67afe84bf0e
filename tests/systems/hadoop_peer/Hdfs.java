// Hadoop's mini cluster and its own client, driven by the tests. The settings are the XML files on the class path.

import com.fasterxml.jackson.databind.JsonNode;
import java.io.File;
import java.io.FileNotFoundException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.SafeModeAction;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.hdfs.DistributedFileSystem;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.hadoop.hdfs.MiniDFSNNTopology;
import org.apache.hadoop.net.NetUtils;

public final class Hdfs {
  static MiniDFSCluster cluster;
  static MiniDFSCluster.DataNodeProperties stoppedDataNode;
  static DistributedFileSystem files;

  interface Action {
    void perform(JsonNode command) throws Exception;
  }

  public static void main(String[] arguments) throws Exception {
    Commands.serve(handlers());
  }

  static Map<String, Commands.Handler> handlers() {
    var all = new HashMap<String, Commands.Handler>();
    Map.<String, Action>ofEntries(
            Map.entry("start", Hdfs::start),
            Map.entry("activate", command -> activate(command.get("index").asInt())),
            Map.entry("stop_name_nodes", command -> stopNameNodes()),
            Map.entry("start_name_nodes", command -> startNameNodes()),
            Map.entry("stop_data_node", command -> stoppedDataNode = cluster.stopDataNode(0)),
            Map.entry("start_data_node", command -> cluster.restartDataNode(stoppedDataNode, true)),
            Map.entry("safe_mode", Hdfs::setSafeMode),
            Map.entry("write", Hdfs::write),
            Map.entry("make_folder", Hdfs::makeFolder),
            Map.entry("remove", command -> files.delete(path(command), true)))
        .forEach((name, action) -> all.put(name, command -> {
          action.perform(command);
          return true;
        }));
    all.put("read", Hdfs::read);
    all.put("list", Hdfs::list);
    return all;
  }

  static void start(JsonNode command) throws Exception {
    Configuration settings = new HdfsConfiguration();
    String name = settings.get("dfs.nameservices");
    var service = new MiniDFSNNTopology.NSConf(name);
    for (String node : settings.getStrings("dfs.ha.namenodes." + name)) {
      String suffix = "-address." + name + "." + node;
      service.addNN(
          new MiniDFSNNTopology.NNConf(node)
              .setIpcPort(NetUtils.createSocketAddr(settings.get("dfs.namenode.rpc" + suffix)).getPort())
              .setHttpPort(NetUtils.createSocketAddr(settings.get("dfs.namenode.http" + suffix)).getPort()));
    }
    cluster =
        new MiniDFSCluster.Builder(settings, new File(command.get("folder").asText()))
            .nnTopology(new MiniDFSNNTopology().addNameservice(service))
            .storagesPerDatanode(1)
            .checkExitOnShutdown(false)
            .build();
    activate(0);
    files = (DistributedFileSystem) FileSystem.get(new HdfsConfiguration());
  }

  static void activate(int index) throws Exception {
    cluster.transitionToStandby(1 - index);
    cluster.transitionToActive(index);
  }

  /** A name node stops its RPC server first, and a web request that is under way then holds it up for a minute. */
  static void stopNameNodes() throws Exception {
    for (int index = 0; index < cluster.getNumNameNodes(); ++index) {
      cluster.getNameNode(index).getHttpServer().stop();
    }
    cluster.shutdownNameNodes();
  }

  static void startNameNodes() throws Exception {
    cluster.restartNameNode(0, false);
    cluster.restartNameNode(1, false);
    activate(0);
  }

  static void setSafeMode(JsonNode command) throws Exception {
    files.setSafeMode(command.get("on").asBoolean() ? SafeModeAction.ENTER : SafeModeAction.LEAVE, true);
  }

  static void write(JsonNode command) throws Exception {
    try (var out = files.create(path(command))) {
      out.write(command.get("bytes").binaryValue());
    }
  }

  static void makeFolder(JsonNode command) throws Exception {
    files.mkdirs(path(command));
    files.setPermission(path(command), new FsPermission((short) command.get("mode").asInt()));
    if (command.hasNonNull("quota")) {
      files.setQuota(path(command), Long.MAX_VALUE, command.get("quota").asLong());
    }
  }

  static byte[] read(JsonNode command) throws Exception {
    try (var in = files.open(path(command))) {
      return in.readAllBytes();
    }
  }

  /** The owner of each file below a folder, by path. */
  static Map<String, String> list(JsonNode command) throws Exception {
    var owners = new HashMap<String, String>();
    var folders = new ArrayList<>(List.of(path(command)));
    while (!folders.isEmpty()) {
      try {
        for (var entry : files.listStatus(folders.remove(folders.size() - 1))) {
          if (entry.isDirectory()) {
            folders.add(entry.getPath());
          } else {
            owners.put(entry.getPath().toUri().getPath(), entry.getOwner());
          }
        }
      } catch (FileNotFoundException removedMeanwhile) {
        continue;
      }
    }
    return owners;
  }

  static Path path(JsonNode command) {
    return new Path(command.get("path").asText());
  }
}
