"""Times SQL where its suite does not go: real sinks, other sizes and layouts of input, other modes, and a cluster."""

from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

from harness import files, process
from harness.flink import Flink
from harness.group import Group
from harness.nodes import cluster
from harness.process import BenchError, Command
from harness.results import check_tallies, figure
from harness.sql_suite import QUERIES, Input, queries_in, quoted, run_on_flink, write_job
from harness.table import Peer, Row, faster
from harness.weir import Weir

FLOOR = 5
_QUERIES = {query.name: query for query in QUERIES + queries_in("wide")}


@dataclass(frozen=True)
class Case:
    query: str
    """Its result only appends, and does not depend on the order of arrival."""
    events: int = 4_000_000
    parts: int = 2
    parallelism: int = 2
    mode: str = "streaming"
    flink_mode: str = "streaming"
    """Flink's SQL has no automatic mode, and its batch mode fails on sessions and on OVER a range of time."""
    output_format: str = "json"
    across_nodes: bool = False

    def script(self, weir: Weir, folder: Path) -> str:
        return _QUERIES[self.query].script(weir.build, Input(self.events, 2000, self.parts), self._sink(folder / "out"))

    def tally(self, weir: Weir, folder: Path) -> str:
        if self.output_format == "json":
            return weir.tally(folder / "out")
        # The engines quote CSV differently, so Weir turns it into JSON first.
        definition = _QUERIES[self.query].text.partition(";")[0].replace("$sink", self._sink(folder / "out"))
        copy = "CREATE TABLE copy WITH ('connector' = 'filesystem', 'path' = 'copy', 'format' = 'json')"
        job = write_job(f"{definition};\n{copy} AS SELECT * FROM sink;", folder / "converted", 2, "automatic")
        process.run([weir.build / "weir", "run", *job], folder / "converted")
        return weir.tally(folder / "converted/copy")

    def _sink(self, path: Path) -> str:
        return f"'connector' = 'filesystem', 'path' = '{quoted(path)}', 'format' = '{self.output_format}'"


CASES = {
    "to-json": Case("q0"),
    "to-csv": Case("q0", output_format="csv"),
    "tiny": Case("s8", events=1000, parts=1),
    "large": Case("w2", events=100_000_000),
    "many-files": Case("q2", parts=1000),
    "one-file": Case("q2", parts=1),
    "wide-rows": Case("w1", events=1_000_000),
    "skew": Case("w2", events=10_000_000),
    "long-keys": Case("w3"),
    "parallelism-1": Case("q11", parts=1, parallelism=1),
    "parallelism-4": Case("q11", parallelism=4),
    "parallelism-16": Case("q11", parallelism=16),
    "nodes": Case("q11", across_nodes=True),
    "automatic-windows": Case("s8", mode="automatic", flink_mode="batch"),
    "automatic-sessions": Case("q11", mode="automatic"),
    "automatic-over": Case("s1", mode="automatic"),
    "automatic-join": Case("s2", mode="automatic", flink_mode="batch"),
}


def _on_flink(case: Case, weir: Weir, folder: Path) -> str:
    script = case.script(weir, folder)
    run = run_on_flink(script, folder, parallelism=case.parallelism, mini_batch=False, mode=case.flink_mode)
    return run.output + case.tally(weir, folder)


def _on_weir(case: Case, weir: Weir, target: Command) -> tuple[float, str]:
    with files.scratch() as folder:
        job = write_job(case.script(weir, folder), folder, case.parallelism, case.mode)
        return process.run([weir.build / "weir", "run", *target, *job], folder).seconds, case.tally(weir, folder)


def _measure(name: str, case: Case, weir: Weir, flink: Flink) -> list[Row]:
    peer = flink.recall_or_run(f"wide {name}", partial(_on_flink, case, weir))
    with ExitStack() as stack:
        target: Command = ()
        if case.across_nodes:
            nodes = stack.enter_context(cluster(weir))
            nodes.start_job_manager()
            for _each in range(2):
                nodes.start_task_manager(1)
            target = nodes.address()
        seconds, tallies = zip(*(_on_weir(case, weir, target) for _ in range(weir.repeat)), strict=True)
    check_tallies([*tallies, peer.output] if peer else tallies)
    if figure(tallies[0], "results") == 0:
        raise BenchError("the query gave no rows")
    return [faster(f"{name} ({case.query})", median(seconds), Peer(peer.seconds, peer.reused) if peer else None, FLOOR)]


GROUP = Group(
    "wide",
    "Both engines write files, whose rows are compared after every run. Flink always runs in one process.",
    {name: partial(_measure, name, case) for name, case in CASES.items()},
)
