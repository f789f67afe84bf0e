"""weir chaos: real node processes under real faults."""

import json
import re
import signal
from collections.abc import Iterator
from pathlib import Path

import pytest

from driver import STREAMING, Weir, Words, committed, contents, copy, wait_until
from model import write_events

LONE = ("--no-zookeeper", "--nodes", "2")


@pytest.fixture(autouse=True)
def scratch(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[Path]:
    """The command's temporary folder. No process that was started with it may outlive the test."""
    folder = tmp_path / "scratch"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    yield folder
    wait_until(lambda: not processes_using(folder))


def processes_using(scratch: Path) -> list[Path]:
    def uses(process: Path) -> bool:
        try:
            return f"TMPDIR={scratch}\0".encode() in (process / "environ").read_bytes()
        except OSError:
            return False

    return list(filter(uses, Path("/proc").glob("[0-9]*")))


def chaos(*options: str, pipeline: str = "state") -> Words:
    output = ["--output", "out"] if pipeline == "state" else []
    return ["chaos", "job.so", *options, "--", "--pipeline", pipeline, "--input", "events.csv", *output]


def test_a_stateful_job_survives_and_nothing_real_is_touched(weir: Weir, scratch: Path) -> None:
    write_events(weir, 3000)
    weir.write("out/join/part-real.json", "{}\n")
    before = sorted(weir.folder.rglob("*")), contents(weir.folder)
    keys = ("state.checkpoints.dir", "state.savepoints.dir", "io.tmp.dirs")
    folders = [word for key in keys for word in ("-D", f"{key}={key}")]

    out = weir.run(*chaos("--faults", "5", "--seed", "1263", *STREAMING, *folders)).expect(0).out

    for fault in ("kill the leader", "freeze the leader", "restart ZooKeeper", "cut one way"):
        assert re.search(f" s +{fault}", out)
    assert re.search(r"\n5 faults .* \([1-9]\d* in the middle of the input\)\n", out)
    assert re.search(r"exactly once.\n\d+ passed, 0 failed\n$", out)
    assert (sorted(weir.folder.rglob("*")), contents(weir.folder)) == before
    assert not weir.state.parent.exists()
    assert not list(scratch.iterdir())


def test_state_in_a_plain_member_fails_and_the_logs_stay(weir: Weir, scratch: Path) -> None:
    write_events(weir, 3000)
    out = weir.run(*chaos(*LONE, "--faults", "3", *STREAMING, pipeline="forgetful")).expect(1).out
    [kept] = scratch.iterdir()
    assert "a lone JobManager" in out
    assert "The job loses, repeats or changes data." in out
    assert out.endswith(f"kept in {kept}\n0 passed, 1 failed\n")
    assert "joined the JobManager" in (kept / "tm1.log").read_text()


def test_output_that_follows_the_clock_is_not_called_data_loss(weir: Weir) -> None:
    write_events(weir, 300)
    out = weir.run(*chaos(*LONE, "--faults", "1", pipeline="clocked")).expect(1).out
    assert "The job has output that depends on arrival order or the clock." in out


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_nothing_outlives_the_command(weir: Weir, scratch: Path, number: int) -> None:
    write_events(weir, 300)
    running = weir.start(*chaos("--faults", "100", "--seed", "10"))
    running.wait_until(lambda: "freeze a TaskManager" in running.out.read_text())
    assert len(processes_using(scratch)) > 5
    running.stop(number).expect(-number)
    wait_until(lambda: not processes_using(scratch))
    assert not list(scratch.iterdir())


def test_a_live_source_needs_a_stand_in(weir: Weir, scratch: Path) -> None:
    weir.write("sample.txt", "a\nb\n")
    job = ["--", "--pipeline", "copy", "--input", "-"]
    weir.run("chaos", "job.so", *job).expect(2, "--stand-in 'lines=FILE'")
    out = weir.run("chaos", "job.so", *LONE, "--faults", "1", "--stand-in", "lines=sample.txt", *job).expect(0).out
    assert "in streaming mode: 2 records in, 2 rows out" in out
    assert not list(scratch.iterdir())


def test_each_takeover_stays_in_the_count_of_restarts(weir: Weir) -> None:
    def restarts_once_running(url: str) -> int | None:
        [job] = json.loads(weir.run("list", "--cluster", url, "--json").expect(0).out)["jobs"]
        return int(job["restarts"]) if job["state"] == "RUNNING" else None

    weir.write_lines()
    weir.crawl(True)
    ports = ("--listen", "127.0.0.1:0", "--http", "127.0.0.1:0")
    for takeovers in range(3):
        node = weir.start("node", *ports, "-D", "high-availability.storageDir=jobs").wait_for_message("joined")
        [url] = re.findall(r"--cluster (\S+)", node.err.read_text())
        if takeovers == 0:
            weir.run(*copy("--cluster", url, "--detach", "-p", "1")).expect(0)
            wait_until(lambda: len(committed(weir.out)) > 1)
        wait_until(lambda: restarts_once_running(url) is not None)  # noqa: B023
        assert restarts_once_running(url) == takeovers
        node.kill()


def test_a_watched_folder_is_read_with_its_newest_files(weir: Weir) -> None:
    weir.write("in/numbers.csv", "".join(f"{n}\n" for n in range(300)))
    files = "'connector' = 'filesystem', 'format' = 'csv'"
    weir.write(
        "job.sql",
        f"CREATE TABLE numbers (n INT) WITH ({files}, 'path' = 'in', 'source.monitor-interval' = '1h');"
        f"CREATE TABLE copy WITH ({files}, 'path' = 'out') AS SELECT * FROM numbers",
    )
    assert "300 r" in weir.run("chaos", "job.sql", *LONE, "--faults", "1", "--seed", "1").expect(0).out
