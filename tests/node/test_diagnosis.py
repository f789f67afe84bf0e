"""Each test stages one reason for a job to be quiet or slow. The diagnosis must name it, and no other fault."""

import json
import re
from contextlib import ExitStack

import pytest

from cluster import Job, Json, User, poll_until, request, reserve_address
from driver import BUILD, STREAMING, Weir, Words

STAGED_JOB = BUILD / "tests/staged_job.so"
HOW_JOBS_WORK = {"no-input", "window", "uncommitted"}


def staged(stage: str, *options: str, parallelism: int = 2, **arguments: object) -> Words:
    words = [word for name, value in arguments.items() for word in (f"--{name}", str(value))]
    return ["run", STAGED_JOB, "-p", str(parallelism), *STREAMING, *options, "--", "--stage", stage, *words]


def texts(view: Json, cause: str) -> str:
    return " ".join(finding["text"] for finding in view["diagnosis"] if finding["cause"] == cause)


def expect(job: Job, cause: str, pattern: str, also: tuple[str, ...] = ()) -> None:
    def is_named(view: Json) -> bool:
        faults = {finding["cause"] for finding in view["diagnosis"]} - HOW_JOBS_WORK
        return bool(re.search(pattern, texts(view, cause))) and faults <= {cause, *also}

    job.wait_until(is_named)
    poll_until(lambda: re.search(f"(?m)^{cause} .*{pattern}", job.user.run("status", job.id).expect(0).out))


@pytest.mark.parametrize("parallelism", [1, 3])
def test_the_split_that_holds_the_watermark(user: User, parallelism: int) -> None:
    drift = ("-D", "pipeline.watermark-alignment.max-drift=1d")
    job = user.submit(staged("windows", *drift, parallelism=parallelism, splits="north 1 70;south 5;west 2 65"))
    expect(job, "watermark", "'south' of 'sensors' holds the watermark back by 1h 5min.*'hourly'.* 1970-01-01 01:00:00")


def test_a_split_without_a_record(user: User) -> None:
    expect(user.submit(staged("windows", splits="north 1 70;south")), "watermark", "'south' .* has given no record")


def test_when_the_next_window_closes(user: User) -> None:
    job = user.submit(staged("windows", splits="north 61 100;south 62 101"))
    expect(job, "window", "'hourly' .* ends at 1970-01-01 02:00:00.* has 20min to go")
    expect(job, "no-input", "'sensors' has read 4 records, and has no more")
    subtasks = job.get("/vitals")["vertices"][-1]["subtasks"]
    windows = [subtask["operators"][0] for subtask in subtasks]
    assert {window["next-window"] for window in windows} - {None} == {2 * 3_600_000}
    assert {window["watermark"] for window in windows} == {100 * 60_000 - 1}
    assert sum(window["state-bytes"] for window in windows) > 0


def test_late_rows(user: User) -> None:
    job = user.submit(staged("windows", parallelism=1, splits="north 130 1 2 3"))
    expect(job, "late", "'hourly' got 3 rows late.* saved in /")


def test_a_filter_that_drops_everything(user: User) -> None:
    expect(user.submit(staged("filter", splits="north 1 2;south 3")), "filtered", "'sieve' has got 3 rows and let none")


def test_an_interval_join_whose_keys_never_match(user: User) -> None:
    user.write(
        "apart.sql",
        """CREATE TABLE t (k INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts)
           WITH ('connector' = 'datagen', 'rows-per-second' = '20', 'fields.k.min' = '1', 'fields.k.max' = '5');
           CREATE TABLE nowhere WITH ('connector' = 'blackhole') AS
           SELECT a.k FROM t a JOIN (SELECT k + 100 AS k, ts FROM t) b
           ON a.k = b.k AND a.ts BETWEEN b.ts - INTERVAL '1' HOUR AND b.ts;""",
    )
    job = user.submit(["run", "apart.sql", "-p", "2"])
    expect(job, "filtered", "'interval join of t and t' has got .* and emitted none")
    assert not texts(job.get(), "window")


def test_counts_after_a_rescale_say_since_when(user: User) -> None:
    job = user.submit(staged("windows", splits="north 61 100;south 62 101"))
    job.wait_for("RUNNING")
    user.run("savepoint", job.id).expect(0)
    expect(job, "no-input", "'sensors' has read 4 records, and")
    user.run("rescale", job.id, "-p", "1").expect(0)
    expect(job, "no-input", "'sensors' has had no record to read since the job last started")


def test_a_filter_that_has_stopped_matching(user: User) -> None:
    user.write(
        "dry.sql",
        """CREATE TABLE n (i INT) WITH ('connector' = 'datagen', 'rows-per-second' = '100',
             'fields.i.kind' = 'sequence', 'fields.i.start' = '0', 'fields.i.end' = '1000000');
           CREATE TABLE nowhere (i INT) WITH ('connector' = 'blackhole');
           INSERT INTO nowhere SELECT i FROM n WHERE i < 5;""",
    )
    expect(user.submit(["run", "dry.sql", "-p", "1"]), "filtered", r"has emitted nothing for 1\ds, although it has got")


def test_output_that_waits_for_a_checkpoint(user: User) -> None:
    job = user.submit(staged("files", "-D", "execution.checkpointing.interval=1h", splits="north 1 2;south 3"))
    expect(job, "uncommitted", "'files' holds back 3 rows until the next checkpoint; one is taken every 1h")
    user.run("savepoint", job.id).expect(0)
    job.wait_until(lambda view: not texts(view, "uncommitted"))


def test_output_that_waits_for_its_file_to_roll(user: User) -> None:
    expect(user.submit(staged("roll", splits="north 1 2")), "uncommitted", "2 rows until its files roll")


def test_the_bottleneck(user: User) -> None:
    job = user.submit(staged("flood"))
    expect(job, "bottleneck", "'dawdle' is the bottleneck")

    def is_back_pressured() -> bool:
        return any(subtask["back-pressure"] > 0.8 for subtask in job.get("/vitals")["vertices"][0]["subtasks"])

    poll_until(is_back_pressured)


def test_an_operator_that_is_stuck(user: User) -> None:
    job = user.submit(staged("flood", pause=3_600_000))
    expect(job, "bottleneck", "'dawdle.* is the bottleneck", also=("checkpoint",))
    expect(job, "checkpoint", "has taken .* to take a snapshot", also=("bottleneck",))


def test_a_hot_key(user: User) -> None:
    job = user.submit(staged("flood", parallelism=3, hot=80))
    expect(job, "hot-key", r'"boiler" is hot: it has about [6-9]\d% of the rows of .dawdle.', also=("bottleneck",))


def test_a_hot_key_in_sql(user: User) -> None:
    user.write(
        "hot.sql",
        """CREATE TABLE n (i INT) WITH ('connector' = 'datagen', 'rows-per-second' = '1000000000',
             'fields.i.min' = '0', 'fields.i.max' = '99');
           CREATE TABLE nowhere (city STRING, digest STRING) WITH ('connector' = 'blackhole');
           INSERT INTO nowhere SELECT city, SHA512(REPEAT(CAST(i AS STRING), 3000)) FROM (
             SELECT *, ROW_NUMBER() OVER (PARTITION BY city ORDER BY at_time DESC) AS place FROM (
               SELECT IF(i < 95, 'Oslo', CAST(i AS STRING)) AS city, i, PROCTIME() AS at_time FROM n))
           WHERE place = 1;""",
    )
    job = user.submit(["run", "hot.sql", "-p", "2"])
    expect(job, "hot-key", r"\(city = Oslo\) is hot", also=("bottleneck",))


def test_missing_slots(user: User) -> None:
    expect(user.submit(staged("flood", parallelism=11)), "missing-slots", "needs 11 slots and lacks 2")


def test_an_outside_system_that_is_down(user: User) -> None:
    with ExitStack() as cleanup:
        address = reserve_address(cleanup)
        user.write(
            "down.sql",
            f"""CREATE TABLE t (i INT) WITH ('connector' = 'kafka', 'topic' = 't', 'format' = 'json',
                  'properties.bootstrap.servers' = '{address}', 'scan.startup.mode' = 'earliest-offset');
                CREATE TABLE nowhere (i INT) WITH ('connector' = 'blackhole');
                INSERT INTO nowhere SELECT * FROM t;""",
        )
        expect(user.submit(["run", "down.sql"]), "outage", f"Kafka at {address} is not available")


EMPTY_RESULT = "SELECT * FROM 'numbers.csv' WHERE n > 5;"


def test_a_job_that_finishes_without_output_says_why(weir: Weir, user: User) -> None:
    for runner in (weir, user):
        runner.write("numbers.csv", "n\n1\n2\n3\n")
        runner.write("empty.sql", EMPTY_RESULT)
        runner.run("run", "empty.sql").expect(0, "3 records in, 0 out", "3 rows and the query's filter has let none")


def test_an_embedded_run_is_diagnosed_and_stopped_over_http(weir: Weir) -> None:
    running = weir.start(*staged("filter", "--http", "127.0.0.1:0", splits="north 1 2"))
    running.wait_for_message("the dashboard is at")
    [url] = re.findall(r"the dashboard is at (\S+)", running.err.read_text())
    [job] = json.loads(request(url + "/jobs").text)["jobs"]

    def ask(command: str, *words: str, status: int = 0) -> str:
        ended = weir.run(command, job["id"], *words, "--cluster", url).expect(status)
        return ended.out + ended.err

    poll_until(lambda: "'sieve' has got 2 rows and let none through" in ask("status"))
    assert "needs a cluster" in ask("rescale", "-p", "3", status=1)
    saved = ask("savepoint").split()[0]
    weir.run("inspect", saved).expect(0)
    stopped = ask("stop")
    assert str(running.wait().expect(0, "stopped").savepoint()) in stopped


def test_an_embedded_run_is_not_opened_to_other_hosts_without_certificates(weir: Weir) -> None:
    weir.run(*staged("filter", "--http", "0.0.0.0:0", splits="north 1")).expect(2, "give --certificates")
