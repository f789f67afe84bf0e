"""SeaweedFS as an S3 server on loopback ports, and a small client to look into it."""

import hashlib
import hmac
import http.client
import itertools
import json
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote
from xml.etree import ElementTree

from cluster import poll_until, reserve_address
from driver import PATIENCE_SECONDS, SOURCE

ACCESS_KEY = "weir-access-key"
SECRET_KEY = "weir/secret+key"


class S3Error(Exception):
    """The server has refused a request."""


class S3:
    """It is running once it is made."""

    def __init__(self, folder: Path) -> None:
        self.cleanup = ExitStack()
        self.folder = folder
        self.ports = {
            f"{part}.port{kind}": reserve_address(self.cleanup).rpartition(":")[2]
            for part in ("master", "volume", "filer", "s3")
            for kind in ("", ".grpc")
        }
        self.address = f"127.0.0.1:{self.ports['s3.port']}"
        self.process: subprocess.Popen[bytes] | None = None
        self.numbers = itertools.count()
        keys = {"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}
        identity = {"name": "weir", "credentials": [keys], "actions": ["Admin", "Read", "List", "Write"]}
        (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        self.start()

    def start(self) -> None:
        """With the ports and the data that it had. Does nothing if it is running."""
        if self.process:
            return
        # 4.18 takes no writes for 15 s after each start.
        programs = subprocess.check_output([SOURCE / "tools/conda-package", "seaweedfs=4.09"], text=True).strip()
        flags = self.ports | {
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "dir": ".",
            "master.telemetry": "false",
            "master.peers": "none",
            "master.electionTimeout": "200ms",
            "master.heartbeatInterval": "100ms",
            "master.volumeSizeLimitMB": "1024",
            "volume.max": "100",
            "volume.minFreeSpace": "0",
            "filer.localSocket": "filer.sock",
            "s3": "true",
            "s3.config": "s3.json",
            "s3.localSocket": "s3.sock",
            "s3.port.iceberg": "0",
        }
        command = [f"{programs}/weed", "server", *(f"-{key}={value}" for key, value in flags.items())]
        log = self.folder / "log"
        # A master that has just started takes 15 s to add a second volume.
        variables = {"TMPDIR": ".", "WEED_MASTER_VOLUME_GROWTH_COPY_1": "1"}
        with log.open("ab") as out:
            process = subprocess.Popen(command, cwd=self.folder, env=variables, stdout=out, stderr=out)
        self.process = process
        poll_until(lambda: process.poll() is not None or self.is_serving(), log.read_text)
        if process.poll() is not None:
            raise RuntimeError(log.read_text())

    def is_serving(self) -> bool:
        with suppress(OSError, S3Error):
            with suppress(S3Error):  # It is there after a restart.
                self.request("PUT", "/weir")
            self.request("PUT", "/weir/ready", body=bytes(2048))
            return True
        return False

    def stop(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()
            self.process = None

    def close(self) -> None:
        self.stop()
        self.cleanup.close()

    def new_folder(self) -> "S3Folder":
        return S3Folder(self, f"test{next(self.numbers)}")

    def request(self, method: str, path: str, query: dict[str, str] | None = None, body: bytes = b"") -> bytes:
        now = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
        digest = hashlib.sha256(body).hexdigest()
        headers = {"host": self.address, "x-amz-content-sha256": digest, "x-amz-date": now}
        target = quote(path), "&".join(f"{key}={quote(value, '')}" for key, value in sorted((query or {}).items()))
        lines = (f"{name}:{value}" for name, value in headers.items())
        canonical = "\n".join([method, *target, *lines, "", ";".join(headers), digest])
        scope = f"{now[:8]}/us-east-1/s3/aws4_request"
        signed = f"AWS4-HMAC-SHA256\n{now}\n{scope}\n{hashlib.sha256(canonical.encode()).hexdigest()}"
        key = f"AWS4{SECRET_KEY}".encode()
        for part in (*scope.split("/"), signed):
            key = hmac.digest(key, part.encode(), "sha256")
        headers["authorization"] = (
            f"AWS4-HMAC-SHA256 Credential={ACCESS_KEY}/{scope},SignedHeaders={';'.join(headers)},Signature={key.hex()}"
        )
        with closing(http.client.HTTPConnection(self.address, timeout=PATIENCE_SECONDS)) as connection:
            connection.request(method, "?".join(target), body, headers)
            reply = connection.getresponse()
            content = reply.read()
        if reply.status >= 300:
            raise S3Error(reply.status, content)
        return content


@dataclass(frozen=True)
class S3Folder:
    """A test's own part of the bucket. Names are relative to it."""

    server: S3
    prefix: str

    @property
    def url(self) -> str:
        return f"s3://weir/{self.prefix}"

    @property
    def options(self) -> dict[str, str]:
        return {
            "s3.endpoint": f"http://{self.server.address}",
            "s3.path.style.access": "true",
            "s3.access-key": ACCESS_KEY,
            "s3.secret-key": SECRET_KEY,
        }

    @property
    def flags(self) -> list[str]:
        """The options, for a command."""
        return [word for key, value in self.options.items() for word in ("-D", f"{key}={value}")]

    @contextmanager
    def outage(self) -> Iterator[str]:
        """Gives what a status calls the server."""
        self.server.stop()
        try:
            yield f"S3 at {self.server.address}"
        finally:
            self.server.start()

    def write(self, name: str, content: bytes) -> None:
        self.server.request("PUT", f"/weir/{self.prefix}/{name}", body=content)

    def read(self, name: str) -> bytes:
        return self.server.request("GET", f"/weir/{self.prefix}/{name}")

    def remove(self, name: str) -> None:
        self.server.request("DELETE", f"/weir/{self.prefix}/{name}")

    def files(self, folder: str) -> list[str]:
        """All that lie anywhere below the folder, sorted."""
        names: list[str] = []
        query = {"list-type": "2", "prefix": f"{self.prefix}/{folder}/"}
        while True:
            page = ElementTree.fromstring(self.server.request("GET", "/weir", query))
            names += (key.text or "" for key in page.iterfind("{*}Contents/{*}Key"))
            if page.findtext("{*}IsTruncated") != "true":
                return sorted(name.removeprefix(f"{self.prefix}/") for name in names if not name.endswith("/"))
            query["continuation-token"] = page.findtext("{*}NextContinuationToken", "")

    def uploads(self) -> list[str]:
        """The names of the multipart uploads that are under way."""
        page = ElementTree.fromstring(self.server.request("GET", "/weir", {"uploads": "", "prefix": f"{self.prefix}/"}))
        return [(key.text or "").removeprefix(f"{self.prefix}/") for key in page.iterfind("{*}Upload/{*}Key")]
