// Checks that YARN has room for a session now. Nothing is reserved, so another application may yet take it.
package weir.yarn;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.yarn.api.records.NodeReport;
import org.apache.hadoop.yarn.api.records.NodeState;
import org.apache.hadoop.yarn.api.records.QueueConfigurations;
import org.apache.hadoop.yarn.api.records.QueueInfo;
import org.apache.hadoop.yarn.api.records.QueueState;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.client.api.YarnClient;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.exceptions.YarnException;
import org.apache.hadoop.yarn.util.resource.Resources;

final class Room {
  private final YarnClient yarn;
  private final Request request;
  private final Resource jobManager;
  private final Resource taskManager;

  Room(YarnClient yarn, Request request) {
    this.yarn = yarn;
    this.request = request;
    jobManager = rounded(request.jobManager());
    taskManager = rounded(request.taskManager());
  }

  void check(Resource largest) throws Failure, IOException, YarnException {
    checkSize("the JobManager", request.jobManager(), largest, "--jobmanager-memory");
    checkSize("a TaskManager", request.taskManager(), largest, "--taskmanager-memory or --slots");
    checkNodes();
    checkQueue();
  }

  /** The scheduler grants multiples of its least allocation, unless it has an increment of its own. */
  private Resource rounded(Resource asked) {
    long least = yarn.getConfig().getLong(YarnConfiguration.RM_SCHEDULER_MINIMUM_ALLOCATION_MB,
        YarnConfiguration.DEFAULT_RM_SCHEDULER_MINIMUM_ALLOCATION_MB);
    long step = Math.max(1, yarn.getConfig().getLong("yarn.scheduler.increment-allocation-mb", least));
    long mebibytes = (Math.max(least, asked.getMemorySize()) + step - 1) / step * step;
    return Resource.newInstance(mebibytes, asked.getVirtualCores());
  }

  private static void checkSize(String who, Resource asked, Resource largest, String flags) throws Failure {
    if (fitting(asked, largest) == 0) {
      throw Failure.usage("%s needs %s, and YARN's largest container has %s; lower %s",
          who, describe(asked), describe(largest), flags);
    }
  }

  private void checkNodes() throws Failure, IOException, YarnException {
    List<Resource> free = new ArrayList<>();
    for (NodeReport node : yarn.getNodeReports(NodeState.RUNNING)) {
      free.add(Resources.subtract(node.getCapability(), node.getUsed() == null ? Resources.none() : node.getUsed()));
    }
    // The JobManager is taken to go where it displaces the fewest TaskManagers.
    long displaced = free.stream()
        .filter(node -> fitting(jobManager, node) > 0)
        .mapToLong(node -> fitting(taskManager, node) - fitting(taskManager, Resources.subtract(node, jobManager)))
        .min()
        .orElseThrow(() -> Failure.of("none of YARN's %s running nodes has %s free for the JobManager",
            free.size(), describe(jobManager)));
    long room = free.stream().mapToLong(node -> fitting(taskManager, node)).sum() - displaced;
    if (room < request.containers()) {
      throw Failure.of("beside the JobManager, YARN's nodes have room for %s of the %s TaskManagers, at %s each; "
          + "ask for fewer or smaller ones", room, request.containers(), describe(taskManager));
    }
  }

  private void checkQueue() throws Failure, IOException, YarnException {
    String name = request.text("queue");
    QueueInfo queue = yarn.getQueueInfo(name.isEmpty() ? YarnConfiguration.DEFAULT_QUEUE_NAME : name);
    if (queue == null) {
      if (name.isEmpty()) {
        return; // YARN's placement rules choose one.
      }
      throw Failure.usage("YARN has no queue '%s'", name);
    }
    if (queue.getQueueState() != QueueState.RUNNING) {
      throw Failure.of("the queue '%s' is %s, and takes no applications", queue.getQueueName(), queue.getQueueState());
    }
    // Only the capacity scheduler gives a limit, here for the nodes without a label.
    QueueConfigurations limits = queue.getQueueConfigurations() == null ? null : queue.getQueueConfigurations().get("");
    if (limits == null || limits.getEffectiveMaxCapacity() == null) {
      return;
    }
    long left = limits.getEffectiveMaxCapacity().getMemorySize() - queue.getQueueStatistics().getAllocatedMemoryMB();
    long needed = jobManager.getMemorySize() + request.containers() * taskManager.getMemorySize();
    if (needed > left) {
      throw Failure.of("the session needs %s MiB, and the queue '%s' has %s MiB left; ask for less, or give --queue",
          needed, queue.getQueueName(), Math.max(0, left));
    }
  }

  /** How many such containers fit. */
  private static long fitting(Resource container, Resource space) {
    return Math.max(0, Math.min(space.getMemorySize() / container.getMemorySize(),
        space.getVirtualCores() / container.getVirtualCores()));
  }

  private static String describe(Resource size) {
    int cores = size.getVirtualCores();
    return size.getMemorySize() + " MiB and " + cores + (cores == 1 ? " core" : " cores");
  }
}
