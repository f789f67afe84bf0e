"""Both engines between real servers: Kafka, PostgreSQL and S3, started as the system tests start them."""

import hashlib
import json
import subprocess
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import median
from string import Template

import java
from harness import files, process
from harness.flink import JVM_FLAGS, Flink
from harness.group import Group
from harness.process import BenchError, Command, Process
from harness.results import check_tallies, figure
from harness.sql_suite import CHECKPOINT_SECONDS, FLINK_OPTIONS
from harness.table import Peer, Row, Verdict, faster
from harness.weir import Weir
from kafka import ARTIFACTS, QUIET, Broker
from postgres import Postgres
from s3 import S3, S3Folder

HOME = files.ROOT / "bench/kafka"
FLINK_CONNECTORS = (
    ("org.apache.flink:flink-sql-connector-kafka:5.0.0-2.2",),
    ("org.apache.flink:flink-connector-jdbc-postgres:4.1.0-2.2", "org.postgresql:postgresql:42.7.7"),
)
FLINK_S3 = "org.apache.flink:flink-s3-fs-presto:2.2.0"
PARTITIONS = 4
BIDS = 8_000_000
WARM_UP_BIDS = 2_000_000
RATE = 10_000
WARM_UP_SECONDS = 15
MEASURED_SECONDS = 20
WEIR_LINGER_MS = "0.5"  # its default
FLINK_LINGERS_MS = ("0", "1")  # Java's client takes no fraction, and the better one counts

Engine = Callable[[Path, Command], Process]
"""Starts job.sql in a folder, with some options."""


def start_weir(weir: Weir, folder: Path, options: Command) -> Process:
    return Process([weir.build / "weir", "run", "job.sql", "-Dexecution.checkpointing.interval=1s", *options], folder)


def start_flink(folder: Path, options: Command) -> Process:
    (folder / "plugins").mkdir()
    (folder / "plugins/s3").symlink_to(Path(java.class_path([FLINK_S3])).parent)
    environment = {
        "JAVA_OPTS": f"{JVM_FLAGS} -Djava.io.tmpdir={folder}",
        "FLINK_JARS": ":".join(map(java.class_path, FLINK_CONNECTORS)),
        "FLINK_PLUGINS_DIR": str(folder / "plugins"),
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_REGION": "us-east-1",
    }
    home = files.ROOT / "bench/flink"
    own = [*FLINK_OPTIONS, f"-Dexecution.checkpointing.interval={CHECKPOINT_SECONDS}s"]
    return Process([home / "flink-java", home / "RunSql.java", *own, *options, "job.sql"], folder, env=environment)


@contextmanager
def running(engine: Engine, script: str, names: dict[str, str], checkpoints: S3Folder | None) -> Iterator[Process]:
    with files.scratch() as folder:
        (folder / "job.sql").write_text(Template((HOME / script).read_text()).substitute(names))
        options = {"parallelism.default": "2", "execution.runtime-mode": "streaming"}
        options["execution.checkpointing.dir"] = checkpoints.url if checkpoints else f"file://{folder}/checkpoints"
        options |= checkpoints.options if checkpoints else {}
        with engine(folder, [f"-D{key}={value}" for key, value in options.items()]) as job:
            yield job


@contextmanager
def broker() -> Iterator[Broker]:
    try:
        with files.scratch() as folder, Broker(folder, java_flags=("-Xmx1g", "-XX:TieredStopAtLevel=4")) as kafka:
            yield kafka
    except (java.JavaError, subprocess.CalledProcessError, RuntimeError) as error:
        raise BenchError(f"a server failed: {error}") from error


def load(kafka: Broker, mode: str, topic: str, *arguments: str | int) -> Command:
    class_path = java.class_path(ARTIFACTS, [HOME / "Load.java"])
    flags = ["-XX:+UseSerialGC", "-Xms1g", "-Xmn800m", QUIET]
    return ["java", *flags, "-cp", class_path, "Load", mode, kafka.address, topic, *arguments]


@dataclass(frozen=True)
class Pipeline:
    kafka: Broker
    postgres: Postgres
    s3: S3
    bids: str

    def run(self, engine: Engine, count: int) -> str:
        """Over the first `count` bids. Gives the CPU time, and a tally of the results."""
        database, output = self.postgres.new_database(), self.kafka.create_topic(partitions=PARTITIONS)
        database.execute(
            "CREATE TABLE totals (auction bigint, starts timestamp(3), bids bigint, total bigint, highest bigint, "
            "PRIMARY KEY (auction, starts))"
        )
        names = {"servers": self.kafka.address, "input": self.bids, "output": output}
        names["ends"] = ";".join(f"partition:{number},offset:{count // PARTITIONS}" for number in range(PARTITIONS))
        names["database"] = database.options("totals", {"sink.buffer-flush.max-rows": 5000})
        with running(engine, "pipeline.sql", names, self.s3.new_folder()) as job:
            cpu_seconds = job.wait().cpu_seconds
        stored = database.rows("SELECT auction, starts::text, bids, total, highest FROM totals")
        rows = sorted(tuple(row.values()) for row in stored)
        if rows != sorted(tuple(json.loads(value).values()) for value in self.kafka.values(output)):
            raise BenchError("the topic and the table hold different results")
        if (counted := sum(row["bids"] for row in stored)) != count:
            raise BenchError(f"the results count {counted} of {count} bids")
        checksum = int.from_bytes(hashlib.sha256(repr(rows).encode()).digest()[:6])
        return f"cpu_seconds {cpu_seconds:.3f} results {len(rows)} checksum {checksum}"


def pipeline_cpu(weir: Weir, flink: Flink) -> list[Row]:
    with broker() as kafka, files.scratch() as folder, closing(Postgres()) as postgres, closing(S3(folder)) as s3:
        pipeline = Pipeline(kafka, postgres, s3, kafka.create_topic(partitions=PARTITIONS))
        process.run(load(kafka, "bids", pipeline.bids, PARTITIONS, BIDS), folder)
        outputs = [pipeline.run(partial(start_weir, weir), BIDS) for _ in range(weir.repeat)]
        whole = flink.recall_or_run("kafka pipeline", lambda _: pipeline.run(start_flink, BIDS))
        start = flink.recall_or_run("kafka pipeline's start", lambda _: pipeline.run(start_flink, WARM_UP_BIDS))
    check_tallies([*outputs, *([whole.output] if whole else [])])
    peer = None
    if whole and start:
        seconds = figure(whole.output, "cpu_seconds") - figure(start.output, "cpu_seconds")
        peer = Peer(seconds / (BIDS - WARM_UP_BIDS) * 1e9, whole.reused)
    nanos = median(figure(output, "cpu_seconds") for output in outputs) / BIDS * 1e9
    return [faster("kafka pipeline, CPU per record", nanos, peer, 5, "ns")]


def relay(kafka: Broker, engine: Engine | None, linger: str = WEIR_LINGER_MS) -> str:
    """Without an engine, the records are read from the topic that they are sent to."""
    partitions = 2 if engine else 1
    names = {"servers": kafka.address, "input": kafka.create_topic(partitions=partitions), "linger": linger}
    names["output"] = kafka.create_topic() if engine else names["input"]
    command = load(
        kafka, "latency", names["input"], partitions, names["output"], RATE, WARM_UP_SECONDS, MEASURED_SECONDS
    )
    with files.scratch() as folder:
        if not engine:
            return process.run(command, folder).output
        with running(engine, "relay.sql", names, None) as job, Process(command, folder) as sender:
            return sender.wait(beside=job).output


def relay_latency(weir: Weir, flink: Flink) -> list[Row]:
    with broker() as kafka:
        direct = relay(kafka, None)
        relay(kafka, partial(start_weir, weir))  # Whoever came first would otherwise meet a broker that is not warm.
        output = relay(kafka, partial(start_weir, weir))
        runs = (relay(kafka, start_flink, linger) for linger in FLINK_LINGERS_MS)
        peer = flink.recall_or_run("kafka relay", lambda _: min(runs, key=lambda run: figure(run, "p99_ms")))

    def row(share: str) -> Row:
        theirs = Peer(figure(peer.output, f"{share}_ms"), peer.reused) if peer else None
        return faster(f"kafka to kafka, latency {share}", figure(output, f"{share}_ms"), theirs, 2, "ms")

    floor = Row("kafka alone, one hop, p99", Verdict.NOT_JUDGED, flink=f"{figure(direct, 'p99_ms'):.3g} ms")
    return [row("p99"), replace(row("p50"), target="-", verdict=Verdict.NOT_JUDGED), floor]


GROUP = Group(
    "kafka",
    f"Both engines run the scripts of bench/kafka. Weir checkpoints every second, Flink every {CHECKPOINT_SECONDS} s. "
    f"Weir's CPU time is its whole process over {BIDS:,} records; Flink's leaves out that of a run over the first "
    f"{WARM_UP_BIDS:,}, and so its start and warm-up. Latency is from producer to consumer at {RATE:,} records/s, with "
    f"linger.ms at {WEIR_LINGER_MS} for Weir and the better of {' and '.join(FLINK_LINGERS_MS)} for Flink, in one run "
    f"of {MEASURED_SECONDS} s after {WARM_UP_SECONDS} s of warm-up.",
    {"kafka-cpu": pipeline_cpu, "kafka-latency": relay_latency},
)
