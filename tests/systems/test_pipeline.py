"""Kafka to a windowed aggregate to Kafka and PostgreSQL, with checkpoints on S3, while all that can go wrong does."""

import json
import random
import signal
import time
from collections import Counter
from datetime import UTC, datetime

from cluster import poll_until
from driver import Weir, Words
from kafka import DELIVERY_STEPS, Broker, Message
from postgres import Database
from s3 import S3Folder

STEPS = (
    *(
        f"checkpoint: {step}"
        for step in ("begin", "before snapshot", "snapshot written", "before publish", "after publish")
    ),
    "commit: all done",
    *DELIVERY_STEPS,
    *(f"postgres: {step}" for step in ("before the transaction", "before commit", "after commit")),
)
KILLS = 50
PARTITIONS = 3
FIRST_SECOND = 1_700_000_000
RESULT = "second_no BIGINT, shop INT, sales BIGINT, total BIGINT"


class Sales:
    """The input, and the results that it must give."""

    def __init__(self, kafka: Broker, chance: random.Random) -> None:
        self.kafka = kafka
        self.chance = chance
        self.topic = kafka.create_topic(partitions=PARTITIONS)
        self.millis = 0
        self.amounts: dict[tuple[int, int], list[int]] = {}

    def add(self) -> None:
        """About a window's worth, so that one closes and one stays open."""
        messages = []
        for number in range(30):
            self.millis += self.chance.randint(0, 70)
            shop, amount = self.chance.randrange(8), self.chance.randint(1, 1000)
            self.amounts.setdefault((self.millis // 1000, shop), []).append(amount)
            messages.append(self.message(shop, amount, number % PARTITIONS))
        self.kafka.produce(self.topic, messages)
        time.sleep(0.01)

    def close_windows(self) -> None:
        self.millis += 10_000
        self.kafka.produce(self.topic, [self.message(0, 0, partition) for partition in range(PARTITIONS)])

    def message(self, shop: int, amount: int, partition: int) -> Message:
        moment = datetime.fromtimestamp(FIRST_SECOND + self.millis // 1000, UTC)
        sale = {"shop": shop, "amount": amount, "ts": f"{moment:%Y-%m-%d %H:%M:%S}.{self.millis % 1000:03}"}
        return Message(json.dumps(sale).encode(), partition=partition)

    def results(self) -> Counter[tuple[int, ...]]:
        return Counter((*where, len(amounts), sum(amounts)) for where, amounts in self.amounts.items())


def script(kafka: Broker, source: str, target: str, database: Database) -> str:
    topic = f"'connector' = 'kafka', 'properties.bootstrap.servers' = '{kafka.address}', 'format' = 'json', 'topic'"
    return f"""
        SET 'table.local-time-zone' = 'UTC';
        CREATE TABLE sales (shop INT, amount INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '0.1' SECOND)
        WITH ({topic} = '{source}', 'scan.startup.mode' = 'earliest-offset');
        CREATE TABLE published ({RESULT}) WITH ({topic} = '{target}');
        CREATE TABLE keyed ({RESULT}, PRIMARY KEY (second_no, shop) NOT ENFORCED) WITH ({database.options("keyed")});
        CREATE TABLE appended ({RESULT}) WITH ({database.options("appended")});

        CREATE VIEW results AS
        SELECT UNIX_TIMESTAMP(DATE_FORMAT(window_start, 'yyyy-MM-dd HH:mm:ss')) - {FIRST_SECOND} AS second_no, shop,
               COUNT(*) AS sales, SUM(amount) AS total
        FROM TABLE(TUMBLE(TABLE sales, DESCRIPTOR(ts), INTERVAL '1' SECOND))
        GROUP BY window_start, window_end, shop;

        EXECUTE STATEMENT SET BEGIN
          INSERT INTO published SELECT * FROM results;
          INSERT INTO keyed SELECT * FROM results;
          INSERT INTO appended SELECT * FROM results;
        END;
    """


def test_each_result_arrives_once(weir: Weir, kafka: Broker, database: Database, s3: S3Folder) -> None:
    chance = random.Random(1)
    sales = Sales(kafka, chance)
    target = kafka.create_topic(partitions=2)
    database.execute(f"CREATE TABLE keyed ({RESULT}, PRIMARY KEY (second_no, shop)); CREATE TABLE appended ({RESULT})")
    weir.write("job.sql", script(kafka, sales.topic, target, database))

    def command(parallelism: int) -> Words:
        checkpoints = [f"-Dexecution.checkpointing.{option}" for option in (f"dir={s3.url}/state", "interval=30ms")]
        return ["run", "job.sql", "-p", str(parallelism), *checkpoints, *s3.flags]

    def outputs() -> dict[str, Counter[tuple[int, ...]]]:
        rows = {table: database.rows(f"SELECT * FROM {table}") for table in ("keyed", "appended")}
        rows["topic"] = [json.loads(value) for value in kafka.values(target)]
        return {name: Counter(tuple(row.values()) for row in found) for name, found in rows.items()}

    # Each step gets two kills. The others come at a random moment after a checkpoint.
    steps: list[str | None] = [*STEPS, *STEPS, *[None] * (KILLS - 2 * len(STEPS))]
    chance.shuffle(steps)
    parallelism = 2
    for kill, step in enumerate(steps):
        if kill % 4 == 3:
            parallelism = chance.choice([other for other in (1, 2, 3, 4) if other != parallelism])
        # Lanes are fenced and claimed only as an attempt starts.
        count = chance.randint(1, parallelism if step in DELIVERY_STEPS[:2] else 3)
        running = weir.freeze_at(step or "commit: all done", *command(parallelism), count=count, meanwhile=sales.add)
        if step is None:
            running.process.send_signal(signal.SIGCONT)
            for _ in range(chance.randint(1, 8)):
                sales.add()
        running.kill().expect(-signal.SIGKILL)

        if kill == KILLS // 2:
            running = weir.freeze_at("kafka: marker sent", *command(parallelism), count=2, meanwhile=sales.add)
            kafka.kill()
            running.process.send_signal(signal.SIGCONT)
            kafka.start()
            sales.add()
            running.stop().expect(0, "stopped")
            # The kills have not kept the job from getting on.
            assert all(found.total() > sales.results().total() / 2 for found in outputs().values())

    sales.close_windows()
    expected = sales.results()
    running = weir.start(*command(parallelism))
    poll_until(lambda: all(len(found) >= len(expected) for found in outputs().values()), running.err.read_text)
    running.stop().expect(0, "resuming", "stopped")
    for name, found in outputs().items():
        assert (name, found - expected, expected - found) == (name, {}, {})
    assert not kafka.open_transactions(target)
    assert any(name.endswith("/_metadata") for name in s3.files("state"))
