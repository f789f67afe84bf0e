"""Troubles that users of stream processors often report. docs/testing.md lists the tests of the others."""

import base64
import re

import pytest

from cluster import User, poll_until
from driver import STREAMING, Weir, committed, lines_in, rows_in
from test_diagnosis import staged

SELF_JOIN = """
    CREATE TABLE t (id INT, note STRING)
    WITH ('connector' = 'filesystem', 'path' = 'in', 'format' = 'csv', 'source.monitor-interval' = '100ms');
    CREATE TABLE nowhere (one STRING, other STRING) WITH ('connector' = 'blackhole');
    INSERT INTO nowhere SELECT a.note, b.note FROM t a JOIN t b ON a.id = b.id;"""


def write_self_join(weir: Weir) -> None:
    weir.write("in/rows.csv", "".join(f"{number},{number:0200}\n" for number in range(20_000)))
    weir.write("join.sql", SELF_JOIN)


def test_checkpoints_keep_coming_under_back_pressure(user: User) -> None:
    job = user.submit(staged("flood", "-D", "execution.checkpointing.interval=100ms"))
    job.wait_until(lambda _: job.get("/checkpoints")["counts"]["completed"] >= 10)
    counters = job.get()["counters"]
    assert 0 < counters["records-in"] < counters["records-out"] + 2000, "two seconds of work are under way"


def test_cancelling_does_not_wait_for_a_flood_of_timers(user: User) -> None:
    job = user.submit(staged("timers", parallelism=1, splits="north 1 60"))
    job.wait_until(lambda view: view["counters"]["records-out"] > 0)
    user.run("cancel", job.id).expect(0)
    view = job.get()
    assert view["state"] == "CANCELED"
    assert view["counters"]["records-out"] < 100_000


def test_an_endless_job_commits_its_output_by_default(weir: Weir) -> None:
    weir.start(*staged("files", splits="north 1 2")).wait_until(lambda: committed(weir.out))
    assert len(rows_in(weir.out)) == 2


def test_expiry_empties_a_join_without_further_input(user: User) -> None:
    write_self_join(user)
    job = user.submit(["run", "join.sql", "-p", "1", "-D", "table.exec.state.ttl=2s"])
    job.wait_until(lambda view: view["counters"]["records-out"] == 20_000)

    def stored_bytes() -> int:
        savepoint = user.folder / user.run("savepoint", job.id).expect(0).out.strip()
        return sum(file.stat().st_size for file in savepoint.iterdir())

    poll_until(lambda: stored_bytes() < 100_000, stored_bytes)


def test_state_that_outgrows_its_disk_names_its_operator(weir: Weir) -> None:
    write_self_join(weir)
    options = ("-D", "taskmanager.memory.managed.size=1m", "-D", "execution.checkpointing.interval=0")
    ended = weir.start("run", "join.sql", "-p", "1", *options, file_size=1 << 20).wait().expect(1)
    assert re.search("operator 'join .*: cannot (spill|write)", ended.err), ended.err


def test_an_aggregate_with_few_groups_is_combined_before_the_shuffle(weir: Weir) -> None:
    weir.write("in.csv", "stamp,amount\n2024-01-01 10:00:00,1\n")
    weir.write("days.sql", "SELECT CAST(stamp AS DATE) AS d, SUM(amount) FROM 'in.csv' GROUP BY CAST(stamp AS DATE);")
    for mode in ((), STREAMING):
        assert "combine" in weir.run("explain", "days.sql", "-p", "3", *mode).expect(0).out


DAY = "CAST(stamp AS DATE)"
ASKED = ("-D", "table.optimizer.distinct-agg.split.enabled=true")
REFUSED = ("-D", "table.optimizer.distinct-agg.split.enabled=false")


@pytest.mark.parametrize(
    ("key", "items", "options", "is_split", "result"),
    [
        (DAY, "visits, people", (), True, "295, 69"),
        (DAY, "visits, people", REFUSED, False, "295, 69"),
        (DAY, "visits", (), False, "295"),
        ("shop", "visits, people", (), False, "295, 69"),
        ("shop", "visits, people", ASKED, True, "295, 69"),
        (DAY, "people", STREAMING, False, "69"),
        (DAY, "people", (*STREAMING, *ASKED), True, "69"),
        # Were it split, a group could be emitted with visits and no people.
        (DAY, "visits / people", (*STREAMING, *ASKED), False, "4"),
    ],
)
def test_distinct_counts_of_few_groups_are_split(
    weir: Weir, key: str, items: str, options: tuple[str, ...], is_split: bool, result: str
) -> None:
    weir.write("in.csv", "stamp,shop,who\n" + "".join(f"2024-01-01 10:00:00,a,{n % 70}\n" for n in range(300)))
    weir.write(
        "days.sql",
        f"""CREATE TABLE o WITH ('connector' = 'print') AS SELECT {items} FROM (
          SELECT COUNT(*) AS visits, COUNT(DISTINCT who) AS people FROM 'in.csv' WHERE who <> 0 GROUP BY {key});""",
    )
    plan = weir.run("explain", "days.sql", *options).expect(0).out
    assert plan.count("; split for") == (2 if is_split else 0), plan
    assert "where (who <> 0)" in plan
    assert weir.run("run", "days.sql", "-p", "1", *options).expect(0).out.splitlines()[-1].endswith(f"[{result}]")


def test_a_dead_letter_keeps_its_bytes_place_and_error(weir: Weir) -> None:
    weir.write("in.csv", "sensor,at\nnorth,2024-01-01 10:00:00\nsouth,noon\nwest,2024-01-01 11:00:00\n")
    weir.run(*staged("letters", parallelism=1)).expect(0)
    [letter] = rows_in(weir.out)
    assert (letter["raw"], letter["line"], letter["field"]) == ("south,noon", 3, "at")
    assert "noon" in letter["error"]
    assert "raw_base64" not in letter


def test_a_dead_letter_that_is_not_utf8_is_valid_json_and_loses_no_byte(weir: Weir) -> None:
    record = b"s\xfcd \xe2\x82,noon\xff"
    (weir.folder / "in.csv").write_bytes(b"sensor,at\n" + record + b"\n")
    weir.run(*staged("letters", parallelism=1)).expect(0)
    [letter] = rows_in(weir.out)
    assert letter["raw"] == "s\ufffdd \ufffd\ufffd,noon\ufffd"
    assert base64.b64decode(letter["raw_base64"]) == record


def test_a_watched_folder_holds_time_back_for_an_event_time_behind_an_exchange(weir: Weir) -> None:
    def deliver(path: str, *seconds: int) -> None:
        weir.write("next", "sensor,at\n" + "".join(f"north,2024-01-01 00:00:{second:02}\n" for second in seconds))
        (weir.folder / path).parent.mkdir(exist_ok=True)
        (weir.folder / "next").rename(weir.folder / path)

    (weir.folder / "rules").mkdir()  # It must be idle at once, or the readings would wait for it.
    deliver("a/1.csv", 1, 11, 31)
    deliver("b/1.csv", 2, 12)
    options = ("-Dexecution.checkpointing.interval=50ms", "-Dtable.exec.source.idle-timeout=1h")
    running = weir.start(*staged("folders", *options, parallelism=1)).wait_until(lambda: lines_in(weir.out))
    deliver("b/2.csv", 13, 32)
    running.wait_until(lambda: len(lines_in(weir.out)) > 1).stop().expect(0, " 0 late")
    assert lines_in(weir.out) == ["2", "3"]
