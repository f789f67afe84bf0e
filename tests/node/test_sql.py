"""SQL scripts under `weir run`, embedded and on a cluster, and the shell."""

import json
import os
import pty
import select
import shutil
import signal
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import pytest

from cluster import User
from driver import BUILD, PATIENCE_SECONDS, Running, Weir, committed, contents, lines_in

STATE_SCRIPT = (Path(__file__).parent / "job/state.sql").read_text()
VERSION_1 = Path(__file__).parent / "savepoints/sql-v1"
CHECKPOINTS = ("-D", "execution.checkpointing.interval=20ms")
ENDLESS = "CREATE TABLE ticks (n INT) WITH ('connector' = 'datagen', 'rows-per-second' = '100');\n"
FILES = "WITH ('connector' = 'filesystem', 'path' = 'out', 'format' = 'csv')"
TABLE = f"CREATE TABLE t (n INT) {FILES};\n"


def script(weir: Weir, text: str) -> str:
    weir.write("job.sql", text)
    return "job.sql"


def slowed(text: str) -> str:
    return text.replace("'1000000'", "'20'")


def final_table(folder: Path) -> Counter[str]:
    table: Counter[str] = Counter()
    for change in map(json.loads, lines_in(folder)):
        table[json.dumps(change["after"] or change["before"])] += 1 if change["after"] else -1
    return Counter({row: count for row, count in table.items() if count != 0})


def wait_for_commits(weir: Weir, running: Running) -> Running:
    def checkpoints() -> set[str]:
        return {file.name.split("-")[2] for file in committed(weir.out)}

    before = len(checkpoints())
    return running.wait_until(lambda: len(checkpoints()) >= before + 3)


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory: pytest.TempPathFactory) -> Counter[str]:
    weir = Weir(tmp_path_factory.mktemp("undisturbed"))
    weir.run("run", script(weir, STATE_SCRIPT), "-p", "1").expect(0, " 0 late")
    table = final_table(weir.out)
    assert len({json.loads(row)["query"] for row in table}) == STATE_SCRIPT.count("INSERT")
    return table


def test_a_killed_job_resumes_exactly_once(weir: Weir, undisturbed: Counter[str]) -> None:
    script(weir, slowed(STATE_SCRIPT))
    for parallelism in "23":
        killed = wait_for_commits(weir, weir.start("run", "job.sql", "-p", parallelism, *CHECKPOINTS)).kill()
    killed.expect(-signal.SIGKILL, "resuming the unfinished run from checkpoint")
    weir.run("run", script(weir, STATE_SCRIPT)).expect(2, "has changed", "--resume")
    weir.run("run", "job.sql", "--resume", "-p", "1").expect(0)
    assert final_table(weir.out) == undisturbed


def test_a_savepoint_of_the_first_version_restores(weir: Weir, undisturbed: Counter[str]) -> None:
    shutil.copytree(VERSION_1 / "out", weir.out)
    weir.run("run", script(weir, STATE_SCRIPT), "--from", VERSION_1 / "savepoint", "-p", "3").expect(0)
    assert final_table(weir.out) == undisturbed


@pytest.mark.parametrize(
    ("old", "new", "name"),
    [
        ("SUM(n) AS total", "MAX(n) AS total", "group of events by k"),
        ("n * 1.5", "n * 1.50", "group of events by MOD"),
        ("MOD(n, 3)", "MOD(n, 6)", "group of events by MOD"),
        ("n BIGINT", "n INT", "over events"),
        ("INTERVAL '2' MINUTE", "INTERVAL '3' MINUTE", "window of events"),
        ("INTERVAL '30' SECOND", "INTERVAL '31' SECOND", "window of events"),
        ("2 PRECEDING", "3 PRECEDING", "over events"),
        ("place <= 2", "place <= 3", "top of events"),
        ("FROM events ORDER BY ts", "FROM events", "events: splits"),
        ("LEFT JOIN", "JOIN", "left join of events"),
        ("INTERVAL '6' SECOND", "INTERVAL '60' SECOND", "interval join of events"),
    ],
)
def test_state_that_an_edit_has_changed_is_refused(weir: Weir, old: str, new: str, name: str) -> None:
    edited = script(weir, STATE_SCRIPT.replace(old, new))
    weir.run("run", edited, "--from", VERSION_1 / "savepoint").expect(2, "does not fit", f"dropped  {name}")
    assert not committed(weir.out)


def test_the_simulator_judges_changelogs_by_their_final_table(weir: Weir) -> None:
    printed = STATE_SCRIPT.replace("'filesystem', 'path' = 'out', 'format' = 'debezium-json'", "'print'")
    weir.run("simulate", script(weir, printed), "--seeds", "3").expect(0)


def test_the_simulator_finds_a_retraction_of_nothing(weir: Weir) -> None:
    weir.write("in.json", '{"before":{"n":1},"after":null,"op":"d"}\n')
    text = """SET 'execution.runtime-mode' = 'streaming';
        CREATE TABLE i (n INT) WITH ('connector' = 'filesystem', 'path' = 'in.json', 'format' = 'debezium-json');
        CREATE TABLE o (n INT) WITH ('connector' = 'blackhole');
        INSERT INTO o SELECT * FROM i;"""
    assert (
        "takes back a row that is not there" in weir.run("simulate", script(weir, text), "--seeds", "1").expect(1).out
    )


def test_insert_into_follows_the_rerun_rules(weir: Weir) -> None:
    weir.run("run", script(weir, TABLE + "INSERT INTO t VALUES (1)")).expect(0)
    weir.run("run", "job.sql").expect(0, "nothing to do")
    weir.run("run", script(weir, TABLE + "INSERT INTO t VALUES (2)")).expect(2, "--append", "--overwrite")
    weir.run("run", "job.sql", "--append").expect(0)
    assert lines_in(weir.out) == ["1", "2"]


def test_a_finished_job_on_generated_rows_has_nothing_to_do(weir: Weir) -> None:
    job = script(
        weir, ENDLESS.replace("rows-per-second", "number-of-rows") + TABLE + "INSERT INTO t SELECT * FROM ticks"
    )
    weir.run("run", job).expect(0)
    weir.run("run", job).expect(0, "nothing to do")


def test_overwrite_replaces_the_table_only_when_it_succeeds(weir: Weir) -> None:
    weir.write("out/old.csv", "7\n")
    weir.write("out/_SUCCESS", "")
    weir.write("in.csv", "text\n1\nx\n")
    before = contents(weir.out)
    for query, status in [("SELECT nope FROM 'in.csv'", 2), ("SELECT CAST(text AS INT) FROM 'in.csv'", 1)]:
        weir.run("run", script(weir, f"{TABLE}INSERT OVERWRITE t {query}")).expect(status)
        assert contents(weir.out) == before
    for _ in range(2):
        weir.run("sql", "-e", TABLE + "INSERT INTO t VALUES (9)").expect(0)
        weir.run("run", script(weir, TABLE + "INSERT OVERWRITE t VALUES (1), (2)"), "-p", "3").expect(0)
        assert lines_in(weir.out) == ["1", "2"]
    weir.run("simulate", "job.sql", "--seeds", "3").expect(0)
    weir.run("run", script(weir, TABLE + "INSERT OVERWRITE t SELECT 1 WHERE FALSE")).expect(0)
    assert [file.name for file in weir.out.iterdir()] == ["_SUCCESS"]


def test_overwrite_keeps_the_partitions_that_it_does_not_write(weir: Weir) -> None:
    table = f"CREATE TABLE t (n INT, p STRING) PARTITIONED BY (p) {FILES};\n"
    for statement in ("INTO t VALUES (1, 'a'), (2, 'b'), (3, 'c')", "OVERWRITE t PARTITION (p = 'a') VALUES (4)"):
        weir.run("run", script(weir, f"{table}INSERT {statement}")).expect(0)
    weir.run("run", script(weir, table + "INSERT OVERWRITE t VALUES (5, 'b'), (6, 'd')")).expect(0)
    assert [lines_in(weir.out / f"p={name}") for name in "abcd"] == [["4"], ["5"], ["3"], ["6"]]
    weir.run("run", script(weir, table + "INSERT OVERWRITE t PARTITION (p = 'c') SELECT 7 WHERE FALSE")).expect(0)
    assert [lines_in(weir.out / f"p={name}") for name in "abcd"] == [["4"], ["5"], [], ["6"]]


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        (TABLE + "INSERT OVERWRITE t SELECT n + 1 FROM t", "both writes and reads"),
        (TABLE + "INSERT OVERWRITE t SELECT 1 FROM './out/../out/old.csv'", "both writes and reads"),
        (TABLE + "INSERT OVERWRITE t SELECT 1 FROM 'o*/old.csv'", "which the job reads"),
        (TABLE + "INSERT OVERWRITE t VALUES (1); INSERT INTO t VALUES (2)", "also overwrites"),
        (TABLE + ENDLESS + "INSERT OVERWRITE t SELECT n FROM ticks", "never does"),
        (TABLE.replace("'out'", "'.'") + "INSERT OVERWRITE t VALUES (1)", "a folder of its own"),
    ],
)
def test_overwrite_refuses_to_remove_what_is_needed(weir: Weir, text: str, phrase: str) -> None:
    weir.write("out/old.csv", "7\n")
    weir.run("run", script(weir, text)).expect(2, phrase)
    assert contents(weir.out) == {weir.out / "old.csv": b"7\n"}


def selected(weir: Weir, text: str) -> list[list[str]]:
    """The names and the rows of a script's one result."""
    lines = weir.run("run", script(weir, text)).expect(0).out.splitlines()
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines if "|" in line]


def test_overwrite_refuses_to_leave_rows_in_a_subfolder(weir: Weir) -> None:
    weir.write("out/2020/old.csv", "7\n")
    weir.run("run", script(weir, TABLE + "INSERT OVERWRITE t VALUES (1)")).expect(2, "'out/2020'")


def test_insert_into_a_file_asks_for_a_folder(weir: Weir) -> None:
    weir.write("out", "7\n")
    weir.run("run", script(weir, TABLE + "INSERT INTO t VALUES (1)")).expect(2, "must be a folder")


@pytest.mark.parametrize("first", ["Word!", "word"])
def test_written_rows_are_not_taken_for_a_header(weir: Weir, first: str) -> None:
    table = f"CREATE TABLE t (word STRING) {FILES};\n"
    weir.run("run", script(weir, f"{table}INSERT INTO t VALUES ('{first}'), ('x')"), "-p", "1").expect(0)
    assert selected(weir, table + "SELECT * FROM t ORDER BY 1")[1:] == [[first], ["x"]]
    assert selected(weir, "SELECT * FROM 'out' ORDER BY 1") == [["column1"], [first], ["x"]]


def test_part_files_of_cpp_jobs_keep_their_header(weir: Weir) -> None:
    weir.write("out/part-1700000000_0123abcd-0000000001-0000-000000.csv", "n\nx\n")
    declared = selected(weir, f"CREATE TABLE t (n STRING) {FILES}; SELECT * FROM t")
    assert declared == selected(weir, "SELECT * FROM 'out'") == [["n"], ["x"]]


def test_records_are_not_taken_for_titles_or_names(weir: Weir) -> None:
    weir.write("out/a.csv", "foo,\nbar,\nb,a\n5,6\n")
    rows = selected(weir, f"CREATE TABLE t (a STRING, b STRING) {FILES}; SELECT a FROM t ORDER BY a")
    assert rows[1:] == [["5"], ["b"], ["bar"], ["foo"]]
    weir.write("years.csv", "2001,1999\n")
    assert selected(weir, "SELECT * FROM 'years.csv'") == [["column1", "column2"], ["2001", "1999"]]


@pytest.mark.parametrize("row", ["1;2,5", "Anna;2,5", "1,5;2,5", "7\t1,250"])
def test_a_row_that_splits_in_two_ways_is_refused(weir: Weir, row: str) -> None:
    weir.write("a.csv", row + "\n")
    weir.run("sql", "-e", "SELECT * FROM 'a.csv'").expect(2, "commas inside numbers", "csv.field-delimiter")


def test_a_semicolon_in_a_cell_is_not_a_delimiter(weir: Weir) -> None:
    weir.write("a.csv", "a;b,5\n")
    assert selected(weir, "SELECT * FROM 'a.csv'")[1:] == [["a;b", "5"]]
    weir.run("sql", "-e", f"CREATE TABLE t {FILES} AS SELECT ARRAY[1, 2] AS a, 5 AS n").expect(0)
    assert selected(weir, "SELECT * FROM 'out'")[1:] == [["1;2", "5"]]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("name,town\nann,Oslo\n", "line 1: the row looks like a header"),
        ("name,city\r\nann,Oslo\r\nname,city\r\nbob,Rome\r\n", "line 3: the row repeats the header"),
    ],
)
def test_a_row_of_names_is_not_read_as_text(weir: Weir, text: str, complaint: str) -> None:
    weir.write("out/a.csv", text)
    query = f"CREATE TABLE t (name STRING, city STRING) {FILES}; SELECT name FROM t"
    weir.run("run", script(weir, query)).expect(1, complaint)
    rows = selected(weir, query.replace("'csv'", "'csv', 'csv.header' = 'true'"))
    assert rows[1:] == [[line.split(",")[0]] for line in text.splitlines()[1:]]


def changes_table(columns: str = "", partitions: str = "") -> str:
    options = FILES.replace("'csv'", "'debezium-json'")
    return f"CREATE TABLE t (k INT, n INT, PRIMARY KEY (k{columns}) NOT ENFORCED) {partitions} {options};\n"


def test_changes_of_several_runs_read_back_in_order(weir: Weir) -> None:
    for n in range(6):
        weir.run("sql", "-e", f"{changes_table()}INSERT INTO t VALUES (1, {n})").expect(0)
        assert selected(weir, changes_table() + "SELECT n FROM t") == [["n"], [str(n)]]


@pytest.mark.parametrize("name", ["c{}.json", "c{:03}.json", "{:02x}.json", "day={}/changes.json"])
def test_change_files_are_read_in_the_order_of_their_numbers(weir: Weir, name: str) -> None:
    for n in range(1, 28):
        change = {"op": "u", "before": {"k": 1, "n": n - 1}, "after": {"k": 1, "n": n}}
        weir.write("out/" + name.format(n), json.dumps(change))
    assert selected(weir, changes_table() + "SELECT n FROM t") == [["n"], ["27"]]


def test_changes_of_a_key_may_not_be_spread_over_partitions(weir: Weir) -> None:
    insert = "INSERT INTO t VALUES (1, 2)"
    weir.run("run", script(weir, changes_table("", "PARTITIONED BY (n)") + insert)).expect(
        2, "add n to its PRIMARY KEY"
    )
    weir.run("run", script(weir, changes_table(", n", "PARTITIONED BY (n)") + insert)).expect(0)


def test_numbers_are_inferred_in_other_spellings(weir: Weir) -> None:
    text = "a,b,c,d\n0.10000000000000001,-0,.5,00123\n1.2345678901234568e-05,9,9,9\n9,10,-.5,1\n10,1,10,1\n"
    weir.write("in.csv", text)
    query = "SELECT MAX(a) = 10, MAX(b), CAST(SUM(ABS(c)) AS INT), MIN(d) FROM 'in.csv'"
    assert [cell.lower() for cell in selected(weir, query)[1]] == ["true", "10", "20", "00123"]


def test_partition_folders_read_back(weir: Weir) -> None:
    table = f"CREATE TABLE t (n INT, _k STRING, m INT) PARTITIONED BY (_k, m) {FILES};\n"
    weir.run("run", script(weir, table + "INSERT INTO t VALUES (1, 'a/b', 10), (2, '007', 9)")).expect(0)
    rows = [["2", "007", "9"], ["1", "a/b", "10"]]
    assert selected(weir, table + "SELECT * FROM t ORDER BY m")[1:] == rows
    assert selected(weir, "SELECT * FROM 'out' ORDER BY m") == [["column1", "_k", "m"], *rows]


def test_selects_print_in_turn_and_leave_nothing(weir: Weir) -> None:
    weir.write("in.csv", "name,n\n" + "a\x1b[2J,1\nb,1000\n" * 20_000)
    script(weir, "SELECT name, SUM(n) AS total FROM 'in.csv' GROUP BY name ORDER BY total; SELECT 1 AS one;")
    for _ in range(2):
        assert weir.run("run", "job.sql").expect(0).out.splitlines() == [
            "+------------+----------+",
            "|       name |    total |",
            "+------------+----------+",
            "| a\\u001b[2J |    20000 |",
            "|          b | 20000000 |",
            "+------------+----------+",
            "2 rows in set",
            *("+-----+", "| one |", "+-----+", "|   1 |", "+-----+", "1 row in set"),
        ]
    script(weir, ENDLESS + "SELECT * FROM ticks")
    both = [weir.start("run", "job.sql", *CHECKPOINTS) for _ in range(2)]
    for running in both:
        running.wait_until(running.out.read_text)
    for running in both:
        running.stop().expect(0)
    assert not list(weir.state.iterdir())


def test_scripts_without_a_query_and_explain(weir: Weir) -> None:
    assert "|          t |" in weir.run("run", script(weir, TABLE + "SHOW TABLES")).expect(0).out
    weir.run("explain", "job.sql").expect(2, "no INSERT or SELECT")
    assert "interval join of events" in weir.run("explain", script(weir, STATE_SCRIPT)).expect(0).out


def test_scripts_on_a_cluster(user: User, undisturbed: Counter[str]) -> None:
    assert "|          t |" in user.run("run", script(user, TABLE + "SHOW TABLES")).expect(0).out
    user.write("out/old.csv", "7\n")
    user.write("in.csv", "n\n1\n2\n")
    user.run("run", script(user, TABLE + "INSERT OVERWRITE t SELECT CAST(n AS INT) FROM 'in.csv'")).expect(0)
    assert not (user.out / "old.csv").exists()
    shown = user.run("run", script(user, TABLE + "SELECT SUM(n) AS s FROM t; SELECT 4 AS x")).expect(0).out
    assert [line for line in shown.splitlines() if "|" in line] == ["| s |", "| 3 |", "| x |", "| 4 |"]

    shutil.rmtree(user.out)
    job = user.submit(["run", script(user, slowed(STATE_SCRIPT)), "-p", "2", *CHECKPOINTS]).progress()
    user.run("rescale", job.id, "-p", "3").expect(0)
    user.run("upgrade", job.id, script(user, STATE_SCRIPT.replace("SUM(n) AS", "MAX(n) AS"))).expect(2, "does not fit")
    user.run("upgrade", job.id, script(user, slowed(STATE_SCRIPT) + "-- edited\n")).expect(0)
    savepoint = user.run("stop", job.progress().id).expect(0).out.strip()
    user.run("run", script(user, STATE_SCRIPT), "--from", savepoint).expect(0)
    assert final_table(user.out) == undisturbed


def test_statements_run_one_after_another_until_an_error(weir: Weir) -> None:
    weir.write("init.sql", TABLE)
    text = (
        "INSERT INTO t VALUES (1);\nINSERT INTO t VALUES (1);\nSELECT SUM(n) AS s FROM t;\nSELECT m FROM t;\nSELECT 5;"
    )
    weir.write("all.sql", text)
    for words, name in [(("-e", text), "-e"), (("-f", "all.sql"), "all.sql"), ((), "stdin")]:
        shown = weir.run("sql", "-i", "init.sql", "-p", "2", *words, stdin=text).expect(2, f"{name}:4:8").out
        assert [line for line in shown.splitlines() if "|" in line] == ["| s |", "| 2 |"]
        shutil.rmtree(weir.out)
    assert "| 6 |" in weir.run("sql", "-e", f"CREATE TABLE c {FILES} AS SELECT 6 AS n; SELECT * FROM c").expect(0).out
    weir.run("sql", "-D", "parallelism.default=none", "-e", "SHOW TABLES").expect(2, "parallelism.default")
    assert weir.run("sql", "-D", "log.level=error", "-e", "SELECT 1").expect(0).err == ""
    assert not list(weir.state.iterdir())


class Terminal:
    def __init__(self, weir: Weir) -> None:
        self.pid, self.link = pty.fork()
        if self.pid == 0:
            os.chdir(weir.folder)
            variables = {"XDG_STATE_HOME": str(weir.state.parent), "TERM": "xterm", "EDITRC": "editrc"}
            os.execve(BUILD / "weir", ["weir", "sql"], variables)
        self.unread = b""
        self.expect("weir> ")

    def expect(self, *phrases: str) -> None:
        for phrase in phrases:
            while phrase.encode() not in self.unread:
                assert select.select([self.link], [], [], PATIENCE_SECONDS)[0], self.unread
                self.unread += os.read(self.link, 4096)
            self.unread = self.unread.partition(phrase.encode())[2]

    def type(self, keys: str, *phrases: str) -> None:
        os.write(self.link, keys.encode())
        self.expect(*phrases)


@pytest.fixture
def terminal(weir: Weir) -> Iterator[Terminal]:
    opened = Terminal(weir)
    yield opened
    os.close(opened.link)


def test_the_shell(weir: Weir, terminal: Terminal) -> None:
    terminal.type("SELECT 'a;\n", "   -> ")
    terminal.type("b' AS x;\n", "| a;\\nb |", "weir> ")
    terminal.type("SELEC 1;\n", "input:1:1", "weir> ")
    terminal.type("ELECT 6 * 7;\x01S\n", " 42 |", "weir> ")
    terminal.type("\x1b[A\n", " 42 |", "weir> ")
    terminal.type(ENDLESS, "weir> ")
    terminal.type("SELECT COUNT(*) AS c FROM ticks;\n", "| op |", "| +U |")
    terminal.type("\x03", "cancelled", "weir> ")
    terminal.type("SELECT 'unfinished\nstill", "   -> still")
    terminal.type("\x03", "weir> ")
    terminal.type(TABLE, "weir> ")
    terminal.type("INSERT INTO t SELECT n FROM ticks;\n", "records/s")
    terminal.type("\x03", "stopped", "weir> ")
    assert lines_in(weir.out)
    terminal.type("SELECT 'hunter2' AS password;\n", "1 row in set", "weir> ")
    terminal.type("SET 'ssl.key.pem' = 'hunter2';\n", "weir: ", "weir> ")
    terminal.type("quit\n")
    assert os.waitpid(terminal.pid, 0)[1] == 0

    [history] = weir.state.iterdir()
    assert history.stat().st_mode & 0o777 == 0o600
    assert "hunter2" not in history.read_text()
    again = Terminal(weir)
    again.type("\x1b[A", "FROM ticks;")
    again.type("\x15\x04")
    assert os.waitpid(again.pid, 0)[1] == 0
    os.close(again.link)


@pytest.mark.parametrize(
    ("editrc", "last_keys"),
    [("", ""), ("", "\x12"), ("bind -v\n", ""), ("bind -v\n", "\x1bh")],
    ids=["typing", "searching", "vi-typing", "vi-commands"],
)
def test_ctrl_c_drops_a_statement_that_the_shell_is_still_echoing(weir: Weir, editrc: str, last_keys: str) -> None:
    weir.write("editrc", editrc)
    terminal = Terminal(weir)
    for number in range(20):
        terminal.type("SELECT '" + "x" * 1000 + last_keys, "SELECT 'x")
        terminal.type("\x03", "weir> ")
        terminal.type(f"SELECT 'row' || '{number}';\n", f"row{number} |", "weir> ")
    os.close(terminal.link)
