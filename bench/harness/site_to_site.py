"""Weir's site-to-site client against NiFi's, both sending the same packets to Weir's server, which counts them."""

import os
import random
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import median

from harness import files, nodes, process
from harness.flink import JVM_FLAGS, Flink
from harness.group import Group
from harness.process import BenchError, Command, Process
from harness.results import figure
from harness.table import Peer, Row, Verdict, faster
from harness.weir import Weir

NIFI = (
    "org.slf4j:slf4j-nop:2.0.16",
    "org.slf4j:jcl-over-slf4j:2.0.16",
    "org.apache.nifi:nifi-site-to-site-client:1.28.1",
)
TRANSACTIONS = 4
WARM_UP_RUNS = 2
NUMBER_DIGITS = 8
COUNTING_JOB = f"""
CREATE TABLE packets (content STRING)
WITH ('connector' = 'site-to-site', 'listen' = 'ADDRESS', 'port' = 'in', 'format' = 'raw');
SELECT COUNT(*), SUM(CAST(CHAR_LENGTH(content) AS BIGINT)), SUM(CAST(LEFT(content, {NUMBER_DIGITS}) AS BIGINT))
FROM packets;
"""

Server = Callable[[Weir, str, Path], Command]
"""Gives the command that serves the port "in" at an address, and whose last line is the tally of a Load."""


def bare_port(weir: Weir, address: str, _: Path) -> Command:
    return [weir.build / "bench/counting-port", address]


def job_port(weir: Weir, address: str, folder: Path) -> Command:
    (folder / "count.sql").write_text(COUNTING_JOB.replace("ADDRESS", address))
    return [weir.build / "weir", "run", "count.sql", "-p", 2]


@dataclass(frozen=True)
class Load:
    """Packets that each start with their number."""

    count: int
    size: int
    batch: int
    as_lines: bool
    target: float

    def write(self, folder: Path) -> list[str]:
        """Returns the arguments that name the packets."""
        filler = "-" + random.Random(1).randbytes(self.size).hex()[: self.size - NUMBER_DIGITS - 1]
        contents = (f"{number:0{NUMBER_DIGITS}}{filler}" for number in range(self.count))
        if self.as_lines:
            (folder / "lines.txt").write_text("\n".join(contents))
            return ["--lines", "lines.txt"]
        for number, content in enumerate(contents):
            (folder / str(number)).write_text(content)
        return [str(number) for number in range(self.count)]

    def tally(self) -> list[int]:
        return [self.count, self.count * self.size, sum(range(self.count))]


SMALL = Load(count=1_000_000, size=100, batch=10_000, as_lines=True, target=2)
LARGE = Load(count=1_000, size=1 << 20, batch=8, as_lines=False, target=1)


@dataclass(frozen=True)
class Race:
    weir: Weir
    server: Server
    load: Load
    transport: str
    folder: Path
    inputs: list[str]

    @contextmanager
    def fresh_server(self) -> Iterator[str]:
        """Gives its URL, and at the end checks that it has got the load."""
        port = nodes.free_port()
        address = f"127.0.0.1:{port}"
        with (
            files.scratch() as folder,
            Process(self.server(self.weir, address, folder), folder, env={"XDG_STATE_HOME": str(folder)}) as server,
        ):
            nodes.wait_for("the server's port", lambda: nodes.is_listening(port))
            yield f"http://{address}/nifi"
            last_line = "".join(server.stop().output.splitlines()[-1:])
        if [int(number) for number in re.findall(r"\b\d+\b", last_line)] != self.load.tally():
            raise BenchError(f"the server counted {last_line}, and not {self.load.tally()}")

    def median_seconds(self, client: Callable[[list[str]], list[float]]) -> float:
        """The client sends the load to each of some fresh servers in turn, and gives the times."""
        with ExitStack() as servers:
            urls = [servers.enter_context(self.fresh_server()) for _ in range(WARM_UP_RUNS + self.weir.repeat)]
            return median(client(urls)[WARM_UP_RUNS:])

    def weirs_client(self, urls: list[str]) -> list[float]:
        send: Command = [self.weir.build / "weir", "site-to-site", "send"]
        link: Command = ["--transport", self.transport, "--transactions", TRANSACTIONS]
        batch: Command = ["--batch-count", self.load.batch, "--batch-size", "64MB", "--batch-duration", "1min"]
        return [process.run([*send, url, "in", *self.inputs, *link, *batch], self.folder).seconds for url in urls]

    def nifis_client(self, urls: list[str]) -> list[float]:
        """One JVM makes all runs."""

        def tool(name: str, *words: str | Path) -> str:
            return process.run([files.ROOT / "tools" / name, *words], self.folder).output.strip()

        class_path = tool("compile-java", tool("maven-classpath", *NIFI), files.ROOT / "bench/nifi/SendPackets.java")
        arguments: Command = [self.transport.upper(), TRANSACTIONS, self.load.batch, ",".join(urls), *self.inputs]
        run = process.run(["java", *JVM_FLAGS.split(), "-cp", class_path, "SendPackets", *arguments], self.folder)
        return [figure(line, "send_ms") / 1000 for line in run.output.splitlines()]


def send(weir: Weir, _: Flink, *, load: Load, transport: str, server: Server = bare_port) -> list[Row]:
    with files.scratch() as folder:
        race = Race(weir, server, load, transport, folder, load.write(folder))
        os.sync()  # Writing back later would slow down whichever client runs then.
        theirs = race.median_seconds(race.nifis_client)
        ours = race.median_seconds(race.weirs_client)
    name = f"site-to-site, {transport}, {load.count:,} packets of {load.size:,} bytes"
    return [faster(name, ours, Peer(theirs, reused=False), load.target)]


def send_to_job(weir: Weir, flink: Flink) -> list[Row]:
    """The job is the bottleneck, so this is no test of the clients."""
    [row] = send(weir, flink, load=SMALL, transport="raw", server=job_port)
    return [replace(row, name=f"{row.name}, into a job", target="-", verdict=Verdict.NOT_JUDGED)]


GROUP = Group(
    "site-to-site",
    f"The peer is NiFi's client in a warm JVM, with a median too. Both send {TRANSACTIONS} transactions at a time to "
    "Weir's server on the same cores.",
    {
        "small-raw": partial(send, load=SMALL, transport="raw"),
        "small-http": partial(send, load=SMALL, transport="http"),
        "large-raw": partial(send, load=LARGE, transport="raw"),
        "large-http": partial(send, load=LARGE, transport="http"),
        "into-job": send_to_job,
    },
)
