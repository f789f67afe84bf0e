"""weir site-to-site send, receive and check, against a job that gives back what it is sent."""

import json
import socket
from collections.abc import Iterator
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread
from typing import Any

import pytest

from cluster import poll_until, reserve_address
from driver import Ended, Weir, rows_in
from test_site_to_site import files, port, serve

TRANSPORTS = pytest.mark.parametrize("transport", ["raw", "http"])


@pytest.fixture
def address() -> Iterator[str]:
    with ExitStack() as cleanup:
        yield reserve_address(cleanup)


def serve_input(weir: Weir, address: str, **options: str) -> None:
    columns = "n INT, attributes MAP<STRING, STRING>"
    source = port("orders", columns + " METADATA", listen=address, **options)
    serve(weir, address, source + files("copy", columns) + "INSERT INTO copy SELECT * FROM orders")


def serve_output(weir: Weir, address: str, names: list[str]) -> None:
    """A packet for each name, which is its filename. The job ends when all are taken."""
    weir.write("rows.json", "".join(json.dumps({"n": n, "name": name}) + "\n" for n, name in enumerate(names)))
    sink = port("taken", "n INT, name STRING METADATA FROM 'attributes.filename'", listen=address, port="out")
    script = files("source", "n INT, name STRING", "rows.json") + sink + "INSERT INTO taken SELECT * FROM source"
    serve(weir, address, script, "-p", "1")
    poll_until(lambda: f"holds {len(names)} packet" in command(weir, "check", address).out)


def command(weir: Weir, name: str, address: str, *words: str, stdin: str = "") -> Ended:
    url = address if "://" in address else f"http://{address}"
    return weir.run("site-to-site", name, url, *words, stdin=stdin)


def arrived(weir: Weir, count: int) -> list[Any]:
    poll_until(lambda: len(rows_in(weir.out)) >= count)
    return sorted(rows_in(weir.out), key=lambda row: row["n"])


def steps(ended: Ended) -> list[str]:
    return [" ".join(line.split(":")[0].split()) for line in ended.out.splitlines()]


@TRANSPORTS
def test_files_and_lines_are_sent(weir: Weir, address: str, transport: str) -> None:
    serve_input(weir, address)
    weir.write("a.json", '{"n": 0}')
    weir.write("deep/b.json", '{"n": 1}\n')
    flags = ("--transport", transport, "--attribute", "shop=a=b")
    command(weir, "send", address, "in", "a.json", "deep/b.json", *flags).expect(0)
    lines = "\n".join(json.dumps({"n": n}) for n in range(2, 30_000))
    command(weir, "send", address, "in", "--lines", "--compress", "--batch-count", "7000", *flags, stdin=lines).expect(
        0
    )
    rows = arrived(weir, 30_000)
    assert [row["n"] for row in rows] == list(range(30_000))
    attributes = [row["attributes"] for row in rows]
    assert [each["path"] + each["filename"] for each in attributes[:2]] == ["./a.json", "deep/b.json"]
    assert {each["shop"] for each in attributes} == {"a=b"}
    assert len({each["uuid"] for each in attributes}) == len(rows)


def test_a_line_goes_out_while_the_input_is_open(weir: Weir, address: str) -> None:
    serve_input(weir, address)
    weir.start("site-to-site", "send", f"http://{address}", "in", "--lines").feed('{"n": 1}\n{"n"')
    assert [row["n"] for row in arrived(weir, 1)] == [1]


@pytest.mark.parametrize("name", ["send", "receive"])
def test_giving_up_names_the_cause(weir: Weir, address: str, name: str) -> None:
    ended = command(weir, name, address, "in", "--timeout", "200ms", stdin="x")
    ended.expect(1, "gave up after 200ms", f"cannot connect to {address}")


@pytest.mark.parametrize(
    ("words", "phrase"),
    [
        (["missing"], "is not a file"),
        (["--attribute", "x"], "KEY=VALUE"),
        (["--lines", "--attribute", "uuid=1"], "single packet"),
        (["--tls-key", "key"], "needs all of"),
        (["--transport", "udp"], "one of raw, http"),
        (["--proxy-user", "me"], "need --proxy"),
    ],
)
def test_wrong_usage(weir: Weir, address: str, words: list[str], phrase: str) -> None:
    command(weir, "send", address, "in", *words).expect(2, phrase)


@TRANSPORTS
def test_a_remote_name_stays_in_the_folder_and_replaces_nothing(weir: Weir, address: str, transport: str) -> None:
    names = ["../up", "kept", str(weir.folder / "absolute"), "..", "-rf", "a\nb", "é" * 300]
    serve_output(weir, address, names)
    weir.write("got/kept", "mine")
    command(weir, "receive", address, "out", "--output", "got", "--transport", transport, "--timeout", "1s")
    got = {path.name: path.read_text() for path in (weir.folder / "got").iterdir()}
    assert got.pop("kept") == "mine"
    assert sorted(json.loads(text)["n"] for text in got.values()) == list(range(len(names)))
    assert {"_._up", "_.", "_rf", "a_b", "é" * 100} < got.keys()


def test_nothing_is_confirmed_before_it_is_written(weir: Weir, address: str) -> None:
    serve_output(weir, address, ["a", "b"])
    with Path("/dev/full").open("wb") as full:
        running = weir.start("site-to-site", "receive", f"http://{address}", "out", stdout=full.fileno())
        running.wait().expect(1, "standard output")
    follower = weir.start("site-to-site", "receive", f"http://{address}", "out", "--json", "--follow")
    follower.wait_until(lambda: follower.out.read_text().count("\n") == 2)
    packets = map(json.loads, follower.out.read_text().splitlines())
    assert {packet["attributes"]["filename"]: json.loads(packet["content"])["n"] for packet in packets} == {
        "a": 0,
        "b": 1,
    }


@TRANSPORTS
def test_check_names_the_step_that_fails(weir: Weir, address: str, transport: str) -> None:
    def check(url: str, *words: str) -> Ended:
        return command(weir, "check", url, *words, "--transport", transport)

    assert steps(check(address).expect(1)) == ["FAILED connect"]
    assert steps(check(address, "--proxy", address).expect(1)) == ["FAILED proxy"]
    serve_input(weir, address)
    passed = ["ok connect", "ok discovery", "ok port", "ok peers", "ok handshake"]
    assert steps(check(address, "in").expect(0)) == passed
    assert steps(check(f"{address}/elsewhere").expect(1)) == [*passed[:1], "FAILED discovery"]
    unknown = check(address, "inn").expect(1)
    assert steps(unknown) == [*passed[:2], "FAILED port"]
    assert "did you mean 'in'" in unknown.out


@TRANSPORTS
def test_check_names_a_peer_that_cannot_be_reached(weir: Weir, address: str, transport: str) -> None:
    with ExitStack() as cleanup:
        nobody = cleanup.enter_context(socket.socket())
        nobody.bind(("127.0.0.2", int(address.split(":")[1])))
        serve_input(weir, address, advertised_host="127.0.0.2")
        ended = command(weir, "check", address, "in", "--transport", transport).expect(1)
    assert steps(ended)[-2:] == ["ok peers", "FAILED handshake"]
    assert "cannot connect to 127.0.0.2" in ended.out


def test_check_names_a_peer_list_that_cannot_be_had(weir: Weir) -> None:
    class Discovery(BaseHTTPRequestHandler):
        def do_GET(self) -> None:  # noqa: N802
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"controller": {"siteToSiteSecure": false, "inputPorts": [], "outputPorts": []}}')

    with HTTPServer(("127.0.0.1", 0), Discovery) as server:
        Thread(target=server.handle_request, daemon=True).start()
        ended = command(weir, "check", f"127.0.0.1:{server.server_port}").expect(1)
    assert steps(ended)[-1] == "FAILED peers"
    assert "RAW transport off" in ended.out


@TRANSPORTS
def test_tls(weir: Weir, address: str, transport: str) -> None:
    def flags(authority: str, own: str) -> list[str]:
        files = {"authority": f"{authority}/ca.pem", "certificate": f"{own}/node.pem", "key": f"{own}/node.key"}
        return [f"--tls-{name}={path}" for name, path in files.items()] + ["--transport", transport]

    for folder in ("ours", "theirs"):
        weir.run("certificates", folder).expect(0)
    tls = {"tls.authority": "ours/ca.pem", "tls.certificate": "ours/node.pem", "tls.key": "ours/node.key"}
    serve_input(weir, address, **tls, **{"tls.allowed": "CN=Weir node"})
    url = f"https://{address}"
    assert "ok tls" in steps(command(weir, "check", url, "in", *flags("ours", "ours")).expect(0))
    for wrong in (flags("theirs", "ours"), flags("ours", "theirs")):
        assert steps(command(weir, "check", url, "in", *wrong).expect(1))[-1] == "FAILED tls"
        command(weir, "send", url, "in", *wrong, stdin="{}").expect(1, "certificate")
    command(weir, "send", url, "in", *flags("ours", "ours"), stdin='{"n": 1}').expect(0)
    assert [row["n"] for row in arrived(weir, 1)] == [1]
