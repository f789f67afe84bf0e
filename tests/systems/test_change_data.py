"""Changes on Kafka, through a join, leave a table of PostgreSQL equal to the batch answer."""

import json
import random
from collections.abc import Callable

import pytest

from driver import Weir
from kafka import Broker, Message
from postgres import Database

Row = dict[str, object]

COLUMNS = {"orders": "id INT, customer INT, amount INT", "customers": "id INT, country VARCHAR(9)"}
JOINED = "FROM orders o {} JOIN customers c ON o.customer = c.id"
# For each result: its columns, of which the first is the key, and a query that both Weir and PostgreSQL take.
RESULTS = {
    "large": (
        "id INT, country VARCHAR(9), amount INT",
        f"SELECT o.id, country, amount {JOINED.format('')} WHERE amount > 30",
    ),
    "padded": ("id INT, country VARCHAR(9)", f"SELECT o.id, country {JOINED.format('LEFT')}"),
    "revenue": (
        "country VARCHAR(9), n BIGINT, total BIGINT",
        f"SELECT country, COUNT(*), SUM(amount) {JOINED.format('')} GROUP BY country",
    ),
}


class ChangingTable:
    """Its changes go to a topic, by their key, as Debezium sends them."""

    def __init__(self, kafka: Broker, chance: random.Random, keys: int, values: Callable[[], Row]) -> None:
        self.kafka, self.chance, self.keys, self.values = kafka, chance, keys, values
        self.topic = kafka.create_topic(partitions=3)
        self.rows: dict[int, Row] = {}

    def change(self, count: int, omits_old_rows: bool) -> None:
        messages = []
        for _ in range(count):
            key = self.chance.randrange(self.keys)
            before = self.rows.pop(key, None)
            if not before or self.chance.random() < 0.7:
                self.rows[key] = {"id": key, **self.values()}
            after = self.rows.get(key)
            change = {"before": before, "after": after, "op": "c" if not before else "u" if after else "d"}
            if omits_old_rows and before:  # as PostgreSQL does by default
                change["before"] = None if after else {"id": key}
            messages.append(Message(json.dumps(change).encode(), str(key).encode()))
            if not after:
                messages.append(Message(None, str(key).encode()))
        self.kafka.produce(self.topic, messages)


@pytest.mark.parametrize(("seed", "key"), [(1, ""), (2, ", PRIMARY KEY (id) NOT ENFORCED")])
def test_the_tables_equal_the_batch_answer(weir: Weir, kafka: Broker, database: Database, seed: int, key: str) -> None:
    chance = random.Random(seed)
    tables = {
        "orders": ChangingTable(
            kafka, chance, 300, lambda: {"customer": chance.randrange(45), "amount": chance.randrange(100)}
        ),
        "customers": ChangingTable(kafka, chance, 40, lambda: {"country": f"land {chance.randrange(25)}"}),
    }
    script = ""
    for name, table in tables.items():
        database.execute(f"CREATE TABLE {name} ({COLUMNS[name]})")
        script += f"""CREATE TABLE {name} ({COLUMNS[name]}{key}) WITH ('connector' = 'kafka', 'topic' = '{table.topic}',
            'properties.bootstrap.servers' = '{kafka.address}', 'scan.startup.mode' = 'earliest-offset',
            'format' = 'debezium-json');"""
    for name, (columns, query) in RESULTS.items():
        definition = f"CREATE TABLE {name} ({columns}, PRIMARY KEY ({columns.split()[0]})"
        database.execute(definition + ")")
        script += f"{definition} NOT ENFORCED) WITH ({database.options(name)}); INSERT INTO {name} {query};"
    weir.write("job.sql", script)

    def command(parallelism: int) -> list[str]:
        options = ["-D", "execution.checkpointing.interval=20ms", "-D", "weir.batch-size=16"]
        return ["run", "job.sql", "-p", str(parallelism), *options]

    def change() -> None:
        for name, table in tables.items():
            table.change(5 * table.keys, omits_old_rows=bool(key) and name == "orders")
            database.execute(f"""TRUNCATE {name}; INSERT INTO {name}
                SELECT * FROM json_populate_recordset(NULL::{name}, '{json.dumps(list(table.rows.values()))}')""")

    def differences() -> str:
        parts = (
            f"(TABLE {name} EXCEPT ALL {query}) UNION ALL ({query} EXCEPT ALL TABLE {name});"
            for name, (_, query) in RESULTS.items()
        )
        return database.execute("".join(parts))

    for parallelism, step in [
        (2, "postgres: before commit"),
        (3, "postgres: after commit"),
        (1, "checkpoint: after publish"),
    ]:
        change()
        weir.freeze_at(step, *command(parallelism), count=2).kill()
    change()
    assert differences()
    running = weir.start(*command(2)).wait_until(lambda: not differences())
    for _ in range(2):
        change()
        running.wait_until(lambda: not differences())
    assert "restarting" not in running.stop().expect(0, "resuming").err
    assert not differences()
    assert all(database.count(name) > 10 for name in RESULTS)
