"""Runs the workloads of flink/Streams.java, or recalls what an earlier run of them printed."""

import json
import shlex
from dataclasses import dataclass
from pathlib import Path

from harness import files, process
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
        """None if Flink is not to run and nothing is saved for these arguments."""
        key = shlex.join(word.name if isinstance(word, Path) else str(word) for word in arguments)
        key += " with checkpoints" if checkpoints else ""
        if key in self._outputs:
            return FlinkRun(self._outputs[key], reused=True)
        if not self._enabled:
            return None

        home = files.ROOT / "bench/flink"
        with files.scratch() as folder:
            command = [home / "flink-java", home / "Streams.java", *arguments]
            if checkpoints:
                command.append(f"-Dexecution.checkpointing.dir=file://{folder}/checkpoints")
            # Flink keeps RocksDB's files in the temporary folder, and leaves a large jar there.
            output = process.run(command, folder, env={"JAVA_OPTS": f"{JVM_FLAGS} -Djava.io.tmpdir={folder}"}).output
        if self._results_file:
            self._outputs[key] = output
            self._results_file.write_text(json.dumps(self._outputs, indent=2) + "\n")
        return FlinkRun(output, reused=False)
