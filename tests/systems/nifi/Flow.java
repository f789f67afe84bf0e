// Stands in for what NiFi's protocol classes work on: an input port "in", an output port "out", and their queues.

import java.io.ByteArrayInputStream;
import java.io.InputStream;
import java.lang.reflect.Proxy;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.nifi.connectable.Connection;
import org.apache.nifi.controller.queue.FlowFileQueue;
import org.apache.nifi.flowfile.FlowFile;
import org.apache.nifi.groups.ProcessGroup;
import org.apache.nifi.processor.ProcessContext;
import org.apache.nifi.processor.ProcessSession;
import org.apache.nifi.processor.Relationship;
import org.apache.nifi.processor.io.InputStreamCallback;
import org.apache.nifi.provenance.ProvenanceReporter;
import org.apache.nifi.remote.Peer;
import org.apache.nifi.remote.PublicPort;
import org.apache.nifi.remote.StandardPublicPort.StandardPortAuthorizationResult;
import org.apache.nifi.remote.protocol.ServerProtocol;

final class Flow {
  static final String INPUT = "in";
  static final String OUTPUT = "out";

  final Deque<Commands.Packet> offered = new ConcurrentLinkedDeque<>();
  final Queue<Commands.Packet> stored = new ConcurrentLinkedQueue<>();
  final AtomicInteger refusals = new AtomicInteger();
  volatile boolean full;
  private final AtomicInteger onLoan = new AtomicInteger();
  private final String allowed;

  /** Only the subject `allowed` may use the ports, unless it is null. */
  Flow(String allowed) {
    this.allowed = allowed;
  }

  static String id(String port) {
    return UUID.nameUUIDFromBytes(port.getBytes(StandardCharsets.UTF_8)).toString();
  }

  int unconfirmed() {
    return offered.size() + onLoan.get();
  }

  ProcessGroup rootGroup() {
    return standIn(ProcessGroup.class, (method, arguments) -> switch (method) {
      case "isRootGroup" -> true;
      case "findInputPort" -> arguments[0].equals(id(INPUT)) ? port(INPUT) : null;
      case "findOutputPort" -> arguments[0].equals(id(OUTPUT)) ? port(OUTPUT) : null;
      default -> throw new UnsupportedOperationException(method);
    });
  }

  private PublicPort port(String name) {
    FlowFileQueue queue = standIn(FlowFileQueue.class, (isFull, none) -> full && refusals.incrementAndGet() > 0);
    Connection connection = standIn(Connection.class, (getFlowFileQueue, none) -> queue);
    return standIn(PublicPort.class, (method, arguments) -> switch (method) {
      case "isValid", "isRunning" -> true;
      case "getIdentifier" -> id(name);
      case "getYieldPeriod" -> 1000L;
      case "getConnections" -> name.equals(INPUT) ? Set.of(connection) : Set.of();
      case "checkUserAuthorization" ->
          new StandardPortAuthorizationResult(allowed == null || allowed.equals(arguments[0]), "not in the policy");
      case "receiveFlowFiles", "transferFlowFiles" -> {
        if (method.equals("receiveFlowFiles") != name.equals(INPUT)) {
          throw new IllegalStateException("the port has the other direction");
        }
        yield transact(name, (Peer) arguments[0], (ServerProtocol) arguments[1]);
      }
      default -> throw new UnsupportedOperationException(method);
    });
  }

  private int transact(String port, Peer peer, ServerProtocol protocol) throws Exception {
    ProcessContext context = standIn(
        ProcessContext.class, (getAvailableRelationships, none) -> full ? Set.of() : Set.of(Relationship.ANONYMOUS));
    ProcessSession session = standIn(ProcessSession.class, new Session());
    try {
      return port.equals(INPUT)
          ? protocol.receiveFlowFiles(peer, context, session, protocol.getPreNegotiatedCodec())
          : protocol.transferFlowFiles(peer, context, session, protocol.getPreNegotiatedCodec());
    } catch (Exception error) {
      session.rollback();
      throw error;
    }
  }

  /** The protocol classes are done with one FlowFile before they ask for the next. */
  private final class Session implements Methods {
    private final List<Commands.Packet> taken = new ArrayList<>();
    private final List<Commands.Packet> made = new ArrayList<>();
    private Commands.Packet current;

    @Override
    @SuppressWarnings("unchecked")
    public Object call(String method, Object[] arguments) throws Exception {
      switch (method) {
        case "get" -> {
          onLoan.incrementAndGet();
          if ((current = offered.poll()) == null) {
            onLoan.decrementAndGet();
            return null;
          }
          taken.add(current);
        }
        case "read" -> ((InputStreamCallback) arguments[1]).process(new ByteArrayInputStream(current.content()));
        case "create" -> current = new Commands.Packet(new HashMap<>(), new byte[0]);
        case "importFrom" ->
            current = new Commands.Packet(current.attributes(), ((InputStream) arguments[0]).readAllBytes());
        case "putAllAttributes" -> current.attributes().putAll((Map<String, String>) arguments[1]);
        case "transfer" -> made.add(current);
        case "remove" -> {}
        case "commit", "commitAsync" -> {
          stored.addAll(made);
          clear();
        }
        case "rollback" -> {
          for (int index = taken.size() - 1; index >= 0; index--) {
            offered.addFirst(taken.get(index));
          }
          clear();
        }
        case "getProvenanceReporter" -> {
          return standIn(ProvenanceReporter.class, (any, ignored) -> null);
        }
        default -> throw new UnsupportedOperationException(method);
      }
      return flowFile(current);
    }

    private void clear() {
      onLoan.addAndGet(-taken.size());
      taken.clear();
      made.clear();
    }
  }

  private static FlowFile flowFile(Commands.Packet packet) {
    return standIn(FlowFile.class, (method, arguments) -> switch (method) {
      case "getAttributes" -> packet.attributes();
      case "getAttribute" -> packet.attributes().get(arguments[0]);
      case "getSize" -> (long) packet.content().length;
      default -> throw new UnsupportedOperationException(method);
    });
  }

  private interface Methods {
    Object call(String method, Object[] arguments) throws Exception;
  }

  /** NiFi's interfaces have up to hundreds of methods, of which the protocol classes call a few. */
  private static <T> T standIn(Class<T> type, Methods methods) {
    return type.cast(Proxy.newProxyInstance(
        type.getClassLoader(), new Class<?>[] {type}, (self, method, arguments) -> switch (method.getName()) {
          case "toString" -> type.getSimpleName();
          case "hashCode" -> System.identityHashCode(self);
          case "equals" -> self == arguments[0];
          default -> methods.call(method.getName(), arguments);
        }));
  }
}
