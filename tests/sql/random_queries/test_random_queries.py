"""Random queries over random tables give what SQLite gives, in batch mode and as a folded changelog.

WEIR_SEEDS is the number of seeds and WEIR_FIRST_SEED the first. A failure shows the smallest query that fails alone.
"""

import os
from pathlib import Path
from random import Random

import pytest

from engine import Setup, check_and_narrow
from oracle import Oracle, Relation
from queries import Queries
from tables import Tables
from timed_queries import TimedQueries

FIRST_SEED = int(os.environ.get("WEIR_FIRST_SEED", "0"))
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("WEIR_SEEDS", "4")))
QUERIES_IN_A_JOB = 12


class Trial:
    """Every fourth seed has a table of several batches, and little memory for state."""

    def __init__(self, family: str, seed: int, folder: Path) -> None:
        self.random = Random(f"{family} {seed}")
        self.oracle = Oracle()
        self.folder = folder
        self.tables = Tables(self.random, self.oracle, folder)
        self.is_large = seed % 4 == 3
        self.sizes = [self.random.randint(8, 30) for _ in range(3)] + [self.random.choice([0, 1, 3])]
        self.sizes += [self.random.randint(2100, 5000)] * self.is_large

    def untimed_tables(self) -> list[Relation]:
        return [self.random.choice([self.tables.plain, self.tables.changing])(size) for size in self.sizes]

    def check(self, queries: list[Relation], modes: tuple[str, str]) -> None:
        for mode, parallelism in zip(modes, self.random.sample([1, 3], 2), strict=True):
            options = [f"weir.batch-size={self.random.choice([100, 2048] if self.is_large else [1, 3, 8, 2048])}"]
            if self.is_large:
                options.append("taskmanager.memory.managed.size=1m")
            if self.random.random() < 0.3:
                options.append("execution.checkpointing.interval=20ms")
            if self.random.random() < 0.5:
                options.append("table.optimizer.distinct-agg.split.enabled=true")
            check_and_narrow(queries, self.oracle, Setup(mode, parallelism, tuple(options)), self.folder)

    def draw(self, queries: Queries) -> list[Relation]:
        return [queries.query(self.random.randint(1, 4)) for _ in range(QUERIES_IN_A_JOB)]


@pytest.mark.parametrize("seed", SEEDS)
def test_queries_in_both_modes(seed: int, tmp_path: Path) -> None:
    trial = Trial("both", seed, tmp_path)
    queries = Queries(trial.random, trial.oracle, trial.untimed_tables(), batch_only=False)
    trial.check(trial.draw(queries), ("batch", "streaming"))


@pytest.mark.parametrize("seed", SEEDS)
def test_queries_that_need_bounded_input(seed: int, tmp_path: Path) -> None:
    trial = Trial("batch", seed, tmp_path)
    queries = Queries(trial.random, trial.oracle, trial.untimed_tables(), batch_only=True)
    trial.check([*trial.draw(queries), queries.attempt(lambda: queries.sorted(1))], ("batch", "batch"))


@pytest.mark.parametrize("seed", SEEDS)
def test_event_time_queries(seed: int, tmp_path: Path) -> None:
    trial = Trial("time", seed, tmp_path)
    streams = [trial.tables.timed(size) for size in trial.sizes]
    queries = TimedQueries(trial.random, trial.oracle, streams, trial.tables.versioned(25))
    trial.check(trial.draw(queries), ("batch", "streaming"))
