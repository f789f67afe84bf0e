"""What durable state costs: checkpoints, state beyond the memory budget, restores and simulation."""

from functools import partial
from pathlib import Path
from statistics import median

from harness import files, process
from harness.flink import Flink
from harness.group import Group, race
from harness.process import BenchError, Command, Finished, Process
from harness.results import check_tallies
from harness.table import Row, at_least, at_most
from harness.weir import REPORT, Report, Weir

ALTERNATING_RUNS = 9
MEMORY_BUDGET = "taskmanager.memory.managed.size"


def overhead(weir: Weir, _: Flink, *, name: str, events: int) -> list[Row]:
    workload: Command = [name, "--events", events, "--keys", 1_000_000]
    on: list[Finished] = []
    off: list[Finished] = []
    for _round in range(ALTERNATING_RUNS):
        run, report = weir.run_with_report(*workload)
        report.periodic_checkpoints(at_least=1)
        on.append(run)
        off.append(weir.run(*workload, options=["-D", "execution.checkpointing.interval=0"]))
    check_tallies(run.output for run in on + off)
    added = median(run.cpu_seconds for run in on) / median(run.cpu_seconds for run in off) - 1
    return [at_most(f"checkpoints' added CPU time, {name}", added * 100, 10, "%")]


def trickle(weir: Weir, _: Flink) -> list[Row]:
    def cost(keys: int) -> tuple[float, float]:
        # Long enough that the last four checkpoints come well after the fill, also on a slow day.
        report = weir.run_with_report("trickle", "--keys", keys, "--seconds", 12)[1]
        last = report.periodic_checkpoints(at_least=4)[-4:]
        return median(each.duration_ms for each in last), median(each.written_bytes for each in last) / 1024

    small_ms, small_kib = cost(100_000)
    large_ms, large_kib = cost(5_000_000)
    # With 50 times the state, "alike" is at most twice the cost; 5 ms more allows for the jitter of a disk sync.
    return [
        at_most(f"trickle, checkpoint time at 5M keys (100k: {small_ms:.1f} ms)", large_ms, 2 * small_ms + 5, "ms"),
        at_most(f"trickle, checkpoint size at 5M keys (100k: {small_kib:.0f} KiB)", large_kib, 2 * small_kib, "KiB"),
    ]


def slow_sink(weir: Weir, _: Flink) -> list[Row]:
    report = weir.run_with_report("slowsink", "--seconds", 8)[1]
    report.periodic_checkpoints(at_least=1)
    return [at_most("slowsink, longest checkpoint", max(each.duration_ms for each in report.checkpoints), 1000, "ms")]


def big_state(weir: Weir, flink: Flink) -> list[Row]:
    # Flink needs minutes even at this budget, and a smaller one would leave RocksDB no room to work.
    events, keys, budget_mib = 12_800_000, 6_400_000, 64
    budget = f"{MEMORY_BUDGET}={budget_mib}m"
    peer = flink.run("bigstate", events, keys, f"-D{budget}", checkpoints=True)
    runs = weir.run_repeatedly("bigstate", "--events", events, "--keys", keys, options=["-D", budget])
    return [
        race(f"bigstate, {keys:,} keys in {budget_mib} MiB", runs, peer, 2),
        at_most("bigstate, peak anonymous memory", max(run.peak_anonymous_mib for run in runs), budget_mib, "MiB"),
    ]


def restore(weir: Weir, _: Flink) -> list[Row]:
    def fill(*options: str | Path) -> Report:
        command = weir.command("fill", "--keys", 10_000_000, options=["-D", f"{MEMORY_BUDGET}=8g", *REPORT, *options])
        with files.scratch() as folder, Process(command, folder) as job:
            job.wait_for_line("filled")
            job.stop()
            return Report.read(folder)

    def restore_seconds(savepoint: Path) -> float:
        milliseconds = fill("--from", savepoint).restore_ms
        if not milliseconds:
            raise BenchError("the run from the savepoint reported no restore")
        return milliseconds / 1000

    with files.scratch() as kept:
        fill("--savepoint", kept / "savepoint")
        seconds = median(restore_seconds(kept / "savepoint") for _ in range(weir.repeat))
    return [at_most("restore, 10M entries of 100 bytes", seconds, 2, "s")]


def simulate(weir: Weir, _: Flink) -> list[Row]:
    seeds = 1000
    command: Command = [weir.build / "weir", "simulate", weir.build / "examples/taxi_revenue.so", "--seeds", seeds]
    with files.scratch() as folder:
        run = process.run([*command, "--", "--input", files.trips(weir.build, 200), "--output", "out"], folder)
    if run.output.splitlines()[-1:] != [f"{seeds} passed, 0 failed"]:
        raise BenchError(f"not all {seeds} seeds passed: {run.output[-500:]}")
    return [at_least("simulate, seeds per CPU minute", seeds / run.cpu_seconds * 60, 1000, "seeds")]


GROUP = Group(
    "state",
    "In bigstate, Flink has RocksDB with the same budget, and both engines checkpoint incrementally every second.",
    {
        "overhead-tumbling": partial(overhead, name="tumbling", events=200_000_000),
        "overhead-rolling": partial(overhead, name="rolling", events=150_000_000),
        "trickle": trickle,
        "slowsink": slow_sink,
        "bigstate": big_state,
        "restore": restore,
        "simulate": simulate,
    },
)
