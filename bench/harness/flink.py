"""Runs work on Flink, or recalls what an earlier run of it printed."""

import json
import shlex
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from harness import files, process
from harness.process import Command, Finished
from harness.results import figure

JVM_FLAGS = "-XX:+UseParallelGC -Xms8g -Xmx8g -Xmn600m -XX:+UseTransparentHugePages"


@dataclass(frozen=True)
class FlinkRun:
    output: str
    reused: bool

    @property
    def seconds(self) -> float:
        """The job's time, without the start of the JVM and the cluster."""
        return figure(self.output, "job_ms") / 1000


class Flink:
    def __init__(self, *, enabled: bool, results_file: Path | None) -> None:
        self._enabled = enabled
        self._results_file = results_file
        self._outputs: dict[str, str] = {}
        if results_file and results_file.exists():
            self._outputs = json.loads(results_file.read_text())

    def run(self, *arguments: str | int | Path, checkpoints: bool = False) -> FlinkRun | None:
        """A workload of Streams.java. None if Flink is not to run and nothing is saved for these arguments."""
        key = shlex.join(word.name if isinstance(word, Path) else str(word) for word in arguments)
        key += " with checkpoints" if checkpoints else ""

        def run_in(folder: Path) -> str:
            options = [f"-Dexecution.checkpointing.dir=file://{folder}/checkpoints"] if checkpoints else []
            return run_java("Streams.java", [*arguments, *options], folder).output

        return self.recall_or_run(key, run_in)

    @property
    def is_available(self) -> bool:
        return self._enabled

    def recall_or_run(self, key: str, run_in: Callable[[Path], str]) -> FlinkRun | None:
        """`run_in` runs Flink in an empty folder, and returns the output that is kept under `key`."""
        if key in self._outputs:
            return FlinkRun(self._outputs[key], reused=True)
        if not self._enabled:
            return None
        with files.scratch() as folder:
            output = run_in(folder)
        if self._results_file:
            self._outputs[key] = output
            self._results_file.write_text(json.dumps(self._outputs, indent=2) + "\n")
        return FlinkRun(output, reused=False)


def run_java(program: str, arguments: Command, folder: Path) -> Finished:
    """Runs a program of bench/flink."""
    home = files.ROOT / "bench/flink"
    # Flink keeps RocksDB's files in the temporary folder, and leaves a large jar there.
    flags = f"{JVM_FLAGS} -Djava.io.tmpdir={folder}"
    return process.run([home / "flink-java", home / program, *arguments], folder, env={"JAVA_OPTS": flags})
