"""Debian's PostgreSQL server on a loopback port, and psql to look into it."""

import itertools
import json
import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cluster import reserve_address
from driver import PATIENCE_SECONDS, wait_until

USER = "weir"
PASSWORD = "s3cret pass'word"


def program(name: str) -> Path:
    return max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), key=lambda path: int(path.parts[-3]))


@dataclass(frozen=True)
class Database:
    port: int
    name: str

    @property
    def url(self) -> str:
        return f"jdbc:postgresql://127.0.0.1:{self.port}/{self.name}"

    def options(self, table: str, more: dict[str, object] | None = None) -> str:
        """What goes between the brackets of WITH."""
        given = {"connector": "jdbc", "url": self.url, "table-name": table, "username": USER, "password": PASSWORD}
        return ", ".join(
            "'{}' = '{}'".format(key, str(value).replace("'", "''")) for key, value in (given | (more or {})).items()
        )

    def session(self) -> "subprocess.Popen[str]":
        """It runs the statements on its standard input."""
        settings = "-c DateStyle=ISO -c TimeZone=UTC -c client_min_messages=warning"
        return subprocess.Popen(
            [program("psql"), "-XAtq", "-vON_ERROR_STOP=1", "-h127.0.0.1", f"-p{self.port}", f"-U{USER}", self.name],
            env={"PGPASSWORD": PASSWORD, "PGCLIENTENCODING": "UTF8", "PGOPTIONS": settings},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
        )

    def execute(self, statements: str) -> str:
        """Returns what they print."""
        session = self.session()
        out, err = session.communicate(statements, PATIENCE_SECONDS)
        if session.returncode != 0:
            raise RuntimeError(err)
        return out.rstrip("\n")

    def rows(self, query: str) -> list[dict[str, Any]]:
        return list(json.loads(self.execute(f"SELECT coalesce(json_agg(result), '[]') FROM ({query}) result")))

    def count(self, table: str) -> int:
        return int(self.execute(f"SELECT count(*) FROM {table}"))


class Postgres:
    """It is running once it is made. `settings` are such as "fsync=off"."""

    def __init__(self, *settings: str) -> None:
        self.cleanup = ExitStack()
        self.port = int(reserve_address(self.cleanup).rpartition(":")[2])
        self.settings = ("listen_addresses=127.0.0.1", f"port={self.port}", "unix_socket_directories=", *settings)
        # The server refuses to run as root, and its own user cannot enter pytest's folders.
        self.owner = "postgres" if os.geteuid() == 0 else None
        self.folder = Path(tempfile.mkdtemp(prefix="weir-postgres-"))
        self.log = self.folder / "log"
        self.process: subprocess.Popen[bytes] | None = None
        self.numbers = itertools.count()
        if self.owner:
            shutil.chown(self.folder, self.owner)
        (self.folder / "password").write_text(PASSWORD)
        flags = ("--auth=scram-sha-256", "--pwfile=password", "--no-sync", "--no-locale", "--encoding=UTF8")
        if self.launch("initdb", "-Ddata", f"-U{USER}", *flags).wait() != 0:
            raise RuntimeError(self.log.read_text())
        self.start()

    def launch(self, name: str, *words: str) -> "subprocess.Popen[bytes]":
        with self.log.open("ab") as log:
            return subprocess.Popen(
                [program(name), *words], cwd=self.folder, env={}, user=self.owner, stdout=log, stderr=log
            )

    def start(self) -> None:
        """With the port and the data that it had. Does nothing if it is running."""
        if self.process:
            return
        process = self.process = self.launch("postgres", "-Ddata", *(f"--{setting}" for setting in self.settings))
        probe = [str(program("pg_isready")), "-q", "-h127.0.0.1", f"-p{self.port}", f"-U{USER}", "-dpostgres"]
        wait_until(lambda: process.poll() is not None or subprocess.call(probe) == 0)
        if process.poll() is not None:
            raise RuntimeError(self.log.read_text())

    def stop(self, crash: bool = False) -> None:
        if self.process:
            self.process.send_signal(signal.SIGQUIT if crash else signal.SIGINT)
            self.process.wait(PATIENCE_SECONDS)
            self.process = None

    def new_database(self, clauses: str = "") -> Database:
        """`clauses` are those of CREATE DATABASE."""
        name = f"test{next(self.numbers)}"
        Database(self.port, "postgres").execute(f"CREATE DATABASE {name} {clauses}")
        return Database(self.port, name)

    def close(self) -> None:
        self.stop(crash=True)
        shutil.rmtree(self.folder)
        self.cleanup.close()
