"""Starts the nodes of a cluster, and a ZooKeeper, on loopback ports."""

import json
import re
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from harness import files, process
from harness.process import BenchError, Command, Process
from harness.weir import Weir

T = TypeVar("T")
PATIENCE_SECONDS = 60


def wait_for(what: str, look: Callable[[], T | None]) -> T:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (found := look()):
        if time.monotonic() > deadline:
            raise BenchError(f"waited in vain for {what}")
        time.sleep(0.004)
    return found


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as free:
        return int(free.getsockname()[1])


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@dataclass
class Node:
    process: Process

    def logged(self, pattern: str) -> str:
        """Waits for a line of the log, and returns the pattern's group."""
        return str(wait_for(f"a node to log '{pattern}'", lambda: re.search(pattern, self.process.messages()))[1])


@dataclass
class ZooKeeper:
    port: int

    def sessions(self) -> int | None:
        """Nothing while it does not serve."""
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port), timeout=1) as link:
            link.sendall(b"dump")
            if "Sessions with Ephemerals" in (answer := link.makefile().read()):
                return len(re.findall(r"^0x[0-9a-f]+:$", answer, re.MULTILINE))
        return None


@dataclass
class Cluster:
    weir: Weir
    folder: Path
    stack: ExitStack
    options: list[str] = field(default_factory=list)
    """Of the nodes that start from now on."""
    urls: list[str] = field(default_factory=list)
    join: Command = ()

    def start_zookeeper(self, session_ms: int) -> ZooKeeper:
        server = ZooKeeper(free_port())
        settings = {"tickTime": 100, "dataDir": self.folder / "zookeeper", "clientPortAddress": "127.0.0.1"}
        settings |= {"clientPort": server.port, "admin.enableServer": "false", "4lw.commands.whitelist": "dump"}
        (self.folder / "zoo.cfg").write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
        main = "org.apache.zookeeper.server.ZooKeeperServerMain"
        self.stack.enter_context(
            Process(["java", "-cp", "/usr/share/java/zookeeper.jar", main, "zoo.cfg"], self.folder)
        )
        wait_for("ZooKeeper", lambda: server.sessions() is not None)
        for option in (
            "type=zookeeper",
            f"zookeeper.quorum=127.0.0.1:{server.port}",
            f"zookeeper.client.session-timeout={session_ms}ms",
            f"storageDir={self.folder}/storage",
        ):
            self.options += ["-D", f"high-availability.{option}"]
        return server

    def start_job_manager(self) -> Node:
        node = self._start("--role", "jobmanager", "--http", "127.0.0.1:0")
        self.urls.append(node.logged(r"--cluster (\S+)"))
        if "high-availability.type=zookeeper" not in self.options:
            self.join = ["--join", node.logged(r"listens at (\S+),")]
        node.logged("(joined the JobManager)")
        return node

    def start_task_manager(self, slots: int) -> Node:
        node = self._start("--role", "taskmanager", "--slots", slots, *self.join)
        node.logged("(joined the JobManager)")
        return node

    def run(self, *workload: str | int | Path, options: Command = ()) -> process.Finished:
        return process.run(self.weir.command(*workload, options=[*self.address(), *options]), self.folder)

    def submit(self, *workload: str | int | Path) -> str:
        return self.run(*workload, options=["--detach"]).output.strip()

    def command(self, *words: str | int) -> Command:
        return [self.weir.build / "weir", *words, *self.address()]

    def status(self, job: str) -> dict[str, Any]:
        return dict(json.loads(process.run(self.command("status", job, "--json"), self.folder).output))

    def address(self) -> list[str]:
        return ["--cluster", ",".join(self.urls)]

    def _start(self, *words: str | int | Path) -> Node:
        command: Command = [self.weir.build / "weir", "node", "--listen", "127.0.0.1:0", *words, *self.options]
        return Node(self.stack.enter_context(Process(command, self.folder, env={"XDG_STATE_HOME": str(self.folder)})))


@contextmanager
def cluster(weir: Weir) -> Iterator[Cluster]:
    with files.scratch() as folder, ExitStack() as stack:
        yield Cluster(weir, folder, stack)
