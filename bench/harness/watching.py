"""What an open dashboard and a scraper cost the job that they watch."""

import re
import threading
from contextlib import suppress
from statistics import median
from urllib.request import urlopen

from harness import files
from harness.flink import Flink
from harness.group import Group
from harness.process import BenchError, Finished, Process
from harness.results import check_tallies
from harness.state import ALTERNATING_RUNS
from harness.table import Row, at_most
from harness.weir import Weir

WORKLOAD = ("tumbling", "--events", 300_000_000, "--keys", 1_000_000)
PAUSE_SECONDS = 1  # half of the dashboard's, and a fifteenth of Prometheus's usual one


def _get(url: str) -> str:
    with urlopen(url) as reply:
        return str(reply.read().decode())


def _watch(url: str, has_ended: threading.Event, rounds: list[str]) -> None:
    with suppress(OSError):  # The job ends at some point.
        job = re.findall(r"\w{32}", _get(f"{url}/jobs"))[0]
        while not has_ended.wait(PAUSE_SECONDS if rounds else 0):
            rounds.append("".join(_get(f"{url}/{path}") for path in (f"jobs/{job}", f"jobs/{job}/vitals", "metrics")))


def _run_watched(weir: Weir) -> Finished:
    has_ended = threading.Event()
    rounds: list[str] = []
    with files.scratch() as folder, Process(weir.command(*WORKLOAD, options=["--http", "127.0.0.1:0"]), folder) as job:
        while not (found := re.search(r"the dashboard is at (\S+)\n", job.messages())):
            job.keep_running(0.005)
        threading.Thread(target=_watch, args=(found[1], has_ended, rounds), daemon=True).start()
        run = job.wait()
    has_ended.set()
    if not rounds or "weir_operator_rows_in_total" not in rounds[-1]:
        raise BenchError("the job ended before its figures were read")
    return run


def overhead(weir: Weir, _: Flink) -> list[Row]:
    pairs = [(_run_watched(weir), weir.run(*WORKLOAD)) for _ in range(ALTERNATING_RUNS)]
    check_tallies(run.output for pair in pairs for run in pair)
    watched, alone = (median(run.cpu_seconds for run in runs) for runs in zip(*pairs, strict=True))
    return [at_most("added CPU time of a dashboard and a scraper", (watched / alone - 1) * 100, 2, "%")]


GROUP = Group(
    "watching",
    "Each second, a client asks for what the dashboard's job page does, and for /metrics. The time is Weir's alone.",
    {"watched": overhead},
)
