"""Stands between Weir and S3, records the requests, and lets a test answer them."""

import http.client
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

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
    headers: dict[str, str]  # They are signed, so they pass as they are.
    body: bytes

    def forward(self) -> Answer:
        with closing(http.client.HTTPConnection(self.server, timeout=PATIENCE_SECONDS)) as connection:
            connection.request(self.method, self.target, self.body, self.headers)
            reply = connection.getresponse()
            headers = {name.lower(): value for name, value in reply.getheaders()}
            headers.pop("transfer-encoding", None)
            return Answer(reply.status, reply.read(), headers)


@contextmanager
def relay(server: str, answer: Callable[[Call], Answer | None] = Call.forward) -> Iterator[tuple[str, list[Call]]]:
    """Gives the flag that leads to it, and its calls. Without an answer it hangs up."""
    calls: list[Call] = []

    class Handler(BaseHTTPRequestHandler):
        def pass_on(self) -> None:
            headers = {name.lower(): value for name, value in self.headers.items()}
            call = Call(
                server, self.command, self.path, headers, self.rfile.read(int(headers.get("content-length", 0)))
            )
            calls.append(call)
            with suppress(OSError):
                if given := answer(call):
                    self.send_response_only(given.status)
                    for header in ({"content-length": str(len(given.body))} | given.headers).items():
                        self.send_header(*header)
                    self.end_headers()
                    self.wfile.write(given.body)

        do_HEAD = do_GET = do_PUT = do_POST = do_DELETE = pass_on  # noqa: N815

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listener:
        threading.Thread(target=listener.serve_forever, args=(0.01,)).start()
        try:
            yield f"-Ds3.endpoint=http://127.0.0.1:{listener.server_port}", calls
        finally:
            listener.shutdown()
