"""Input for the test job's stateful pipeline, and the results that it must give, worked out naively."""

from collections import defaultdict
from datetime import datetime, timedelta
from typing import NamedTuple

from driver import Weir, rows_in

FACTOR = 3
SESSION_GAP = 100
JOIN_RANGE = 100
STEP = 7  # between events, in ms
Row = tuple[str, int, list[int]]


class Event(NamedTuple):
    key: str
    at: int
    value: int


def write_events(weir: Weir, count: int = 20_000) -> list[Event]:
    """Events in time order. They never change, since the committed savepoint was taken over them."""
    events = [
        Event(f"k{(index**3 // 7 + index // 5) % 7}", STEP * index, index**2 // 3 % 100) for index in range(count)
    ]
    start = datetime(1970, 1, 1)
    lines = (
        f"{key},{(start + timedelta(milliseconds=at)).isoformat(' ', 'milliseconds')},{value}\n"
        for key, at, value in events
    )
    weir.write("events.csv", "key,at,value\n" + "".join(lines))
    return events


def windows(events: list[Event], size: int) -> dict[int, list[int]]:
    """The values in each window of `size` ms, which slide by a second."""
    found = defaultdict(list)
    for event in events:
        for start in range(event.at // 1000 * 1000, event.at - size, -1000):
            found[start].append(event.value)
    return found


def sliding(key: str, events: list[Event]) -> list[Row]:
    return [(key, start, [sum(values)]) for start, values in windows(events, 2000).items()]


def sessions(key: str, events: list[Event]) -> list[Row]:
    rows: list[Row] = []
    for index, event in enumerate(events):
        if index == 0 or event.at - events[index - 1].at > SESSION_GAP:
            rows.append((key, event.at, [0]))
        rows[-1][2][0] += event.value
    return rows


def join(key: str, events: list[Event]) -> list[Row]:
    return [
        (key, left.at, [left.value, right.value])
        for index, left in enumerate(events)
        for right in events[max(index - JOIN_RANGE // STEP, 0) : index + JOIN_RANGE // STEP + 1]
        if left.value % 2 == 0 and right.value % 2 == 1 and abs(right.at - left.at) <= JOIN_RANGE
    ]


def tally(key: str, events: list[Event]) -> list[Row]:
    rows: list[Row] = []
    so_far = 0
    for start, values in windows(events, 1000).items():
        so_far += sum(values)
        rows.append((key, start + 999, [len(values), sum(values) * FACTOR, so_far]))
    return rows


SINKS = {"sliding": sliding, "sessions": sessions, "join": join, "tally": tally}


def results(weir: Weir, sink: str) -> list[Row]:
    return sorted((row["key"], row["time"], row["values"]) for row in rows_in(weir.out / sink))


def check_results(weir: Weir, events: list[Event], without: str = "") -> None:
    keys = {event.key for event in events}
    for sink, model in SINKS.items():
        if sink == without:
            continue
        expected = sorted(row for key in keys for row in model(key, [event for event in events if event.key == key]))
        found = results(weir, sink)
        assert expected
        assert [row for row in found if row[0] != "seen"] == expected, sink
    assert sum(values[0] for key, _, values in results(weir, "tally") if key == "seen") == len(events)
