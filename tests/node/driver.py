"""Runs the weir binary in a folder of its own, and reads what it leaves there."""

import json
import os
import re
import resource
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SOURCE = Path(__file__).parents[2]
BUILD = Path(os.environ.get("WEIR_BUILD", SOURCE / "build"))
EXAMPLES = BUILD / "examples"
TEST_JOB = BUILD / "tests/test_job.so"
PATIENCE_SECONDS = 60

Words = Sequence[str | Path]
STREAMING = ("-D", "execution.runtime-mode=streaming")
QUICK_CHECKPOINTS = ("-D", "execution.checkpointing.interval=10ms", "-D", "weir.batch-size=8")


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.002)


def committed(folder: Path) -> list[Path]:
    return sorted(folder.rglob("part-*"))


def lines_in(folder: Path) -> list[str]:
    return sorted(line for file in committed(folder) for line in file.read_text().splitlines())


def rows_in(folder: Path) -> list[Any]:
    return [json.loads(line) for line in lines_in(folder)]


def contents(folder: Path) -> dict[Path, bytes]:
    """Every file below the folder, but the locks, which name a process."""
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and not path.name.endswith("lock")}


@dataclass(frozen=True)
class Ended:
    status: int
    out: str
    err: str

    def expect(self, status: int, *phrases: str) -> "Ended":
        assert self.status == status, self.err
        for phrase in phrases:
            assert phrase in self.err
        return self

    def savepoint(self) -> Path:
        found = re.search("the savepoint is in (.*)", self.err)
        assert found, self.err
        return Path(found[1])

    def set_aside(self) -> Path:
        found = re.search("it is set aside.* --from (.*)", self.err)
        assert found, self.err
        return Path(found[1])


@dataclass(frozen=True)
class Running:
    process: "subprocess.Popen[bytes]"
    out: Path
    err: Path

    def wait_until(self, condition: Callable[[], object]) -> "Running":
        wait_until(lambda: self.process.poll() is not None or condition())
        assert condition(), self.err.read_text()
        return self

    def wait_for_message(self, phrase: str) -> "Running":
        return self.wait_until(lambda: phrase in self.err.read_text())

    def is_frozen(self) -> bool:
        return Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(") ")[2].startswith("T")

    def feed(self, text: str) -> "Running":
        assert self.process.stdin
        self.process.stdin.write(text.encode())
        return self

    def wait(self) -> Ended:
        return Ended(self.process.wait(PATIENCE_SECONDS), self.out.read_text(), self.err.read_text())

    def stop(self, number: int = signal.SIGINT) -> Ended:
        self.process.send_signal(number)
        return self.wait()

    def kill(self) -> Ended:
        return self.stop(signal.SIGKILL)


class Weir:
    """A user's working folder, with a copy of the test job and a state folder."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.folder = root / "work"
        self.state = root / "state/weir"
        self.out = self.folder / "out"
        self.job = self.folder / "job.so"
        self.started: list[Running] = []
        self.wrapper: Words = ()  # a command that becomes weir, in a namespace for example
        self.folder.mkdir()
        shutil.copy(TEST_JOB, self.job)

    def start(
        self, *words: str | Path, stdout: int | None = None, stderr: int | None = None, file_size: int | None = None
    ) -> Running:
        def limit() -> None:
            if file_size is not None:
                resource.setrlimit(resource.RLIMIT_FSIZE, (file_size, file_size))

        out, err = (self.root / f"{len(self.started)}.{stream}" for stream in ("out", "err"))
        with out.open("wb") as out_file, err.open("wb") as err_file:
            process = subprocess.Popen(
                [*self.wrapper, BUILD / "weir", *words],
                bufsize=0,
                cwd=self.folder,
                env={**os.environ, "XDG_STATE_HOME": str(self.state.parent)},
                stdin=subprocess.PIPE,
                stdout=stdout or out_file,
                stderr=stderr or err_file,
                preexec_fn=limit,
            )
        self.started.append(Running(process, out, err))
        return self.started[-1]

    def run(self, *words: str | Path, stdin: str = "") -> Ended:
        running = self.start(*words)
        running.process.communicate(stdin.encode(), PATIENCE_SECONDS)
        return running.wait()

    def freeze_at(
        self, step: str, *words: str | Path, count: int = 1, meanwhile: Callable[[], object] = lambda: None
    ) -> Running:
        """Returns once the process has stopped itself, on reaching the step that often."""
        usual = self.wrapper
        self.wrapper = ["env", f"WEIR_FREEZE_AT={step}", f"WEIR_FREEZE_COUNT={count}", *usual]
        running = self.start(*words)
        self.wrapper = usual
        wait_until(lambda: running.process.poll() is not None or running.is_frozen() or meanwhile())
        assert running.process.returncode is None, running.err.read_text()
        return running

    def start_slowly(self, *words: str | Path, watch: str = "out") -> Running:
        """Starts the test job, and returns once it has committed two checkpoints' output and is far from its end."""
        self.crawl(True)
        before = set(committed(self.folder / watch))

        def checkpoints_with_output() -> set[str]:
            return {file.name.split("-")[2] for file in set(committed(self.folder / watch)) - before}

        return self.start(*words).wait_until(lambda: len(checkpoints_with_output()) >= 2)

    def crash(self, *words: str | Path, watch: str = "out") -> Ended:
        return self.end_midway(signal.SIGKILL, words, watch).expect(-signal.SIGKILL)

    def interrupt(self, *words: str | Path, watch: str = "out") -> Ended:
        return self.end_midway(signal.SIGINT, words, watch).expect(0, "stopped")

    def end_midway(self, number: int, words: Words, watch: str) -> Ended:
        ended = self.start_slowly(*words, watch=watch).stop(number)
        self.crawl(False)
        return ended

    def crawl(self, slowly: bool) -> None:
        marker = self.folder / "slow"
        marker.touch() if slowly else marker.unlink(missing_ok=True)

    def write_lines(self, name: str = "in.txt", count: int = 30_000) -> list[str]:
        """Returns the lines, sorted."""
        lines = [f"{name} {number:05}" for number in range(count)]
        self.write(name, "\n".join(lines) + "\n")
        return lines

    def write(self, name: str, text: str) -> None:
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)

    def edit_job(self) -> None:
        self.job.write_bytes(self.job.read_bytes() + b"\0")

    def run_folder(self) -> Path:
        [folder] = filter(Path.is_dir, self.state.iterdir())
        return folder

    def close(self) -> None:
        for running in self.started:
            running.process.kill()
            running.process.communicate()


def copy(*options: str | Path, source: str = "in.txt", output: str | None = "out") -> Words:
    """The command for the pipeline that copies lines."""
    sink = ["--output", output] if output else []
    return ["run", "job.so", *QUICK_CHECKPOINTS, *options, "--", "--pipeline", "copy", "--input", source, *sink]


def stateful(*options: str | Path, edit: str | None = None, streaming: bool = True) -> Words:
    """The command for the pipeline with windows, a join and timers."""
    arguments = ["--pipeline", "state", "--input", "events.csv", "--output", "out", *(["--edit", edit] if edit else [])]
    return ["run", "job.so", *QUICK_CHECKPOINTS, *(STREAMING if streaming else ()), *options, "--", *arguments]
