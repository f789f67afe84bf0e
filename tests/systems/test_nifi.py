"""Site-to-site between Weir and NiFi's own code, in both roles. docs/testing.md says which parts are stand-ins."""

import base64
import json
import random
import re
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from itertools import product

import pytest

from cluster import connect, poll_until, reserve_address
from driver import Ended, Running, Weir, rows_in
from java import JavaError, Program
from nifi_peers import Identity, Link, NifiClient, NifiServer, Packet, run_client, run_server

TRANSPORTS = ("raw", "http")
every_link = pytest.mark.parametrize("link", [Link(*way) for way in product(TRANSPORTS, *[(False, True)] * 2)], ids=str)
plain_links = pytest.mark.parametrize("link", [Link(transport) for transport in TRANSPORTS], ids=str)
secure_links = pytest.mark.parametrize("link", [Link(transport, secure=True) for transport in TRANSPORTS], ids=str)

AWKWARD = {"größe": "日本語 🌊", "empty": "", "lines": "a\r\nb"}
SET_ON_THE_WAY = ("uuid", "weir.source.uuid", "s2s.host", "s2s.address", "s2s.port.id")


def packet(name: str, content: bytes, **attributes: str) -> Packet:
    return Packet({"filename": name, "uuid": str(uuid.uuid5(uuid.NAMESPACE_OID, name)), **attributes}, content)


SAMPLES = [
    packet("text", "Grüße, 世界 🌊\n".encode(), **AWKWARD),
    packet("empty", b""),
    packet("bytes", bytes(range(256)), nul="a\0b", long="é" * 40_000),
    packet("large", random.Random(1).randbytes(2 << 20) + b"compressible " * 100_000),
    *(packet(f"small-{number}", b"x" * number) for number in range(1, 30)),
]


def essence(packets: list[Packet]) -> list[Packet]:
    """What a hop must keep, in the order of the names."""
    kept = [Packet({k: v for k, v in p.attributes.items() if k not in SET_ON_THE_WAY}, p.content) for p in packets]
    return sorted(kept, key=lambda each: each.attributes["filename"])


def table(name: str, columns: str, options: dict[str, str]) -> str:
    listed = ", ".join(f"'{key}' = '{value}'" for key, value in {"connector": "site-to-site", **options}.items())
    return f"CREATE TABLE {name} ({columns}) WITH ({listed});\n"


def start_job(weir: Weir, *statements: str) -> Running:
    weir.write("job.sql", "".join(statements))
    return weir.start("run", "job.sql", "-D", "execution.checkpointing.interval=50ms")


def start_echo(weir: Weir, options: dict[str, str], **ports: str) -> Running:
    """Copies packets from the port `source` to the port `sink`."""
    columns = "content BYTES, attributes MAP<STRING, STRING> METADATA"
    tables = [table(name, columns, {**options, "port": port, "format": "raw"}) for name, port in ports.items()]
    return start_job(weir, *tables, "INSERT INTO sink SELECT * FROM source;")


def tls_flags(identity: Identity) -> list[str]:
    return [f"--{option.replace('.', '-')}={file}" for option, file in identity.for_weir().items()]


def printed_packet(line: str) -> Packet:
    fields = json.loads(line)
    content = fields["content"].encode() if "content" in fields else base64.b64decode(fields["content_base64"])
    return Packet(fields["attributes"], content)


def is_listening(address: str) -> bool:
    with suppress(ConnectionRefusedError), connect(address):
        return True
    return False


def receive(client: NifiClient, is_enough: Callable[[list[Packet]], bool], **options: object) -> list[Packet]:
    received: list[Packet] = []
    poll_until(lambda: received.extend(client.receive(**options)) or is_enough(received), lambda: received)
    return received


@dataclass(frozen=True)
class Identities:
    weir: Identity
    nifi: Identity
    unlisted: Identity


@pytest.fixture(scope="module")
def identities(tmp_path_factory: pytest.TempPathFactory) -> Identities:
    folder = tmp_path_factory.mktemp("certificates")
    return Identities(*(Identity.issue(folder, name) for name in ("weir", "nifi", "unlisted")))


@pytest.fixture
def address() -> Iterator[str]:
    with ExitStack() as cleanup:
        yield reserve_address(cleanup)


class TestNifisClient:
    @pytest.fixture(scope="class")
    def program(self) -> Iterator[Program]:
        with run_client() as running:
            yield running

    @pytest.fixture
    def served(self, link: Link, address: str, identities: Identities) -> dict[str, str]:
        """The options of Weir's tables."""
        tls = {**identities.weir.for_weir(), "tls.allowed": identities.nifi.subject}
        return {"listen": address, **(tls if link.secure else {})}

    @pytest.fixture
    def client(self, program: Program, link: Link, address: str, identities: Identities) -> NifiClient:
        url = f"{'https' if link.secure else 'http'}://{address}/nifi"
        tls = identities.nifi.for_nifi() if link.secure else {}
        return NifiClient(program, {"url": url, "transport": link.transport, "compress": link.compress, **tls})

    @pytest.fixture
    def echo(self, weir: Weir, served: dict[str, str]) -> None:
        start_echo(weir, served, source="in", sink="out").wait_until(lambda: is_listening(served["listen"]))

    @every_link
    @pytest.mark.usefixtures("echo")
    def test_gets_back_what_it_sent(self, client: NifiClient) -> None:
        assert client.receive() == []
        assert client.send(SAMPLES) == len(SAMPLES)
        received = receive(client, lambda packets: len(packets) >= len(SAMPLES), batch_count=20)
        assert essence(received) == essence(SAMPLES)
        assert len({uuid.UUID(each.attributes["uuid"]) for each in received}) == len(SAMPLES)
        assert {each.attributes["weir.source.uuid"] for each in received} == {p.attributes["uuid"] for p in SAMPLES}
        assert client.receive() == []

    @plain_links
    def test_records_arrive_once_whatever_is_resent_or_cancelled(
        self, weir: Weir, served: dict[str, str], client: NifiClient
    ) -> None:
        first = packet("first", '{"word": "één"}\n{"word": "二"}\n'.encode(), **AWKWARD)
        cancelled, last = packet("cancelled", b'{"word": "never"}'), packet("last", b'{"word": "last"}', größe="0")
        columns = "word STRING, attributes MAP<STRING, STRING> METADATA"
        job = start_job(
            weir,
            table("words", columns, {**served, "port": "in", "format": "json"}),
            table("files", "word STRING, size STRING", {"connector": "filesystem", "path": "out", "format": "json"}),
            "INSERT INTO files SELECT word, attributes['größe'] FROM words;",
        ).wait_until(lambda: is_listening(served["listen"]))
        client.send([first])
        client.send([cancelled], cancel=True)
        client.send([first, last])
        job.stop().expect(0)
        assert sorted((row["word"], row["size"]) for row in rows_in(weir.out)) == [
            ("last", "0"),
            ("één", AWKWARD["größe"]),
            ("二", AWKWARD["größe"]),
        ]

    @plain_links
    @pytest.mark.usefixtures("echo")
    def test_what_it_does_not_confirm_comes_again_with_the_same_uuid(self, client: NifiClient) -> None:
        client.send(SAMPLES[:1])
        cancelled = receive(client, bool, cancel=True)
        assert receive(client, bool) == cancelled

    @secure_links
    @pytest.mark.usefixtures("echo")
    def test_needs_a_listed_certificate(self, client: NifiClient, identities: Identities) -> None:
        with pytest.raises(JavaError):
            client.send(SAMPLES[:1], **identities.unlisted.for_nifi())
        client.send(SAMPLES[1:2])
        assert essence(receive(client, bool)) == essence(SAMPLES[1:2])


class TestNifisServer:
    @pytest.fixture(scope="class")
    def program(self) -> Iterator[Program]:
        with run_server() as running:
            yield running

    @pytest.fixture
    def server(self, program: Program, link: Link, address: str, identities: Identities) -> Iterator[NifiServer]:
        tls = {**identities.nifi.for_nifi(), "allowed": identities.weir.subject} if link.secure else {}
        url = program.ask("start", raw_port=int(address.partition(":")[2]), **tls)
        poll_until(lambda: is_listening(address))
        yield NifiServer(program, url)
        program.ask("stop")

    @pytest.fixture
    def flags(self, link: Link, identities: Identities) -> list[str]:
        tls = tls_flags(identities.weir) if link.secure else []
        return ["--transport", link.transport, *["--compress"] * link.compress, *tls]

    @every_link
    def test_stores_the_files_that_the_command_sends(self, weir: Weir, server: NifiServer, flags: list[str]) -> None:
        files = {each.attributes["filename"]: each.content for each in SAMPLES}
        for name, content in files.items():
            (weir.folder / name).write_bytes(content)
        attributes = [word for key, value in AWKWARD.items() for word in ("--attribute", f"{key}={value}")]
        weir.run("site-to-site", "send", server.url, "in", *files, *attributes, "--batch-count", "20", *flags).expect(0)
        assert essence(server.stored()) == essence([packet(*file, path="./", **AWKWARD) for file in files.items()])

    @every_link
    def test_hands_its_packets_to_the_command(self, weir: Weir, server: NifiServer, flags: list[str]) -> None:
        server.offer(SAMPLES)
        ended = weir.run("site-to-site", "receive", server.url, "out", "--json", "--batch-count", "20", *flags)
        assert essence([printed_packet(line) for line in ended.expect(0).out.split("\n")[:-1]]) == essence(SAMPLES)
        poll_until(lambda: server.unconfirmed() == 0)

    @every_link
    def test_gets_back_what_a_job_takes_from_it(
        self, weir: Weir, server: NifiServer, link: Link, identities: Identities
    ) -> None:
        remote = {"url": server.url, "transport": link.transport, "compression": str(link.compress).lower()}
        remote |= identities.weir.for_weir() if link.secure else {}
        server.offer(SAMPLES + SAMPLES[:1])
        job = start_echo(weir, remote, source="out", sink="in")
        poll_until(lambda: server.unconfirmed() == 0, job.err.read_text)
        poll_until(lambda: len(server.stored()) >= len(SAMPLES), job.err.read_text)
        job.stop().expect(0)
        assert essence(server.stored()) == essence(SAMPLES)

    @plain_links
    def test_gets_a_packet_once_it_has_room(self, weir: Weir, server: NifiServer, flags: list[str]) -> None:
        server.program.ask("fill", full=True)
        weir.write("file", "patient")
        sender = weir.start("site-to-site", "send", server.url, "in", "file", *flags)
        poll_until(lambda: server.program.ask("refusals"))
        server.program.ask("fill", full=False)
        sender.wait().expect(0)
        assert [each.content for each in server.stored()] == [b"patient"]

    @secure_links
    def test_check_tells_its_answers_apart(
        self, weir: Weir, server: NifiServer, link: Link, identities: Identities
    ) -> None:
        def check(port: str, identity: Identity) -> Ended:
            return weir.run(
                "site-to-site", "check", server.url, port, "--transport", link.transport, *tls_flags(identity)
            )

        check("in", identities.weir).expect(0)
        check("out", identities.weir).expect(0)
        assert re.search("FAILED.*missing", check("missing", identities.weir).expect(1).out)
        assert re.search("FAILED.*not in the policy", check("in", identities.unlisted).expect(1).out)
