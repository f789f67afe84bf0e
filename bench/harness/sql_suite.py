"""The queries of bench/sql, and how each engine runs one.

A query's header has these lines:
  -- reads: TABLE...                                its input tables
  -- result: append | updating | clock-dependent    how its rows are compared
  -- scale: FACTOR                                  optional: its input as a multiple of the usual size
  -- flink: mini-batch                              optional: Flink is faster with that
  -- verify: mini-batch                             optional: Flink needs that to write a correct changelog
"""

import re
from dataclasses import dataclass
from pathlib import Path
from string import Template

from harness import files, flink, process
from harness.process import Command, Finished
from harness.weir import REPORT, Weir

HOME = files.ROOT / "bench/sql"
FULL_EVENTS = 10_000_000
CHECKPOINT_SECONDS = 5
SEED = 1

FLINK_OPTIONS = (
    "-Dstate.backend.type=hashmap",
    "-Dpipeline.object-reuse=true",
    "-Dtaskmanager.memory.managed.size=512m",
    "-Drestart-strategy.type=none",
    "-Dtable.exec.mini-batch.allow-latency=2s",
    "-Dtable.exec.mini-batch.size=50000",
)


@dataclass(frozen=True)
class Input:
    events: int
    events_per_second: int
    parts: int


class Query:
    """One file with one input format, named q5 (CSV) or q5:json."""

    def __init__(self, file: Path, input_format: str) -> None:
        self.name = file.stem if input_format == "csv" else f"{file.stem}:{input_format}"
        self.format = input_format
        self.text = file.read_text()
        self.header: dict[str, str] = dict(re.findall(r"^-- (\w+): (.*)$", self.text, re.MULTILINE))
        self.full_events = round(FULL_EVENTS * float(self.header.get("scale", 1)))

    def tables(self, build: Path, data: Input) -> dict[str, Path]:
        return {table: table_files(build, table, self.format, data) for table in self.header["reads"].split()}

    def definitions(self, build: Path, data: Input) -> str:
        return "\n".join(
            Template(definition_of(table)).substitute(path=quoted(path), format=self.format)
            for table, path in self.tables(build, data).items()
        )

    def script(self, build: Path, data: Input, sink: str) -> str:
        return f"{self.definitions(build, data)}\n{Template(self.text).substitute(sink=sink)}"


def table_files(build: Path, table: str, input_format: str, data: Input) -> Path:
    """Generates them if they are missing."""
    return files.sql_table(build, table, input_format, data.events, data.events_per_second, data.parts, SEED)


def definition_of(table: str) -> str:
    return (HOME / f"tables/{table}.sql").read_text()


def quoted(path: Path) -> str:
    """For the inside of a SQL string."""
    return str(path).replace("'", "''")


def queries_in(folder: str, input_format: str = "csv") -> list[Query]:
    return [Query(file, input_format) for file in sorted(HOME.glob(f"{folder}/*.sql"), key=lambda f: int(f.stem[1:]))]


NEXMARK = [*queries_in("queries"), *(Query(HOME / f"queries/{name}.sql", "json") for name in ("q0", "q5"))]
SHOP = queries_in("shop")
QUERIES = NEXMARK + SHOP


def run_on_flink(script: str, folder: Path, *, parallelism: int, mini_batch: bool, mode: str = "streaming") -> Finished:
    options = [*FLINK_OPTIONS, f"-Dtable.exec.mini-batch.enabled={str(mini_batch).lower()}"]
    job = write_job(script, folder, parallelism, mode)
    return flink.run_java("RunSql.java", [*options, *job], folder)


def run_on_weir(weir: Weir, script: str, folder: Path, checkpoint_seconds: float = CHECKPOINT_SECONDS) -> Finished:
    """Leaves a report in `folder`."""
    job = write_job(script, folder, 2, "streaming", checkpoint_seconds)
    return process.run([weir.build / "weir", "run", *REPORT, *job], folder)


def write_job(
    script: str, folder: Path, parallelism: int, mode: str, checkpoint_seconds: float = CHECKPOINT_SECONDS
) -> Command:
    """Returns the options and the file name that both engines get."""
    folder.mkdir(exist_ok=True)
    (folder / "job.sql").write_text(script)
    return [
        f"-Dparallelism.default={parallelism}",
        f"-Dexecution.runtime-mode={mode}",
        "-Dexecution.checkpointing.mode=EXACTLY_ONCE",
        f"-Dexecution.checkpointing.interval={round(checkpoint_seconds * 1000)}ms",
        f"-Dexecution.checkpointing.dir=file://{folder}/checkpoints",
        "job.sql",
    ]
