"""Writing to a real Kafka broker, which Kafka's own client then reads."""

import json
import signal
from collections.abc import Iterable
from pathlib import Path

import pytest

from cluster import poll_until
from driver import BUILD, STREAMING, Ended, Running, Weir, Words
from kafka import DELIVERY_STEPS, PASSWORD, USER, Broker, Message

SINK_JOB = BUILD / "tests/kafka_sink_job.so"
AT_LEAST_ONCE = {"sink.delivery-guarantee": "at-least-once"}
UPSERT = {"connector": "upsert-kafka", "format": None, "key.format": "csv", "value.format": "csv"}
both_guarantees = pytest.mark.parametrize("guarantee", [{}, AT_LEAST_ONCE], ids=["exactly-once", "at-least-once"])

Options = dict[str, str | None] | dict[str, str]


def sink(kafka: Broker, topic: str, columns: str, options: Options | None = None) -> str:
    usual = {"connector": "kafka", "topic": topic, "properties.bootstrap.servers": kafka.address, "format": "csv"}
    listed = ", ".join(f"'{key}' = '{value}'" for key, value in (usual | (options or {})).items() if value is not None)
    return f"CREATE TABLE target ({columns}) WITH ({listed});\n"


def numbers(count: int, rate: int | None = None) -> str:
    pace = f", 'rows-per-second' = '{rate}'" if rate else ""
    return f"""CREATE TABLE numbers (n BIGINT) WITH ('connector' = 'datagen', 'fields.n.kind' = 'sequence',
        'fields.n.start' = '0', 'fields.n.end' = '{count - 1}' {pace});\n"""


def run(*options: str | Path, parallelism: int = 2) -> Words:
    return [
        "run",
        "job.sql",
        "-p",
        str(parallelism),
        "-D",
        "execution.checkpointing.interval=20ms",
        *STREAMING,
        *options,
    ]


ONE_SHIPMENT = run("--resume", "-D", "execution.checkpointing.interval=1h", parallelism=1)


def run_script(weir: Weir, *statements: str, flags: Words = ()) -> Ended:
    weir.write("job.sql", "".join(statements))
    return weir.run(*run(*flags))


class Counting:
    """A job that takes a second to write the numbers up to 2,000."""

    COUNT = 2000

    def __init__(self, weir: Weir, kafka: Broker) -> None:
        self.weir = weir
        self.kafka = kafka
        self.topic = kafka.create_topic(partitions=3)
        self.prefix = f"for-{self.topic}"
        self.write()

    def write(self, options: Options | None = None, rate: int = 2000) -> None:
        target = sink(
            self.kafka, self.topic, "n BIGINT", {"sink.transactional-id-prefix": self.prefix, **(options or {})}
        )
        self.weir.write("job.sql", numbers(self.COUNT, rate) + target + "INSERT INTO target SELECT n FROM numbers;")

    def start(self, *options: str | Path) -> Running:
        running = self.weir.start(*run(*options))
        before = len(self.arrived())
        poll_until(lambda: len(self.arrived()) > before, running.err.read_text)
        return running

    def arrived(self) -> list[int]:
        return sorted(map(int, self.kafka.values(self.topic)))

    def lanes(self) -> list[str]:
        return [name for name in self.kafka.groups() if name.startswith(f"{self.prefix}-") and name[-1].isdigit()]

    def open_transactions(self) -> list[str]:
        return self.kafka.open_transactions(self.topic)

    def expect(self, *runs: Iterable[int]) -> None:
        wanted = sorted(number for each in runs or [range(self.COUNT)] for number in each)
        # A commit is acknowledged just before its partitions hear of it.
        poll_until(lambda: len(self.arrived()) >= len(wanted), lambda: len(self.arrived()))
        assert self.arrived() == wanted
        assert not self.open_transactions()


@pytest.fixture
def counting(weir: Weir, kafka: Broker) -> Counting:
    return Counting(weir, kafka)


def read(kafka: Broker, topic: str, count: int) -> list[Message]:
    poll_until(lambda: len(kafka.consume(topic)) >= count)
    messages = kafka.consume(topic)
    assert len(messages) == count
    return messages


def run_sink_job(weir: Weir, kafka: Broker, topic: str, way: str, count: int) -> None:
    arguments = ["--servers", kafka.address, "--topic", topic, "--as", way, "--count", str(count)]
    weir.run("run", SINK_JOB, "-p", "2", "--", *arguments).expect(0)


def test_records_get_the_partitions_that_java_gives_their_keys(weir: Weir, kafka: Broker) -> None:
    ours, javas = (kafka.create_topic(partitions=7) for _ in range(2))
    run_sink_job(weir, kafka, ours, "csv", 300)
    kafka.produce(javas, [Message(f"{n},shop {n % 10}".encode(), str(n).encode()) for n in range(300)])
    placed = [{(each.key, each.value, each.partition) for each in read(kafka, topic, 300)} for topic in (ours, javas)]
    assert placed[0] == placed[1]


def test_a_field_is_a_key(weir: Weir, kafka: Broker) -> None:
    topic = kafka.create_topic()
    run_sink_job(weir, kafka, topic, "json", 2)
    assert {each.key: each.value for each in read(kafka, topic, 2)} == {
        b"shop 0": b'{"number":0,"shop":"shop 0"}',
        b"shop 1": b'{"number":1,"shop":"shop 1"}',
    }


def test_whole_messages_follow_their_address_only_on_request(weir: Weir, kafka: Broker) -> None:
    topic = kafka.create_topic()
    other = kafka.create_topic(f"{topic}-other", partitions=2)
    run_sink_job(weir, kafka, topic, "addressed-messages", 2)
    headers = {"bytes": b"\0\xff", "empty": b"", "null": None}
    assert read(kafka, topic, 1) == [Message(b"", b"0", 0, 1000, headers, 0)]
    assert read(kafka, other, 1) == [Message(None, b"1", 1, 1001, {}, 0)]
    run_sink_job(weir, kafka, topic, "messages", 2)
    assert sorted(each.key or b"" for each in read(kafka, topic, 3)) == [b"0", b"0", b"1"]


@both_guarantees
def test_keys_and_metadata_in_sql(weir: Weir, kafka: Broker, guarantee: Options) -> None:
    first, second = kafka.create_topic(), kafka.create_topic()
    columns = """o BIGINT METADATA FROM 'offset' VIRTUAL, k_id INT, `topic` STRING METADATA, name STRING,
        at_time TIMESTAMP_LTZ(6) METADATA FROM 'timestamp', headers MAP<STRING, STRING> METADATA"""
    parts = {
        "key.format": "json",
        "key.fields": "k_id",
        "key.fields-prefix": "k_",
        "value.fields-include": "EXCEPT_KEY",
    }
    insert = f"""INSERT INTO target VALUES
        (1, '{first}', 'a\nb', TO_TIMESTAMP_LTZ(1234, 3), MAP['h', 'é']),
        (2, '{second}', CAST(NULL AS STRING), TO_TIMESTAMP_LTZ(5, 3), CAST(NULL AS MAP<STRING, STRING>));"""
    target = sink(kafka, f"{first};{second}", columns, {"format": "raw", **parts, **guarantee})
    run_script(weir, target, insert).expect(0)
    assert read(kafka, first, 1) == [Message(b"a\nb", b'{"id":1}', 0, 1234, {"h": "é".encode()}, 0)]
    assert read(kafka, second, 1) == [Message(None, b'{"id":2}', 0, 5, {}, 0)]


def test_the_fixed_partitioner_gives_each_subtask_a_partition(weir: Weir, kafka: Broker) -> None:
    topic = kafka.create_topic(partitions=5)
    target = sink(kafka, topic, "n BIGINT", {"sink.partitioner": "fixed", "key.format": "csv", "key.fields": "n"})
    run_script(weir, numbers(100), target, "INSERT INTO target SELECT n FROM numbers;").expect(0)
    assert {each.partition for each in read(kafka, topic, 100)} == {0, 1}


@both_guarantees
def test_an_update_is_one_message_and_a_lone_retraction_a_tombstone(
    weir: Weir, kafka: Broker, guarantee: Options
) -> None:
    topic = kafka.create_topic(partitions=3)
    target = sink(kafka, topic, "k BIGINT PRIMARY KEY NOT ENFORCED, total BIGINT", UPSERT | guarantee)
    query = "SELECT MOD(n, 10) k, COUNT(*) FROM numbers GROUP BY MOD(n, 10) HAVING MOD(n, 10) < 5 OR COUNT(*) < 40"
    run_script(weir, numbers(500, 1000), target, f"INSERT INTO target {query};").expect(0)

    def history(messages: list[Message], key: int) -> list[int | None]:
        values = [each.value for each in messages if each.key == str(key).encode()]
        return [None if value is None else int(value.split(b",")[1]) for value in values]

    last = [[50]] * 5 + [[None]] * 5
    poll_until(lambda: (seen := kafka.consume(topic)) and [history(seen, key)[-1:] for key in range(10)] == last)
    messages = kafka.consume(topic)
    for key in range(10):
        counts = history(messages, key)[:-1]
        assert None not in counts
        assert counts == sorted(set(counts))  # type: ignore[type-var]


def test_upserts_keep_their_order_through_kills_and_rescales(weir: Weir, kafka: Broker) -> None:
    topic = kafka.create_topic(partitions=3)
    target = sink(kafka, topic, "total BIGINT PRIMARY KEY NOT ENFORCED, k BIGINT", UPSERT)
    # Each update changes the row's key, so its halves go to different subtasks.
    query = "SELECT COUNT(*) * 10 + MOD(n, 10), MOD(n, 10) FROM numbers GROUP BY MOD(n, 10)"
    weir.write("job.sql", numbers(2000, 100) + target + f"INSERT INTO target {query};")
    for parallelism in (3, 2, 4):
        weir.freeze_at("kafka: messages sent", *run(parallelism=parallelism), count=parallelism + 1).kill()
    run_script(weir, numbers(2000), target, f"INSERT INTO target {query};", flags=["--resume"]).expect(0)

    def table() -> set[bytes]:
        return set(filter(None, {each.key: each.value for each in kafka.consume(topic)}.values()))

    poll_until(lambda: table() == {f"{2000 + k},{k}".encode() for k in range(10)}, table)


def test_a_change_log_without_a_key_stays_in_order(weir: Weir, kafka: Broker) -> None:
    topic = kafka.create_topic(partitions=3)
    target = sink(kafka, topic, "total BIGINT", {"format": "debezium-json"})
    run_script(weir, numbers(100, 500), target, "INSERT INTO target SELECT COUNT(*) FROM numbers;").expect(0)
    poll_until(lambda: any('"total":100' in value for value in kafka.values(topic)))
    changes = [json.loads(value) for value in kafka.values(topic)]
    assert [change["op"] for change in changes] == ["c", *["d", "c"] * (len(changes) // 2)]
    assert [change["before"] for change in changes[1::2]] == [change["after"] for change in changes[:-1:2]]
    assert changes[-1]["after"] == {"total": 100}


def test_a_kill_at_each_step_and_a_scale_down_leave_each_number_once(weir: Weir, counting: Counting) -> None:
    counting.write(rate=100)
    for step in (*DELIVERY_STEPS, "checkpoint: after publish"):
        weir.freeze_at(step, *run(parallelism=4), count=2).kill()
    weir.freeze_at("kafka: marker sent", *run(parallelism=4), count=4).kill()
    assert counting.open_transactions()
    counting.write(rate=1_000_000)
    weir.run(*run("--resume", parallelism=1)).expect(0, "resuming")
    counting.expect()


def test_output_after_an_older_savepoint_is_sent_again(weir: Weir, counting: Counting) -> None:
    counting.write(rate=200)
    counting.start("--savepoint", "old").stop().expect(0)
    saved = counting.arrived()
    weir.freeze_at("kafka: marker sent", *run(), count=5).kill()
    assert counting.open_transactions()  # Nobody is going to resume that run.
    counting.write(rate=1_000_000)
    weir.run(*run("--from", "old")).expect(0)
    poll_until(lambda: len(set(counting.arrived())) == counting.COUNT)
    arrived = counting.arrived()
    repeated = {number for number in arrived if arrived.count(number) > 1}
    assert repeated
    assert repeated.isdisjoint(saved)
    counting.expect(range(counting.COUNT), repeated)


def test_an_older_checkpoint_does_not_repeat_its_own_output(weir: Weir, counting: Counting) -> None:
    retaining = ("-D", "execution.checkpointing.num-retained=1000")
    weir.run(*run(*retaining)).expect(0)
    counting.expect()
    checkpoints = sorted(weir.run_folder().glob("checkpoints/_metadata-*"))
    ended = weir.run(*run("--from", checkpoints[len(checkpoints) // 2], parallelism=3)).expect(0)
    again = int(ended.err.split(" records in")[0].split()[-1].replace(",", ""))
    assert 0 < again < counting.COUNT
    poll_until(lambda: len(counting.arrived()) >= counting.COUNT + again)
    assert len(counting.arrived()) == counting.COUNT + again


@pytest.mark.parametrize("choice", ["send", "drop"])
def test_an_expired_marker_stops_the_job_until_the_user_chooses(weir: Weir, counting: Counting, choice: str) -> None:
    # Only one of the two choices is right, and the job cannot know which.
    step = "kafka: before delivery" if choice == "send" else "kafka: committed"
    counting.write(rate=1_000_000)
    weir.freeze_at(step, *ONE_SHIPMENT).kill()
    [lane] = counting.lanes()
    poll_until(lambda: counting.kafka.group_offsets(lane))
    counting.kafka.delete_group(lane)
    weir.run(*ONE_SHIPMENT).expect(1, f"topic '{counting.topic}'", "2,000 messages", lane, "'sink.expired-marker'")
    weir.run(*ONE_SHIPMENT).expect(1, "has expired")
    counting.write({"sink.expired-marker": choice})
    weir.run(*ONE_SHIPMENT).expect(0, "a marker has expired")
    counting.expect()


def test_an_idle_sink_keeps_its_marker_fresh(weir: Weir, counting: Counting) -> None:
    counting.write({"sink.marker-refresh-interval": "300ms"}, rate=1)
    weir.start("run", "job.sql", "-p", "1", "-D", "execution.checkpointing.interval=1h", *STREAMING)
    poll_until(counting.lanes)
    [lane] = counting.lanes()
    poll_until(lambda: counting.kafka.group_offsets(lane))
    counting.kafka.delete_group(lane)
    poll_until(lambda: counting.kafka.group_offsets(lane))


@pytest.mark.parametrize("step", ["kafka: before delivery", "kafka: marker sent"])
def test_a_frozen_attempt_that_wakes_gives_way(weir: Weir, counting: Counting, step: str) -> None:
    counting.write(rate=1_000_000)
    old = weir.freeze_at(step, *ONE_SHIPMENT)
    (weir.run_folder() / "lock").unlink()  # as if its node were cut off
    new = weir.freeze_at("kafka: marker sent", *ONE_SHIPMENT)
    old.stop(signal.SIGCONT).expect(1, "a later attempt of the job has taken over")
    new.stop(signal.SIGCONT).expect(0)
    counting.expect()


def test_both_guarantees_outlast_a_broker_that_is_down(weir: Weir, kafka: Broker) -> None:
    topics = [kafka.create_topic(partitions=2) for _ in range(5)]

    def command(index: int) -> Words:
        target = sink(kafka, topics[index], "n BIGINT", AT_LEAST_ONCE if index % 2 else {})
        weir.write(f"{index}.sql", numbers(1000, 1000) + target + "INSERT INTO target SELECT n FROM numbers;")
        return ["run", f"{index}.sql", *run()[2:]]

    midway = [weir.freeze_at("kafka: messages sent", *command(0)), weir.freeze_at("commit: all done", *command(1))]
    committing = weir.freeze_at("kafka: marker sent", *command(4))
    kafka.kill()
    try:
        committing.process.send_signal(signal.SIGCONT)
        committing.wait_for_message("is not available").process.send_signal(signal.SIGINT)
        assert "cancelled" in committing.wait_for_message("stopping").stop(signal.SIGTERM).err
        for running in midway:
            running.process.send_signal(signal.SIGCONT)
        jobs = [*midway, *(weir.start(*command(index), "--resume") for index in (2, 3, 4))]
        for running in jobs:
            running.wait_for_message(f"Kafka at {kafka.address} is not available")
    finally:
        kafka.start()
    for running, topic in zip(jobs, topics, strict=True):
        running.wait().expect(0)
        assert sorted(int(each.value or b"") for each in read(kafka, topic, 1000)) == list(range(1000))


def test_at_least_once_does_not_wait_for_a_checkpoint_and_loses_nothing(weir: Weir, counting: Counting) -> None:
    counting.write(AT_LEAST_ONCE, rate=100)
    counting.start("-D", "execution.checkpointing.interval=1h").kill()
    weir.freeze_at("checkpoint: after publish", *run(), count=3).kill()
    counting.write(AT_LEAST_ONCE, rate=1_000_000)
    weir.run(*run("--resume")).expect(0, "resuming")
    assert set(counting.arrived()) == set(range(counting.COUNT))
    assert not counting.lanes()


@both_guarantees
def test_messages_that_are_too_large(weir: Weir, kafka: Broker, guarantee: Options) -> None:
    topic = kafka.create_topic(settings={"max.message.bytes": 5000})

    def attempt(size: int, options: Options, *flags: str) -> Ended:
        query = f"SELECT REPEAT('x', CASE n WHEN 500 THEN {size} ELSE 100 END) FROM numbers"
        target = sink(kafka, topic, "text STRING", {**guarantee, **options})
        return run_script(weir, numbers(1000), target, f"INSERT INTO target {query};", flags=flags)

    attempt(1001, {"properties.max.request.size": "1000"}).expect(1, "1,001 bytes", "'max.request.size'")
    attempt(6000, {}, "--resume").expect(1, topic, "6,000 bytes", "'max.message.bytes'", "'sink.drop-messages-over'")
    attempt(6000, {"sink.drop-messages-over": "4kb"}, "--resume").expect(0, "dropped a message of 6,000 bytes")
    # The others are too large together, so they need smaller batches.
    assert len(kafka.values(topic)) >= 999 if guarantee else read(kafka, topic, 999)


@both_guarantees
def test_a_wrong_topic_or_password_fails_at_once(weir: Weir, kafka: Broker, guarantee: Options) -> None:
    def attempt(topic: str, password: str) -> Ended:
        login = {
            "properties.bootstrap.servers": kafka.addresses["SASL_PLAINTEXT"],
            "properties.security.protocol": "SASL_PLAINTEXT",
            "properties.sasl.mechanism": "PLAIN",
            "properties.sasl.username": USER,
            "properties.sasl.password": password,
        }
        return run_script(weir, sink(kafka, topic, "n INT", {**login, **guarantee}), "INSERT INTO target VALUES (1);")

    topic = kafka.create_topic()
    attempt("misspelt", PASSWORD).expect(1, "has no topic 'misspelt'")
    assert "not-this-one" not in attempt(topic, "not-this-one").expect(1, "Authentication failed").err
    attempt(topic, PASSWORD).expect(0)
    assert read(kafka, topic, 1)[0].value == b"1"


@pytest.mark.parametrize(
    ("columns", "options", "phrase"),
    [
        ("n BIGINT, o BIGINT METADATA FROM 'offset'", {}, "declare o VIRTUAL"),
        ("n BIGINT, m BIGINT", {"topic": "a;b"}, "METADATA FROM 'topic'"),
        ("n BIGINT, m BIGINT", {"topic": None, "topic-pattern": "a.*"}, "not a pattern"),
        ("n BIGINT, m BIGINT", {"sink.partitioner": "org.example.Mine"}, "'sink.partitioner'"),
    ],
)
def test_what_cannot_be_written_is_refused(
    weir: Weir, kafka: Broker, columns: str, options: Options, phrase: str
) -> None:
    run_script(weir, sink(kafka, "unused", columns, options), "INSERT INTO target VALUES (1, 2);").expect(2, phrase)
