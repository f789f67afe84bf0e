"""Runs jobs on a build of Weir, each from a clean start."""

import json
from dataclasses import dataclass
from pathlib import Path

from harness import files, process
from harness.process import BenchError, Command, Finished

REPORT = ("--report", "report.json")


@dataclass(frozen=True)
class Checkpoint:
    duration_ms: float
    written_bytes: int


@dataclass(frozen=True)
class Report:
    """What `weir run --report` wrote."""

    checkpoints: list[Checkpoint]
    restore_ms: float | None

    @staticmethod
    def read(folder: Path) -> "Report":
        """The report of a run in `folder` that had REPORT among its options."""
        report = json.loads((folder / REPORT[1]).read_text())
        checkpoints = [Checkpoint(entry["duration_ms"], entry["written_bytes"]) for entry in report["checkpoints"]]
        return Report(checkpoints, report.get("restore_ms"))

    def periodic_checkpoints(self, at_least: int) -> list[Checkpoint]:
        """All but the one that ends the job."""
        periodic = self.checkpoints[:-1]
        if len(periodic) < at_least:
            raise BenchError(f"the run took {len(periodic)} periodic checkpoints, and the figure needs {at_least}")
        return periodic


@dataclass(frozen=True)
class Weir:
    build: Path
    repeat: int

    def job_command(self, job: str, arguments: Command, options: Command = ()) -> Command:
        """Checkpoints go below the folder in which the command runs."""
        settings = ["-p", "2", "-D", "execution.checkpointing.dir=checkpoints"]
        return [self.build / "weir", "run", self.build / job, *settings, *options, "--", *arguments]

    def command(self, *workload: str | int | Path, options: Command = ()) -> Command:
        """The command for a workload of the streams job: its name, then its arguments."""
        streaming = ["-D", "execution.runtime-mode=streaming", *options]
        return self.job_command("bench/streams.so", ["--workload", *workload], streaming)

    def run(self, *workload: str | int | Path, options: Command = ()) -> Finished:
        with files.scratch() as folder:
            return process.run(self.command(*workload, options=options), folder)

    def tally(self, output: Path, has_changes: bool = False) -> str:
        """The count and checksum of the rows in a folder of JSON lines, from any engine."""
        return process.run([self.build / "bench/tally-rows", "changes" if has_changes else "rows", "."], output).output

    def run_repeatedly(self, *workload: str | int | Path, options: Command = ()) -> list[Finished]:
        return [self.run(*workload, options=options) for _ in range(self.repeat)]

    def run_with_report(self, *workload: str | int | Path, options: Command = ()) -> tuple[Finished, Report]:
        with files.scratch() as folder:
            return process.run(self.command(*workload, options=[*options, *REPORT]), folder), Report.read(folder)
