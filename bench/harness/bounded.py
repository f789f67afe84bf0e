"""Times bounded queries over files on Weir and DuckDB. A file of bench/sql/bounded is one SELECT that both can read."""

import re
from functools import cache, partial
from pathlib import Path
from statistics import geometric_mean, median

from harness import files, process
from harness.flink import Flink
from harness.group import Group
from harness.process import BenchError, Command
from harness.results import check_tallies, figure
from harness.sql_suite import FULL_EVENTS, Input, Query, definition_of, queries_in, quoted
from harness.table import Peer, Row, faster
from harness.weir import Weir

DATA = Input(FULL_EVENTS, 2000, 2)
_measured: list[tuple[float, float]] = []


@cache
def _duckdb() -> Path:
    return Path(
        process.run([files.ROOT / "tools/conda-package", "duckdb-cli=1.5.1"], files.ROOT).output.strip(), "duckdb"
    )


def _duckdb_view(table: str, path: Path, input_format: str) -> str:
    """It gets the schema too, so that it guesses nothing."""
    columns = re.findall(r"(\w+) (BIGINT|INT|STRING|TIMESTAMP|DECIMAL\(.*?\))", definition_of(table))
    types = ", ".join(f"'{name}': '{kind}'" for name, kind in columns)
    csv_options = """header = false, auto_detect = false, escape = '"'"""
    options = "format = 'newline_delimited'" if input_format == "json" else csv_options
    return f"CREATE VIEW {table} AS FROM read_{input_format}('{quoted(path)}/*', {options}, columns = {{{types}}});"


def _time(weir: Weir, script: str, command: Command) -> tuple[float, list[str]]:
    """The median time of the whole process, and the tally of each run's output."""
    seconds, tallies = [], []
    for _ in range(weir.repeat):
        with files.scratch() as folder:
            (folder / "job.sql").write_text(script)
            (folder / "out").mkdir()
            seconds.append(process.run(command, folder).seconds)
            tallies.append(weir.tally(folder / "out"))
    return median(seconds), tallies


def _measure(query: Query, weir: Weir, _: Flink) -> list[Row]:
    views = [_duckdb_view(table, path, query.format) for table, path in query.tables(weir.build, DATA).items()]
    copy = f"COPY (\n{query.text}) TO 'out/part.json';"
    script = "\n".join(["SET threads = 2; SET preserve_insertion_order = false;", *views, copy])
    peer, expected = _time(weir, script, [_duckdb(), "-bail", "-f", "job.sql"])
    sink = "CREATE TABLE sink WITH ('connector' = 'filesystem', 'path' = 'out', 'format' = 'json') AS"
    command: Command = [weir.build / "weir", "run", "job.sql", "-p", 2, "-Dexecution.checkpointing.dir=checkpoints"]
    own, got = _time(weir, f"{query.definitions(weir.build, DATA)}\n{sink}\n{query.text};", command)
    check_tallies(expected + got)
    if figure(got[0], "results") == 0:
        raise BenchError("both engines gave no rows")
    _measured.append((own, peer))
    return [faster(query.name, own, Peer(peer, False), 1)]


def _summary() -> list[Row]:
    if not _measured:
        return []
    own, peer = map(geometric_mean, zip(*_measured, strict=True))
    return [faster(f"bounded: geometric mean of {len(_measured)}", own, Peer(peer, False), 2)]


GROUP = Group(
    "bounded",
    "The peer is DuckDB on two threads. Both write JSON files, which are compared; each time is a whole process's.",
    {query.name: partial(_measure, query) for kind in ("csv", "json") for query in queries_in("bounded", kind)},
    _summary,
)
