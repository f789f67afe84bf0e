"""OVER and the joins that follow time agree with SQLite on seeded random tables."""

import json
import random
import sqlite3
from typing import Any

import pytest

from driver import QUICK_CHECKPOINTS, STREAMING, Weir, Words, rows_in

ROWS = 400
# No row is late. Times repeat in `a` and `b`, and differ in `u`.
TABLE = """CREATE TABLE {name} (id BIGINT, k BIGINT, v BIGINT, ms BIGINT,
  ts AS TO_TIMESTAMP_LTZ(ms, 3), pt AS PROCTIME(),
  WATERMARK FOR ts AS ts - INTERVAL '0.050' SECOND{key})
  WITH ('connector' = 'filesystem', 'path' = '{name}.json', 'format' = 'json');
"""
AGGREGATES = "SUM(v) OVER w, COUNT(v) OVER w, MIN(v) OVER w, MAX(v) OVER w"


def interval(ms: int) -> str:
    return f"INTERVAL '0.{ms:03}' SECOND"


def same(query: str) -> tuple[str, str]:
    return query, query


def over(table: str, window: str, calls: str = AGGREGATES) -> str:
    return f"SELECT id, {calls} FROM {table} WINDOW w AS ({window})"


def interval_join(kind: str, lower: int, upper: int, condition: str) -> tuple[str, str]:
    start = f"SELECT a.id, b.id FROM a {kind} JOIN b ON a.k = b.k {condition} AND "
    ours = [f"a.ts {'-' if ms < 0 else '+'} {interval(abs(ms))}" for ms in (lower, upper)]
    return start + f"b.ts BETWEEN {ours[0]} AND {ours[1]}", start + f"b.ms BETWEEN a.ms + {lower} AND a.ms + {upper}"


def temporal_join(kind: str, condition: str) -> tuple[str, str]:
    query = f"SELECT a.id, u.id FROM a {kind} JOIN {{}} ON a.k = u.k {condition}"
    latest = " AND u.ms = (SELECT MAX(ms) FROM u AS x WHERE x.k = a.k AND x.ms <= a.ms)"
    return query.format("versions FOR SYSTEM_TIME AS OF a.ts AS u"), query.format("versions AS u") + latest


def lookup_join(kind: str, condition: str) -> tuple[str, str]:
    query = f"SELECT a.id, b.id FROM a {kind} JOIN b {{}} ON a.v = b.v {condition}"
    return query.format("FOR SYSTEM_TIME AS OF a.pt"), query.format("")


IN_BATCH = [
    same(over("a", "PARTITION BY k")),
    same(over("a", "PARTITION BY k ORDER BY v")),
    same(over("a", "PARTITION BY k ORDER BY id ROWS BETWEEN 2 FOLLOWING AND 40 FOLLOWING")),
    same(over("a", "ORDER BY id ROWS BETWEEN 5 PRECEDING AND 2 PRECEDING")),
    same(over("a", "ORDER BY v RANGE BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING")),
    same(over("a", "PARTITION BY k ORDER BY v DESC RANGE BETWEEN 3 PRECEDING AND 5 FOLLOWING")),
    same(over("a", "PARTITION BY k ORDER BY v", "RANK() OVER w, DENSE_RANK() OVER w, PERCENT_RANK() OVER w")),
    same(over("a", "PARTITION BY k ORDER BY v", "CUME_DIST() OVER w")),
    same(over("a", "PARTITION BY k ORDER BY v, id", "NTILE(7) OVER w, LEAD(v, 3, id) OVER w, LAG(v) OVER w")),
]
IN_TIME = [
    (over("a", "PARTITION BY k ORDER BY ts"), over("a", "PARTITION BY k ORDER BY ms")),
    (
        over("a", f"PARTITION BY k ORDER BY ts RANGE BETWEEN {interval(6)} PRECEDING AND CURRENT ROW"),
        over("a", "PARTITION BY k ORDER BY ms RANGE BETWEEN 6 PRECEDING AND CURRENT ROW"),
    ),
    (
        over("u", "ORDER BY ts ROWS BETWEEN 30 PRECEDING AND CURRENT ROW"),
        over("u", "ORDER BY ms ROWS BETWEEN 30 PRECEDING AND CURRENT ROW"),
    ),
    (
        over("u", "PARTITION BY k ORDER BY ts", "LAG(v, 2) OVER w"),
        over("u", "PARTITION BY k ORDER BY ms", "LAG(v, 2) OVER w"),
    ),
    tuple(
        f"SELECT id FROM (SELECT id, ROW_NUMBER() OVER (PARTITION BY k, v ORDER BY {order}) AS n FROM a) WHERE n = 1"
        for order in ("ts", "ms, id")
    ),
    ("SELECT id, v FROM a ORDER BY ts, v", "SELECT id, v FROM a"),
    interval_join("INNER", -100, 100, ""),
    interval_join("LEFT", 3, 9, "AND a.v < b.v"),
    interval_join("RIGHT", -9, -3, ""),
    interval_join("FULL", -10, 10, "AND a.v < b.v"),
    temporal_join("INNER", ""),
    temporal_join("LEFT", "AND a.v < u.v"),
    lookup_join("INNER", ""),
    lookup_join("LEFT", "AND a.id > b.id + 200"),
]
# Rows wait in a queue, and in state after a barrier or when the queue is full. A small budget fills it.
CRAMPED = (*STREAMING, "-D", "taskmanager.memory.managed.size=1m", "-D", "weir.batch-size=64")
CASES = [(*queries, ()) for queries in IN_BATCH + IN_TIME]
CASES += [(*queries, mode) for queries in IN_TIME for mode in (STREAMING, CRAMPED)]


def random_rows(seed: str, has_unique_times: bool) -> list[dict[str, int | None]]:
    draw = random.Random(seed)
    return [
        {
            "id": number,
            "k": draw.choice([None, 1, 1, 1, 2, 3, 4]),
            "v": draw.choice([None, *range(20)]),
            "ms": 1000 + (number ^ 7 if has_unique_times else number + draw.randrange(20)),
        }
        for number in range(ROWS)
    ]


def as_text(row: tuple[Any, ...]) -> list[str]:
    return ["NULL" if value is None else f"{value:.9f}" for value in row]


@pytest.mark.parametrize(("ours", "theirs", "mode"), CASES)
def test_agrees_with_sqlite(weir: Weir, ours: str, theirs: str, mode: Words) -> None:
    database = sqlite3.connect(":memory:")
    tables = {name: random_rows(name, name == "u") for name in "abu"}
    tables["versions"] = [row for row in tables["u"] if row["k"] is not None]
    script = ""
    for name, rows in tables.items():
        (weir.folder / f"{name}.json").write_text("".join(json.dumps(row) + "\n" for row in rows))
        script += TABLE.format(name=name, key=", PRIMARY KEY (k) NOT ENFORCED" if name == "versions" else "")
        database.execute(f"CREATE TABLE {name} (id, k, v, ms)")
        database.executemany(f"INSERT INTO {name} VALUES (:id, :k, :v, :ms)", rows)
    expected = database.execute(theirs).fetchall()
    columns = ", ".join(f"c{number} DOUBLE" for number in range(len(expected[0])))
    script += f"CREATE TABLE sink ({columns}) WITH ('connector' = 'filesystem', 'path' = 'out', 'format' = 'json');\n"
    (weir.folder / "job.sql").write_text(f"{script}INSERT INTO sink {ours};\n")
    weir.run("run", "job.sql", "-p", "3", *QUICK_CHECKPOINTS, *mode).expect(0)
    assert sorted(as_text(row.values()) for row in rows_in(weir.out)) == sorted(map(as_text, expected))


@pytest.mark.parametrize("parallelism", ["1", "3"])
def test_a_watched_folder_holds_the_watermark_between_its_files(weir: Weir, parallelism: str) -> None:
    def deliver(path: str, *seconds: int) -> None:
        weir.write("next", "".join(f"2024-01-01 00:00:{second:02}\n" for second in seconds))
        (weir.folder / "next").rename(weir.folder / path)

    script = ""
    for name in "ab":
        (weir.folder / name).mkdir()
        script += f"""CREATE TABLE {name} (ts TIMESTAMP(3), WATERMARK FOR ts AS ts) WITH (
          'connector' = 'filesystem', 'path' = '{name}', 'format' = 'csv', 'source.monitor-interval' = '20ms');"""
    script += """CREATE VIEW ticks AS SELECT * FROM a UNION ALL SELECT * FROM b;
      CREATE TABLE sink WITH ('connector' = 'filesystem', 'path' = 'out', 'format' = 'json') AS
      SELECT SECOND(window_start) AS s, COUNT(*) AS n FROM TUMBLE(TABLE ticks, DESCRIPTOR(ts), INTERVAL '10' SECOND)
      GROUP BY window_start, window_end;"""
    weir.write("job.sql", script)
    deliver("a/1.csv", 1, 11, 31)
    deliver("b/1.csv", 2, 12)
    running = weir.start("run", "job.sql", "-p", parallelism, *QUICK_CHECKPOINTS)
    running.wait_until(lambda: rows_in(weir.out))
    deliver("b/2.csv", 13, 32)
    running.wait_until(lambda: len(rows_in(weir.out)) > 1).stop().expect(0, " 0 late")
    assert rows_in(weir.out) == [{"s": 0, "n": 2}, {"s": 10, "n": 3}]
