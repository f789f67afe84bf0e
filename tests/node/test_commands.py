"""The command line, the examples, and what a run tells its user."""

import gzip
import json
import os
import pty
import select
import subprocess
from collections import Counter

import pytest

import model
from driver import EXAMPLES, SOURCE, STREAMING, Weir, Words, copy, lines_in, rows_in, stateful

DATA = SOURCE / "examples/data"
TEXT = "the quick\tfox\r\nthe  lazy dog\n\nthe end"
TRIPS = """pickup,pickup_borough,total
2019-03-01 10:00:00,Queens,10.25
2019-03-02 09:00:00,,7
2019-03-01 23:00:00,Queens,0.5
"""
WORD_COUNT = ("run", EXAMPLES / "word_count.so", "--", "--input")
TAXI_REVENUE = (EXAMPLES / "taxi_revenue.so", "--", "--input", "trips.csv")


def printed(text: str) -> list[object]:
    return [json.loads(line) for line in sorted(text.splitlines())]


def test_version_and_help(weir: Weir) -> None:
    version = weir.run("--version").expect(0).out.split()
    assert version[0] == "weir"
    assert f'"{version[1]}"' in (SOURCE / "weir/version.hpp").read_text()
    assert all(command in weir.run("--help").expect(0).out for command in ("run", "explain", "inspect"))
    assert "--allow-dropped-state" in weir.run("run", "--help").expect(0).out
    assert "Excludes" not in weir.run("yarn-session", "--help").expect(0).out
    assert weir.run("manual").expect(0).out.count("With any of") == 1


@pytest.mark.parametrize(
    ("words", "phrase"),
    [
        ([], "give a command"),
        (["explian"], "did you mean 'explain'"),
        (["run"], "JOB is required"),
        (["run", "absent.so"], "there is no job at absent.so"),
        (["run", "in.txt"], "cannot load in.txt"),
        (["run", "."], "is not a file"),
        (["run", "query.sql"], "there is no job at query.sql"),
        (["run", "job.so", "--input", "x"], "'--input x' was not expected; a job's own arguments follow --"),
        (["run", "job.so"], "needs the argument --pipeline"),
        ([*copy(), "--outptu", "x"], "did you mean '--output'"),
        (copy(source="absent.txt"), "there is no file or folder 'absent.txt'"),
        (copy("--cluster", "URL"), "takes URLs such as"),
        (copy("--detach"), "need --cluster"),
        (copy("--resume", "--fresh"), "excludes"),
        (copy("--append", "--overwrite"), "excludes"),
        (copy("-p", "0"), "from 1 to 1024"),
        (copy("-p", "two"), "takes a whole number"),
        (copy("-D", "parallelism.default"), "KEY=VALUE"),
        (copy("-D", "paralelism.default=2"), "did you mean 'parallelism.default'"),
        (copy("--from", "absent"), "there is no savepoint at absent"),
        (copy("--from", ""), "it is empty"),
        (copy("--savepoint", "."), "new or empty"),
        (copy("--savepoint", "in.txt/below"), "cannot write a savepoint"),
    ],
)
def test_wrong_usage_writes_nothing(weir: Weir, words: Words, phrase: str) -> None:
    weir.write_lines(count=3)
    assert weir.run(*words).expect(2, phrase).out == ""
    assert not weir.out.exists()
    assert not list(weir.state.glob("*"))


def test_a_library_that_is_no_job_of_this_version(weir: Weir) -> None:
    version = weir.run("--version").out.split()[1]
    other = "".join("9" if letter.isdigit() else letter for letter in version)
    code = weir.job.read_bytes()
    weir.job.write_bytes(code.replace(version.encode() + b"\0", other.encode() + b"\0"))
    weir.run(*copy()).expect(2, f"built for Weir {other} and this is Weir {version}")
    subprocess.run(["c++", "-shared", "-x", "c++", os.devnull, "-o", weir.job], check=True)
    weir.run(*copy()).expect(2, "a library without a job")


def test_explain_and_the_order_of_options(weir: Weir) -> None:
    model.write_events(weir, 3)

    def explain(*options: str) -> str:
        return weir.run("explain", *stateful(*options)[1:], "--own-parallelism", "5").expect(0).out

    assert "parallelism 5" in explain()
    assert "<= hash from chain 1" in explain()
    assert "parallelism 6" in explain("-D", "parallelism.default=6")
    assert "parallelism 7" in explain("-p", "7", "-D", "parallelism.default=6")
    assert not weir.state.exists()


def test_a_meaningless_flink_key_gets_one_notice(weir: Weir) -> None:
    weir.write_lines(count=3)
    assert weir.run(*copy("-D", "state.backend.type=rocksdb")).expect(0).err.count("state.backend.type") == 1


@pytest.mark.parametrize("source", ["words.txt", "words.txt.gz", "-"])
def test_word_count(weir: Weir, source: str) -> None:
    (weir.folder / "words.txt").write_bytes(TEXT.encode())
    (weir.folder / "words.txt.gz").write_bytes(gzip.compress(TEXT.encode()))
    ended = weir.run(*WORD_COUNT, source, stdin=TEXT).expect(0, "finished: 4 records in, 6 out, 0 late;", "records/s")
    assert printed(ended.out) == [{"word": word, "count": n} for word, n in sorted(Counter(TEXT.split()).items())]
    assert not list(weir.state.iterdir())


@pytest.mark.parametrize("parallelism", ["1", "4"])
def test_taxi_revenue(weir: Weir, parallelism: str) -> None:
    weir.write("trips.csv", TRIPS)
    assert weir.run("run", "-p", parallelism, *TAXI_REVENUE, "--output", "out").expect(0).out == ""
    assert rows_in(weir.out) == [
        {"day": "2019-03-01", "borough": "Queens", "trips": 2, "revenue": 10.75},
        {"day": "2019-03-02", "borough": None, "trips": 1, "revenue": 7},
    ]


def test_the_readme_shows_the_sql_example(weir: Weir) -> None:
    example = SOURCE / "examples/taxi_revenue.sql"
    assert example.read_text().split("\n", 1)[1] in (SOURCE / "README.md").read_text()
    weir.write("build/trips.csv", TRIPS)
    table = weir.run("run", example).expect(0).out.replace(" ", "")
    assert "|2019-03-0100:00:00.000|Queens|2|10.75|" in table
    assert "|2019-03-0200:00:00.000|<NULL>|1|7.00|" in table


@pytest.mark.parametrize("mode", [(), STREAMING], ids=["batch", "streaming"])
def test_fraud_alerts(weir: Weir, mode: Words) -> None:
    ended = weir.run("run", EXAMPLES / "fraud_alerts.so", *mode, "--", "--input", DATA / "payments.csv").expect(0)
    assert printed(ended.out) == [
        {"card": "c1", "at": "2026-05-04 09:00:30", "trial": 0.5, "amount": 720},
        {"card": "c4", "at": "2026-05-04 09:02:15", "trial": 0.1, "amount": 1200},
    ]


def test_fraud_alerts_sets_a_late_payment_aside(weir: Weir) -> None:
    weir.write("in.csv", "card,at,amount\nc,2026-05-04 09:05:00,0.5\nc,2026-05-04 09:00:00,900\n")
    ended = weir.run("run", EXAMPLES / "fraud_alerts.so", *STREAMING, "--", "--input", "in.csv").expect(0)
    assert ended.out == 'too late to judge> {"card":"c","at":"2026-05-04 09:00:00","amount":900}\n'


@pytest.mark.parametrize("mode", [(), STREAMING], ids=["batch", "streaming"])
def test_click_sessions(weir: Weir, mode: Words) -> None:
    ended = weir.run("run", EXAMPLES / "click_sessions.so", *mode, "--", "--input", DATA / "page_views.jsonl").expect(0)
    visits = [
        ("u1", "09:00:00", "10:12:30", 4, 3),
        ("u2", "09:05:00", "09:35:00", 1, 1),
        ("u2", "10:15:00", "10:46:00", 2, 2),
    ]
    assert printed(ended.out) == [
        {
            "user": user,
            "window_start": f"2026-05-04 {start}",
            "window_end": f"2026-05-04 {end}",
            "count": n,
            "pages": pages,
        }
        for user, start, end, n, pages in visits
    ]


def test_change_data_join(weir: Weir) -> None:
    (weir.folder / "examples").symlink_to(SOURCE / "examples")
    table = weir.run("run", "examples/change_data_join.sql").expect(0).out.replace(" ", "").splitlines()
    assert sorted(line for line in table if "|" in line) == [
        "|Kenya|2|42.00|",
        "|Peru|1|7.25|",
        "|country|orders|revenue|",
    ]


def test_click_attribution(weir: Weir) -> None:
    inputs: Words = ["--clicks", DATA / "clicks.jsonl", "--purchases", DATA / "purchases.csv"]
    ended = weir.run("run", EXAMPLES / "click_attribution.so", "--", *inputs).expect(0)
    credits = [("boots", "u1", 89.5), ("socks", "u1", 7.25), ("socks", "u1", 89.5), ("tents", "u2", 240)]
    assert printed(ended.out) == [{"ad": ad, "user": user, "amount": amount} for ad, user, amount in credits]


def test_a_bad_record_is_located(weir: Weir) -> None:
    weir.write("trips.csv", TRIPS.replace(",7", ",seven"))
    ended = weir.run("run", *TAXI_REVENUE).expect(1, "trips.csv, line 3, field 'total'", "skip_bad_records")
    assert "restarting" not in ended.err


def test_bad_and_far_future_records_are_counted(weir: Weir) -> None:
    weir.write("events.csv", "key,at,value\na,never,1\na,2999-01-01 00:00:00,2\n")
    weir.run(*stateful()).expect(0, ", 1 bad, 1 stamped far in the future")


def test_an_exception_names_its_operator(weir: Weir) -> None:
    weir.write("in.txt", "throw\n")
    weir.run(*copy(output=None)).expect(1, "operator 'obey': told to throw")


def test_restarts_are_announced(weir: Weir) -> None:
    weir.write("in.txt", "trip one\ntrip two\n")
    weir.write("one", "")
    weir.write("two", "")
    ended = weir.run(*copy("-D", "execution.checkpointing.interval=0")).expect(0)
    assert ended.err.count("restarting in ") == 2
    assert "after a failure: operator 'obey': trip two\nThe first failure was: operator 'obey': trip one" in ended.err
    assert lines_in(weir.out) == ["trip one", "trip two"]


def test_late_records_are_reported_and_outlive_a_new_start(weir: Weir) -> None:
    weir.write("trips.csv", TRIPS)
    ended = weir.run("run", *STREAMING, *TAXI_REVENUE).expect(0, "2 out, 1 late")
    late = weir.run_folder() / "late"
    assert ended.err.count("arriving late") == 1
    assert f"1 late record saved in {late}" in ended.err
    assert "earlier runs" not in ended.err
    assert "out_of_order" not in ended.err
    assert [row["total"] for row in rows_in(late)] == [0.5]
    weir.write("trips.csv", TRIPS.replace("0.5", "1.5"))
    weir.run("run", *STREAMING, *TAXI_REVENUE).expect(
        0, f"late records of an earlier run stay in {late}", f"1 late record saved in {late} by this run; "
    )
    assert [row["total"] for row in rows_in(late)] == [0.5, 1.5]


def test_late_records_are_reported_while_the_job_runs(weir: Weir) -> None:
    running = weir.start("run", EXAMPLES / "taxi_revenue.so", "--", "--input", "-").feed(TRIPS)
    running.wait_for_message("arriving late").stop().expect(0, "1 late record saved")


def test_late_records_from_a_pipe_come_with_remedies(weir: Weir) -> None:
    job: Words = [EXAMPLES / "taxi_revenue.so", "--", "--input", "-"]
    weir.run("run", *job, stdin=TRIPS).expect(0, "1 late", "-D execution.runtime-mode=batch", "larger out_of_order")
    in_batch = weir.run("run", "-D", "execution.runtime-mode=batch", *job, stdin=TRIPS).expect(0, "0 late")
    assert "out_of_order" not in in_batch.err


def test_a_link_that_leads_nowhere_is_not_passed_over(weir: Weir) -> None:
    (weir.folder / "texts").mkdir()
    (weir.folder / "texts/a.txt").write_text(TEXT)
    (weir.folder / "texts/b.txt").symlink_to("unmounted/b.txt")
    weir.run(*WORD_COUNT, "texts").expect(2, "texts/b.txt", "a link that leads nowhere")


def test_report(weir: Weir) -> None:
    lines = weir.write_lines()
    weir.interrupt(*copy("--report", "first.json"))
    weir.run(*copy("--report", "second.json")).expect(0)
    first, second = (json.loads((weir.folder / name).read_text()) for name in ("first.json", "second.json"))
    assert first["restore_ms"] == 0 < second["restore_ms"]
    assert 0 < first["records_in"] < len(lines)
    assert (second["records_in"], second["records_out"], second["records_late"]) == (len(lines), len(lines), 0)
    assert second["checkpoints"][0]["id"] == first["checkpoints"][-1]["id"] + 1
    assert set(first["checkpoints"][0]) == {"id", "duration_ms", "written_bytes"}


def test_progress_shows_on_a_terminal_only(weir: Weir) -> None:
    screen, terminal = pty.openpty()
    shown = bytearray()

    def shows_progress() -> bool:
        shown.extend(os.read(screen, 4096) if select.select([screen], [], [], 0)[0] else b"")
        return b"\r\033[K1 record in" in shown

    without_terminal = weir.start(*copy(source="-", output="other")).feed("a\n")
    without_terminal.wait_until(lambda: lines_in(weir.folder / "other"))
    weir.start(*copy(source="-"), stderr=terminal).feed("a\n").wait_until(shows_progress)
    assert "\033" not in without_terminal.stop().expect(0).err


def test_progress_is_erased_before_rows_are_printed(weir: Weir) -> None:
    screen, terminal = pty.openpty()
    shown = bytearray()

    def shows(text: bytes) -> bool:
        shown.extend(os.read(screen, 4096) if select.select([screen], [], [], 0)[0] else b"")
        return text in shown

    running = weir.start(*copy(source="-", output=None), stdout=terminal, stderr=terminal)
    running.feed("first\n").wait_until(lambda: shows(b"1 record in"))
    running.feed("second\n").wait_until(lambda: shows(b"second\r\n"))
    assert [line.split(b"\r\033[K")[-1] for line in shown.split(b"\r\n")[:2]] == [b"first", b"second"]


@pytest.mark.parametrize("also_files", [False, True])
def test_a_closed_standard_output(weir: Weir, also_files: bool) -> None:
    weir.write_lines()
    reader, writer = os.pipe()
    os.close(reader)
    ended = weir.start(*([*copy(), "--also-print"] if also_files else copy(output=None)), stdout=writer).wait()
    if also_files:
        ended.expect(1, "standard output")
    else:
        assert (ended.status, ended.err) == (0, "")


def test_every_option_is_documented() -> None:
    table = (SOURCE / "weir/core/settings.cpp").read_text().split("std::vector<Option> all{")[1].split("return all")[0]
    keys = [key for line in table.splitlines() if line.startswith('      {"') for key in line.split('"')[1].split()]
    manual = (SOURCE / "docs/options.md").read_text()
    assert len(keys) > 20
    assert [key for key in keys if f"`{key}`" not in manual] == []
