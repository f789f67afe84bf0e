"""`weir yarn-session` on real YARN and HDFS daemons. Two sessions run side by side through most of the tests."""

import json
import os
import re
import shlex
import shutil
import signal
import ssl
import stat
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest

import hadoop
import model
from cluster import EVENTS, Cluster, Job, Json, User, poll_until, request, reserve_address
from driver import BUILD, SOURCE, Ended, Weir, Words
from hadoop import Hdfs, HdfsFolder, write_settings
from test_object_stores import download
from yarn import USER, Process, Yarn

SMALL = ("--jobmanager-memory", "1g", "--taskmanager-memory", "1g")
SESSIONS = f"/user/{USER}/.weir/sessions"
SECRET = "an 'odd' \"secret\": $HOME #1"


class Operator(Weir):
    """A user with Hadoop's variables."""

    def __init__(self, root: Path, yarn: Yarn) -> None:
        super().__init__(root)
        self.wrapper = ["env", *(f"{name}={value}" for name, value in yarn.variables.items())]

    def session(self, *words: str | Path, **variables: str | Path) -> Ended:
        usual = self.wrapper
        self.wrapper = [*usual, *(f"{name}={value}" for name, value in variables.items())]
        try:
            return self.run("yarn-session", *words)
        finally:
            self.wrapper = usual

    def close(self) -> None:
        for running in self.started:
            running.stop()  # A launcher that is left would go on trying to undo its start.
        super().close()


class Session(Cluster):
    """A cluster that is used only as its announcement says."""

    def __init__(self, root: Path, yarn: Yarn, started: Ended) -> None:
        super().__init__(root)
        self.yarn = yarn
        self.follow(started)

    def follow(self, announced: Ended) -> None:
        announced.expect(0)
        [self.id] = re.findall(r"yarn-session --stop (\S+)", announced.err)
        [flags] = re.findall("weir run JOB (.*)", announced.err)
        _, self.url, _, folder = shlex.split(flags)
        assert announced.out == f"{self.url}\n"
        self.certificates = Path(folder)
        self.token = (self.certificates / "token").read_text()

    def urls(self) -> list[str]:
        return [self.url]

    def user(self) -> User:
        user = super().user()
        user.options = ("--certificates", self.certificates)
        return user

    def ask(self, path: str, token: str) -> tuple[int, str]:
        tls = ssl.create_default_context(cafile=self.certificates / "ca.pem")
        return request(self.url + path, headers={"Authorization": f"Bearer {token}"}, tls=tls)[:2]

    def get(self, path: str) -> Json:
        status, text = self.ask(path, self.token)
        assert status == 200, text
        return dict(json.loads(text))

    def processes(self, word: str) -> list[Process]:
        return [process for process in self.yarn.processes(self.id) if word in process.words]

    def close(self) -> None:
        print(self.yarn.logs(self.id))
        super().close()


@pytest.fixture(scope="module")
def yarn(tmp_path_factory: pytest.TempPathFactory, hdfs: Hdfs) -> Iterator[Yarn]:
    with Yarn(tmp_path_factory.mktemp("yarn"), hdfs) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def operator(tmp_path_factory: pytest.TempPathFactory, yarn: Yarn) -> Iterator[Operator]:
    user = Operator(tmp_path_factory.mktemp("operator"), yarn)
    yield user
    user.close()


@pytest.fixture(scope="module")
def first(tmp_path_factory: pytest.TempPathFactory, yarn: Yarn, operator: Operator) -> Iterator[Session]:
    started = operator.session("-n", "2", *SMALL, "--name", "first $one", f"-Ds3.secret-key={SECRET}")
    session = Session(tmp_path_factory.mktemp("first"), yarn, started)
    yield session
    session.close()


@pytest.fixture(scope="module")
def second(tmp_path_factory: pytest.TempPathFactory, yarn: Yarn, operator: Operator) -> Iterator[Session]:
    operator.write("config.yaml", "taskmanager.numberOfTaskSlots: 2\nrest:\n  port: 8081\n  bind-address: 127.0.0.1\n")
    started = operator.session(*SMALL, "-c", "config.yaml").expect(0, "ignored: rest.port")
    session = Session(tmp_path_factory.mktemp("second"), yarn, started)
    yield session
    session.close()


def stateful(out: HdfsFolder) -> Words:
    """With the session's own folder for checkpoints."""
    options = ("-Dexecution.runtime-mode=streaming", "-Dexecution.checkpointing.interval=200ms", "-Dweir.batch-size=8")
    arguments = ("--pipeline", "state", "--input", "events.csv", "--output", f"{out.url}/out")
    return ("run", "job.so", "-p", "2", *options, "--", *arguments)


def submit(session: Session, out: HdfsFolder) -> tuple[Job, list[model.Event]]:
    """Returns once the job has checkpointed a part of its input."""
    user = session.user()
    events = model.write_events(user, EVENTS)
    return user.submit(stateful(out)).progress(), events


def check_exactly_once(job: Job, out: HdfsFolder, events: list[model.Event]) -> None:
    job.finish()
    download(out, job.user)
    model.check_results(job.user, events)


def traces(yarn: Yarn, operator: Operator) -> set[str]:
    """The sessions that have files on HDFS or on the client's host."""
    uploaded = {path.removeprefix(f"{SESSIONS}/").partition("/")[0] for path in yarn.hdfs.owners(SESSIONS)}
    return uploaded | {folder.name for folder in operator.state.glob("yarn/application_*")}


def check_is_gone(yarn: Yarn, operator: Operator, application: str, status: str) -> None:
    assert application not in traces(yarn, operator)
    assert yarn.applications()[application]["status"] == status
    poll_until(lambda: not yarn.processes(application), lambda: yarn.processes(application))


def application_of(started: str) -> str:
    return str(re.findall(r"uploading Weir for (\S+)", started)[0])


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("-n 0", "--containers takes a number from 1"),
        ("--taskmanager-memory 1m", "--taskmanager-memory"),
        ("-D heartbeat.timeuot=1s", "did you mean 'heartbeat.timeout'"),
        ("-D taskmanager.memory.managed.size=2g", "leaves no room in a container"),
        ("-D state.checkpoints.dir=here", "would lie in a container"),
        ("--list -n 2", "excludes"),
        ("--now", "--now goes with --stop"),
    ],
)
def test_wrong_flags_are_refused_without_java(weir: Weir, words: str, cause: str) -> None:
    weir.wrapper = ["env", "-i", f"PATH={weir.folder}"]
    weir.run("yarn-session", *words.split()).expect(2, cause)


def test_what_is_missing_or_unsupported_is_named(
    yarn: Yarn, operator: Operator, cluster: Cluster, tmp_path: Path
) -> None:
    operator.session("--list", HADOOP_CLASSPATH="", HADOOP_HOME=tmp_path).expect(
        2, "set HADOOP_HOME or HADOOP_CLASSPATH"
    )
    operator.session("--list", HADOOP_CLASSPATH=tmp_path, JAVA_HOME=tmp_path).expect(2, "install a JDK")
    for key, value, status, cause in (
        ("hadoop.security.authentication", "kerberos", 2, "Kerberos"),
        ("fs.defaultFS", "file:///", 2, "not HDFS"),
        ("yarn.resourcemanager.address", reserve_address(cluster.cleanup), 1, "cannot reach Hadoop"),
    ):
        write_settings(yarn.configuration / "yarn-site.xml", yarn.settings | {key: value})
        try:
            operator.session("--timeout", "1s").expect(status, cause)
        finally:
            write_settings(yarn.configuration / "yarn-site.xml", yarn.settings)
    operator.session("--stop", "../checkpoints", "--now").expect(2, "you have no session")


def test_an_installed_weir_finds_its_launcher_and_asks_hadoop(yarn: Yarn, operator: Operator, tmp_path: Path) -> None:
    shutil.copytree(SOURCE / "deploy/yarn", tmp_path / "share/weir/yarn")
    (tmp_path / "bin").mkdir()
    shutil.copy(BUILD / "weir", tmp_path / "bin")
    script = tmp_path / "bin/hadoop"
    script.write_text(f"#!/bin/sh\n[ $1 = classpath ] && echo '{yarn.variables['HADOOP_CLASSPATH']}'\n")
    script.chmod(0o700)
    variables = (f"HADOOP_HOME={tmp_path}", "HADOOP_CLASSPATH=", f"XDG_STATE_HOME={operator.state.parent}")
    command = [*operator.wrapper, *variables, tmp_path / "bin/weir", "yarn-session", "--list"]
    assert subprocess.check_output(command, text=True).split() == ["ID", "STATE", "URL", "QUEUE", "NAME"]


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        ("--taskmanager-memory 4g", 2, "needs 4096 MiB and 1 core, and YARN's largest container has 3072 MiB"),
        ("-n 3 --taskmanager-memory 2100m", 1, "room for 2 of the 3 TaskManagers, at 2304 MiB"),
        ("-n 3 -s 5 --taskmanager-memory 256m", 1, "room for 2 of the 3 TaskManagers, at 256 MiB and 5 cores"),
        ("--queue small", 1, "needs 3072 MiB, and the queue 'small' has 2048 MiB left"),
        ("--queue other", 2, "no queue 'other'"),
    ],
)
def test_a_request_that_is_too_large_is_refused_before_any_upload(
    yarn: Yarn, operator: Operator, words: str, status: int, cause: str
) -> None:
    before = yarn.applications().keys()
    yarn.hdfs.safe_mode(True)  # Any write would fail, with another cause.
    try:
        refused = operator.session(*words.split()).expect(status, cause)
    finally:
        yarn.hdfs.safe_mode(False)
    assert "uploading" not in refused.err
    assert yarn.applications().keys() == before


@pytest.mark.parametrize(
    ("option", "status", "causes"),
    [
        ("hdfs.user=stranger", "FAILED", ("failed 2 times", "Permission denied: user=stranger")),
        ("taskmanager.bind-host=fe80::1", "KILLED", ("keep dying", "cannot listen")),
    ],
)
def test_a_failed_start_gives_the_last_words_and_leaves_nothing(
    yarn: Yarn, operator: Operator, option: str, status: str, causes: tuple[str, ...]
) -> None:
    failed = operator.session(*SMALL, "-D", option).expect(1, *causes)
    print(failed.err)
    application = application_of(failed.err)
    check_is_gone(yarn, operator, application, status)
    if "keep dying" in causes:
        assert re.findall(r"another in (\d+) s", yarn.logs(application))[:3] == ["0", "1", "2"]


def test_an_interrupted_start_leaves_nothing(yarn: Yarn, operator: Operator) -> None:
    ended = operator.start("yarn-session", *SMALL).wait_for_message("waiting for its containers").stop()
    check_is_gone(yarn, operator, application_of(ended.expect(1, "the start is undone").err), "KILLED")


def test_two_sessions_run_side_by_side(operator: Operator, first: Session, second: Session) -> None:
    assert [session.get("/overview")["taskmanagers"] for session in (first, second)] == [2, 1]
    for node in first.get("/taskmanagers")["taskmanagers"] + second.get("/taskmanagers")["taskmanagers"]:
        assert node["hardware"]["managedMemory"] == 409 << 20
    assert second.ask("/overview", first.token)[0] == 401
    stranger = first.user()
    stranger.options = ("--certificates", second.certificates)
    stranger.run("list").expect(2, "is not signed by")

    listed = [line.split(maxsplit=4) for line in operator.session("--list").expect(0).out.splitlines()[1:]]
    assert [(row[0], row[2], row[4]) for row in listed] == [
        (first.id, first.url, "first $one"),
        (second.id, second.url, "Weir session"),
    ]
    assert first.id not in operator.session("--list", HADOOP_USER_NAME="other").expect(0).out
    operator.session("-n", "2").expect(1, "room for")


def test_secrets_stay_private(yarn: Yarn, first: Session) -> None:
    assert {path.name for path in first.certificates.iterdir()} == {"ca.pem", "token"}
    for path in (first.certificates, first.certificates / "token"):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0
    for path in yarn.hdfs.owners(f"{SESSIONS}/{first.id}"):
        reply = request(f"http://{yarn.hdfs.addresses['http'][0]}/webhdfs/v1{path}?op=GETFILESTATUS&user.name=other")
        assert reply.status == 403, path
    processes = yarn.processes(first.id)
    public = [yarn.logs(first.id), str(yarn.applications()), *(" ".join(process.words) for process in processes)]
    public += [Path(f"/proc/{process.pid}/environ").read_text() for process in processes]
    for secret in (first.token, "PRIVATE KEY", "odd"):
        assert not [text for text in public if secret in text]
    config = Path(f"/proc/{first.processes('--join')[0].pid}/cwd/node/config.yaml").read_text()
    assert f'"s3.secret-key": {json.dumps(SECRET)}\n' in config


def test_a_job_stays_exactly_once_when_a_container_is_killed(first: Session, second: Session, hdfs: Hdfs) -> None:
    out, other_out = hdfs.new_folder(), hdfs.new_folder()
    job, events = submit(first, out)
    neighbour, _ = submit(second, other_out)

    for process in first.processes("worker") + first.processes("node"):
        libraries = re.findall(r"/\S+\.so\S*", Path(f"/proc/{process.pid}/maps").read_text())
        assert libraries
        assert not [path for path in libraries if not path.startswith(f"{first.yarn.folder}/")], "of the host"

    victim = first.processes("--join")[0]
    os.kill(victim.pid, signal.SIGKILL)
    job.wait_until(lambda status: status["restarts"] > 0)
    check_exactly_once(job.progress(), out, events)
    check_exactly_once(neighbour, other_out, events)
    assert neighbour.get()["restarts"] == 0
    containers = {process.container for process in first.processes("--join")}
    assert len(containers) == 2
    assert victim.container not in containers


def test_jobs_survive_the_application_master(operator: Operator, first: Session, hdfs_folder: HdfsFolder) -> None:
    job, events = submit(first, hdfs_folder)
    before = {process.container for process in first.yarn.processes(first.id)}
    os.kill(first.processes("weir.yarn.ApplicationMaster")[0].pid, signal.SIGKILL)
    poll_until(lambda: first.yarn.applications()[first.id]["attempt"] == 2)
    first.follow(operator.session("--attach", first.id))
    check_exactly_once(job.progress(), hdfs_folder, events)
    assert not before & {process.container for process in first.yarn.processes(first.id)}


def test_a_job_goes_on_in_another_session_and_nothing_is_left(
    yarn: Yarn, operator: Operator, first: Session, second: Session, hdfs_folder: HdfsFolder
) -> None:
    job, events = submit(second, hdfs_folder)
    user = job.user
    savepoint = operator.session("--stop", second.id).expect(0, "has stopped").out.strip()
    check_is_gone(yarn, operator, second.id, "SUCCEEDED")
    assert savepoint.startswith(f"hdfs://{hadoop.SERVICE}/user/{USER}/.weir/checkpoints/")
    assert yarn.hdfs.owners(savepoint.removeprefix(f"hdfs://{hadoop.SERVICE}"))

    user.cluster, user.options = first, ("--certificates", first.certificates)
    job = user.submit(stateful(hdfs_folder))
    assert any("resuming" in notice for notice in job.get()["notices"])
    check_exactly_once(job, hdfs_folder, events)

    yarn.kill(first.id)
    poll_until(lambda: not yarn.processes())
    assert len(operator.session("--list").expect(0).out.splitlines()) == 1
    assert not traces(yarn, operator)
