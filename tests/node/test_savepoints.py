"""Stopping with a savepoint, restoring it elsewhere or into an edited job, and inspecting it."""

import json
import re
import shutil
import signal
from pathlib import Path
from typing import Any

import pytest

import model
from driver import Weir, Words, contents, copy, lines_in, stateful

VERSION_1 = Path(__file__).parent / "savepoints/v1"


@pytest.fixture
def events(weir: Weir) -> list[model.Event]:
    """The job has been stopped midway through these, and its savepoint moved to `moved`."""
    written = model.write_events(weir)
    weir.interrupt(*stateful("-p", "2", "--savepoint", "saved"), watch="out/tally")
    (weir.folder / "saved").rename(weir.folder / "moved")
    shutil.rmtree(weir.state)
    return written


def entries(weir: Weir, savepoint: str | Path, operator: str, limit: int) -> dict[str, list[Any]]:
    """What `weir inspect` shows of each state."""
    states: dict[str, list[Any]] = {}
    for line in (
        weir.run("inspect", savepoint, "--operator", operator, "--entries", str(limit)).expect(0).out.split("\n")
    ):
        if line.startswith("    {"):
            states[next(reversed(states))].append(json.loads(line))
        elif line.startswith("  ") and not line.startswith("   "):
            states[line.strip().split(" (")[0]] = []
    return states


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_the_job_so_that_it_can_go_on(weir: Weir, number: int) -> None:
    lines = weir.write_lines()
    ended = weir.end_midway(number, copy(), "out").expect(0, "stopped", "--resume", "--from")
    assert ended.savepoint().parent == weir.run_folder() / "savepoints"
    assert not list(weir.out.glob(".*"))
    weir.run(*copy()).expect(0, "resuming")
    assert lines_in(weir.out) == lines


def test_only_the_run_folder_drops_old_savepoints(weir: Weir) -> None:
    weir.write_lines()
    own = [weir.interrupt(*copy()).savepoint() for _ in range(4)]
    assert sorted(own[0].parent.iterdir()) == own[1:]
    chosen = [weir.interrupt(*copy("-D", "execution.checkpointing.savepoint-dir=kept")).savepoint() for _ in range(4)]
    assert sorted((weir.folder / "kept").iterdir()) == [weir.folder / path for path in chosen]


def test_a_job_that_only_prints_goes_on_from_its_savepoint(weir: Weir) -> None:
    lines = weir.write_lines()
    weir.crawl(True)
    running = weir.start(*copy(output=None))
    first = running.wait_until(running.out.read_text).stop().expect(0)
    weir.crawl(False)
    second = weir.run(*copy("--from", first.savepoint(), output=None)).expect(0)
    assert (first.out + second.out).splitlines() == lines


@pytest.mark.parametrize("parallelism", ["1", "2", "5"])
def test_restore_at_any_parallelism(weir: Weir, events: list[model.Event], parallelism: str) -> None:
    before = contents(weir.folder / "moved")
    [split] = entries(weir, "moved", "events", 1)["splits"]
    unread = len(events) - split["value"]["records"]
    ended = weir.run(*stateful("--from", "moved", "-p", parallelism))
    ended.expect(0, "starting from the savepoint moved", f"finished: {unread:,} records in")
    model.check_results(weir, events)
    assert contents(weir.folder / "moved") == before
    weir.run(*stateful("--from", "moved")).expect(0, "nothing to do")


def test_repeating_from_resumes_its_own_checkpoint(weir: Weir, events: list[model.Event]) -> None:
    command = stateful("--from", "moved", "-p", "3")
    weir.crash(*command)
    assert "resuming" in weir.crash(*command).err
    shutil.rmtree(weir.folder / "moved")
    weir.run(*command).expect(0, "resuming")
    model.check_results(weir, events)


def test_a_line_of_savepoints_needs_no_append(weir: Weir, events: list[model.Event]) -> None:
    weir.interrupt(*stateful("--from", "moved", "--savepoint", "second"))
    weir.interrupt(*stateful("--from", "second", "--savepoint", "third", "-p", "1"))
    weir.run(*stateful("--from", "third")).expect(0)
    model.check_results(weir, events)


@pytest.mark.parametrize("is_whole", [True, False])
def test_a_run_replaces_its_own_savepoint(weir: Weir, is_whole: bool) -> None:
    events = model.write_events(weir)
    saved = weir.folder / "saved"
    command = stateful("--savepoint", "saved")
    weir.interrupt(*command, watch="out/tally")
    if not is_whole:
        # What a kill leaves while the savepoint is being written.
        run = re.search(r"run (\d+_[0-9a-f]+)", weir.run("inspect", "saved").out)
        assert run
        (saved / f".unfinished-{run[1]}").touch()
        (saved / "_metadata").rename(saved / "._metadata.draft")
        for segment in list(saved.glob("state-*")):
            segment.rename(f"{segment}.draft")
        (saved / "state-superseded").touch()
    before = contents(saved)
    weir.crash(*command, watch="out/tally")
    assert contents(saved) == before
    weir.interrupt(*command, watch="out/tally")
    manifest = (saved / "_metadata").read_bytes()
    assert [file.name for file in saved.iterdir() if file.name.encode() not in manifest] == ["_metadata"]
    shutil.rmtree(weir.state)
    weir.run(*stateful("--from", "saved")).expect(0)
    model.check_results(weir, events)


def test_a_savepoint_replaces_nothing_else(weir: Weir) -> None:
    weir.write_lines()
    saved = weir.folder / "saved"
    weir.interrupt(*copy("--savepoint", "saved"))
    weir.run(*copy("--savepoint", "saved", output="other")).expect(2, "saved is not empty")
    weir.run(*copy("--savepoint", "saved", "--from", "saved")).expect(2, "saved is not empty")
    running = weir.start_slowly(*copy("--savepoint", "saved"))
    weir.write("saved/state-notes.txt", "mine")
    before = contents(saved)
    assert running.stop().expect(0).savepoint().parent == weir.run_folder() / "savepoints"
    weir.run(*copy("--savepoint", "saved")).expect(2, "saved is not empty")
    assert contents(saved) == before


def test_output_beyond_the_savepoint_is_in_the_way(weir: Weir) -> None:
    lines = weir.write_lines()
    weir.interrupt(*copy("--savepoint", "saved"))
    weir.crash(*copy())
    weir.run(*copy("--from", "saved")).expect(2, "beyond the savepoint", "--append", "--overwrite")
    weir.run(*copy("--from", "saved", "--overwrite")).expect(0)
    assert lines_in(weir.out) == lines


@pytest.mark.parametrize("edit", ["added", "field"])
def test_an_edit_that_loses_nothing(weir: Weir, events: list[model.Event], edit: str) -> None:
    weir.edit_job()
    weir.run(*stateful("--from", "moved", edit=edit)).expect(0)
    model.check_results(weir, events)
    assert bool(model.results(weir, "tumbling")) == (edit == "added")


@pytest.mark.parametrize(
    ("edit", "operator", "reason"),
    [("removed", "sessions", "the job has no state of that name"), ("window", "sliding", "its meaning has changed")],
)
def test_an_edit_that_drops_state(weir: Weir, events: list[model.Event], edit: str, operator: str, reason: str) -> None:
    weir.run(*stateful("--from", "moved", edit=edit)).expect(
        2, f"dropped  {operator}: ", reason, "--allow-dropped-state"
    )
    weir.run(*stateful("--from", "moved", "--allow-dropped-state", edit=edit)).expect(0, f"dropped  {operator}: ")
    model.check_results(weir, events, without=operator)


def test_dropped_state_stops_a_resume_too(weir: Weir) -> None:
    model.write_events(weir)
    weir.crawl(True)
    running = weir.start(*stateful(streaming=False))
    running.wait_until(lambda: list(weir.state.glob("*/checkpoints/state-*"))).stop().expect(0)
    weir.run(*stateful("--resume")).expect(2, "dropped  ", "execution.runtime-mode=batch", "--allow-dropped-state")


def test_removing_the_first_of_two_look_alikes(weir: Weir) -> None:
    def twice(*options: str, edit: str | None = None) -> Words:
        return ["twice" if word == "state" else word for word in stateful(*options, edit=edit)]

    written = model.write_events(weir)
    weir.interrupt(*twice("--savepoint", "saved"))
    restore = ("--from", "saved", "--allow-dropped-state")
    weir.run(*twice(*restore, edit="removed")).expect(2, "unsure   sum on Event: ", '.name("sum on Event #2")')
    weir.run(*twice(*restore, edit="named")).expect(0, "kept     sum on Event #2: value (its key may be a function")
    assert len(lines_in(weir.out)) == len(written)


@pytest.mark.usefixtures("events")
def test_state_that_depends_on_changed_code_is_pointed_out(weir: Weir) -> None:
    assert "cannot compare" not in weir.run(*stateful("--from", "moved", "--dry-run")).expect(0).out
    weir.edit_job()
    note = "kept     tally: total (its key may be a function and it is computed by one, which Weir cannot compare)"
    listing = weir.run(*stateful("--from", "moved", "--dry-run")).expect(0).out
    assert note in listing
    assert "kept     sliding: slices (its key may be a function, which" in listing
    assert "kept     events: splits\n" in listing
    weir.run(*stateful("--from", "moved")).expect(0, note)


@pytest.mark.usefixtures("events")
def test_a_dry_run_lists_and_changes_nothing(weir: Weir) -> None:
    before = contents(weir.folder)
    listing = weir.run(*stateful("--from", "moved", "--dry-run", edit="added")).expect(0).out
    assert "kept     tally: total (" in listing
    assert "new      tumbling: slices\n" in listing
    assert "dropped  sessions: " in weir.run(*stateful("--from", "moved", "--dry-run", edit="removed")).expect(2).out
    assert contents(weir.folder) == before
    assert not weir.state.exists()


def test_inspect_shows_the_live_entries(weir: Weir, events: list[model.Event]) -> None:
    overview = weir.run("inspect", "moved").expect(0).out
    for phrase in (
        "job job, run ",
        "\ntally, parallelism 2\n",
        "  total (keyed): 7 entries",
        "key: string",
        "meaning: ",
    ):
        assert phrase in overview
    weir.run("inspect", "moved", "--operator", "absent").expect(2, "'tally'")
    assert all(
        json.loads(line) for line in weir.run("inspect", "moved", "--entries").out.split("\n") if line[:5] == "    {"
    )

    [split] = entries(weir, "moved", "events", 10)["splits"]
    read = events[: split["value"]["records"]]
    tally = entries(weir, "moved", "tally", 1000)
    assert sum(entry["value"] for entry in tally["seen"]) == len(read)
    assert tally["rules"] == [{"entries": [["factor", {"value": model.FACTOR, "expires": None}]]}]
    for entry in tally["total"]:
        key = entry["key"]
        waiting = [item["value"]["value"] for page in tally["waiting"] if page["key"] == key for item in page["items"]]
        assert entry["value"]["value"]["sum"] + sum(waiting) == sum(event.value for event in read if event.key == key)
    assert len(entries(weir, "moved", "tally", 3)["total"]) == 3


def test_a_savepoint_of_version_1_restores(weir: Weir) -> None:
    """Every later Weir must pass this with the same files. `out` is what the job had committed when it was stopped."""
    events = model.write_events(weir, 2000)
    shutil.copytree(VERSION_1 / "out", weir.out)
    weir.run(*stateful("--from", VERSION_1 / "savepoint", "-p", "3")).expect(0)
    model.check_results(weir, events)
    # Files whose names were no longer known as Weir's would stay, and count twice.
    weir.run(*stateful("--overwrite")).expect(0)
    model.check_results(weir, events)
