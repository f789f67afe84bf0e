"""Reading a real Kafka broker, from SQL and from C++."""

import json
import signal
import subprocess
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

from driver import BUILD, SOURCE, Ended, Running, Weir, rows_in
from kafka import USER, Broker, Message
from nifi_peers import PASSWORD, Identity

Options = Mapping[str, object]
TO_THE_END = {"scan.bounded.mode": "latest-offset"}
DISCOVERY = {"scan.topic-partition-discovery.interval": "20ms"}
UPSERT = {"connector": "upsert-kafka", "format": None, "scan.startup.mode": None}
UPSERT |= {"key.format": "json", "value.format": "json"}
TIMED = "id INT, ts TIMESTAMP_LTZ(3) METADATA FROM 'timestamp', WATERMARK FOR ts AS ts"
PER_SECOND = (
    "SELECT COUNT(*) FROM TABLE(TUMBLE(TABLE t, DESCRIPTOR(ts), INTERVAL '1' SECOND)) GROUP BY window_start, window_end"
)


@dataclass
class Job:
    """Copies a query of the table `t` into files."""

    weir: Weir
    kafka: Broker
    topic: str

    def write(
        self,
        options: Options,
        columns: str = "id INT",
        query: str = "SELECT id FROM t",
        result: str = "id BIGINT",
        result_format: str = "json",
    ) -> "Job":
        usual = {"connector": "kafka", "topic": self.topic, "properties.bootstrap.servers": self.kafka.address}
        given = usual | {"format": "json", "scan.startup.mode": "earliest-offset"} | dict(options)
        clause = ", ".join(f"'{key}' = '{value}'" for key, value in given.items() if value is not None)
        self.weir.write(
            "job.sql",
            f"""CREATE TABLE t ({columns}) WITH ({clause});
            CREATE TABLE o ({result}) WITH ('connector' = 'filesystem', 'path' = 'out', 'format' = '{result_format}');
            INSERT INTO o {query};""",
        )
        return self

    def start(self, *flags: str, parallelism: int = 2, interval: str = "20ms") -> Running:
        checkpoints = f"-Dexecution.checkpointing.interval={interval}"
        return self.weir.start("run", "job.sql", "-p", str(parallelism), checkpoints, *flags)

    def run(self, *flags: str) -> Ended:
        return self.start(*flags).wait()

    def scan(self, options: Options) -> list[int]:
        self.write(TO_THE_END | dict(options)).run("--fresh", "--overwrite").expect(0)
        return self.ids()

    def send(self, ids: Iterable[int], partition: int = 0, transaction: str = "") -> None:
        """Each is stamped with its id as milliseconds."""
        messages = [Message(b'{"id": %d}' % each, partition=partition, timestamp=each) for each in ids]
        self.kafka.produce(self.topic, messages, transaction)

    def rows(self) -> list[Any]:
        return rows_in(self.weir.out)

    def ids(self) -> list[int]:
        return sorted(row["id"] for row in self.rows())

    def read_until(self, ids: Iterable[int], running: Running | None = None, parallelism: int = 2) -> Running:
        wanted = sorted(ids)
        running = running or self.start(parallelism=parallelism)
        running.wait_until(lambda: len(self.ids()) >= len(wanted))
        assert self.ids() == wanted
        return running


@pytest.fixture
def job(weir: Weir, kafka: Broker) -> Job:
    """On a topic of two partitions."""
    return Job(weir, kafka, kafka.create_topic(partitions=2))


def in_order(job: Job, *messages: Message | bytes) -> None:
    whole = [each if isinstance(each, Message) else Message(each) for each in messages]
    job.kafka.produce(job.topic, [Message(**vars(each) | {"partition": 0}) for each in whole])


def test_each_way_to_start_and_to_end(job: Job) -> None:
    job.send([10, 20, 30], 0)
    job.send([15, 25], 1)
    group = {"properties.group.id": job.topic, "properties.commit.offsets.on.checkpoint": "false"}
    job.kafka.commit_offset(job.topic, job.topic, 0, 2)

    def place(side: str, mode: str, detail: object = None) -> Options:
        key = "timestamp-millis" if mode == "timestamp" else "specific-offsets"
        return {f"scan.{side}.mode": mode, f"scan.{side}.{key}": detail}

    assert job.scan({}) == [10, 15, 20, 25, 30]
    assert job.scan(place("startup", "latest-offset")) == []
    assert job.scan(place("startup", "timestamp", 26)) == [30]
    assert job.scan(place("startup", "specific-offsets", "partition:0,offset:1")) == [15, 20, 25, 30]
    assert job.scan(place("bounded", "timestamp", 26)) == [10, 15, 20, 25]
    assert job.scan(place("bounded", "specific-offsets", "partition:0,offset:1;partition:1,offset:0")) == [10]
    by_default = group | {"scan.startup.mode": None}
    assert job.scan(by_default | {"properties.auto.offset.reset": "earliest"}) == [15, 25, 30]
    assert job.scan(by_default | {"properties.auto.offset.reset": "latest"}) == [30]
    job.write(by_default).run("--fresh", "--overwrite").expect(1, "has no offset for", "partition 1", "auto.offset")


def test_a_scan_reads_what_is_committed_and_ends_among_markers(job: Job) -> None:
    job.send([1, 2], 0, "kept")
    job.kafka.commit("kept")
    for partition in (0, 1):
        job.send([3 + partition], partition, "dropped")
    job.kafka.abort("dropped")
    job.send([5], 1, "open")
    assert job.scan({}) == [1, 2]
    assert job.scan({"properties.isolation.level": "read_uncommitted"}) == [1, 2, 3, 4, 5]
    job.kafka.abort("open")


def test_a_finished_scan_leaves_its_offsets_for_the_next(job: Job) -> None:
    group = {"properties.group.id": job.topic, "properties.auto.offset.reset": "earliest", "scan.startup.mode": None}
    job.send([1, 2, 3])
    assert job.scan(group) == [1, 2, 3]
    assert job.kafka.group_offsets(job.topic) == {(job.topic, 0): 3, (job.topic, 1): 0}
    job.send([4], 1)
    job.run("--append").expect(0, "may give other records")
    assert job.ids() == [1, 2, 3, 4]


def test_each_record_comes_once_through_kills_and_rescaling(weir: Weir, kafka: Broker) -> None:
    job = Job(weir, kafka, kafka.create_topic(partitions=40)).write({})
    for step, parallelism in enumerate([1, 3, 2, 5]):
        kafka.produce(job.topic, [Message(b'{"id": %d}' % (step * 4000 + n), partition=n % 40) for n in range(4000)])
        before = len(job.ids())
        running = job.start("-Dweir.batch-size=8", parallelism=parallelism, interval="1ms")
        running.wait_until(lambda: len(job.ids()) > before).kill()  # noqa: B023
    job.read_until(range(16000)).stop().expect(0, "resuming")


def test_a_backlog_of_many_fetches(job: Job) -> None:
    job.kafka.produce(job.topic, [b'{"id": %d, "pad": "%s"}' % (n, b"x" * 2000) for n in range(3000)])
    assert job.scan({"properties.max.partition.fetch.bytes": 100_000}) == list(range(3000))


def test_the_latest_offsets_are_fixed_before_anything_is_read(job: Job) -> None:
    job.send([1])
    job.write({"scan.startup.mode": "latest-offset", "properties.group.id": job.topic})
    running = job.start(interval="1h").wait_until(lambda: len(job.kafka.group_offsets(job.topic)) == 2)
    job.send([2])
    running.kill()
    job.send([3], 1)
    job.read_until([2, 3])


def test_new_partitions_and_topics_start_at_their_beginning(job: Job) -> None:
    first = job.topic
    pattern = {"topic": None, "topic-pattern": rf"{first}(-\d)?", "properties.group.id": first}
    job.send([0])
    job.write(pattern | DISCOVERY | {"scan.startup.mode": "latest-offset"})
    running = job.start().wait_until(lambda: len(job.kafka.group_offsets(first)) == 2)
    job.kafka.add_partitions(first, 3)
    job.send([1], 2)
    job.read_until([1], running).kill()
    job.kafka.add_partitions(first, 4)
    job.send([2], 3)
    for suffix, number in (("-other", 99), ("-1", 3)):
        job.topic = job.kafka.create_topic(first + suffix)
        job.send([number])
    job.read_until([1, 2, 3], parallelism=3)


@pytest.mark.parametrize("parallelism", [1, 3])
def test_each_partition_has_its_own_watermark(job: Job, parallelism: int) -> None:
    job.send([100, 1100, 2100, 3100], 0)
    job.write({"properties.group.id": job.topic}, TIMED, PER_SECOND)
    running = job.start(parallelism=parallelism)
    running.wait_until(lambda: job.kafka.group_offsets(job.topic).get((job.topic, 0)) == 4)
    assert job.ids() == []
    job.send([200, 300, 1200, 2500], 1)
    job.read_until([3, 2], running)


def test_an_idle_partition_holds_nothing_back(job: Job) -> None:
    job.send([100, 200, 1100])
    job.write({"scan.watermark.idle-timeout": "50ms"}, TIMED, PER_SECOND).read_until([2])


@pytest.mark.parametrize(
    ("loss", "cause"), [("retention", "out of range"), ("shorter", "recreated"), ("longer", "recreated")]
)
def test_a_missing_offset_is_an_error_until_it_is_waived(job: Job, loss: str, cause: str) -> None:
    job.send([1, 2, 3])
    job.write({}).read_until([1, 2, 3]).stop().expect(0)
    if loss == "retention":
        job.send([4, 5])
        job.kafka.delete_records(job.topic, 0, 4)
        left = [5]
    else:
        job.kafka.delete_topic(job.topic)
        job.kafka.create_topic(job.topic, 2)
        job.send(left := [6, 7, 8, 9] if loss == "longer" else [6])
    job.run().expect(1, f"topic '{job.topic}', partition 0 at offset 3", cause)
    running = job.write({"scan.missing-offsets": "skip"}).start("--resume")
    job.read_until([1, 2, 3, *left], running).stop().expect(0, "going on from the earliest offset")


def test_retention_may_remove_all_that_was_read(job: Job) -> None:
    job.send([1, 2])
    job.write({}).read_until([1, 2]).stop()
    job.send([3])
    job.kafka.delete_records(job.topic, 0, 2)
    job.read_until([1, 2, 3])


def test_a_topic_that_is_missing_or_deleted_fails_the_job(job: Job) -> None:
    job.write({"topic": "nowhere"}).run().expect(1, "has no topic 'nowhere'")
    job.send([1])
    running = job.read_until([1], job.write({}).start("--fresh"))
    job.kafka.delete_topic(job.topic)
    running.wait().expect(1, f"has no topic '{job.topic}'")


def test_a_broker_that_is_down_is_waited_for(
    job: Job, tmp_path_factory: pytest.TempPathFactory, request: pytest.FixtureRequest
) -> None:
    # This one has a checkpoint from before it knew any partition, and so must still start at the latest offsets.
    late = Job(Weir(tmp_path_factory.mktemp("late")), job.kafka, job.topic)
    request.addfinalizer(late.weir.close)
    late.write({"scan.startup.mode": "latest-offset", "properties.group.id": f"late-{job.topic}"})
    job.send([100, 200], 0)
    job.send([300, 1100], 1)
    job.write({"properties.group.id": job.topic})
    running = job.read_until([100, 200, 300, 1100])
    trouble = f"Kafka at {job.kafka.address} is not available"
    job.kafka.kill()
    try:
        running.wait_for_message(trouble).stop(signal.SIGTERM).expect(0)
        running = job.start().wait_for_message(trouble)
        late.start().wait_for_message(trouble).stop().expect(0)
    finally:
        job.kafka.start()
    resumed = late.start().wait_until(lambda: len(job.kafka.group_offsets(f"late-{job.topic}")) == 2)
    job.send([400])
    late.read_until([400], resumed).stop().expect(0, "resuming")
    job.read_until([100, 200, 300, 400, 1100], running)


def test_keys_and_metadata(job: Job) -> None:
    in_order(
        job,
        Message(b'{\n  "v": "two\\nlines"\n}\n', b"7,a", timestamp=1500, headers={"h": b"x", "none": None}),
        Message(None, b"8,gone"),
        Message(b'{"v": "no key"}', timestamp=2000),
    )
    columns = """k_id INT, k_name STRING, v STRING, `topic` STRING METADATA, `partition` INT METADATA VIRTUAL,
        `offset` BIGINT METADATA VIRTUAL, headers MAP<STRING, STRING> METADATA,
        ts TIMESTAMP(3) METADATA FROM 'timestamp', kind STRING METADATA FROM 'timestamp-type' VIRTUAL"""
    result = "k INT, n STRING, v STRING, t STRING, p INT, o BIGINT, h MAP<STRING, STRING>, ts TIMESTAMP(3), c STRING"
    key = {"key.format": "csv", "key.fields": "k_id;k_name", "key.fields-prefix": "k_"}
    job.write(TO_THE_END | key | {"value.fields-include": "EXCEPT_KEY"}, columns, "SELECT * FROM t", result)
    job.run().expect(0)
    assert [list(row.values()) for row in job.rows()] == [
        [7, "a", "two\nlines", job.topic, 0, 0, {"h": "x", "none": None}, "1970-01-01 00:00:01.5", "CreateTime"],
        [None, None, "no key", job.topic, 0, 2, {}, "1970-01-01 00:00:02", "CreateTime"],
    ]


def test_a_bad_message_is_named_and_spoils_no_other(job: Job) -> None:
    in_order(job, b'1,"a\nb"', b'2,"never closed', b"3,c\r\n", b"", b'4,"d"', b"5,\xff", b"6,e")
    columns = "id INT, note STRING, `offset` BIGINT METADATA VIRTUAL"
    table = (columns, "SELECT * FROM t WHERE id <> 6", "id INT, note STRING, o BIGINT")
    job.write(TO_THE_END | {"format": "csv"}, *table).run().expect(1, f"'{job.topic}', partition 0, offset 1:")
    job.write(TO_THE_END | {"format": "csv", "csv.ignore-parse-errors": "true"}, *table).run("--fresh").expect(0)
    assert [list(row.values()) for row in job.rows()] == [[1, "a\nb", 0], [3, "c", 2], [4, "d", 4]]


def test_a_raw_message_is_one_value(job: Job) -> None:
    in_order(job, b"a\nb", b"", Message(None, b"key"))
    job.write(TO_THE_END | {"format": "raw"}, "v STRING", "SELECT v FROM t", "v STRING").run().expect(0)
    assert Counter(row["v"] for row in job.rows()) == Counter(["a\nb", "", None])


@pytest.mark.parametrize("mode", ["batch", "streaming"])
@pytest.mark.parametrize("log", ["upsert", "debezium", "debezium without a key"])
def test_a_change_log_folds_to_its_last_rows(job: Job, log: str, mode: str) -> None:
    table: dict[int, dict[str, int]] = {}
    messages = [Message(None, b'{"id": 99}')]  # of a key that never had a row
    for step in range(600):
        key = step * 7 % 20
        before, after = table.pop(key, None), None if step % 11 == 0 else {"id": key, "n": step}
        table |= {key: after} if after else {}
        event = {"before": before, "after": after, "op": "u" if before and after else "c" if after else "d"}
        value = after if log == "upsert" else event if before or after else None
        messages.append(Message(json.dumps(value).encode() if value else None, b'{"id": %d}' % key))
    job.kafka.produce(job.topic, messages)
    columns = "id INT, n INT" + ("" if "without" in log else ", PRIMARY KEY (id) NOT ENFORCED")
    options = TO_THE_END | (UPSERT if log == "upsert" else {"format": "debezium-json"})
    job.write(options, columns, "SELECT COUNT(*), SUM(n) FROM t", "c BIGINT, s INT", "debezium-json")
    job.run(f"-Dexecution.runtime-mode={mode}", "-Dweir.batch-size=16").expect(0)
    added, removed = (
        Counter(tuple(row[side].values()) for row in job.rows() if row[side]) for side in ("after", "before")
    )
    assert added - removed == Counter([(len(table), sum(row["n"] for row in table.values()))])


@pytest.mark.parametrize("mode", ["batch", "streaming"])
@pytest.mark.parametrize("time", ["", "METADATA FROM 'timestamp'"])
def test_a_tombstone_ends_a_version(job: Job, time: str, mode: str) -> None:
    log = [(9, 1, None), (1, 1, 10), (2, 1, 20), (1, 4, 11), (1, 6, None), (1, 8, 12)]  # a key, a second and a value
    values = [json.dumps({"n": n, "ts": f"1970-01-01 00:00:0{at}"}).encode() if n else None for _, at, n in log]
    messages = [
        Message(v, b'{"id": %d}' % key, timestamp=at * 1000) for v, (key, at, _) in zip(values, log, strict=True)
    ]
    job.kafka.produce(job.topic, messages)
    job.weir.write("in.csv", "".join(f"{key},{at}\n" for key, at in [(1, 2), (1, 7), (2, 7), (9, 7), (1, 9)]))
    job.write(
        TO_THE_END | UPSERT,
        f"id INT, n INT, ts TIMESTAMP(3) {time}, WATERMARK FOR ts AS ts - INTERVAL '1' MINUTE, "
        "PRIMARY KEY (id) NOT ENFORCED",
        "SELECT l.id, l.s, t.n FROM l JOIN t FOR SYSTEM_TIME AS OF l.ts ON l.id = t.id",
        "id INT, s INT, n INT",
    )
    left = """CREATE TABLE l (id INT, s INT, ts AS CAST(TO_TIMESTAMP_LTZ(s, 0) AS TIMESTAMP(3)), WATERMARK FOR ts AS ts)
        WITH ('connector' = 'filesystem', 'path' = 'in.csv', 'format' = 'csv');"""
    job.weir.write("job.sql", left + (job.weir.folder / "job.sql").read_text())
    job.run(f"-Dexecution.runtime-mode={mode}", "-Dtable.local-time-zone=UTC").expect(0)
    assert sorted(tuple(row.values()) for row in job.rows()) == [(1, 2, 10), (1, 9, 12), (2, 7, 20)]


@pytest.mark.parametrize("guarantee", ["exactly-once", "at-least-once"])
def test_a_table_with_a_producer_s_tuning_is_written_and_read(job: Job, guarantee: str) -> None:
    tuning = {"max.request.size": 100 << 20, "retries": 0, "delivery.timeout.ms": 120_000}
    tuning |= {"acks": 1, "enable.idempotence": 0} if guarantee == "exactly-once" else {}
    job.write(TO_THE_END | {f"properties.{k}": v for k, v in tuning.items()} | {"sink.delivery-guarantee": guarantee})
    script = (job.weir.folder / "job.sql").read_text().replace("INSERT", "INSERT INTO t VALUES (7); INSERT")
    job.weir.run("sql", "-e", script).expect(0)
    assert job.ids() == [7]


def test_a_simulation_says_how_to_replace_the_table(job: Job) -> None:
    job.write({}).weir.run("simulate", "job.sql").expect(2, "define it as a 'filesystem' table")


def login(module: str, password: str = PASSWORD) -> str:
    return f'org.apache.kafka.common.security.{module} required username="{USER}" password="{password}";'


def secured(job: Job, protocol: str, properties: Options) -> Options:
    usual = {"bootstrap.servers": job.kafka.addresses[protocol], "security.protocol": protocol}
    trust = {"ssl.truststore.type": "PEM", "ssl.truststore.location": job.kafka.authority}
    return {f"properties.{key}": value for key, value in (usual | trust | dict(properties)).items()}


def test_tls_and_sasl_in_the_spellings_of_java(job: Job, tmp_path: Path) -> None:
    job.send([1])
    folder = job.kafka.folder
    Identity.issue(folder, "reader")
    (tmp_path / "both.pem").write_text((folder / "reader.key").read_text() + (folder / "reader.pem").read_text())
    store = ["-keystore", tmp_path / "trust.p12", "-storepass", PASSWORD]
    subprocess.run(["keytool", "-importcert", "-noprompt", "-file", job.kafka.authority, *store], check=True)
    pkcs12 = {"ssl.truststore.type": None, "ssl.truststore.location": store[1], "ssl.truststore.password": PASSWORD}
    pkcs12 |= {"ssl.keystore.location": folder / "reader.p12", "ssl.keystore.password": PASSWORD}
    for protocol, properties in [
        ("SSL", pkcs12),
        ("SSL", {"ssl.keystore.type": "PEM", "ssl.keystore.location": tmp_path / "both.pem"}),
        ("SASL_PLAINTEXT", {"sasl.mechanism": "PLAIN", "sasl.jaas.config": login("plain.PlainLoginModule")}),
        ("SASL_SSL", {"sasl.mechanism": "PLAIN", "sasl.username": USER, "sasl.password": PASSWORD}),
    ]:
        assert job.scan(secured(job, protocol, properties)) == [1]


def test_scram_with_a_newer_library(job: Job) -> None:
    job.send([1])
    scram = {"sasl.mechanism": "SCRAM-SHA-512", "sasl.jaas.config": login("scram.ScramLoginModule")}
    job.write(secured(job, "SASL_SSL", scram)).run().expect(1, "needs librdkafka 2.6.1")
    programs = subprocess.check_output([SOURCE / "tools/conda-package", "librdkafka=2.8.0"], text=True).strip()
    job.weir.wrapper = ["env", f"LD_LIBRARY_PATH={Path(programs).parent / 'lib'}"]
    assert job.scan(secured(job, "SASL_SSL", scram)) == [1]


def test_a_wrong_password_or_certificate_fails_at_once(job: Job, tmp_path: Path) -> None:
    wrong = {"sasl.mechanism": "PLAIN", "sasl.jaas.config": login("plain.PlainLoginModule", "not-this-one")}
    ended = job.write(secured(job, "SASL_SSL", wrong)).run().expect(1, "Invalid username or password")
    assert "not-this-one" not in ended.err
    Identity.issue(tmp_path, "stranger")
    other_name = {"bootstrap.servers": job.kafka.addresses["SSL"].replace("127.0.0.1", "localhost")}
    for properties in ({"ssl.truststore.location": tmp_path / "ca.pem"}, other_name):
        job.write(secured(job, "SSL", properties)).run("--fresh").expect(1, "certificate verify failed")
    job.send([1])
    assert job.scan(secured(job, "SSL", other_name | {"ssl.endpoint.identification.algorithm": ""})) == [1]


@pytest.mark.parametrize(
    ("form", "good", "bad_offsets"),
    [
        ("json", [{"id": 1, "note": "a"}], [2]),
        ("csv", [{"id": 2, "note": "b\nc"}], [0, 0]),
        ("text", ['{"id": 1,\n"note": "a"}', '2,"b\nc"'], []),
    ],
)
def test_a_cpp_job_decodes_values(job: Job, form: str, good: list[object], bad_offsets: list[int]) -> None:
    in_order(job, b'{"id": 1,\n"note": "a"}', Message(None, b"key"), b'2,"b\nc"')
    run_cpp(job, form)
    assert sorted(job.rows(), key=str) == sorted(good, key=str)
    places = [row["source"] for row in rows_in(job.weir.folder / "bad")]
    assert places == [f"topic '{job.topic}', partition 0, offset {offset}" for offset in bad_offsets]


def test_a_cpp_job_gets_whole_messages(job: Job) -> None:
    job.kafka.produce(job.topic, [Message(None, b"k", 1, 1500, {"h": b"x"}), Message(b"", None, 1, 2000)])
    run_cpp(job, "messages")
    assert [list(row.values()) for row in job.rows()] == [
        ["k", None, [{"name": "h", "value": "x"}], "1970-01-01 00:00:01.5", job.topic, 1, 0],
        [None, "", [], "1970-01-01 00:00:02", job.topic, 1, 1],
    ]


def run_cpp(job: Job, form: str) -> None:
    arguments = ["--servers", job.kafka.address, "--topic", job.topic, "--as", form]
    job.weir.run("run", BUILD / "tests/kafka_source_job.so", "--", *arguments).expect(0)


def test_the_example(weir: Weir, kafka: Broker) -> None:
    for topic in ("clicks", "page_counts"):
        kafka.create_topic(topic)
    times = ["00:05", "00:50", "01:10"]
    kafka.produce("clicks", [json.dumps({"page": "/home", "ts": f"2026-03-01 10:{time}"}) for time in times])
    weir.write("job.sql", (SOURCE / "examples/kafka.sql").read_text().replace("localhost:9092", kafka.address))
    weir.start("run", "job.sql").wait_until(lambda: kafka.values("page_counts")).stop().expect(0)
    counts = [json.loads(value) for value in kafka.values("page_counts")]
    assert counts == [{"page": "/home", "minute_start": "2026-03-01 10:00:00", "clicks": 2}]


def test_a_finished_scan_does_not_repeat_its_output(job: Job) -> None:
    job.send([1, 2])
    job.write(TO_THE_END).run().expect(0)
    job.send([3])
    job.run("--append").expect(0, "another run would repeat its output")
    assert job.ids() == [1, 2]
