"""Times the SQL suite on both engines."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import geometric_mean, mean, median

from harness import files, sql_results
from harness.flink import Flink, FlinkRun
from harness.group import Group
from harness.process import Finished
from harness.results import figure
from harness.sql_suite import CHECKPOINT_SECONDS, NEXMARK, QUERIES, SHOP, Input, Query, run_on_flink, run_on_weir
from harness.table import Peer, Row, Verdict, faster
from harness.weir import Report, Weir

GOAL = 20


@dataclass(frozen=True)
class Figures:
    seconds: float
    peak_mib: float
    flink: FlinkRun | None
    seconds_with_flinks_checkpoints: float | None


_measured: dict[Query, Figures] = {}


def _time_flink(query: Query, script: str, folder: Path) -> str:
    run = run_on_flink(script, folder, parallelism=2, mini_batch="flink" in query.header)
    return f"{run.output}peak_mib {run.peak_resident_mib:.0f}\n"


def _time_weir(weir: Weir, script: str, checkpoint_seconds: float) -> tuple[Finished, Report]:
    with files.scratch() as folder:
        return run_on_weir(weir, script, folder, checkpoint_seconds), Report.read(folder)


def _run_with_checkpoints(weir: Weir, script: str, seconds: float, wanted: int) -> tuple[float, int]:
    """Shortens the interval until `wanted` checkpoints come before the last one, or they run back to back."""
    for share in (1, 0.7, 0.4, 0.05):
        run, report = _time_weir(weir, script, share * seconds / (wanted + 1))
        if len(report.checkpoints) > wanted:
            break
    return run.seconds, len(report.checkpoints) - 1


def _measure(query: Query, weir: Weir, flink: Flink) -> list[Row]:
    if flink.is_available and query.header["result"] != "clock-dependent":
        sql_results.compare(query, "small", weir, flink)
    script = query.script(weir.build, Input(query.full_events, 2000, 2), "'connector' = 'blackhole'")
    peer = flink.recall_or_run(f"time {query.name}", partial(_time_flink, query, script))
    runs = [_time_weir(weir, script, CHECKPOINT_SECONDS)[0] for _ in range(weir.repeat)]
    seconds, peak_mib = median(run.seconds for run in runs), median(run.peak_resident_mib for run in runs)
    row = faster(
        query.name, seconds, Peer(peer.seconds, peer.reused) if peer else None, 8 if query.format == "csv" else 10
    )
    row = replace(row, weir=f"{row.weir}, {peak_mib:,.0f} MiB")
    matched = None
    if peer:
        # Flink cannot have completed more than one checkpoint in each interval.
        wanted = int(peer.seconds // CHECKPOINT_SECONDS)
        matched, completed = _run_with_checkpoints(weir, script, seconds, wanted)
        shortfall = f" with {completed} of {wanted} checkpoints" if completed < wanted else ""
        row = replace(row, flink=f"{row.flink}, {figure(peer.output, 'peak_mib'):,.0f} MiB")
        row = replace(row, ratio=f"{row.ratio} ({peer.seconds / matched:.1f}x{shortfall})")
    if query.format == "csv":
        _measured[query] = Figures(seconds, peak_mib, peer, matched)
    return [row]


def _means(suite: str, queries: list[Query], factor: float) -> tuple[list[Row], float | None]:
    """Returns the rows, and the mean ratio if there is one."""
    measured = [_measured[query] for query in queries if query in _measured]
    if not measured:
        return [], None
    name = f"{suite}: geometric mean of {len(measured)}"
    seconds = geometric_mean(figures.seconds for figures in measured)
    peers = [figures.flink for figures in measured if figures.flink]
    if len(peers) < len(measured):
        return [faster(name, seconds, None, factor)], None
    reused = any(peer.reused for peer in peers)
    flink = Peer(geometric_mean(peer.seconds for peer in peers), reused)
    matched = geometric_mean(filter(None, (figures.seconds_with_flinks_checkpoints for figures in measured)))
    flink_mib = Peer(mean(figure(peer.output, "peak_mib") for peer in peers), reused)
    with_checkpoints = faster(f"{suite}: with Flink's checkpoints", matched, flink, factor)
    rows = [
        faster(name, seconds, flink, factor),
        replace(with_checkpoints, target="-", verdict=Verdict.NOT_JUDGED),
        faster(f"{suite}: mean peak memory", mean(figures.peak_mib for figures in measured), flink_mib, 4, "MiB"),
    ]
    return rows, flink.value / seconds


def _summary() -> list[Row]:
    rows, ratio = _means("nexmark", NEXMARK, GOAL)
    # Work that Weir was not tuned on must come within a quarter of that.
    return rows + _means("shop", SHOP, round(0.75 * (ratio or GOAL), 1))[0]


GROUP = Group(
    "sql",
    "Both engines run the same scripts over the same files into a blackhole, "
    f"with a checkpoint every {CHECKPOINT_SECONDS} s. "
    "The ratio in brackets is from one more run, in which Weir completes as many as Flink, or says so. "
    "The means are over the CSV queries. Each query's rows are first compared on a small input.",
    {query.name: partial(_measure, query) for query in QUERIES},
    _summary,
)
