"""Compares the rows that the SQL suite gives on both engines."""

from functools import partial
from pathlib import Path

from harness import files
from harness.flink import Flink
from harness.group import Group
from harness.process import BenchError
from harness.results import check_tallies, figure
from harness.sql_suite import QUERIES, Input, Query, quoted, run_on_flink, run_on_weir
from harness.table import Row, Verdict
from harness.weir import Weir

SIZES = ("small", "full")
SMALL_EVENTS = 100_000


def compare(query: Query, size: str, weir: Weir, flink: Flink) -> list[Row]:
    is_updating = query.header["result"] == "updating"
    is_small = size == "small"

    def script(folder: Path, parts: int) -> str:
        # One event in each millisecond makes timestamps unique, so that no result depends on the order of arrival.
        data = Input(SMALL_EVENTS if is_small else query.full_events, 1000, parts)
        output_format = "debezium-json" if is_updating else "json"
        path = quoted(folder / "out")
        return query.script(
            weir.build, data, f"'connector' = 'filesystem', 'path' = '{path}', 'format' = '{output_format}'"
        )

    def tally(folder: Path) -> str:
        return weir.tally(folder / "out", is_updating)

    def tally_of_flink(folder: Path) -> str:
        # With two small files, one of Flink's readers may take both, and the rows of the second are then late.
        parts = 1 if is_small else 2
        mini_batch = "verify" in query.header or ("flink" in query.header and not is_small)
        run_on_flink(script(folder, parts), folder, parallelism=parts, mini_batch=mini_batch)
        return tally(folder)

    peer = flink.recall_or_run(f"rows {query.name} {size}", tally_of_flink)
    if not peer:
        raise BenchError("there are no rows of Flink's to compare with")
    with files.scratch() as folder:
        run_on_weir(weir, script(folder, 2), folder)
        own = tally(folder)
    check_tallies([peer.output, own])
    if figure(own, "results") == 0:
        raise BenchError("both engines gave no rows")
    counts = [f"{figure(output, 'results'):,.0f} rows" for output in (own, peer.output)]
    return [Row(query.name, Verdict.MET, counts[0], "the same", counts[1], reused=peer.reused)]


def group(size: str) -> Group:
    return Group(
        "sql",
        "The rows that each engine's output files leave have the same count and checksum. q12 depends on the clock.",
        {query.name: partial(compare, query, size) for query in QUERIES if query.header["result"] != "clock-dependent"},
    )
