"""The connector 'jdbc' and its C++ twin, against a real PostgreSQL."""

import json
import signal
import subprocess
from collections.abc import Iterator
from contextlib import closing, contextmanager

import pytest

from cluster import reserve_address
from driver import BUILD, QUICK_CHECKPOINTS, SOURCE, STREAMING, Ended, Running, Weir, Words, rows_in
from postgres import PASSWORD, USER, Database, Postgres

KEY = "PRIMARY KEY (id) NOT ENFORCED"
KEYED = f"id INT, v INT, {KEY}"
OFTEN = ("-D", "execution.checkpointing.interval=20ms")
STEPS = ["postgres: before the transaction", "postgres: before commit", "postgres: after commit"]
WAITING = "SELECT count(*) FROM pg_locks WHERE NOT granted"


def jdbc(database: Database, name: str, columns: str, more: dict[str, object] | None = None) -> str:
    return f"CREATE TABLE {name} ({columns}) WITH ({database.options(name, more)});\n"


def files(name: str, columns: str, form: str = "json", watched: bool = False) -> str:
    more = ", 'source.monitor-interval' = '10ms'" if watched else ""
    return f"CREATE TABLE {name} ({columns}) WITH ('connector'='filesystem', 'path'='{name}', 'format'='{form}'{more});"


def numbers(count: int, per_second: int) -> str:
    return f"""CREATE TABLE numbers (n INT, pt AS PROCTIME()) WITH ('connector' = 'datagen',
      'fields.n.kind' = 'sequence', 'fields.n.start' = '1', 'fields.n.end' = '{count}',
      'rows-per-second' = '{per_second}');\n"""


def job(weir: Weir, script: str, *options: str) -> Words:
    weir.write("job.sql", script)
    return ["run", "job.sql", *options]


def arrive(weir: Weir, *rows: object) -> None:
    """In the watched folder `events`."""
    weir.write(".new", "".join(json.dumps(row) + "\n" for row in rows))
    folder = weir.folder / "events"
    folder.mkdir(exist_ok=True)
    (weir.folder / ".new").rename(folder / f"{len(list(folder.iterdir())):03}.json")


def pairs(database: Database, table: str = "t") -> list[tuple[object, ...]]:
    return [tuple(row.values()) for row in database.rows(f"SELECT * FROM {table} ORDER BY 1, 2")]


def same_rows(database: Database, one: str, other: str) -> None:
    texts = [database.execute(f"SELECT t::text FROM {table} t ORDER BY 1") for table in (one, other)]
    assert texts[0]
    assert texts[0] == texts[1]


@contextmanager
def transaction(database: Database, statements: str, last: str = "") -> Iterator[None]:
    """It has run `statements` on entry. On exit it runs `last`, and commits."""
    with database.session() as session:
        assert session.stdin
        assert session.stdout
        session.stdin.write(f"BEGIN; {statements}; SELECT 'ready';\n")
        session.stdin.flush()
        assert session.stdout.readline() == "ready\n"
        yield
        assert session.communicate(f"{last}; COMMIT;")[1] == ""


# Weir's type, PostgreSQL's, and values in PostgreSQL's spelling.
TYPES = [
    ("BOOLEAN", "boolean", ["true", "false"]),
    ("TINYINT", "smallint", ["-128", "127"]),
    ("INT", "integer", ["-2147483648", "2147483647"]),
    ("BIGINT", "bigint", ["-9223372036854775808", "9223372036854775807"]),
    ("FLOAT", "real", ["0.1", "3.4028235e38", "NaN", "-Infinity"]),
    ("DOUBLE", "double precision", ["0.30000000000000004", "5e-324", "-0", "Infinity"]),
    ("DECIMAL(38, 10)", "numeric(38, 10)", ["9" * 28 + "." + "9" * 10, "-0.0000000001"]),
    ("STRING", "text", ["", "\\N", "tab\tline\nreturn\r\\.\\", "Köln'); DROP TABLE t; --"]),
    ("VARCHAR(5)", "varchar(5)", ["äöüß "]),
    ("BYTES", "bytea", ["\\x", "\\x005c0aff"]),
    ("DATE", "date", ["0001-02-29 BC", "9999-12-31", "2024-03-01"]),
    ("TIME(6)", "time", ["00:00:00", "23:59:59.999999"]),
    ("TIMESTAMP(3)", "timestamp(3)", ["1969-12-31 23:59:59.999", "2024-03-31 02:30:00"]),
    ("TIMESTAMP(6)", "timestamp", ["0001-01-01 00:00:00.000001 BC", "9999-12-31 23:59:59.999999"]),
    ("TIMESTAMP_LTZ(6)", "timestamptz", ["1800-01-01 00:00:00+00", "2024-10-27 02:30:00.000001+01"]),
    ("ARRAY<STRING>", "text[]", ["{}", '{NULL,"NULL","","a,b","{\\"}\\\\"," "}']),
    ("ARRAY<ARRAY<INT>>", "integer[]", ["{{1,NULL},{3,4}}"]),
    ("ARRAY<BYTES>", "bytea[]", ['{"\\\\x00ff",NULL}']),
    ("ARRAY<TIMESTAMP_LTZ(3)>", "timestamptz[]", ['{"2024-01-01 10:00:00.5+02"}']),
    ("STRING", "uuid", ["a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"]),
    ("STRING", "jsonb", ['{"a": ["\\n"]}']),
    ("STRING", "mood", ["calm"]),
    ("INT", "positive", ["7"]),
]


@pytest.mark.parametrize("key", ["", f", {KEY}"])
def test_every_type_goes_round_whatever_the_settings(weir: Weir, postgres: Postgres, key: str) -> None:
    database = postgres.new_database("ENCODING LATIN1 TEMPLATE template0")
    definition = "id int PRIMARY KEY, " + ", ".join(f"c{place} {kind[1]}" for place, kind in enumerate(TYPES))
    database.execute(f"""CREATE TYPE mood AS ENUM ('calm'); CREATE DOMAIN positive AS int CHECK (VALUE > 0);
        CREATE TABLE a ({definition}); CREATE TABLE b ({definition})""")
    rows = [
        ", ".join(f"$${values[row]}$$" if row < len(values) else "NULL" for *_, values in TYPES) for row in range(5)
    ]
    database.execute("".join(f"INSERT INTO a VALUES ({number}, {row});" for number, row in enumerate(rows)))
    settings = [
        "DateStyle = 'SQL, DMY'",
        "TimeZone = 'Asia/Kathmandu'",
        "bytea_output = escape",
        "extra_float_digits = -3",
    ]
    database.execute("".join(f"ALTER DATABASE {database.name} SET {setting};" for setting in settings))
    columns = "id INT, " + ", ".join(f"c{place} {kind[0]}" for place, kind in enumerate(TYPES))
    script = jdbc(database, "a", columns) + jdbc(database, "b", columns + key) + files("texts", "t STRING")
    script += """SET 'table.local-time-zone' = 'Asia/Tokyo'; INSERT INTO b SELECT * FROM a;
        INSERT INTO texts SELECT CONCAT_WS('|', c7, CAST(c10 AS STRING), CAST(c14 AS STRING))
        FROM a WHERE id IN (1, 3);"""
    weir.run(*job(weir, script)).expect(0)
    database.execute(f"ALTER DATABASE {database.name} RESET ALL")
    same_rows(database, "a", "b")
    assert {row["t"] for row in rows_in(weir.folder / "texts")} == {
        "\\N|9999-12-31|2024-10-27 10:30:00.000001",
        TYPES[7][2][3],
    }


def test_records_of_a_cpp_job(weir: Weir, database: Database) -> None:
    database.execute(r"""
        CREATE TABLE source (id int, flag bool, big numeric, small real, ratio float8, note text, data bytea,
          at timestamptz, day date, span interval, tags text[], grid smallint[]);
        CREATE TABLE appended (LIKE source);
        CREATE TABLE upserted (id int PRIMARY KEY, note text);
        INSERT INTO upserted VALUES (1, 'old'), (2, 'old'), (3, 'stays');
        INSERT INTO source VALUES
          (1, true, 18446744073709551615, 0.1, NULL, e'a\tb', '\x00ff', '2024-01-01 10:00:00.123+02', '2024-02-29',
           '-100:00:00.001', '{NULL,"a\"b"}', '{{1,2},{3,4}}'),
          (2, false, 0, 'NaN', 1e300, NULL, '', '1960-01-01Z', '0001-01-01', '0', '{}', '{}')""")
    arguments = ["--url", database.url, "--user", USER, "--password", PASSWORD]
    weir.run("run", BUILD / "tests/postgres_job.so", "-p", "2", "--", *arguments).expect(0)
    same_rows(database, "source", "appended")
    assert pairs(database, "upserted") == [(1, "a\tb"), (3, "stays")]
    database.execute("UPDATE source SET day = NULL")
    weir.run("run", BUILD / "tests/postgres_job.so", "--fresh", "--", *arguments).expect(1, "column day holds NULL")


def test_the_example(weir: Weir, database: Database) -> None:
    database.execute((SOURCE / "examples/data/shop.sql").read_text())
    script = (SOURCE / "examples/postgresql.sql").read_text()
    weir.wrapper = ["env", f"PGUSER={USER}", f"PGPASSWORD={PASSWORD}"]
    weir.run(*job(weir, script.replace("jdbc:postgresql://localhost:5432/shop", database.url))).expect(0)
    assert pairs(database, "revenue") == [("Chile", 1, 7.25), ("Kenya", 3, 42.5)]


def test_names_are_quoted_and_match_in_any_case(weir: Weir, database: Database) -> None:
    database.execute("""CREATE SCHEMA "My.Shop"; CREATE TABLE "My.Shop"."a""; --" ("select" int, "Odd ""Name" int);
        INSERT INTO "My.Shop"."a""; --" VALUES (1, 2);
        CREATE TABLE "My.Shop"."Totals" (userid int PRIMARY KEY, "V" int)""")
    script = jdbc(database, "a", '`select` INT, `Odd "Name` INT', {"table-name": '"My.Shop"."a""; --"'})
    in_schema = {"url": database.url + "?currentSchema=%22My.Shop%22"}
    script += jdbc(database, "Totals", "userId INT PRIMARY KEY NOT ENFORCED, v INT", in_schema)
    weir.run(*job(weir, script + "INSERT INTO Totals SELECT * FROM a")).expect(0)
    assert pairs(database, '"My.Shop"."Totals"') == [(1, 2)]


@pytest.mark.parametrize(
    ("columns", "options", "cause"),
    [
        (KEYED, {"password": "wrong " + PASSWORD}, "password authentication failed"),
        (KEYED, {"password": ""}, "no password supplied"),
        (KEYED, {"url": "{}x"}, "does not exist"),
        (KEYED, {"url": "{}?sslmode=require"}, "does not support SSL"),
        (KEYED, {"table-name": "totalz"}, "has no table totalz; did you mean 'totals'?"),
        ("id INT, w INT", {}, "public.totals has no column w; it has id, v"),
        ("id INT, v DATE", {}, "is of type integer, but the job has it as DATE"),
    ],
)
def test_mistakes_fail_at_once(
    weir: Weir, database: Database, columns: str, options: dict[str, str], cause: str
) -> None:
    database.execute("CREATE TABLE totals (id int PRIMARY KEY, v int)")
    script = jdbc(database, "totals", columns, {key: value.format(database.url) for key, value in options.items()})
    script += files("events", columns.removesuffix(f", {KEY}") + ", pt AS PROCTIME()", watched=True)
    (weir.folder / "events").mkdir()
    for use in (
        "SELECT * FROM totals",
        "INSERT INTO totals (id) SELECT id FROM events",
        "SELECT t.* FROM events e JOIN totals FOR SYSTEM_TIME AS OF e.pt t ON e.id = t.id",
    ):
        errors = weir.run(*job(weir, script + use, "--fresh")).expect(1, cause).err
        assert "restarting" not in errors
        assert "s3cret" not in errors


def test_the_password_is_shown_nowhere(weir: Weir, database: Database) -> None:
    database.execute("CREATE TABLE t (id int PRIMARY KEY, v int)")
    table = jdbc(database, "t", KEYED, {"url": database.url + "?password=s3cret"})
    script = table + "SHOW CREATE TABLE t; INSERT INTO t VALUES (1, 2)"
    ends = [weir.run(*job(weir, script)).expect(0), weir.run("explain", "job.sql").expect(0)]
    for mistake in (table.replace("?password", "?bad&password"), table.replace("username", "user")):
        ends.append(weir.run(*job(weir, mistake + "SELECT * FROM t")).expect(2))
    assert not [end for end in ends if "s3cret" in end.out + end.err]
    assert not [path for path in weir.state.rglob("*") if path.is_file() and b"s3cret" in path.read_bytes()]


def test_a_value_that_the_column_cannot_hold_is_an_error(weir: Weir, database: Database) -> None:
    database.execute("CREATE TABLE t AS SELECT 300 AS n, 'infinity'::date AS d, NULL::text AS s, 1.5 AS x")
    for column, shown in [
        ("n TINYINT", "300"),
        ("d DATE", "infinity"),
        ("s STRING NOT NULL", "NULL"),
        ("x INT", "1.5"),
    ]:
        weir.run(*job(weir, jdbc(database, "t", column) + "SELECT * FROM t")).expect(1, "cannot read t", shown)


@pytest.mark.parametrize("column", ["v", "at"])
def test_partitions_lose_no_row(weir: Weir, database: Database, column: str) -> None:
    database.execute("""CREATE TABLE a AS SELECT n AS id, nullif(n - 50, 7) AS v, to_timestamp((n - 50) / 1000.0) AS at
        FROM generate_series(1, 100) n; CREATE TABLE b (LIKE a)""")
    bounds = {"column": column, "num": 7, "lower-bound": -10, "upper-bound": 20}
    columns = "id INT, v INT, `at` TIMESTAMP_LTZ(3)"
    script = jdbc(database, "a", columns, {f"scan.partition.{key}": value for key, value in bounds.items()})
    weir.run(*job(weir, script + jdbc(database, "b", columns) + "INSERT INTO b SELECT * FROM a", "-p", "3")).expect(0)
    same_rows(database, "a", "b")


def slow_copy(weir: Weir, database: Database, definition: str) -> Words:
    """From `a`, whose rows lie in no order and come twice but for the id."""
    database.execute(f"""CREATE TABLE base AS SELECT n AS id, n % 3 AS v, md5((n / 2)::text) AS s
        FROM generate_series(1, 20000) n ORDER BY 3; {definition}; CREATE TABLE b (v int, s text)""")
    script = jdbc(database, "a", "id INT, v INT, s STRING", {"scan.fetch-size": 1}) + jdbc(
        database, "b", "v INT, s STRING"
    )
    return job(weir, script + "INSERT INTO b SELECT v, s FROM a", *QUICK_CHECKPOINTS)


HEAP = "ALTER TABLE base RENAME TO a"


@pytest.mark.parametrize(
    "definition",
    [HEAP, HEAP + "; ALTER TABLE a ADD PRIMARY KEY (s, id)", "CREATE VIEW a AS SELECT * FROM base ORDER BY random()"],
)
def test_a_scan_goes_on_after_kills_and_lost_connections(weir: Weir, database: Database, definition: str) -> None:
    command = slow_copy(weir, database, definition)
    for step in STEPS:
        weir.freeze_at(step, *command, count=2).kill()
    running = weir.freeze_at(STEPS[2], *command)
    assert 0 < database.count("b") < 20_000
    database.execute("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name LIKE 'weir%'")
    running.stop(signal.SIGCONT).expect(0, "resuming")
    same_rows(database, "(SELECT v, s FROM a)", "b")


def test_a_scan_does_not_go_on_in_a_rewritten_table(weir: Weir, database: Database) -> None:
    command = slow_copy(weir, database, HEAP)
    weir.freeze_at(STEPS[2], *command).kill()
    database.execute("VACUUM FULL a")
    weir.run(*command).expect(1, "was read in part", "--fresh")


@pytest.mark.parametrize("cache", [{}, {"lookup.cache": "PARTIAL", "lookup.partial-cache.max-rows": 20}])
def test_lookups_agree_with_a_join(weir: Weir, database: Database, cache: dict[str, object]) -> None:
    conditions = [
        "d.small = e.n",
        "d.name = e.name AND d.day = e.day AND d.small > 3",
        "d.code = e.code AND d.small + 1 = e.n",
        "d.price = e.n AND d.name IS NOT DISTINCT FROM e.name",
    ]
    database.execute("""CREATE TABLE d AS SELECT n AS id, nullif(n % 30, 5)::smallint AS small,
          nullif('"{,\\' || n % 7, '"{,\\0') AS name, date '2024-01-01' + n % 4 AS day,
          md5((n % 9)::text)::uuid AS code, (n % 40 / 2.0)::numeric(5, 2) AS price FROM generate_series(1, 80) n;
        CREATE TABLE e AS SELECT n AS id, nullif(n % 45, 6) * CASE n % 50 WHEN 0 THEN 1e12 ELSE 1 END::bigint AS n,
          nullif('"{,\\' || n % 9, '"{,\\0') AS name, date '2024-01-01' + n % 5 AS day,
          CASE n % 8 WHEN 0 THEN 'no uuid' ELSE md5((n % 11)::text)::uuid::text END AS code
          FROM generate_series(1, 400) n;
        CREATE TABLE found (query int, e int, d int)""")
    script = jdbc(
        database, "d", "id INT, small SMALLINT, name STRING, `day` DATE, code STRING, price DECIMAL(5, 2)", cache
    )
    script += jdbc(database, "e", "id INT, n BIGINT, name STRING, `day` DATE, code STRING, pt AS PROCTIME()")
    script += jdbc(database, "found", "query INT, e INT, d INT")
    query = " UNION ALL ".join(
        f"SELECT {number}, e.id, d.id FROM e LEFT JOIN d {{0}} ON {condition}"
        for number, condition in enumerate(conditions)
    )
    script += "INSERT INTO found " + query.format("FOR SYSTEM_TIME AS OF e.pt").replace(".day", ".`day`")
    weir.run(*job(weir, script, *STREAMING, *QUICK_CHECKPOINTS)).expect(0)
    same_rows(database, "found", "({})".format(query.format("").replace("d.code", "d.code::text")))


def start_enriching(weir: Weir, database: Database, form: str, cache: dict[str, object]) -> Running:
    """It writes each event's id and the `v` of its `k`."""
    script = files("events", "id INT, k STRING, pt AS PROCTIME()", form, watched=True)
    script += jdbc(database, "d", "k STRING, v INT", cache) + jdbc(database, "t", KEYED)
    script += "INSERT INTO t SELECT id, v FROM events e LEFT JOIN d FOR SYSTEM_TIME AS OF e.pt ON e.k = d.k"
    database.execute("""CREATE TABLE IF NOT EXISTS d AS SELECT 'a' AS k, 1 AS v;
        CREATE TABLE IF NOT EXISTS t (id int PRIMARY KEY, v int)""")
    (weir.folder / "events").mkdir(exist_ok=True)
    return weir.start(*job(weir, script, *OFTEN, "-p", "2"))


@pytest.mark.parametrize(("cache", "later"), [({}, 2), ({"lookup.cache.max-rows": 9, "lookup.cache.ttl": "1h"}, 1)])
def test_a_lookup_sees_changes_unless_it_caches(
    weir: Weir, database: Database, cache: dict[str, object], later: int
) -> None:
    running = start_enriching(weir, database, "json", cache)
    # Files are dealt by their names, so each subtask gets some.
    for number in range(6):
        arrive(weir, {"id": number, "k": "a"}, {"id": -1, "k": "a\0"})
    running.wait_until(lambda: database.count("t") == 7)
    database.execute("UPDATE d SET v = 2")
    arrive(weir, {"id": 6, "k": "a"})
    running.wait_until(lambda: database.count("t") == 8)
    assert pairs(database) == [(-1, None), *((number, 1) for number in range(6)), (6, later)]


def test_a_row_is_taken_back_with_what_it_looked_up(weir: Weir, database: Database) -> None:
    running = start_enriching(weir, database, "debezium-json", {})
    arrive(weir, *({"op": "c", "after": {"id": number, "k": "a"}} for number in (1, 2)))
    running.wait_until(lambda: database.count("t") == 2).kill()
    database.execute("UPDATE d SET v = 2")
    running = start_enriching(weir, database, "debezium-json", {})
    arrive(weir, {"op": "d", "before": {"id": 1, "k": "a"}}, {"op": "c", "after": {"id": 3, "k": "a"}})
    running.wait_until(lambda: pairs(database) == [(2, 1), (3, 2)])


def two_sinks(weir: Weir, database: Database, count: int, per_second: int) -> Words:
    database.execute("CREATE TABLE log (n int); CREATE TABLE t (id int PRIMARY KEY, v int)")
    script = numbers(count, per_second) + jdbc(database, "log", "n INT") + jdbc(database, "t", KEYED)
    # A key leaves the table and comes back with each of its rows.
    script += """INSERT INTO log SELECT n FROM numbers;
        INSERT INTO t SELECT n % 70, MAX(n) FROM numbers GROUP BY n % 70 HAVING COUNT(*) % 2 = 0"""
    return job(weir, script, *STREAMING, *OFTEN)


def check_two_sinks(database: Database, count: int) -> None:
    same_rows(database, "log", f"(SELECT generate_series(1, {count}))")
    same_rows(database, "t", "(SELECT n % 70, max(n) FROM log GROUP BY 1 HAVING count(*) % 2 = 0)")


def test_kills_at_each_step_and_rescales_change_nothing(weir: Weir, database: Database) -> None:
    command = two_sinks(weir, database, 6000, 2000)
    for turn, step in enumerate([*STEPS, "checkpoint: before publish", "checkpoint: after publish"] * 2):
        weir.freeze_at(step, *command, "-p", str(1 + turn % 3), count=2 + turn % 2).kill()
    weir.run(*command).expect(0, "resuming")
    check_two_sinks(database, 6000)
    assert database.count("weir_deliveries") <= 2 * 3


@pytest.mark.parametrize("step", STEPS[:2])
def test_a_frozen_attempt_neither_blocks_its_successor_nor_undoes_its_work(
    weir: Weir, database: Database, step: str
) -> None:
    command = two_sinks(weir, database, 1000, 2000)
    frozen = weir.freeze_at(step, *command, count=3)
    # As on a cluster, which gives up on a node that is silent.
    (weir.run_folder() / "lock").unlink()
    weir.run(*command).expect(0, "resuming")
    frozen.stop(signal.SIGCONT)
    check_two_sinks(database, 1000)


def test_a_server_that_is_down_is_waited_for(weir: Weir, postgres: Postgres, database: Database) -> None:
    database.execute("CREATE TABLE a AS SELECT generate_series(1, 50) AS id; CREATE TABLE b (id int)")
    command = two_sinks(weir, database, 3000, 2000)
    script = (weir.folder / "job.sql").read_text() + ";" + jdbc(database, "a", "id INT") + jdbc(database, "b", "id INT")
    script += """INSERT INTO b SELECT id FROM a
        UNION ALL SELECT -id FROM numbers JOIN a FOR SYSTEM_TIME AS OF numbers.pt ON n - 2950 = id"""
    weir.write("job.sql", script)
    trouble = f"PostgreSQL at 127.0.0.1:{postgres.port} is not available"
    postgres.stop()
    running = weir.start(*command).wait_for_message(trouble)
    postgres.start()
    running.wait_until(lambda: database.count("log") > 0)
    postgres.stop(crash=True)
    postgres.start()
    assert "restarting" not in running.wait().expect(0).err
    check_two_sinks(database, 3000)
    same_rows(database, "b", "(SELECT id FROM a UNION ALL SELECT -id FROM a)")


def test_a_failure_ends_a_wait_for_a_lock(weir: Weir, database: Database) -> None:
    database.execute("CREATE TABLE t (id int PRIMARY KEY, v int); CREATE TABLE d (id int)")
    script = files("events", "id INT, v INT", watched=True) + jdbc(database, "t", KEYED) + jdbc(database, "d", "id INT")
    arrive(weir, {"id": 1})
    with transaction(database, "LOCK t, d"):
        running = weir.start(*job(weir, script + "INSERT INTO t SELECT * FROM events; SELECT * FROM d", "-p", "1"))
        running.wait_until(lambda: database.execute(WAITING) == "2")
        arrive(weir, {"id": "bad"})
        running.wait().expect(1, "is not a value of type INT")


def test_the_last_row_of_a_key_wins_in_an_appending_query(weir: Weir, database: Database) -> None:
    database.execute(
        "CREATE TABLE t (id int PRIMARY KEY, v int, untouched int DEFAULT 5); INSERT INTO t VALUES (0, 0, 6)"
    )
    weir.write("a/1.csv", "".join(f"{n % 9},{n}\n" for n in range(90_000)))
    script = files("a", "id INT, v INT", "csv") + jdbc(database, "t", KEYED) + "INSERT INTO t SELECT * FROM a"
    weir.run(*job(weir, script, "-p", "3")).expect(0)
    assert pairs(database) == [(key, 89_991 + key, 5 if key else 6) for key in range(9)]
    assert database.count("weir_deliveries") == 3


def test_a_deadlock_is_tried_again(weir: Weir, database: Database) -> None:
    database.execute("CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t VALUES (1, 0), (2, 0)")
    script = jdbc(database, "t", KEYED) + "INSERT INTO t VALUES (1, 1), (2, 2)"
    # Only Weir's session looks for the deadlock, once both are waiting.
    database.execute(f"ALTER DATABASE {database.name} SET deadlock_timeout = '1s'")
    with transaction(database, "SET deadlock_timeout = '1h'; UPDATE t SET v = 9 WHERE id = 2", "UPDATE t SET v = 9"):
        running = weir.start(*job(weir, script, "-p", "1")).wait_until(lambda: database.execute(WAITING) == "1")
    running.wait().expect(0, "deadlock detected")
    assert pairs(database) == [(1, 1), (2, 2)]


@pytest.mark.parametrize(
    ("definition", "cause", "repair"),
    [
        (
            "id int PRIMARY KEY, v int CONSTRAINT c CHECK (v < 40000)",
            'violates check constraint "c"',
            "DROP CONSTRAINT c",
        ),
        ("id int PRIMARY KEY, v smallint", "out of range for type smallint", "ALTER v TYPE bigint"),
        ("id int, v int", 'ALTER TABLE "public"."t" ADD UNIQUE ("id")', "ADD UNIQUE (id)"),
    ],
)
def test_a_run_goes_on_once_the_table_is_repaired(
    weir: Weir, database: Database, definition: str, cause: str, repair: str
) -> None:
    database.execute(f"CREATE TABLE t ({definition})")
    arrive(weir, *({"id": n, "v": n * 100} for n in range(1, 501)))
    script = files("events", "id INT, v INT") + jdbc(database, "t", KEYED) + "INSERT INTO t SELECT * FROM events"
    command = job(weir, script, *QUICK_CHECKPOINTS)
    weir.run(*command).expect(1, "cannot write to t", cause)
    database.execute(f"ALTER TABLE t {repair}")
    weir.run(*command).expect(0)
    assert pairs(database) == [(n, n * 100) for n in range(1, 501)]


def test_the_rows_of_a_run_that_was_given_up_can_still_be_written(weir: Weir, database: Database) -> None:
    database.execute("CREATE TABLE t (id int, v int CONSTRAINT small CHECK (v < 10))")
    insert = jdbc(database, "t", "id INT, v INT") + "INSERT INTO t VALUES "
    weir.run(*job(weir, insert + "(1, 20)")).expect(1, "small")
    kept = weir.run(*job(weir, insert + "(2, 2)", "--fresh")).expect(0).set_aside()
    database.execute("ALTER TABLE t DROP CONSTRAINT small")
    for _ in range(2):
        weir.run(*job(weir, insert + "(1, 20)", "--from", str(kept))).expect(0)
        assert pairs(database) == [(1, 20), (2, 2)]


def test_a_row_waits_for_its_parent(weir: Weir, database: Database) -> None:
    database.execute("CREATE TABLE parent (id int PRIMARY KEY); CREATE TABLE t (id int, v int REFERENCES parent)")
    running = weir.start(*job(weir, jdbc(database, "t", "id INT, v INT") + "INSERT INTO t VALUES (1, 2);"))
    running.wait_for_message("violates foreign key")
    database.execute("INSERT INTO parent VALUES (2)")
    running.wait().expect(0)
    assert pairs(database) == [(1, 2)]


def test_text_with_a_nul_never_gets_into_a_checkpoint(weir: Weir, database: Database) -> None:
    database.execute("CREATE TABLE t (id int, s text)")
    arrive(weir, {"id": 1, "s": "a\0b"})
    script = files("events", "id INT, s STRING") + jdbc(database, "t", "id INT, s STRING") + "INSERT INTO t SELECT id, "
    weir.run(*job(weir, script + "s FROM events")).expect(1, "the column s", "without NUL")
    weir.run(*job(weir, script + "REPLACE(s, CHR(0), '') FROM events")).expect(0)
    assert pairs(database) == [(1, "ab")]


def test_an_administrator_can_provide_the_log_of_deliveries(weir: Weir, database: Database) -> None:
    role = f"clerk_{database.name}"
    database.execute(f"""CREATE USER {role} PASSWORD 'x'; CREATE TABLE t (id int, v int);
        GRANT SELECT, INSERT ON t TO {role}; ALTER TABLE t ENABLE ROW LEVEL SECURITY;
        CREATE POLICY anything ON t USING (true)""")
    command = job(
        weir, jdbc(database, "t", "id INT, v INT", {"username": role, "password": "x"}) + "INSERT INTO t VALUES (1, 2)"
    )
    errors = weir.run(*command).expect(1, "permission denied", "An administrator").err
    database.execute(errors[errors.index("CREATE TABLE") :].splitlines()[0])
    weir.run(*command).expect(0)
    assert pairs(database) == [(1, 2)]


def test_old_entries_of_the_log_expire(weir: Weir, database: Database) -> None:
    database.execute("CREATE TABLE t (id int, v int)")
    command = job(weir, jdbc(database, "t", "id INT, v INT") + "INSERT INTO t VALUES (1, 2)")
    weir.run(*command).expect(0)
    database.execute("""INSERT INTO weir_deliveries VALUES ('old', 0, 1, now() - interval '31 days'),
        ('recent', 0, 1, now() - interval '29 days')""")
    weir.run(*command, "--fresh").expect(0)
    assert pairs(database) == [(1, 2), (1, 2)]
    assert database.execute("SELECT count(*), max(writer) FILTER (WHERE writer = 'old') FROM weir_deliveries") == "3|"


def test_rows_whose_entry_may_have_expired_stop_the_job(weir: Weir, database: Database) -> None:
    # This database's clock is a year ahead.
    database.execute(f"""CREATE TABLE t (id int, v int);
        ALTER DATABASE {database.name} SET search_path = public, pg_catalog;
        CREATE FUNCTION public.now() RETURNS timestamptz RETURN pg_catalog.now() + interval '1 year'""")
    command = job(weir, jdbc(database, "t", "id INT, v INT") + "INSERT INTO t VALUES (1, 2)")
    errors = weir.run(*command).expect(1, "no longer tells whether they were delivered").err
    database.execute(errors[errors.index("INSERT INTO") : errors.index("; to skip")])
    weir.run(*command).expect(0)
    assert pairs(database) == [(1, 2)]


def test_tls_checks_the_certificate_and_hosts_are_tried_in_turn(weir: Weir) -> None:
    with closing(Postgres()) as server:
        request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=127.0.0.1"
        for name in ("server", "other"):
            command = ["openssl", *request.split(), "-keyout", f"{name}.key", "-out", f"{name}.crt"]
            subprocess.run(command, cwd=server.folder / "data", user=server.owner, check=True, capture_output=True)
        server.stop()
        server.settings += ("ssl=on",)
        server.start()
        database = server.new_database()
        database.execute("CREATE VIEW t AS SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()")
        url = database.url.replace("//", f"//{reserve_address(server.cleanup)},")

        def read(trusted: str) -> Ended:
            options: dict[str, object] = {"url": f"{url}?ssl=true&sslrootcert={server.folder}/data/{trusted}.crt"}
            return weir.run(*job(weir, jdbc(database, "t", "ssl BOOLEAN", options) + "SELECT * FROM t"))

        assert "true" in read("server").expect(0).out.lower()
        read("other").expect(1, "certificate verify failed")
