// Asks YARN for the TaskManagers' containers, starts them, and replaces those that end.
package weir.yarn;

import java.io.IOException;
import java.net.URI;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.api.records.ContainerLaunchContext;
import org.apache.hadoop.yarn.api.records.ContainerStatus;
import org.apache.hadoop.yarn.api.records.FinalApplicationStatus;
import org.apache.hadoop.yarn.api.records.NodeReport;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.api.records.UpdatedContainer;
import org.apache.hadoop.yarn.client.api.AMRMClient.ContainerRequest;
import org.apache.hadoop.yarn.client.api.NMClient;
import org.apache.hadoop.yarn.client.api.async.AMRMClientAsync;
import org.apache.hadoop.yarn.exceptions.YarnException;

final class TaskManagers extends AMRMClientAsync.AbstractCallbackHandler {
  private static final int HEARTBEAT_MILLISECONDS = 500;
  private static final int PARALLEL_STARTS = 8;
  /** A container that lasts so long ends a series of deaths. */
  private static final long HEALTHY_NANOSECONDS = TimeUnit.MINUTES.toNanos(1);
  private static final long LONGEST_DELAY_SECONDS = 60;
  private static final int DEATHS_OF_TROUBLE = 3;

  private final Request request;
  /** Threads cannot share one of YARN's records, which change when they are sent. */
  private final Callable<ContainerLaunchContext> contexts;
  private final AMRMClientAsync<ContainerRequest> resourceManager;
  private final NMClient nodeManagers = NMClient.createNMClient();
  private final ScheduledExecutorService background = Executors.newScheduledThreadPool(PARALLEL_STARTS);

  private final Deque<ContainerRequest> asked = new ArrayDeque<>();
  private final Map<ContainerId, Long> startTimes = new HashMap<>();
  private int deathsInSeries;
  private long lastDeathTime;
  private String lastDeath = "";

  TaskManagers(Configuration settings, Request request, Callable<ContainerLaunchContext> contexts) {
    this.request = request;
    this.contexts = contexts;
    resourceManager = AMRMClientAsync.createAMRMClientAsync(HEARTBEAT_MILLISECONDS, this);
    resourceManager.init(settings);
    nodeManagers.init(settings);
  }

  void register(URI url) throws IOException, YarnException {
    nodeManagers.start();
    resourceManager.start();
    resourceManager.registerApplicationMaster(url.getHost(), url.getPort(), url.toString());
    for (int count = 0; count < request.containers(); count++) {
      ask();
    }
  }

  /** YARN then ends the containers. */
  void unregister() throws IOException, YarnException {
    resourceManager.unregisterApplicationMaster(FinalApplicationStatus.SUCCEEDED, "Stopped by weir yarn-session", null);
  }

  /** The last death, while containers keep dying; otherwise empty. */
  synchronized String trouble() {
    boolean isRecent = System.nanoTime() - lastDeathTime < HEALTHY_NANOSECONDS;
    return deathsInSeries >= DEATHS_OF_TROUBLE && isRecent ? lastDeath : "";
  }

  @Override
  public synchronized void onContainersAllocated(List<Container> containers) {
    for (Container container : containers) {
      if (asked.isEmpty()) { // YARN may answer a request twice.
        resourceManager.releaseAssignedContainer(container.getId());
        continue;
      }
      resourceManager.removeContainerRequest(asked.remove());
      startTimes.put(container.getId(), System.nanoTime());
      background.execute(() -> start(container));
    }
  }

  @Override
  public void onContainersCompleted(List<ContainerStatus> statuses) {
    for (ContainerStatus status : statuses) {
      replace(status.getContainerId(),
          "ended with status " + status.getExitStatus() + ": " + Containers.tidy(status.getDiagnostics()));
    }
  }

  @Override
  public void onShutdownRequest() {
    ApplicationMaster.die("YARN has given up this attempt");
  }

  @Override
  public void onError(Throwable error) {
    ApplicationMaster.die("cannot go on with YARN: " + error);
  }

  @Override
  public void onContainersUpdated(List<UpdatedContainer> containers) {}

  @Override
  public void onNodesUpdated(List<NodeReport> nodes) {}

  @Override
  public float getProgress() {
    return 0;
  }

  private synchronized void ask() {
    asked.add(new ContainerRequest(request.taskManager(), null, null, Priority.newInstance(1)));
    resourceManager.addContainerRequest(asked.getLast());
  }

  private void start(Container container) {
    ApplicationMaster.log("starting a TaskManager in " + container.getId() + " on " + container.getNodeId());
    try {
      nodeManagers.startContainer(container, contexts.call());
    } catch (Exception error) {
      resourceManager.releaseAssignedContainer(container.getId());
      replace(container.getId(), "did not start: " + Launcher.firstLine(error));
    }
  }

  private synchronized void replace(ContainerId id, String fate) {
    Long startTime = startTimes.remove(id);
    if (startTime == null) {
      return; // It was given back.
    }
    lastDeathTime = System.nanoTime();
    lastDeath = id + " " + fate;
    deathsInSeries = lastDeathTime - startTime < HEALTHY_NANOSECONDS ? deathsInSeries + 1 : 1;
    long delay = (long) Math.min(LONGEST_DELAY_SECONDS, Math.pow(2, deathsInSeries - 2.0)); // 0, 1, 2, 4, ...
    ApplicationMaster.log(lastDeath + "\n  Asking for another in " + delay + " s");
    background.schedule(this::ask, delay, TimeUnit.SECONDS);
  }
}
