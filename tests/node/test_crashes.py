"""Kills, damaged checkpoints, a full disk and stuck threads."""

import os
import random
import signal
import time
from collections.abc import Callable
from pathlib import Path

import pytest

import model
from driver import Weir, committed, contents, copy, lines_in, stateful


def latest_manifest(weir: Weir) -> list[bytes]:
    return [path.read_bytes() for path in weir.state.glob("*/checkpoints/_metadata")]


def test_a_hundred_kills_change_nothing(weir: Weir) -> None:
    chance = random.Random(1)
    events = model.write_events(weir, 40_000)
    seen: dict[Path, bytes] = {}
    parallelism = 2
    weir.crawl(True)
    for kill in range(100):
        if chance.random() < 0.25:
            parallelism = chance.randint(1, 4)
        before = latest_manifest(weir)
        running = weir.start(*stateful("-p", str(parallelism)))
        # Half of the moments fall in start-up and restore. The others follow a checkpoint, however slow the machine.
        if kill % 2:
            running.wait_until(lambda before=before: latest_manifest(weir) != before)  # type: ignore[misc]
        time.sleep(chance.uniform(0, 0.2 if kill % 2 else 0.04))
        assert "restarting" not in running.kill().expect(-signal.SIGKILL).err
        seen |= {path: path.read_bytes() for path in committed(weir.out) if path not in seen}
    assert {path.relative_to(weir.out).parts[0] for path in seen} == set(model.SINKS)
    weir.crawl(False)
    weir.run(*stateful()).expect(0, "resuming", "40,001 records in")  # The events and one rule.
    model.check_results(weir, events)
    assert {path: path.read_bytes() for path in seen} == seen
    assert not list(weir.out.rglob(".*"))


@pytest.mark.parametrize("streaming", [True, False])
@pytest.mark.parametrize("flag", ["--append", "--overwrite"])
def test_kills_from_the_first_moment_to_the_last(weir: Weir, streaming: bool, flag: str) -> None:
    chance = random.Random(2)
    if flag == "--overwrite":
        model.write_events(weir, 3000)
        weir.run(*stateful()).expect(0)
    events = model.write_events(weir, 1000)
    delay = 0.002
    while True:
        running = weir.start(*stateful(flag, "-p", str(chance.randint(1, 3)), streaming=streaming))
        time.sleep(delay)
        if (ended := running.kill()).status != -signal.SIGKILL:
            break
        delay *= chance.uniform(1, 1.3)
    ended.expect(0)
    model.check_results(weir, events)


def cut_short(file: Path) -> None:
    os.truncate(file, file.stat().st_size - 1)


def flip_a_bit(file: Path) -> None:
    data = bytearray(file.read_bytes())
    data[len(data) // 2] ^= 4
    file.write_bytes(data)


@pytest.mark.parametrize("damage", [cut_short, flip_a_bit, Path.unlink])
@pytest.mark.parametrize("name", ["_metadata", "state-*"])
def test_damage_is_named_before_anything_changes(weir: Weir, damage: Callable[[Path], None], name: str) -> None:
    events = model.write_events(weir)
    savepoint = weir.interrupt(*stateful("--savepoint", "saved")).savepoint()
    # The two may share their files.
    for path, data in contents(weir.folder / savepoint).items():
        path.unlink()
        path.write_bytes(data)
    file = min((weir.folder / savepoint).glob(name)).name
    checkpoints = weir.run_folder() / "checkpoints"
    damage(checkpoints / file)
    damage(weir.folder / savepoint / file)

    before = contents(weir.folder) | contents(weir.state)
    for flags in ([], ["--resume"], ["--overwrite"]):
        weir.run(*stateful(*flags)).expect(1, f"{checkpoints / file} is damaged")
    weir.run(*stateful("--from", savepoint, "--overwrite")).expect(1, f"{savepoint / file} is ")
    assert weir.run("inspect", savepoint).expect(1, f"{savepoint / file} is ").out == ""
    assert contents(weir.folder) | contents(weir.state) == before
    weir.run(*stateful("--fresh", "--overwrite")).expect(0)
    model.check_results(weir, events)


def test_a_retained_checkpoint_stands_in_for_a_damaged_one(weir: Weir) -> None:
    events = model.write_events(weir)
    retained = ("-D", "execution.checkpointing.num-retained=3")
    weir.interrupt(*stateful(*retained))
    checkpoints = weir.run_folder() / "checkpoints"
    flip_a_bit(checkpoints / "_metadata")
    weir.run(*stateful(*retained)).expect(1, "damaged")
    weir.run(*stateful(*retained, "--from", min(checkpoints.glob("_metadata-*")), "--overwrite")).expect(0)
    model.check_results(weir, events)


@pytest.mark.parametrize("interval", ["10ms", "0"])
def test_a_full_disk_leaves_the_last_checkpoint_good(weir: Weir, interval: str) -> None:
    events = model.write_events(weir)
    weir.crash(*stateful())
    weir.crawl(interval != "0")
    limited = weir.start(*stateful("-D", f"execution.checkpointing.interval={interval}"), file_size=2000)
    limited.wait().expect(1, "File too large", str(weir.root))
    weir.crawl(False)
    weir.run(*stateful()).expect(0, "resuming the unfinished run from checkpoint")
    model.check_results(weir, events)


def test_a_second_signal_ends_a_stalled_job(weir: Weir) -> None:
    weir.write("in.txt", "stall\n")
    running = weir.start(*copy()).wait_for_message("stalled")
    running.process.send_signal(signal.SIGINT)
    running.wait_for_message("stopping with a savepoint").stop(signal.SIGTERM).expect(1, "cancelled")
    assert lines_in(weir.out) == []


def test_a_second_signal_ends_a_job_whose_streams_nobody_reads(weir: Weir) -> None:
    weir.write_lines()
    _, writer = os.pipe()
    running = weir.start(*copy(output=None), stdout=writer, stderr=writer)
    threads = Path(f"/proc/{running.process.pid}/task")
    running.wait_until(lambda: len(list(threads.iterdir())) > 1)
    os.set_blocking(filler := os.open(f"/proc/self/fd/{writer}", os.O_WRONLY), False)
    with pytest.raises(BlockingIOError):
        while True:
            os.write(filler, b"x")
    running.process.send_signal(signal.SIGINT)
    running.stop(signal.SIGTERM).expect(1)


def test_a_failure_is_reported_although_another_subtask_is_stuck(weir: Weir) -> None:
    weir.write("in/a", "stall\n")
    weir.write("in/b", "throw when stalled\n")
    running = weir.start(*copy("-p", "2", source="in", output=None)).wait_for_message("stalled")
    weir.write("go", "")
    running.wait().expect(1, "told to throw")
