"""What is particular to S3: credentials, keys, lost and odd replies, and each step of its protocols."""

import itertools
import json
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import pytest

from cluster import User, request
from driver import PATIENCE_SECONDS, SOURCE, Weir, Words, lines_in
from relay import Answer, Call, lose_reply, relay
from s3 import ACCESS_KEY, SECRET_KEY, S3Folder
from test_object_stores import command, download, goes_on, sql

ONE_CHECKPOINT = ("-p", "1", "-Dexecution.checkpointing.interval=0")


def write_large(weir: Weir) -> list[str]:
    """Three pieces of output."""
    lines = [f"{number:0999}" for number in range(16_000)]
    weir.write("in.txt", "\n".join(lines) + "\n")
    return lines


def show(source: str, *options: str) -> Words:
    return ("run", "job.so", *options, "--", "--pipeline", "copy", "--input", source)


def endpoint(address: str) -> str:
    return f"-Ds3.endpoint=http://{address}"


def is_manifest_write(call: Call) -> bool:
    return call.method == "PUT" and call.target.endswith("/_metadata")


def test_keys_come_from_options_variables_or_the_shared_file(
    weir: Weir, s3: S3Folder, monkeypatch: pytest.MonkeyPatch
) -> None:
    s3.write("in", b"found\n")
    words = show(f"{s3.url}/in".replace("s3:", "s3a:"))
    for name in (
        "AWS_ACCESS_KEY_ID",
        "AWS_SECRET_ACCESS_KEY",
        "AWS_SESSION_TOKEN",
        "AWS_PROFILE",
        "AWS_ENDPOINT_URL_S3",
    ):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(weir.folder))
    monkeypatch.setenv("AWS_ENDPOINT_URL", s3.options["s3.endpoint"])
    weir.run(*words).expect(1, "AccessDenied", "no keys were found")
    weir.write(".aws/credentials", f"[work]\naws_access_key_id = {ACCESS_KEY}\naws_secret_access_key={SECRET_KEY}\n")
    monkeypatch.setenv("AWS_PROFILE", "work")
    assert weir.run(*words).expect(0).out == "found\n"
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", ACCESS_KEY)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "hunter2")
    assert "hunter2" not in weir.run(*words).expect(1, "SignatureDoesNotMatch", "AWS_SECRET_ACCESS_KEY").err
    assert weir.run(*show(f"{s3.url}/in".replace("s3:", "s3p:"), *s3.flags)).expect(0).out == "found\n"


def test_wrong_keys_and_a_missing_bucket_fail_at_once(weir: Weir, user: User, s3: S3Folder) -> None:
    for who in (weir, user):
        who.write_lines(count=1)
        who.run(*command(s3, "-Ds3.access-key=nobody")).expect(1, "InvalidAccessKeyId", "s3.access-key")
        for place in ("/out", "/checkpoints"):
            words = [str(word).replace(s3.url + place, "s3://no-bucket/folder") for word in command(s3)]
            who.run(*words).expect(1, "create the bucket no-bucket")


def test_a_jobs_keys_reach_its_cluster_and_show_nowhere(user: User, s3: S3Folder) -> None:
    user.write_lines()
    job = user.submit(command(s3, "-p", "4")).progress()
    user.run("stop", job.id).expect(0)
    paths = ("", "/config", "/plan", "/checkpoints", "/checkpoints/config", "/exceptions")
    seen = [request(f"{user.cluster.urls()[0]}/jobs/{job.id}{path}").text for path in paths]
    seen += [node.log() for node in user.cluster.nodes]
    seen += [s3.read(name).decode("latin-1") for name in s3.files("checkpoints")]
    assert any("/savepoint-" in name for name in s3.files("checkpoints"))
    user.write("show.sql", f"SET 's3.secret-key' = '{SECRET_KEY}'; SET;")
    seen.append(user.run("run", "show.sql").expect(0).out)
    assert not [text for text in seen if SECRET_KEY in text or ACCESS_KEY in text]


def test_listings_page_and_keys_stay_as_they_are(weir: Weir, s3: S3Folder) -> None:
    odd = "a b+c%41=&<>'\"#?~\u00e9\U0001f30a"
    names = [f"{odd}{number}" for number in range(1100)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda name: s3.write(f"{odd}/{name}", f"{name}\n".encode()), names))
    weir.run(*show(f"{s3.url}/{odd}", *s3.flags, "-p", "2"), "--output", f"{s3.url}/out {odd}").expect(0)
    assert lines_in(download(s3, weir, f"out {odd}")) == sorted(names)


def test_an_object_that_is_replaced_under_its_reader_stops_the_job(weir: Weir, s3: S3Folder) -> None:
    s3.write("in", b"old\n" * 100_000)

    def replace(call: Call) -> Answer:
        if "if-match" in call.headers:
            s3.write("in", b"new\n" * 100_000)
        return call.forward()

    with relay(s3.server.address, replace) as (address, _):
        weir.run(*show(f"{s3.url}/in", *s3.flags, endpoint(address)), "--output", "out").expect(1, "was replaced")
    assert "new" not in lines_in(weir.out)


def slow_down(_: Call) -> Answer:
    return Answer(503, b"<Error><Code>SlowDown</Code></Error>")


def fail_late(call: Call) -> Answer:
    if call.method != "POST" and "x-amz-copy-source" not in call.headers:
        return call.forward()
    return Answer(200, b"  \n<Error><Code>InternalError</Code></Error>")


@pytest.mark.parametrize("spoil", [lose_reply, slow_down, fail_late])
def test_every_request_may_fail_once(weir: Weir, s3: S3Folder, spoil: Callable[[Call], Answer | None]) -> None:
    lines = write_large(weir)
    spoiled: set[object] = set()

    def first_time(call: Call) -> Answer | None:
        key = (call.method, call.target, call.headers.get("x-amz-content-sha256"))
        if key in spoiled:
            return call.forward()
        spoiled.add(key)
        return spoil(call)

    with relay(s3.server.address, first_time) as (address, calls):
        weir.run(*command(s3, endpoint(address), *ONE_CHECKPOINT, "-Drestart-strategy.type=none")).expect(0)
    assert any("partNumber" in call.target for call in calls)
    assert lines_in(download(s3, weir)) == lines


# A commit of three pieces: the upload's start, three parts, its end, and two removals.
@pytest.mark.parametrize("step", range(7))
def test_a_kill_at_any_step_of_a_commit_leaves_each_row_once(weir: Weir, s3: S3Folder, step: int) -> None:
    lines = write_large(weir)
    steps = itertools.count()  # The parts come at the same time.

    def kill_after_step(call: Call) -> Answer:
        answer = call.forward()
        is_piece = call.method == "PUT" and "/.part-" in call.target
        if (
            call.method in ("PUT", "POST", "DELETE")
            and not is_piece
            and ("/out/" in call.target or b"/out/" in call.body)
            and next(steps) == step
        ):
            weir.started[-1].kill()
        return answer

    with relay(s3.server.address, kill_after_step) as (address, _):
        weir.run(*command(s3, endpoint(address), *ONE_CHECKPOINT)).expect(-9)
    assert bool(s3.uploads()) == (step < 4)
    assert any("/part-" in name for name in s3.files("out")) == (step >= 4)
    weir.run(*command(s3, *ONE_CHECKPOINT)).expect(0)
    assert lines_in(download(s3, weir)) == lines
    assert not s3.uploads()


@pytest.mark.parametrize(
    "is_held", [is_manifest_write, lambda call: "x-amz-copy-source" in call.headers], ids=["manifest", "commit"]
)
def test_a_stale_request_that_lands_late_changes_nothing(
    weir: Weir, s3: S3Folder, is_held: Callable[[Call], bool]
) -> None:
    lines = weir.write_lines()
    is_armed, has_come = threading.Event(), threading.Event()
    held: list[Call] = []

    def hold(call: Call) -> Answer | None:
        if not (is_armed.is_set() and is_held(call)):
            return call.forward()
        held.append(call)
        has_come.set()
        return None

    weir.crawl(True)
    with relay(s3.server.address, hold) as (address, _):
        stale = goes_on(s3, weir.start(*command(s3, endpoint(address), "-p", "1")))
        is_armed.set()
        assert has_come.wait(PATIENCE_SECONDS)
        stale.kill()

    def land(call: Call) -> Answer:
        answer = call.forward()
        if is_held(call) and held:  # The successor has only just done the same.
            statuses.append(held.pop(0).forward().status)
        return answer

    statuses: list[int] = []
    weir.crawl(False)
    with relay(s3.server.address, land) as (address, _):
        weir.run(*command(s3, endpoint(address), "-p", "2", "-Drestart-strategy.type=none")).expect(0)
    assert statuses[0] == (412 if is_held is is_manifest_write else 200)
    assert lines_in(download(s3, weir)) == lines


def test_a_store_that_ignores_conditions_gets_no_checkpoints(weir: Weir, s3: S3Folder) -> None:
    def ignore(call: Call) -> Answer:
        return Answer(200, headers={"etag": '"1"'}) if "if-match" in call.headers else call.forward()

    weir.write_lines(count=1)
    with relay(s3.server.address, ignore) as (address, _):
        weir.run(*command(s3, endpoint(address))).expect(1, "ignores conditional writes")
    assert not s3.files("out")


def test_a_checkpoint_costs_a_write_for_each_changed_task_and_two_requests_more(weir: Weir, s3: S3Folder) -> None:
    weir.write(
        "count.sql",
        "CREATE TABLE t (n INT) WITH ('connector' = 'datagen', 'rows-per-second' = '2000');"
        "CREATE TABLE u (n INT, c BIGINT) WITH ('connector' = 'blackhole');"
        "INSERT INTO u SELECT n, COUNT(*) FROM t GROUP BY n",
    )
    options = (f"-Dexecution.checkpointing.dir={s3.url}/checkpoints", "-Dexecution.checkpointing.interval=20ms")
    with relay(s3.server.address) as (address, calls):
        running = weir.start("run", "count.sql", "-p", "1", *s3.flags, endpoint(address), *options)
        running.wait_until(lambda: sum(map(is_manifest_write, list(calls))) >= 15).kill()
    writes = [index for index, call in enumerate(calls) if is_manifest_write(call)]
    assert 10 < writes[14] - writes[4] <= 10 * 3
    assert len(s3.files("checkpoints")) <= 4


def test_the_example(weir: Weir, s3: S3Folder) -> None:
    orders = [{"id": 1, "country": "NO", "amount": 150}, {"id": 2, "country": "NO", "amount": 5}]
    s3.write("orders/monday.json", "\n".join(map(json.dumps, orders)).encode())
    weir.write("s3.sql", (SOURCE / "examples/s3.sql").read_text().replace("s3://shop", s3.url))
    weir.run("run", "s3.sql", *s3.flags).expect(0)
    assert lines_in(download(s3, weir, "large-orders") / "country=NO") == ["1,150"]
    assert "150" in sql(weir, s3, f"SELECT * FROM '{s3.url}/orders/monday.json'")
