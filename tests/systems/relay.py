"""Stands between Weir and a store, records the requests, and lets a test answer them."""

import http.client
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from driver import PATIENCE_SECONDS


@dataclass(frozen=True)
class Answer:
    status: int
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Call:
    server: str
    method: str
    target: str
    headers: dict[str, str]  # They may be signed, so they pass as they are.
    body: bytes

    @property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(urlsplit(self.target).query))

    def with_body(self, body: bytes) -> "Call":
        return replace(self, body=body, headers=self.headers | {"content-length": str(len(body))})

    def forward(self) -> Answer:
        with closing(http.client.HTTPConnection(self.server, timeout=PATIENCE_SECONDS)) as connection:
            connection.request(self.method, self.target, self.body, self.headers)
            reply = connection.getresponse()
            headers = {name.lower(): value for name, value in reply.getheaders()}
            headers.pop("transfer-encoding", None)
            return Answer(reply.status, reply.read(), headers)


# It returns nothing to hang up.
Meddler = Callable[[Call], Answer | None]


def lose_reply(call: Call) -> None:
    call.forward()


def once(is_wanted: Callable[[Call], object], spoil: Meddler, spoiled: list[Call]) -> Meddler:
    """Spoils the first wanted request, and puts it into `spoiled`."""

    def meddle(call: Call) -> Answer | None:
        if spoiled or not is_wanted(call):
            return call.forward()
        spoiled.append(call)
        return spoil(call)

    return meddle


@contextmanager
def relay(server: str, meddle: Meddler = Call.forward) -> Iterator[tuple[str, list[Call]]]:
    """Gives its address and its calls. A redirection, as to a DataNode, leads through it too."""
    calls: list[Call] = []
    redirected: dict[str, str] = {}  # the server of each target

    class Handler(BaseHTTPRequestHandler):
        def pass_on(self) -> None:
            headers = {name.lower(): value for name, value in self.headers.items()}
            body = self.rfile.read(int(headers.get("content-length", 0)))
            call = Call(redirected.get(self.path, server), self.command, self.path, headers, body)
            calls.append(call)
            with suppress(OSError):
                if given := meddle(call):
                    self.answer(given)

        def answer(self, given: Answer) -> None:
            headers = {"content-length": str(len(given.body))} | given.headers
            if given.status == 307:
                location = urlsplit(headers["location"])
                redirected[f"{location.path}?{location.query}"] = location.netloc
                headers["location"] = location._replace(netloc=address).geturl()
            self.send_response_only(given.status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(given.body)

        do_HEAD = do_GET = do_PUT = do_POST = do_DELETE = pass_on  # noqa: N815

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listener:
        address = f"127.0.0.1:{listener.server_port}"
        threading.Thread(target=listener.serve_forever, args=(0.01,)).start()
        try:
            yield address, calls
        finally:
            listener.shutdown()
