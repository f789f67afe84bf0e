"""Runs real nodes and a real ZooKeeper on free loopback ports, and uses them through the commands and the REST API."""

import http.client
import json
import re
import select
import signal
import socket
import ssl
import subprocess
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import pytest

from driver import PATIENCE_SECONDS, Running, Weir, Words

Json = dict[str, Any]
ANY_PORT = "127.0.0.1:0"
EVENTS = 8000  # A job crawls through them for 40 s, and runs through them in under one.
ENDED = ("FINISHED", "CANCELED", "FAILED")


def needs_namespaces(script: str) -> pytest.MarkDecorator:
    """Skips unless the script works in namespaces of its own. Being root is not enough, as in a container."""
    trial = subprocess.run(["unshare", "--mount", "--net", "sh", "-c", script], capture_output=True, check=False)
    return pytest.mark.skipif(trial.returncode != 0, reason=f"no namespaces here: {trial.stderr.decode().strip()}")


def poll_until(condition: Callable[[], object], describe: Callable[[], object] = str) -> None:
    """For conditions that cost a request."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, f"the condition never came true: {describe()}"
        time.sleep(0.02)


def reserve_address(cleanup: ExitStack) -> str:
    """A server can listen there, again and again, and the system gives the port to nobody else in between."""
    holder = cleanup.enter_context(socket.socket())
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    return f"127.0.0.1:{holder.getsockname()[1]}"


def connect(address: str) -> socket.socket:
    host, port = address.rpartition("/")[2].split(":")
    return socket.create_connection((host, int(port)), PATIENCE_SECONDS)


class Reply(NamedTuple):
    status: int
    text: str
    location: str


def request(
    url: str,
    method: str = "GET",
    body: bytes | None = None,
    headers: dict[str, str] | None = None,
    tls: ssl.SSLContext | None = None,
) -> Reply:
    parts = urlsplit(url)
    connection = (
        http.client.HTTPSConnection(parts.netloc, timeout=PATIENCE_SECONDS, context=tls)
        if tls
        else http.client.HTTPConnection(parts.netloc, timeout=PATIENCE_SECONDS)
    )
    with closing(connection):
        connection.request(method, url.partition(parts.netloc)[2], body, headers or {})
        reply = connection.getresponse()
        return Reply(reply.status, reply.read().decode(), reply.getheader("Location", ""))


@dataclass(frozen=True)
class Node(Running):
    command: Words
    address: str
    url: str  # empty on a TaskManager

    def log(self) -> str:
        return self.err.read_text()

    def workers(self) -> list[int]:
        found = []
        for status in Path("/proc").glob("[0-9]*/status"):
            with suppress(OSError):
                if f"\nPPid:\t{self.process.pid}\n".encode() in status.read_bytes():
                    found.append(int(status.parent.name))
        return found

    def freeze(self) -> None:
        self.process.send_signal(signal.SIGSTOP)

    def wake(self) -> None:
        self.process.send_signal(signal.SIGCONT)


class Cluster:
    """Its nodes share a state folder, and have another working folder than its users."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.cleanup = ExitStack()
        self.hosts = Weir(self.new_folder())
        self.cleanup.callback(self.hosts.close)
        self.nodes: list[Node] = []
        self.options: Words = ()  # for every node
        self.uses_zookeeper = False

    def new_folder(self) -> Path:
        folder = self.root / f"host{len(list(self.root.glob('host*')))}"
        folder.mkdir()
        return folder

    def use(self, zookeeper: "ZooKeeper", session_timeout: str) -> None:
        """For the nodes that start from now on."""
        self.hosts.write(
            "config.yaml",
            f"high-availability:\n  type: zookeeper\n  storageDir: {self.root}/shared\n"
            f"  cluster-id: {self.root.name}\n  zookeeper.quorum: {zookeeper.address}\n"
            f"  zookeeper.client.session-timeout: {session_timeout}\n",
        )
        self.options = ("-c", "config.yaml")
        self.uses_zookeeper = True

    def user(self) -> "User":
        user = User(self)
        self.cleanup.callback(user.close)
        return user

    def node(self, *command: str | Path, wrapper: Words = ()) -> Node:
        self.hosts.wrapper = wrapper
        running = self.hosts.start("node", *self.options, *command)
        self.hosts.wrapper = ()
        greeting = re.compile(r"this node listens at (\S+), with .*?(?:--cluster (\S+))?\n")
        running.wait_until(lambda: greeting.search(running.err.read_text()))
        [(address, url)] = greeting.findall(running.err.read_text())
        self.nodes.append(Node(running.process, running.out, running.err, command, address, url))
        return self.nodes[-1]

    def job_manager(self, *options: str | Path, listen: str = ANY_PORT, http: str = ANY_PORT) -> Node:
        return self.node("--role", "jobmanager", "--listen", listen, "--http", http, *options)

    def restartable_job_manager(self, *options: str | Path) -> Node:
        return self.job_manager(*options, listen=reserve_address(self.cleanup), http=reserve_address(self.cleanup))

    def task_manager(self, slots: int, *options: str | Path, wrapper: Words = ()) -> Node:
        """Returns once it has joined."""
        join = ("--role", "taskmanager") if self.uses_zookeeper else ("--join", self.nodes[0].address)
        node = self.node(*join, "--slots", str(slots), *options, wrapper=wrapper)
        node.wait_for_message("joined the JobManager")
        return node

    def task_managers(self, *slots: int) -> list[Node]:
        return [self.task_manager(count) for count in slots]

    def restart(self, node: Node) -> Node:
        return self.node(*node.command)

    def urls(self) -> list[str]:
        return list(dict.fromkeys(node.url for node in self.nodes if node.url))

    def leader(self) -> Node:
        return self.ask_leader("/overview")[0]

    def get(self, path: str) -> Json:
        return dict(json.loads(self.ask_leader(path)[1].text))

    def ask_leader(self, path: str) -> tuple[Node, Reply]:
        answers: list[tuple[Node, Reply]] = []

        def has_answer() -> bool:
            alive = (node for node in self.nodes if node.url and node.process.poll() is None)
            replies = ((node, request(node.url + path)) for node in alive)
            answers.extend((node, reply) for node, reply in replies if reply.status not in (307, 503))
            return bool(answers)

        poll_until(has_answer)
        assert answers[0][1].status == 200, answers
        return answers[0]

    def close(self) -> None:
        workers = [Path(f"/proc/{pid}/cmdline") for node in self.nodes for pid in node.workers()]
        for node in self.nodes:
            print(f"--- {node.address}\n{node.log()}")
        self.cleanup.close()

        def is_any_left() -> bool:
            for command in workers:
                with suppress(OSError):
                    if b"worker" in command.read_bytes():
                        return True
            return False

        poll_until(lambda: not is_any_left(), lambda: "a worker has outlived its node")


class User(Weir):
    """Its commands go to the cluster, and name every JobManager."""

    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster.new_folder())
        self.cluster = cluster
        self.urls: list[str] = []
        self.options: Words = ()
        (self.folder / "slower").touch()

    def start(
        self, *words: str | Path, stdout: int | None = None, stderr: int | None = None, file_size: int | None = None
    ) -> Running:
        cluster = ("--cluster", ",".join(self.urls or self.cluster.urls()), *self.options)
        return super().start(words[0], *cluster, *words[1:], stdout=stdout, stderr=stderr, file_size=file_size)

    def json(self, *words: str | Path, status: int = 0) -> Json:
        return dict(json.loads(self.run(words[0], "--json", *words[1:]).expect(status).out))

    def submit(self, command: Words) -> "Job":
        """The job crawls until `finish`."""
        self.crawl(True)
        return Job(self, self.run(command[0], "--detach", *command[1:]).expect(0).out.strip())

    def attach(self, command: Words, stdout: int | None = None) -> tuple[Running, "Job"]:
        running = self.start(*command, stdout=stdout)
        announcement = re.compile(r"submitted as job (\w{32})")
        running.wait_until(lambda: announcement.search(running.err.read_text()))
        return running, Job(self, announcement.findall(running.err.read_text())[0])


@dataclass(frozen=True)
class Job:
    user: User
    id: str

    def get(self, path: str = "") -> Json:
        return self.user.cluster.get(f"/jobs/{self.id}{path}")

    def wait_until(self, condition: Callable[[Json], object]) -> Json:
        seen: list[Json] = [{}]

        def is_met() -> object:
            job = seen[0] = self.get()
            result = condition(job)
            assert result or job["state"] not in ENDED, job["failure"] or job["state"]
            return result

        poll_until(is_met, lambda: seen[0])
        return seen[0]

    def wait_for(self, state: str) -> Json:
        return self.wait_until(lambda job: job["state"] == state)

    def progress(self) -> "Job":
        """Returns once it runs, and has checkpointed records that it had not read before."""
        before = self.wait_for("RUNNING")["counters"]["records-in"]
        self.wait_until(lambda job: job["counters"]["records-in"] > before)
        done = self.get("/checkpoints")["counts"]["completed"]
        self.wait_until(lambda _: self.get("/checkpoints")["counts"]["completed"] > done + 1)
        return self

    def finish(self) -> Json:
        self.user.crawl(False)
        return self.wait_for("FINISHED")

    def parallelism(self) -> int:
        return int(max(vertex["parallelism"] for vertex in self.get()["vertices"]))

    def nodes(self) -> list[Node]:
        """Those that run its tasks."""
        ids = {name.rpartition("-")[0] for vertex in self.get()["vertices"] for name in vertex["taskmanagers"]}
        return [node for node in self.user.cluster.nodes if node.address in ids and node.process.poll() is None]


class Gateway:
    """Forwards its own port to another, as a NAT does. While it is cut, it drops all that it gets."""

    def __init__(self, cluster: Cluster, inside: str) -> None:
        self.inside = inside
        self.server = cluster.cleanup.enter_context(socket.create_server(("127.0.0.1", 0)))
        self.outside = f"127.0.0.1:{self.server.getsockname()[1]}"
        self.forwarded = 0
        self.is_cut = False
        cluster.cleanup.callback(self.close)
        threading.Thread(target=self.serve, daemon=True).start()

    def close(self) -> None:
        with suppress(OSError):
            self.server.shutdown(socket.SHUT_RDWR)

    def serve(self) -> None:
        with suppress(OSError):
            while True:
                threading.Thread(target=self.forward, args=(self.server.accept()[0],), daemon=True).start()

    def forward(self, outer: socket.socket) -> None:
        with suppress(OSError), outer, connect(self.inside) as inner:
            while data := (source := select.select([outer, inner], [], [])[0][0]).recv(1 << 16):
                if not self.is_cut:
                    (inner if source is outer else outer).sendall(data)
                    self.forwarded += len(data)


class ZooKeeper:
    def __init__(self, folder: Path) -> None:
        self.cleanup = ExitStack()
        self.address = reserve_address(self.cleanup)
        self.config = folder / "zoo.cfg"
        host, port = self.address.split(":")
        self.config.write_text(
            f"dataDir={folder}\nclientPortAddress={host}\nclientPort={port}\nadmin.enableServer=false\n"
            "tickTime=100\nmaxSessionTimeout=120000\nforceSync=no\npreAllocSize=64\n"
        )
        self.start()

    def start(self) -> None:
        frugal = ("-Xmx128m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData")
        server = ("-cp", "/usr/share/java/zookeeper.jar", "org.apache.zookeeper.server.ZooKeeperServerMain")
        log = self.config.with_name("log")
        with log.open("ab") as out:
            self.process = subprocess.Popen(["java", *frugal, *server, self.config], stdout=out, stderr=out)
        self.cleanup.callback(self.kill)
        poll_until(lambda: self.process.poll() is not None or self.is_serving())
        assert self.process.poll() is None, log.read_text()

    def is_serving(self) -> bool:
        with suppress(OSError), connect(self.address) as link:
            link.settimeout(1)
            link.sendall(b"srvr")
            return b"Zookeeper version" in link.recv(100)
        return False

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()
