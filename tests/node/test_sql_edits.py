"""An edited SQL script whose operators look alike gets each one's own state, or is refused."""

import json
from collections.abc import Sequence
from pathlib import Path

import pytest

from driver import STREAMING, Weir, committed, rows_in

TABLES = """CREATE TABLE numbers (n BIGINT, k AS MOD(n, 2)) WITH ('connector' = 'datagen', 'rows-per-second' = '{rate}',
  'fields.n.kind' = 'sequence', 'fields.n.start' = '0', 'fields.n.end' = '2999');
CREATE TABLE a (k BIGINT, total BIGINT) WITH ('connector' = 'filesystem', 'path' = 'a', 'format' = 'debezium-json');
CREATE TABLE b WITH ('path' = 'b') LIKE a;
"""
THIRDS = "SELECT k, COUNT(*) FROM numbers WHERE MOD(n, 3) = 0 GROUP BY k"
FIFTHS = "SELECT k, COUNT(*) FROM numbers WHERE MOD(n, 5) = 0 GROUP BY k"
APART = [f"INSERT INTO a {THIRDS}", f"INSERT INTO b {FIFTHS}"]
UNITED = [f"INSERT INTO a {THIRDS} UNION ALL {FIFTHS}"]


def write_script(weir: Weir, inserts: Sequence[str], rate: int) -> None:
    weir.write("job.sql", TABLES.format(rate=rate) + ";\n".join(inserts))


def stop_midway(weir: Weir, inserts: Sequence[str]) -> Path:
    write_script(weir, inserts, rate=50)
    running = weir.start("run", "job.sql", *STREAMING, "-D", "execution.checkpointing.interval=20ms")
    return running.wait_until(lambda: committed(weir.folder / "a")).stop().expect(0).savepoint()


def totals(folder: Path) -> list[int]:
    changes = rows_in(folder)
    rows = [json.dumps(change["after"]) for change in changes if change["after"]]
    for change in changes:
        if change["before"]:
            rows.remove(json.dumps(change["before"]))
    return sorted(json.loads(row)["total"] for row in rows)


@pytest.mark.parametrize(
    ("before", "after", "in_a", "in_b"),
    [(APART, APART[::-1], [500, 500], [300, 300]), (UNITED, UNITED, [300, 300, 500, 500], [])],
    ids=["two tables, reordered", "one table"],
)
def test_equal_groups_keep_their_own_state(
    weir: Weir, before: list[str], after: list[str], in_a: list[int], in_b: list[int]
) -> None:
    savepoint = stop_midway(weir, before)
    write_script(weir, after, rate=1_000_000)
    weir.run("run", "job.sql", *STREAMING, "--from", savepoint).expect(0)
    assert (totals(weir.folder / "a"), totals(weir.folder / "b")) == (in_a, in_b)


@pytest.mark.parametrize(
    ("before", "after"),
    [(UNITED, [f"INSERT INTO a {FIFTHS} UNION ALL {THIRDS}"]), (APART, APART[1:])],
    ids=["swapped", "removed"],
)
def test_equal_groups_never_get_each_others_state(weir: Weir, before: list[str], after: list[str]) -> None:
    savepoint = stop_midway(weir, before)
    write_script(weir, after, rate=1_000_000)
    refusal = weir.run("run", "job.sql", *STREAMING, "--from", savepoint)
    assert ".name(" not in refusal.expect(2, "dropped  group of numbers", "--allow-dropped-state").err
