"""Stands between Weir and WebHDFS, for both the NameNode and the DataNode, and spoils chosen requests."""

import http.client
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from driver import PATIENCE_SECONDS


@dataclass(frozen=True)
class Reply:
    status: int
    headers: dict[str, str] = field(default_factory=dict)
    body: bytes = b""


@dataclass(frozen=True)
class Request:
    server: str
    method: str
    target: str
    body: bytes

    @property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(urlsplit(self.target).query))

    @property
    def is_for_data_node(self) -> bool:
        return "namenoderpcaddress" in self.query

    def send(self) -> Reply:
        with closing(http.client.HTTPConnection(self.server, timeout=PATIENCE_SECONDS)) as connection:
            connection.request(self.method, self.target, self.body)
            reply = connection.getresponse()
            return Reply(reply.status, {"Location": reply.getheader("Location", "")}, reply.read())


# It gets each request, and returns the reply, or nothing to hang up.
Meddler = Callable[[Request], Reply | None]


def once(is_wanted: Callable[[Request], object], spoil: Meddler, spoiled: list[Request]) -> Meddler:
    """Spoils the first wanted request, and puts it into `spoiled`."""

    def meddle(request: Request) -> Reply | None:
        if spoiled or not is_wanted(request):
            return request.send()
        spoiled.append(request)
        return spoil(request)

    return meddle


@contextmanager
def relay(name_node: str, meddle: Meddler) -> Iterator[str]:
    """Gives its address."""
    data_node = ""

    class Handler(BaseHTTPRequestHandler):
        def serve(self) -> None:
            nonlocal data_node
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            server = data_node if "namenoderpcaddress" in self.path else name_node
            if not (reply := meddle(Request(server, self.command, self.path, body))):
                return
            if reply.status == 307:
                location = urlsplit(reply.headers["Location"])
                data_node = location.netloc
                reply = Reply(307, {"Location": location._replace(netloc=address).geturl()})
            self.send_response(reply.status)
            for name, value in (reply.headers | {"Content-Length": str(len(reply.body))}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(reply.body)

        do_GET = do_PUT = do_POST = do_DELETE = serve  # noqa: N815

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listener:
        address = f"127.0.0.1:{listener.server_port}"
        threading.Thread(target=listener.serve_forever, args=(0.01,)).start()
        try:
            yield address
        finally:
            listener.shutdown()
