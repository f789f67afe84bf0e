"""What Weir costs when it has little to do: to start, to wait, to be held up, and to compile a job for."""

import json
import shlex
import subprocess
from pathlib import Path
from statistics import median

from harness import files, process
from harness.flink import Flink
from harness.group import Group
from harness.process import BenchError, Process
from harness.table import Row, at_most
from harness.weir import Weir

HELLO_RUNS = 11
SETTLE_SECONDS = 2
WATCH_SECONDS = 5


def hello(weir: Weir, _: Flink) -> list[Row]:
    def peak_mib() -> float:
        # A child's ru_maxrss starts at its parent's size, so the parent must be a small program and not Python.
        with files.scratch() as folder:
            process.run(["time", "--format=%M", "--output=peak", *weir.command("hello")], folder)
            return int((folder / "peak").read_text()) / 1024

    runs = [weir.run("hello") for _ in range(HELLO_RUNS)]
    if not all(run.output for run in runs):
        raise BenchError("hello printed nothing")
    return [
        at_most("hello, launch to exit", median(run.seconds for run in runs) * 1000, 50, "ms"),
        at_most("hello, peak memory", median(peak_mib() for _ in range(HELLO_RUNS)), 30, "MiB"),
    ]


def idle(weir: Weir, _: Flink) -> list[Row]:
    with files.scratch() as folder, Process(weir.command("idle"), folder) as job:
        job.keep_running(SETTLE_SECONDS)
        before = job.cpu_seconds()
        job.keep_running(WATCH_SECONDS)
        used = job.cpu_seconds() - before
        job.stop()
    return [at_most("idle, share of a core", used / WATCH_SECONDS * 100, 1, "%")]


def flood(weir: Weir, _: Flink) -> list[Row]:
    with files.scratch() as folder, Process(weir.command("flood"), folder, stdout=subprocess.PIPE) as job:
        job.keep_running(SETTLE_SECONDS)
        before = job.anonymous_mib()
        job.keep_running(WATCH_SECONDS)
        growth = job.anonymous_mib() - before
    return [at_most(f"flood, growth in {WATCH_SECONDS} s behind a stalled sink", growth, 1, "MiB")]


def compile_job(weir: Weir, _: Flink) -> list[Row]:
    source = "examples/taxi_revenue.cpp"
    database = weir.build / "compile_commands.json"
    entry = next((entry for entry in json.loads(database.read_text()) if entry["file"].endswith(source)), None)
    if entry is None:
        raise BenchError(f"{database} has no command for {source}")
    command = shlex.split(entry["command"])
    with files.scratch() as folder:
        command[command.index("-o") + 1] = str(folder / "job.o")
        runs = [process.run(command, Path(entry["directory"]), env={"CCACHE_DISABLE": "1"}) for _ in range(weir.repeat)]
    # The aim is "about 5 s", so whatever rounds to 5 meets it.
    return [at_most(f"compile {source}", median(run.seconds for run in runs), 5.5, "s")]


GROUP = Group(
    "footprint",
    f"Weir alone; hello is the median of {HELLO_RUNS} runs.",
    {"hello": hello, "idle": idle, "flood": flood, "compile": compile_job},
)
