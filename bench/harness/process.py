"""Starts a program, measures it from outside, and ends it whatever happens."""

import os
import re
import select
import shlex
import signal
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Self

Command = Sequence[str | int | Path]

TIME_LIMIT_SECONDS = 600
SAMPLE_SECONDS = 0.02


class BenchError(Exception):
    """A run failed or gave a wrong result, so its workload has no figure."""


@dataclass(frozen=True)
class Finished:
    """What a program printed and what it cost."""

    output: str
    seconds: float
    cpu_seconds: float
    peak_anonymous_mib: float
    peak_resident_mib: float


class Process:
    """A running program. Leaving the `with` block kills it and its children, if it has not ended."""

    def __init__(
        self,
        command: Command,
        folder: Path,
        *,
        env: Mapping[str, str] | None = None,
        stdout: int | IO[bytes] | None = None,
    ) -> None:
        """Runs `command` in `folder`. Its output is collected unless `stdout` sends it elsewhere."""
        self._words = [str(word) for word in command]
        self._output = tempfile.TemporaryFile()  # noqa: SIM115
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        self._peak_anonymous_mib = 0.0
        self._start = time.perf_counter()
        self._child = subprocess.Popen(
            self._words,
            cwd=folder,
            env={**os.environ, **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=stdout or self._output,
            stderr=self._errors,
            process_group=0,
        )
        self._exit_event = os.pidfd_open(self._child.pid)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._child.returncode is None:
            os.killpg(self._child.pid, signal.SIGKILL)
        with self._child, self._output, self._errors:
            os.close(self._exit_event)

    def kill(self) -> None:
        """Kills the program alone, as kill -9 does."""
        os.kill(self._child.pid, signal.SIGKILL)

    def messages(self) -> str:
        """What it has written to standard error so far."""
        return _text(self._errors)

    def anonymous_mib(self) -> float:
        """Resident memory that no file backs. A process that is exiting has none."""
        found = re.search(r"^RssAnon:\s*(\d+) kB", self._proc("status"), re.MULTILINE)
        return int(found[1]) / 1024 if found else 0.0

    def cpu_seconds(self) -> float:
        """User and system time of all threads so far."""
        user, system = self._proc("stat").rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def keep_running(self, seconds: float) -> None:
        """Lets time pass in which the program must not end."""
        if self._ends_within(seconds):
            raise self._error("ended too early")

    def wait_for_line(self, line: str) -> None:
        while line not in _text(self._output).splitlines():
            self._check_time_limit()
            self.keep_running(SAMPLE_SECONDS)

    def wait(self, beside: "Process | None" = None) -> Finished:
        """Waits for a successful end, until which the program `beside` it must go on."""
        while not self._ends_within(SAMPLE_SECONDS):
            if beside:
                beside.keep_running(0)
            self._check_time_limit()
            self._peak_anonymous_mib = max(self._peak_anonymous_mib, self.anonymous_mib())
        seconds = time.perf_counter() - self._start
        _, status, usage = os.wait4(self._child.pid, 0)
        self._child.returncode = os.waitstatus_to_exitcode(status)
        if self._child.returncode != 0:
            raise self._error(f"ended with status {self._child.returncode}")
        cpu_seconds = usage.ru_utime + usage.ru_stime
        return Finished(_text(self._output), seconds, cpu_seconds, self._peak_anonymous_mib, usage.ru_maxrss / 1024)

    def stop(self) -> Finished:
        """Asks the program to stop and waits for a successful end."""
        os.kill(self._child.pid, signal.SIGTERM)
        return self.wait()

    def _ends_within(self, seconds: float) -> bool:
        return bool(select.select([self._exit_event], [], [], seconds)[0])

    def _check_time_limit(self) -> None:
        if time.perf_counter() - self._start > TIME_LIMIT_SECONDS:
            raise self._error(f"took more than {TIME_LIMIT_SECONDS} s")

    def _proc(self, name: str) -> str:
        return Path(f"/proc/{self._child.pid}/{name}").read_text()

    def _error(self, what: str) -> BenchError:
        printed = _text(self._output)[-500:] + _text(self._errors)[-3000:]
        return BenchError(f"{shlex.join(self._words)} {what}\n{printed}".rstrip())


def run(command: Command, folder: Path, *, env: Mapping[str, str] | None = None) -> Finished:
    with Process(command, folder, env=env) as process:
        return process.wait()


def _text(file: IO[bytes]) -> str:
    """Reads a file without moving the offset at which the program writes."""
    return os.pread(file.fileno(), os.fstat(file.fileno()).st_size, 0).decode(errors="replace")
