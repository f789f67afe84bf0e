"""Runs a program to its end, and shows all that it said if it fails."""

import subprocess
from pathlib import Path

LONGEST_SECONDS = 600


def output_of(*words: str | Path, cwd: Path | None = None, env: dict[str, str] | None = None, stdin: str = "") -> str:
    ended = subprocess.run(
        words, cwd=cwd, env=env, input=stdin, capture_output=True, text=True, timeout=LONGEST_SECONDS, check=False
    )
    assert ended.returncode == 0, f"{words}\n{ended.stdout}{ended.stderr}"
    return ended.stdout
