"""DataStream work that keeps state for each key or window, the Table API, and typed JSON input."""

from functools import partial

from harness.flink import Flink
from harness.group import Group, race
from harness.sql_suite import FULL_EVENTS, Input, table_files
from harness.table import Row
from harness.weir import Weir

FLOOR = 5
KEYS = 100_000


def _measure(name: str, events: int, weir: Weir, flink: Flink) -> list[Row]:
    peer = flink.run(name, events, KEYS)
    runs = weir.run_repeatedly(name, "--events", events, "--keys", KEYS)
    return [race(f"{name}, {events // 10**6}M events", runs, peer, FLOOR)]


def _json(weir: Weir, flink: Flink) -> list[Row]:
    folder = table_files(weir.build, "bid", "json", Input(FULL_EVENTS, 2000, 2))
    peer = flink.run("json", folder)
    return [race("json, 2.2 GB", weir.run_repeatedly("json", "--input", folder), peer, FLOOR)]


_MILLIONS = {"timers": 20, "sessions": 10, "medians": 20, "window-join": 10, "interval-join": 6, "table": 40}

GROUP = Group(
    "keyed",
    f"{KEYS:,} keys. Flink runs without checkpoints, and Weir with one a second.",
    {**{name: partial(_measure, name, millions * 10**6) for name, millions in _MILLIONS.items()}, "json": _json},
)
