"""URLs wherever a path goes. Every test runs on each store, and reads the results with another client."""

import gzip
import json
import shutil
import signal
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

import pytest

import model
from cluster import Cluster, ZooKeeper, poll_until, request
from driver import Running, Weir, Words, lines_in

EVENTS = 4000
PACE = ("-Dexecution.checkpointing.interval=20ms", "-Dweir.batch-size=64")


class Store(Protocol):
    """A test's own folder in a store."""

    @property
    def url(self) -> str: ...
    @property
    def flags(self) -> list[str]: ...
    def write(self, name: str, content: bytes) -> None: ...
    def read(self, name: str) -> bytes: ...
    def files(self, folder: str) -> list[str]: ...
    def outage(self) -> AbstractContextManager[str]: ...


@pytest.fixture(params=["s3", "hdfs_folder"])
def store(request: pytest.FixtureRequest) -> Store:
    made: Store = request.getfixturevalue(request.param)
    return made


def command(store: Store, *options: str | Path, pipeline: str = "copy", source: str = "in.txt") -> Words:
    """The test job, with its checkpoints and its output in the store."""
    checkpoints = f"-Dexecution.checkpointing.dir={store.url}/checkpoints"
    arguments = ["--pipeline", pipeline, "--input", source, "--output", f"{store.url}/out"]
    return ["run", "job.so", *store.flags, checkpoints, *PACE, *options, "--", *arguments]


def stateful(store: Store, *options: str | Path) -> Words:
    return command(store, "-Dexecution.runtime-mode=streaming", *options, pipeline="state", source="events.csv")


def committed_in(store: Store, folder: str = "out") -> set[str]:
    return {name for name in store.files(folder) if "/part-" in name}


def download(store: Store, weir: Weir, folder: str = "out") -> Path:
    """Nothing but committed files may be there."""
    shutil.rmtree(weir.folder / folder, ignore_errors=True)
    for name in store.files(folder):
        assert "/part-" in name
        weir.write(name, store.read(name).decode())
    return weir.folder / folder


def goes_on(store: Store, running: Running, folder: str = "out") -> Running:
    """Returns once two more checkpoints have committed output."""
    before = committed_in(store, folder)

    def has_gone_on() -> bool:
        assert running.process.poll() is None, running.err.read_text()
        return len({name.split("-")[-3] for name in committed_in(store, folder) - before}) >= 2

    poll_until(has_gone_on, running.err.read_text)
    return running


def sql(weir: Weir, store: Store, statements: str) -> str:
    return weir.run("sql", *store.flags, "-e", statements).expect(0).out


def test_folders_globs_and_compressed_files_are_read(weir: Weir, store: Store) -> None:
    store.write("in/a.txt", b"a\n")
    store.write("in/empty.txt", b"")
    store.write("in/deep/er/b.txt.gz", gzip.compress(b"b\n"))
    store.write("in/.hidden", b"hidden\n")
    store.write("in/_SUCCESS", b"marker\n")
    store.write("input.txt", b"beside\n")
    expected = {"in": "a b", "in/": "a b", "in/a.txt": "a", "in/*.txt": "a", "*/**/*.gz": "b", "in*": "a b beside"}
    for path, words in expected.items():
        ended = weir.run("run", "job.so", *store.flags, "--", "--pipeline", "copy", "--input", f"{store.url}/{path}")
        assert sorted(ended.expect(0).out.split()) == words.split(), path
    weir.run(*command(store, source=f"{store.url}/missing")).expect(2, "there is no file or folder")


def test_a_large_file_is_written_whole_and_read_in_cuts(weir: Weir, store: Store) -> None:
    lines = [f"{number:0199}" for number in range(100_000)]
    weir.write("in.txt", "\n".join(lines) + "\n")
    weir.run(*command(store, "-p", "1", "-Dexecution.checkpointing.interval=0")).expect(0)
    [name] = store.files("out")
    assert store.read(name) == (weir.folder / "in.txt").read_bytes()
    arguments = ("--pipeline", "copy", "--input", f"{store.url}/out", "--output", "back", "--cut-size", "3000000")
    weir.run("run", "job.so", "-p", "3", *store.flags, "--", *arguments).expect(0)
    assert lines_in(weir.folder / "back") == lines
    assert len({file.name.split("-")[3] for file in (weir.folder / "back").iterdir()}) == 3


def test_a_watched_folder_gives_each_new_file_once(weir: Weir, store: Store) -> None:
    store.write("in/first", b"first\n")
    words = ("run", "job.so", *store.flags, *PACE, "--", "--pipeline", "copy", "--input", f"{store.url}/in")
    words = (*words, "--watch", "50", "--output", "out")
    running = weir.start(*words).wait_until(lambda: lines_in(weir.out) == ["first"])
    store.write("in/day=1/second", b"second\n")
    running.wait_until(lambda: len(lines_in(weir.out)) >= 2).kill()
    store.write("in/third", b"third\n")
    weir.start(*words).wait_until(lambda: "third" in lines_in(weir.out)).stop().expect(0)
    assert lines_in(weir.out) == ["first", "second", "third"]


def test_sql_infers_partitions_and_overwrites(weir: Weir, store: Store) -> None:
    store.write("in.csv", b"id,city\n1,Oslo\n2,a b/c+d\n3,Oslo\n")
    table = (
        "CREATE TABLE t (id BIGINT, city STRING) PARTITIONED BY (city) "
        f"WITH ('connector' = 'filesystem', 'path' = '{store.url}/t', 'format' = 'json');"
    )
    sql(weir, store, f"{table} INSERT INTO t SELECT * FROM '{store.url}/in.csv'")
    sql(weir, store, f"{table} INSERT OVERWRITE t VALUES (4, 'Oslo')")
    assert sorted(json.loads(line)["id"] for line in lines_in(download(store, weir, "t"))) == [2, 4]
    assert "2:a b/c+d" in sql(weir, store, f"SELECT CAST(id AS STRING) || ':' || city FROM '{store.url}/t'")
    weir.run("sql", *store.flags, "-e", f"{table} INSERT OVERWRITE t SELECT * FROM '{store.url}/t'").expect(2, "reads")


def test_the_rerun_rules_hold(weir: Weir, store: Store) -> None:
    store.write("in.txt", b"one\n")
    source = f"{store.url}/in.txt"
    weir.run(*command(store, source=source)).expect(0)
    weir.run(*command(store, source=source)).expect(0, "nothing to do")
    store.write("in.txt", b"two\n")
    weir.run(*command(store, source=source)).expect(2, "its input has changed", "--overwrite")
    weir.run(*command(store, "--overwrite", source=source)).expect(0)
    assert lines_in(download(store, weir)) == ["two"]
    store.write("in.txt", b"")
    weir.run(*command(store, "--overwrite", source=source)).expect(0)
    weir.run(*command(store, source=source)).expect(0, "nothing to do")
    assert not store.files("out")
    assert not [path for path in weir.state.rglob("*") if path.is_file()]


def test_late_records_are_saved_beside_the_checkpoints(weir: Weir, store: Store) -> None:
    model.write_events(weir, 1000)
    with (weir.folder / "events.csv").open("a") as events:
        events.write("k0,1970-01-01 00:00:00.000,77\n")
    weir.run(*stateful(store, "-p", "1")).expect(0, f"saved in {store.url}/checkpoints/job-")
    assert any(b"77" in store.read(name) for name in committed_in(store, "checkpoints"))


def test_kills_a_savepoint_and_a_rescale_lose_and_repeat_nothing(weir: Weir, store: Store) -> None:
    events = model.write_events(weir, 3 * EVENTS)
    weir.crawl(True)
    for parallelism in "213":
        goes_on(store, weir.start(*stateful(store, "-p", parallelism)), "out/tally").kill()
    saved = f"{store.url}/saved/"
    running = weir.start(*stateful(store, "-p", "2", "--savepoint", saved))
    goes_on(store, running, "out/tally").stop().expect(0, "resuming", "the savepoint is in")
    assert "tally" in weir.run("inspect", *store.flags, saved).expect(0).out
    weir.crawl(False)
    # Its checkpoints go to the local disk, so the savepoint is all that it has.
    weir.run(*stateful(store, "-p", "3", "--from", saved, "-Dexecution.checkpointing.dir=local")).expect(0)
    download(store, weir)
    model.check_results(weir, events)


def test_a_file_that_stays_open_is_committed_as_far_as_its_checkpoint(weir: Weir, store: Store) -> None:
    lines = weir.write_lines()
    words = (*command(store, "-p", "1"), "--held", f"{store.url}/held")
    weir.crawl(True)
    goes_on(store, weir.start(*words)).kill()
    assert store.files("held")
    assert not committed_in(store, "held")
    weir.crawl(False)
    weir.run(*words).expect(0, "resuming")
    assert lines_in(download(store, weir, "held")) == lines_in(download(store, weir)) == lines


def test_a_frozen_run_that_wakes_finds_itself_replaced(weir: Weir, store: Store) -> None:
    lines = weir.write_lines()
    weir.crawl(True)
    stale = goes_on(store, weir.start(*command(store, "-p", "2")))
    stale.process.send_signal(signal.SIGSTOP)
    weir.state = weir.root / "other-host/weir"  # so no lock stands in the way
    successor = goes_on(store, weir.start(*command(store, "-p", "1")))
    stale.process.send_signal(signal.SIGCONT)
    stale.wait().expect(1, "another run has taken over")
    goes_on(store, successor).kill()  # A restart clears away what the stale run has left hidden.
    weir.crawl(False)
    weir.run(*command(store, "-p", "1")).expect(0)
    assert lines_in(download(store, weir)) == lines


def test_a_cluster_keeps_everything_there(cluster: Cluster, zookeeper: ZooKeeper, store: Store) -> None:
    settings = {
        "high-availability.type": "zookeeper",
        "high-availability.storageDir": f"{store.url}/ha",
        "high-availability.cluster-id": cluster.root.name,
        "high-availability.zookeeper.quorum": zookeeper.address,
        "high-availability.zookeeper.client.session-timeout": "1s",
    }
    cluster.options = [f"-D{key}={value}" for key, value in settings.items()]
    cluster.uses_zookeeper = True
    leader = cluster.job_manager(*store.flags)
    leader.wait_for_message("this JobManager leads")
    cluster.job_manager(*store.flags)
    cluster.task_managers(2, 2)
    user = cluster.user()
    events = model.write_events(user, EVENTS)
    arguments = ("--pipeline", "state", "--input", "events.csv", "--output", f"{store.url}/out")
    job = user.submit(("run", "job.so", "-p", "3", "-Dexecution.runtime-mode=streaming", *PACE, "--", *arguments))
    job.progress()
    leader.freeze()
    cluster.nodes.remove(leader)
    job.progress()
    leader.wake()
    user.run("savepoint", job.id, "--savepoint-dir", f"{store.url}/saved").expect(0)
    user.run("rescale", job.id, "-p", "2").expect(0)
    job.progress().finish()
    download(store, user)
    model.check_results(user, events)
    assert any(name.endswith("/_metadata") for name in store.files("saved"))
    assert {name.split("/")[2] for name in store.files("ha")} == {"checkpoints", "jobs"}


def test_a_lone_job_manager_finds_its_jobs_there(cluster: Cluster, store: Store) -> None:
    node = cluster.restartable_job_manager(*store.flags, f"-Dhigh-availability.storageDir={store.url}/ha")
    cluster.task_manager(2)
    user = cluster.user()
    lines = user.write_lines()
    job = user.submit(command(store, "-p", "2")).progress()
    node.kill()
    cluster.restart(node)
    job.progress().finish()
    assert lines_in(download(store, user)) == lines


def test_jobs_wait_for_a_store_that_is_down(weir: Weir, cluster: Cluster, store: Store) -> None:
    def into(name: str, *options: str) -> Words:
        return [str(word).replace("/out", f"/{name}") for word in command(store, "-p", "1", *options)]

    node = cluster.job_manager()
    cluster.task_manager(2)
    user = cluster.user()
    lines = user.write_lines()
    jobs = [user.submit(into(name)).progress() for name in ("kept", "cancelled")]
    weir.write_lines()
    weir.crawl(True)
    no_restarts = "-Drestart-strategy.type=none"
    early = goes_on(store, weir.start(*into("early", no_restarts)), "early")
    with store.outage() as server:
        trouble = f"{server} is not available"
        late = weir.start(*into("late", no_restarts))
        for running in (early, late):
            running.wait_for_message(trouble)
        for job in jobs:
            job.wait_until(lambda status: any(trouble in text for text in status["troubles"]))
        assert trouble in user.run("status", jobs[0].id).expect(0).out
        user.run("cancel", jobs[1].id).expect(0)
        weir.crawl(False)
    assert jobs[0].finish()["restarts"] == 0
    for running in (early, late):
        running.wait().expect(0, f"{server} is available again")
    for name in ("kept", "early", "late"):
        assert lines_in(download(store, weir, name)) == lines
    assert request(f"{node.url}/jobs/{jobs[1].id}").text.count("CANCELED")


def test_an_unknown_scheme_is_refused_by_name(weir: Weir) -> None:
    weir.write_lines(count=1)
    for options, source, output in (
        ((), "gs://bucket/in", "out"),
        ((), "in.txt", "gs://bucket/out"),
        (("-Dexecution.checkpointing.dir=gs://bucket/checkpoints",), "in.txt", "out"),
        (("--from", "gs://bucket/saved"), "in.txt", "out"),
        (("--savepoint", "gs://bucket/saved"), "in.txt", "out"),
    ):
        ended = weir.run("run", "job.so", *options, "--", "--pipeline", "copy", "--input", source, "--output", output)
        ended.expect(2, "no file system for gs://")
