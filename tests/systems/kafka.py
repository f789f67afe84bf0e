"""A real Apache Kafka broker on loopback, and Kafka's own Java client to look at it with."""

import base64
import itertools
import uuid
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import java
from cluster import reserve_address
from nifi_peers import PASSWORD, Identity

ARTIFACTS = ("org.apache.kafka:kafka_2.13:4.1.1", "org.slf4j:slf4j-simple:1.7.36")
HERE = Path(__file__).parent
SOURCES = (HERE / "kafka_peer/Broker.java", HERE / "kafka_peer/Client.java", HERE / "nifi/Commands.java")
QUIET = "-Dorg.slf4j.simpleLogger.defaultLogLevel=error"
USER = "weir"
PROTOCOLS = ("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")
# What Weir's sink announces, for WEIR_FREEZE_AT.
DELIVERY_STEPS = tuple(
    f"kafka: {step}" for step in ("fenced", "claimed", "before delivery", "messages sent", "marker sent", "committed")
)

SMALL_AND_QUICK = {
    "auto.create.topics.enable": "false",
    "offsets.topic.num.partitions": 1,
    "offsets.topic.replication.factor": 1,
    "transaction.state.log.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "group.initial.rebalance.delay.ms": 0,
    "group.coordinator.append.linger.ms": 0,
    "log.cleaner.dedupe.buffer.size": 2 << 20,
    "log.index.size.max.bytes": 1 << 20,
    "log.retention.ms": -1,  # Tests' timestamps may be old.
    "num.network.threads": 1,
    "num.io.threads": 2,
    "background.threads": 2,
    "broker.heartbeat.interval.ms": 100,
    "broker.session.timeout.ms": 3000,  # A killed broker can come back only after this.
    "controller.quorum.election.timeout.ms": 100,
    "connection.failed.authentication.delay.ms": 0,
}


@dataclass(frozen=True)
class Message:
    """One without a value is a tombstone. Those that are read have every field."""

    value: bytes | None
    key: bytes | None = None
    partition: int | None = None
    timestamp: int | None = None
    headers: Mapping[str, bytes | None] = field(default_factory=dict)
    offset: int | None = None


def _to_json(message: Message | bytes | str) -> dict[str, object]:
    def text(data: bytes | None) -> str | None:
        return None if data is None else base64.b64encode(data).decode()

    if not isinstance(message, Message):
        message = Message(message.encode() if isinstance(message, str) else message)
    headers = [{"name": name, "value": text(value)} for name, value in message.headers.items()]
    return vars(message) | {"value": text(message.value), "key": text(message.key), "headers": headers}


def _from_json(fields: dict[str, Any]) -> Message:
    def data(text: str | None) -> bytes | None:
        return None if text is None else base64.b64decode(text)

    headers = {each["name"]: data(each["value"]) for each in fields["headers"]}
    return Message(**fields | {"value": data(fields["value"]), "key": data(fields["key"]), "headers": headers})


class Broker:
    """One node in KRaft mode, which runs within `with`. `addresses` has a listener for each of PROTOCOLS.

    SASL takes USER and PASSWORD by PLAIN, SCRAM-SHA-256 and SCRAM-SHA-512. TLS shows a certificate for 127.0.0.1 that
    `authority` has signed, and checks a client's if there is one; `Identity.issue(broker.folder, NAME)` makes one.
    """

    def __init__(
        self, folder: Path, settings: Mapping[str, object] | None = None, java_flags: Iterable[str] = ("-Xmx384m",)
    ) -> None:
        self.folder = folder
        self._cleanup = ExitStack()
        self.addresses = {name: reserve_address(self._cleanup) for name in (*PROTOCOLS, "CONTROLLER")}
        self.address = self.addresses["PLAINTEXT"]
        self.authority = folder / "ca.pem"
        self._java_flags = tuple(java_flags)
        self._class_path = java.class_path(ARTIFACTS, SOURCES)
        self._id = uuid.uuid4().hex[:21] + "A"  # 16 bytes in base 64
        self._server = ExitStack()
        self._numbers = itertools.count()
        folder.mkdir(parents=True, exist_ok=True)
        everything = self._node() | self._security() | SMALL_AND_QUICK | dict(settings or {})
        (folder / "server.properties").write_text("".join(f"{key}={value}\n" for key, value in everything.items()))

    def __enter__(self) -> Self:
        self._client = self._cleanup.enter_context(
            java.program(self._class_path, "Client", QUIET, "-Xmx512m", f"-Dservers={self.address}")
        )
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()
        self.kill()

    def start(self) -> None:
        """Returns once it serves, on the same ports and with the same data each time."""
        server = self._server.enter_context(java.program(self._class_path, "Broker", QUIET, *self._java_flags))
        self.pid = server.process.pid
        server.ask("start", settings=str(self.folder / "server.properties"), id=self._id, user=USER, password=PASSWORD)

    def kill(self) -> None:
        self._server.close()

    def restart(self) -> None:
        self.kill()
        self.start()

    def create_topic(
        self, name: str | None = None, partitions: int = 1, settings: Mapping[str, object] | None = None
    ) -> str:
        """Returns the name, which is a new one by default."""
        name = name or f"topic-{next(self._numbers)}"
        self._client.ask("create_topic", topic=name, partitions=partitions, settings=settings or {})
        return name

    def delete_topic(self, topic: str) -> None:
        self._client.ask("delete_topic", topic=topic)

    def add_partitions(self, topic: str, total: int) -> None:
        self._client.ask("add_partitions", topic=topic, total=total)

    def delete_records(self, topic: str, partition: int, before: int) -> None:
        self._client.ask("delete_records", topic=topic, partition=partition, before=before)

    def produce(self, topic: str, messages: Iterable[Message | bytes | str], transaction: str = "") -> None:
        """A named transaction begins with its first messages, and stays open until `commit` or `abort`."""
        self._client.ask("produce", topic=topic, messages=list(map(_to_json, messages)), transaction=transaction)

    def commit(self, transaction: str) -> None:
        self._client.ask("end_transaction", transaction=transaction, commit=True)

    def abort(self, transaction: str) -> None:
        self._client.ask("end_transaction", transaction=transaction, commit=False)

    def consume(self, topic: str, isolation: str = "read_committed") -> list[Message]:
        """All that can be read now, by partition and offset."""
        messages = self._client.ask("consume", topic=topic, isolation=isolation)
        return [_from_json(each) for each in sorted(messages, key=lambda each: (each["partition"], each["offset"]))]

    def values(self, topic: str) -> list[str]:
        """The committed values as text, without the tombstones."""
        return [each.value.decode() for each in self.consume(topic) if each.value is not None]

    def groups(self) -> list[str]:
        return list(self._client.ask("groups"))

    def delete_group(self, group: str) -> None:
        """Which is also what the expiry of its offsets does."""
        self._client.ask("delete_group", group=group)

    def group_offsets(self, group: str) -> dict[tuple[str, int], int]:
        offsets = self._client.ask("group_offsets", group=group)
        return {(each["topic"], each["partition"]): each["offset"] for each in offsets}

    def commit_offset(self, group: str, topic: str, partition: int, offset: int) -> None:
        self._client.ask("commit_offset", group=group, topic=topic, partition=partition, offset=offset)

    def open_transactions(self, topic: str) -> list[str]:
        """The ids of those that hold up its readers."""
        return list(self._client.ask("open_transactions", topic=topic))

    def _node(self) -> dict[str, object]:
        def listeners(names: Iterable[str]) -> str:
            return ",".join(f"{name}://{self.addresses[name]}" for name in names)

        return {
            "process.roles": "broker,controller",
            "node.id": 1,
            "log.dirs": self.folder / "data",
            "listeners": listeners(self.addresses),
            "advertised.listeners": listeners(self.addresses),
            "listener.security.protocol.map": ",".join(["CONTROLLER:PLAINTEXT", *(f"{p}:{p}" for p in PROTOCOLS)]),
            "controller.listener.names": "CONTROLLER",
            "controller.quorum.voters": f"1@{self.addresses['CONTROLLER']}",
        }

    def _security(self) -> dict[str, object]:
        Identity.issue(self.folder, "broker")
        package = "org.apache.kafka.common.security"
        scram = f"{package}.scram.ScramLoginModule required;"
        logins = {
            "plain": f'{package}.plain.PlainLoginModule required user_{USER}="{PASSWORD}";',
            "scram-sha-256": scram,
            "scram-sha-512": scram,
        }
        return {
            "ssl.keystore.type": "PKCS12",
            "ssl.keystore.location": self.folder / "broker.p12",
            "ssl.keystore.password": PASSWORD,
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": self.authority,
            "ssl.client.auth": "requested",
            "sasl.enabled.mechanisms": ",".join(logins).upper(),
            **{
                f"listener.name.{listener}.{mechanism}.sasl.jaas.config": login
                for listener in ("sasl_plaintext", "sasl_ssl")
                for mechanism, login in logins.items()
            },
        }
