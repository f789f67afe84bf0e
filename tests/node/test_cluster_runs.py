"""weir run on a cluster: printed rows, signals, reruns and refusals."""

import json
import os
import signal
from pathlib import Path

import model
from cluster import Cluster, Job, User, poll_until, request
from driver import PATIENCE_SECONDS, Weir, copy, lines_in, stateful

PRINT = ("run", "job.so", "-p", "1", "--", "--pipeline", "copy", "--input", "in.txt")


def test_a_slow_reader_holds_the_job_back_and_gets_every_row(user: User) -> None:
    text = "".join(f"{number:0400}\n" for number in range(60_000))
    user.write("in.txt", text)
    reading, writing = os.pipe()
    running, job = user.attach(PRINT, stdout=writing)
    os.close(writing)
    job.wait_until(lambda view: "waits for its client" in (view["waiting-for"] or ""))
    with os.fdopen(reading) as pipe:
        is_whole = pipe.read() == text
    assert is_whole
    running.wait().expect(0, "finished: 60,000 records in")


def test_head_ends_a_job_that_only_prints(user: User) -> None:
    lines = user.write_lines()
    user.crawl(True)
    reading, writing = os.pipe()
    running, job = user.attach(copy("-p", "1", output=None), stdout=writing)
    os.close(writing)
    with os.fdopen(reading) as pipe:
        assert pipe.readline().strip() == lines[0]
    running.wait().expect(0)
    job.wait_for("CANCELED")


def test_ctrl_c_stops_with_a_savepoint(user: User) -> None:
    lines = user.write_lines()
    user.crawl(True)
    running, _ = user.attach(copy("-p", "1", output=None))
    first = running.wait_until(running.out.read_text).stop().expect(0, "stopped")
    user.crawl(False)
    second = user.run(*copy("-p", "1", "--from", first.savepoint(), output=None)).expect(0)
    assert first.out
    assert (first.out + second.out).splitlines() == lines


def test_ctrl_c_cancels_a_job_that_has_not_run(user: User) -> None:
    model.write_events(user, 10)
    running, job = user.attach(stateful("-p", "10"))
    running.wait_for_message("lacks 1").stop().expect(1, "cancelled")
    job.wait_for("CANCELED")


def test_a_job_outlives_its_client(user: User) -> None:
    lines = user.write_lines()
    user.crawl(True)
    running, job = user.attach(copy())
    job.progress()
    running.stop(signal.SIGKILL)
    job.finish()
    assert lines_in(user.out) == lines


def test_a_detached_job_prints_on_its_node(user: User) -> None:
    lines = user.write_lines(count=100)
    job = Job(user, user.json(PRINT[0], "--detach", *PRINT[1:])["jobid"])
    job.finish()
    assert job.nodes()[0].out.read_text().splitlines() == lines


def test_the_same_command_twice_at_once_runs_once(user: User) -> None:
    lines = user.write_lines()
    user.crawl(True)
    command = copy("--detach", "-p", "1")
    both = [user.start(*command), user.start(*command)]
    winner, loser = sorted((running.wait() for running in both), key=lambda ended: ended.status)
    loser.expect(1, "already running")
    job = Job(user, winner.expect(0).out.strip())
    user.write_lines("other.txt")
    user.run(*copy(source="other.txt")).expect(1, f"the job {job.id} is writing to {user.out}")
    job.finish()
    assert lines_in(user.out) == lines


def test_a_finished_run_is_not_repeated(user: User) -> None:
    lines = user.write_lines(count=100)
    user.run(*copy()).expect(0, "finished")
    assert "records in" not in user.run(*copy()).expect(0, "nothing to do").err
    assert lines_in(user.out) == lines
    other = user.write_lines("other.txt", count=10)
    user.run(*copy(source="other.txt")).expect(2, "--append", "--overwrite")
    user.run(*copy("--append", source="other.txt")).expect(0)
    assert lines_in(user.out) == lines + other
    user.run(*copy("--fresh", "--overwrite")).expect(0)
    assert lines_in(user.out) == lines


def test_an_ended_job_leaves_no_lock_of_its_output(user: User, cluster: Cluster) -> None:
    user.write_lines()
    job = user.submit(copy("-p", "1")).progress()
    user.run("rescale", job.id, "-p", "2").expect(0)
    assert len(list(cluster.hosts.state.glob("sink-*.lock"))) == 1
    job.finish()
    assert not list(cluster.hosts.state.glob("sink-*.lock"))


def test_a_finished_job_that_only_prints_leaves_no_folder(user: User) -> None:
    user.write_lines(count=100)
    running, job = user.attach(PRINT)
    running.wait().expect(0)
    assert not Path(job.get()["checkpoint-folder"]).parent.exists()


def test_a_forgotten_job_leaves_its_run_only_if_that_can_be_of_use(user: User) -> None:
    user.write_lines()
    user.write("one.sql", "SELECT 1;")
    user.write("empty.txt", "")
    elsewhere = ("-D", "execution.checkpointing.dir=elsewhere")

    def run_of(job: Job, is_cancelled: bool = False) -> Path:
        user.run("cancel", job.progress().id).expect(0) if is_cancelled else job.finish()
        return Path(job.get()["checkpoint-folder"]).parent

    spent = [run_of(user.submit(copy(output="finished"))), run_of(user.submit(copy(output=None)), is_cancelled=True)]
    kept = [
        run_of(user.submit(copy(output="cancelled")), is_cancelled=True),
        run_of(user.submit(copy(*elsewhere, output="apart"))),
        run_of(user.submit(copy(output="repeated"))),
        run_of(user.submit(copy(source="empty.txt", output="no files"))),
    ]
    assert all(run.exists() for run in spent)
    for number in range(99):
        user.run("run", "one.sql", "-p", "1").expect(0)
        if number == 50:
            user.run(*copy(output="repeated")).expect(0, "nothing to do")
    poll_until(lambda: len(user.json("list")["jobs"]) == 100 and not any(run.exists() for run in spent))
    assert all((run / "checkpoints/_metadata").exists() for run in kept)
    user.run(*copy(output="finished")).expect(2, "--append")


def test_an_embedded_run_and_a_cluster_keep_off_each_others_folders(cluster: Cluster, weir: Weir) -> None:
    manager = cluster.restartable_job_manager()
    cluster.task_manager(1)
    user = cluster.user()
    weir.folder, weir.state = user.folder, cluster.hosts.state  # as on one host
    lines = user.write_lines()
    user.write_lines("other.txt", count=10)
    job = user.submit(copy()).progress()
    weir.run(*copy()).expect(1, "already running", "JobManager")
    weir.run(*copy("--overwrite", source="other.txt")).expect(1, "another job is writing to out", "JobManager")

    manager.kill()
    poll_until(lambda: not cluster.nodes[1].workers())
    embedded = weir.start(*copy()).wait_for_message("resuming")
    cluster.restart(manager)
    job.wait_until(lambda view: f"in process {embedded.process.pid}" in (view["waiting-for"] or ""))
    embedded.kill()
    job.progress().finish()
    weir.run(*copy()).expect(0, "nothing to do")
    assert lines_in(user.out) == lines


def test_pipes_are_refused(user: User) -> None:
    os.mkfifo(user.folder / "fifo")
    for source in ("-", "/dev/stdin", "fifo"):
        running = user.start(*copy(source=source))
        running.process.wait(PATIENCE_SECONDS)
        running.wait().expect(2, "reads a pipe")
    assert not user.out.exists()


def post(user: User, file: str, content: bytes) -> Job:
    """Submits as the dashboard does, without the checks of `weir run`."""
    job = {"name": Path(file).stem, "path": str(user.folder / file), "working-folder": str(user.folder)}
    part = b'--edge\r\nContent-Disposition: form-data; name="%s"\r\n\r\n%s\r\n'
    body = part % (b"job", json.dumps(job).encode()) + part % (b"library", content) + b"--edge--\r\n"
    headers = {"Content-Type": "multipart/form-data; boundary=edge"}
    return Job(user, json.loads(request(user.cluster.leader().url + "/jobs", "POST", body, headers).text)["jobid"])


def test_a_script_that_only_shows_things_leaves_the_run_of_its_name_alone(user: User) -> None:
    table = b"CREATE TABLE t (n INT) WITH ('connector' = 'filesystem', 'path' = 'out', 'format' = 'csv');"
    writing = table + b"EXPLAIN SELECT 1; INSERT INTO t VALUES (1)"
    assert "chain 1" in post(user, "job.sql", writing).wait_for("FINISHED")["shown"]
    assert "|          t |" in post(user, "job.sql", table + b"SHOW TABLES").wait_for("FINISHED")["shown"]
    assert "nothing to do" in post(user, "job.sql", writing).wait_for("FINISHED")["notices"][0]
    shown = post(user, "job.sql", b"SHOW FUNCTIONS;" * 200).wait_for("FINISHED")["shown"]
    assert len(shown) < 257 * 1024
    assert shown.endswith("for the rest, use weir sql\n")
    assert "no INSERT or SELECT" in post(user, "job.sql", table).wait_for("FAILED")["failure"]["message"]


def test_a_job_for_another_version_is_refused(user: User, cluster: Cluster) -> None:
    version = cluster.get("/overview")["weir-version"]
    other = "".join("9" if letter.isdigit() else letter for letter in version)
    refusal = f"built for Weir {other} and this is Weir {version}"
    library = user.job.read_bytes().replace(version.encode() + b"\0", other.encode() + b"\0")
    user.job.write_bytes(library)
    user.run(*copy()).expect(2, refusal)

    # The cluster does not rely on its client's check.
    job = post(user, "old.so", library)
    assert refusal in job.wait_for("FAILED")["failure"]["message"]
