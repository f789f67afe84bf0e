"""How fast both engines get through a fixed amount of input."""

from dataclasses import replace
from functools import partial

from harness import files, process
from harness.flink import Flink
from harness.group import Group, race
from harness.process import Finished
from harness.results import check_revenue, check_tallies
from harness.table import Row
from harness.weir import Weir

WINDOW_FACTOR = 15


def word_count(weir: Weir, flink: Flink) -> list[Row]:
    folder = files.words(weir.build, 200_000_000)
    peer = flink.run("wordcount", folder)
    return [race("wordcount, 400 MB", weir.run_repeatedly("wordcount", "--input", folder), peer, 6)]


def tumbling(weir: Weir, flink: Flink, *, events: int, keys: int) -> list[Row]:
    peer = flink.run("tumbling", events, keys)
    runs = weir.run_repeatedly("tumbling", "--events", events, "--keys", keys)
    return [race(f"tumbling, {keys:,} keys, {events // 10**6}M events", runs, peer, WINDOW_FACTOR)]


def sliding(weir: Weir, flink: Flink, *, events: dict[str, int], keys: int) -> list[Row]:
    """`events` holds a size for each of Flink's forms. Weir must agree with both, and races the faster at its size."""
    peers = {form: run for form, count in events.items() if (run := flink.run(form, count, keys))}
    best = max(peers, key=lambda form: events[form] / peers[form].seconds, default="panes")
    for form in peers.keys() - {best}:
        check_tallies([peers[form].output, weir.run("sliding", "--events", events[form], "--keys", keys).output])
    runs = weir.run_repeatedly("sliding", "--events", events[best], "--keys", keys)
    name = f"sliding, {keys:,} keys, {events[best] // 10**6}M events" + (f" (Flink: {best})" if peers else "")
    return [race(name, runs, peers.get(best), WINDOW_FACTOR)]


def shuffle(weir: Weir, flink: Flink) -> list[Row]:
    events, buffer_timeout_ms = 150_000_000, 100
    peer = flink.run("shuffle", events, buffer_timeout_ms)
    return [race("shuffle, 150M events", weir.run_repeatedly("shuffle", "--events", events), peer, 6)]


def taxi(weir: Weir, flink: Flink) -> list[Row]:
    trips = files.trips(weir.build, 10_000_000)

    def run_weir() -> Finished:
        with files.scratch() as folder:
            command = weir.job_command("examples/taxi_revenue.so", ["--input", trips, "--output", folder / "out"])
            run = process.run(command, folder)
            return replace(run, output="\n".join(part.read_text() for part in (folder / "out").glob("[!.]*")))

    peer = flink.run("taxi", trips)
    return [race("taxi, 10M trips", [run_weir() for _ in range(weir.repeat)], peer, 10, check_revenue)]


GROUP = Group(
    "throughput",
    "Flink runs without checkpoints, its faster form; Weir keeps its default of one a second.",
    {
        "wordcount": word_count,
        "tumbling-1k": partial(tumbling, events=100_000_000, keys=1000),
        "tumbling-1m": partial(tumbling, events=20_000_000, keys=1_000_000),
        "sliding-1k": partial(sliding, events={"sliding": 20_000_000, "panes": 100_000_000}, keys=1000),
        "sliding-1m": partial(sliding, events={"sliding": 2_000_000, "panes": 2_000_000}, keys=1_000_000),
        "shuffle": shuffle,
        "taxi": taxi,
    },
)
