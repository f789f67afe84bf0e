"""NiFi's client and server as the tests see them, and the ways in which they can be linked to Weir."""

import base64
import os
import subprocess
from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import java

SOURCES = Path(__file__).parent / "nifi"
SERVER_VERSION = "1.28.1"  # the last for Java 17
CLIENT_VERSION = os.environ.get("WEIR_NIFI_CLIENT", SERVER_VERSION)
LOGGING = ("org.slf4j:slf4j-simple:2.0.16", "org.slf4j:jcl-over-slf4j:2.0.16")
PASSWORD = "for-tests"


@dataclass(frozen=True)
class Packet:
    attributes: dict[str, str]
    content: bytes

    def __repr__(self) -> str:
        return f"Packet({self.attributes}, {len(self.content)} bytes from {self.content[:40]!r})"


def to_json(packets: Iterable[Packet]) -> list[dict[str, Any]]:
    return [{"attributes": each.attributes, "content": base64.b64encode(each.content).decode()} for each in packets]


def from_json(packets: Iterable[dict[str, Any]]) -> list[Packet]:
    return [Packet(each["attributes"], base64.b64decode(each["content"])) for each in packets]


@dataclass(frozen=True)
class Identity:
    """A certificate for 127.0.0.1, beside that of its authority."""

    folder: Path
    name: str

    @staticmethod
    def issue(folder: Path, name: str) -> "Identity":
        def openssl(words: str) -> None:
            subprocess.run(["openssl", *words.split()], cwd=folder, check=True, capture_output=True)

        new = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 2"
        if not (folder / "ca.pem").exists():
            openssl(f"{new} -subj /CN=authority -keyout ca.key -out ca.pem")
        openssl(
            f"{new} -subj /OU=NIFI/CN={name} -keyout {name}.key -out {name}.pem -CA ca.pem -CAkey ca.key"
            " -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
        )
        openssl(f"pkcs12 -export -in {name}.pem -inkey {name}.key -out {name}.p12 -passout pass:{PASSWORD}")
        return Identity(folder, name)

    @property
    def subject(self) -> str:
        """As NiFi writes it."""
        return f"CN={self.name}, OU=NIFI"

    def for_weir(self) -> dict[str, str]:
        files = {"authority": "ca.pem", "certificate": f"{self.name}.pem", "key": f"{self.name}.key"}
        return {f"tls.{option}": str(self.folder / file) for option, file in files.items()}

    def for_nifi(self) -> dict[str, str]:
        return {
            "authority": str(self.folder / "ca.pem"),
            "key_store": str(self.folder / f"{self.name}.p12"),
            "password": PASSWORD,
        }


@dataclass(frozen=True)
class Link:
    transport: str
    compress: bool = False
    secure: bool = False

    def __str__(self) -> str:
        return self.transport + "-compressed" * self.compress + "-tls" * self.secure


@dataclass(frozen=True)
class NifiClient:
    """Each call is one transaction with the port "in" or "out"."""

    program: java.Program
    settings: dict[str, object]

    def send(self, packets: list[Packet], **options: object) -> int:
        return int(self.program.ask("send", port="in", packets=to_json(packets), **self.settings | options))

    def receive(self, **options: object) -> list[Packet]:
        return from_json(self.program.ask("receive", port="out", **self.settings | options))


@dataclass(frozen=True)
class NifiServer:
    """It has the ports "in" and "out"."""

    program: java.Program
    url: str

    def offer(self, packets: list[Packet]) -> None:
        self.program.ask("offer", packets=to_json(packets))

    def unconfirmed(self) -> int:
        return int(self.program.ask("unconfirmed"))

    def stored(self) -> list[Packet]:
        return from_json(self.program.ask("stored"))


def run_client() -> AbstractContextManager[java.Program]:
    return _run(f"nifi-site-to-site-client:{CLIENT_VERSION}", "Client")


def run_server() -> AbstractContextManager[java.Program]:
    return _run(f"nifi-site-to-site:{SERVER_VERSION}", "Server", "Flow", "RestApi")


def _run(artifact: str, *classes: str) -> AbstractContextManager[java.Program]:
    artifacts = [*LOGGING, f"org.apache.nifi:{artifact}"]
    sources = [SOURCES / f"{name}.java" for name in (*classes, "Commands")]
    return java.program(java.class_path(artifacts, sources), classes[0])
