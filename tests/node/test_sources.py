"""Files are read once as they come, go, return, change and move."""

import os
import shutil
from pathlib import Path

import pytest

from driver import Running, Weir, Words, copy, lines_in


def watch(*options: str | Path, source: str = "in") -> Words:
    return [*copy(*options, source=source), "--watch", "10"]


def deliver(weir: Weir, name: str, line: str) -> None:
    weir.write("in/.new", line + "\n")
    (weir.folder / "in/.new").rename(weir.folder / "in" / name)


def until_read(weir: Weir, running: Running, *lines: str) -> Running:
    return running.wait_until(lambda: lines_in(weir.out) == sorted(lines))


@pytest.fixture
def watching(weir: Weir) -> Running:
    """The job has read in/a."""
    deliver(weir, "a", "one")
    return until_read(weir, weir.start(*watch()), "one")


def test_a_name_that_returns_is_a_new_file_and_a_touch_is_harmless(weir: Weir, watching: Running) -> None:
    deliver(weir, "a", "one")
    until_read(weir, watching, "one", "one")
    (weir.folder / "in/a").touch()
    deliver(weir, "b", "two")
    until_read(weir, watching, "one", "one", "two").stop().expect(0)
    (weir.folder / "in/b").touch()
    deliver(weir, "a", "three")
    until_read(weir, weir.start(*watch()), "one", "one", "two", "three").stop().expect(0, "resuming")


def test_a_file_that_is_gone_is_forgotten(weir: Weir, watching: Running) -> None:
    watching.stop().expect(0)
    (weir.folder / "in/a").unlink()
    deliver(weir, "b", "two")
    savepoint = until_read(weir, weir.start(*watch()), "one", "two").stop().savepoint()
    stored = weir.run("inspect", savepoint, "--entries").expect(0).out
    assert "in/b" in stored
    assert "in/a" not in stored
    running = weir.start(*watch()).wait_for_message("resuming")
    deliver(weir, "a", "three")
    until_read(weir, running, "one", "two", "three")


def test_a_restart_does_not_look_for_a_forgotten_file(weir: Weir) -> None:
    deliver(weir, "a", "one")
    os.utime(weir.folder / "in/a", (1, 1))
    running = until_read(weir, weir.start(*watch()), "one")
    (weir.folder / "in/a").unlink()
    weir.write("wire", "")
    deliver(weir, "b", "trip wire")
    until_read(weir, running, "one", "trip wire")


def test_a_change_in_place_stops_the_job_and_its_rerun(weir: Weir, watching: Running) -> None:
    weir.write("in/a", "one\ntwo\n")
    watching.wait().expect(1, "in/a has changed")
    weir.run(*watch()).expect(2, "in/a has changed")
    weir.run(*watch("--resume")).expect(2, "in/a has changed")
    assert lines_in(weir.out) == ["one"]


def test_a_copy_of_a_watched_folder(weir: Weir, watching: Running) -> None:
    savepoint = watching.stop().savepoint()
    shutil.copytree(weir.folder / "in", weir.folder / "in2", copy_function=shutil.copy)
    weir.write("in2/b", "two\n")
    until_read(weir, weir.start(*watch("--from", savepoint, source="in2")), "one", "two").stop().expect(0)
    assert lines_in(weir.out) == ["one", "two"]


@pytest.fixture
def lines(weir: Weir) -> list[str]:
    """The savepoint `saved` has read in/a and a part of in/b, which is cut. in2 is a copy of in."""
    written = weir.write_lines("in/a", 3) + weir.write_lines("in/b")
    weir.interrupt(*copy("--savepoint", "saved", source="in"), "--cut-size", "100000")
    shutil.copytree(weir.folder / "in", weir.folder / "in2")
    return written


@pytest.mark.parametrize("source", ["{}/in/", "./in/*", "in2"])
def test_another_spelling_of_the_path(weir: Weir, lines: list[str], source: str) -> None:
    if source == "in2":
        shutil.rmtree(weir.folder / "in")
    assert "note that" not in weir.run(*copy("--from", "saved", source=source.format(weir.folder))).expect(0).err
    assert lines_in(weir.out) == lines


@pytest.mark.usefixtures("lines")
@pytest.mark.parametrize("options", [[], ["--dry-run"]])
def test_another_or_a_missing_file_stops_a_restore(weir: Weir, options: list[str]) -> None:
    command = copy("--from", "saved", *options, source="in2")
    weir.write_lines("in2/b")
    weir.run(*command).expect(2, "in2/b is not known to be the same file as in/b")
    (weir.folder / "in2/b").unlink()
    weir.run(*command).expect(2, "in/b was read in part")
