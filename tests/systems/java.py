"""Runs Java programs on other systems' own libraries, and talks to them in lines of JSON."""

import json
import select
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from driver import PATIENCE_SECONDS, SOURCE

QUICK_START = ("-XX:TieredStopAtLevel=1", "-Xshare:auto", "-XX:+UseSerialGC")


class JavaError(Exception):
    """A program's command threw."""


def class_path(artifacts: Sequence[str], sources: Sequence[Path] = ()) -> str:
    """Of the Maven artifacts, each GROUP:ARTIFACT:VERSION, and of the sources compiled against them."""

    def tool(name: str, *words: str | Path) -> str:
        return subprocess.check_output([SOURCE / "tools" / name, *words], text=True).strip()

    libraries = tool("maven-classpath", *artifacts)
    return tool("compile-java", libraries, *sources) if sources else libraries


class Program:
    """It answers each {"command": NAME, ...} with {"result": ...} or {"error": "..."}."""

    def __init__(self, process: "subprocess.Popen[bytes]") -> None:
        self.process = process

    def ask(self, command: str, **arguments: object) -> Any:  # noqa: ANN401
        assert self.process.stdin
        assert self.process.stdout
        self.process.stdin.write(json.dumps({"command": command, **arguments}).encode() + b"\n")
        self.process.stdin.flush()
        if not select.select([self.process.stdout], [], [], PATIENCE_SECONDS)[0]:
            self.process.kill()  # Its late answer would be taken for that of the next command.
            raise TimeoutError(f"no answer to {command}")
        answer = json.loads(self.process.stdout.readline())
        if "error" in answer:
            raise JavaError(answer["error"])
        return answer["result"]


@contextmanager
def program(path: str, main_class: str, *flags: str) -> Iterator[Program]:
    """Its log goes to standard error, which pytest shows with a failure."""
    command = ["java", *QUICK_START, *flags, "-cp", path, main_class]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            yield Program(process)
        finally:
            process.kill()
