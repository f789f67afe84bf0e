"""How long a record takes from a paced source to a sink across a partition by key."""

from functools import partial
from statistics import median

from harness.flink import Flink
from harness.group import Group
from harness.results import check_tallies, figure
from harness.table import Peer, Row, faster
from harness.weir import Weir

BUFFER_TIMEOUTS_MS = (1, 0, 100)


def latency(weir: Weir, flink: Flink, *, rate: int) -> list[Row]:
    peers = [run for timeout in BUFFER_TIMEOUTS_MS if (run := flink.run("latency", rate, timeout))]
    outputs = [run.output for run in weir.run_repeatedly("latency", "--rate", rate)]
    # The records carry clock readings, so only their number can agree.
    check_tallies([*(run.output for run in peers), *outputs], names=("results",))
    p99s = [Peer(figure(run.output, "p99_ms"), run.reused) for run in peers]
    best = min(p99s, key=lambda peer: peer.value, default=None)
    p99 = median(figure(output, "p99_ms") for output in outputs)
    return [faster(f"latency p99, {rate:,} records/s", p99, best, 3, "ms")]


GROUP = Group(
    "latency",
    "Weir has its default settings; Flink has no checkpoints, and the best of buffer timeouts 0, 1 and 100 ms.",
    {"latency-100k": partial(latency, rate=100_000), "latency-1m": partial(latency, rate=1_000_000)},
)
