"""Where the benchmarks keep things: generated input, which is cached, and scratch folders, which are not."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness.process import Command, Process, run

ROOT = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").resolve() / "weir-bench"


@contextmanager
def scratch() -> Iterator[Path]:
    """An empty folder in the cache: /tmp may be held in memory, which would flatter checkpoints."""
    CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="scratch-", dir=CACHE) as folder:
        yield Path(folder)


def words(build: Path, bytes_per_file: int) -> Path:
    """A folder with two files of text."""
    folder = CACHE / f"words-{bytes_per_file}"
    for seed in (1, 2):
        _generate([build / "bench/generate-words", bytes_per_file, seed], folder / f"part-{seed}.txt")
    return folder


def trips(build: Path, count: int) -> Path:
    """One CSV file of taxi trips."""
    file = CACHE / f"trips-{count}.csv"
    _generate([build / "bench/generate-trips", count, 1], file)
    return file


def sql_table(build: Path, *recipe: str | int) -> Path:
    """A folder with one table of the SQL suite. `recipe` is what generate-table takes before the folder."""
    table = CACHE / "-".join(map(str, recipe))
    if not table.exists():
        with scratch() as folder:
            (folder / "table").mkdir()
            run([build / "bench/generate-table", *recipe, "table"], folder)
            os.sync()  # Writing back later would slow down whichever engine runs then.
            (folder / "table").rename(table)
    for file in table.iterdir():
        _warm(file)
    return table


def _generate(command: Command, file: Path) -> None:
    """Leaves `file` whole and in the page cache."""
    if not file.exists():
        with (
            scratch() as folder,
            (folder / "part").open("wb") as part,
            Process(command, folder, stdout=part) as process,
        ):
            process.wait()
            file.parent.mkdir(exist_ok=True)
            (folder / "part").rename(file)
    _warm(file)


def _warm(file: Path) -> None:
    """So that the engine that runs first does not pay for the disk."""
    with file.open("rb") as content:
        while content.read(1 << 20):
            pass
