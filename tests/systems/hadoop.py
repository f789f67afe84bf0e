"""Hadoop's mini cluster on loopback, and Hadoop's own client to look at it with."""

import base64
import itertools
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from xml.etree import ElementTree

import java
from cluster import reserve_address
from nifi_peers import PASSWORD, Identity

ARTIFACTS = (
    *(f"org.apache.hadoop:hadoop-client-{part}:3.4.1" for part in ("minicluster", "api", "runtime")),
    "com.fasterxml.jackson.core:jackson-databind:2.17.2",
    "javax.xml.bind:jaxb-api:2.3.1",
    "junit:junit:4.13.2",
    "org.slf4j:slf4j-simple:1.7.36",
)
HERE = Path(__file__).parent
SOURCES = (HERE / "hadoop_peer/Hdfs.java", HERE / "nifi/Commands.java")
JAVA_FLAGS = ("-Xmx512m", "-Dorg.slf4j.simpleLogger.defaultLogLevel=off", "--add-opens=java.base/java.lang=ALL-UNNAMED")
SERVICE = "mini"
NAME_NODES = ("first", "second")
PAGE_ENTRIES = 10
BLOCK_BYTES = 4 << 20

SMALL_AND_QUICK = {
    "dfs.replication": 1,
    "dfs.blocksize": BLOCK_BYTES,
    "dfs.ls.limit": PAGE_ENTRIES,
    "dfs.heartbeat.interval": "1s",
    "dfs.namenode.handler.count": 4,
    "dfs.namenode.safemode.extension": 0,
    "dfs.namenode.edits.noeditlogchannelflush": "true",
    "dfs.client.block.write.locateFollowingBlock.initial.delay.ms": 10,
    "dfs.client.failover.sleep.base.millis": 20,
    "dfs.client.failover.sleep.max.millis": 200,
    "ipc.client.connect.retry.interval": 100,
}


def write_settings(file: Path, settings: Mapping[str, object]) -> None:
    """As one of Hadoop's XML files."""
    root = ElementTree.Element("configuration")
    for name, value in settings.items():
        entry = ElementTree.SubElement(root, "property")
        ElementTree.SubElement(entry, "name").text = name
        ElementTree.SubElement(entry, "value").text = str(value)
    file.parent.mkdir(parents=True, exist_ok=True)
    ElementTree.ElementTree(root).write(file)


class Hdfs:
    """A name service of two NameNodes, of which the first is active, and a DataNode. It runs within `with`.

    `configuration` is its HADOOP_CONF_DIR. `addresses` has each NameNode's by "rpc", "http" and "https", where it shows
    a certificate that `authority` has signed. Paths here have no scheme.
    """

    def __init__(self, folder: Path, settings: Mapping[str, object] | None = None) -> None:
        self.folder = folder
        self.configuration = folder / "conf"
        self.authority = folder / "ca.pem"
        self._cleanup = ExitStack()
        self._numbers = itertools.count()
        self.addresses = {
            kind: [reserve_address(self._cleanup) for _ in NAME_NODES] for kind in ("rpc", "http", "https")
        }
        core = {
            "fs.defaultFS": f"hdfs://{SERVICE}",
            "hadoop.tmp.dir": folder / "tmp",
            "fs.permissions.umask-mode": "000",
        }
        write_settings(self.configuration / "core-site.xml", core)
        write_settings(self.configuration / "hdfs-site.xml", self._service() | SMALL_AND_QUICK | dict(settings or {}))
        Identity.issue(folder, "hdfs")
        keys = {"location": folder / "hdfs.p12", "type": "pkcs12", "password": PASSWORD, "keypassword": PASSWORD}
        write_settings(self.configuration / "ssl-server.xml", {f"ssl.server.keystore.{k}": v for k, v in keys.items()})

    def __enter__(self) -> Self:
        with self._cleanup as cleanup:
            path = f"{self.configuration}:{java.class_path(ARTIFACTS, SOURCES)}"
            flags = (*JAVA_FLAGS, f"-Djava.io.tmpdir={self.folder}", f"-Dtest.build.data={self.folder}")
            self._program = cleanup.enter_context(java.program(path, "Hdfs", *flags))
            self._program.ask("start", folder=str(self.folder / "data"))
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def new_folder(self) -> "HdfsFolder":
        made = HdfsFolder(self, f"/test{next(self._numbers)}")
        self.make_folder(made.path)
        return made

    def activate(self, index: int) -> None:
        """Makes one NameNode the active one, and the other the standby."""
        self._program.ask("activate", index=index)

    def stop_name_nodes(self) -> None:
        self._program.ask("stop_name_nodes")

    def start_name_nodes(self) -> None:
        self._program.ask("start_name_nodes")

    def stop_data_node(self) -> None:
        self._program.ask("stop_data_node")

    def start_data_node(self) -> None:
        self._program.ask("start_data_node")

    def safe_mode(self, on: bool) -> None:
        self._program.ask("safe_mode", on=on)

    def make_folder(self, path: str, mode: int = 0o777, quota: int | None = None) -> None:
        self._program.ask("make_folder", path=path, mode=mode, quota=quota)

    def write(self, path: str, data: bytes) -> None:
        self._program.ask("write", path=path, bytes=base64.b64encode(data).decode())

    def read(self, path: str) -> bytes:
        return base64.b64decode(self._program.ask("read", path=path))

    def remove(self, path: str) -> None:
        self._program.ask("remove", path=path)

    def owners(self, folder: str) -> dict[str, str]:
        """Of the files below a folder, by path."""
        return dict(self._program.ask("list", path=folder))

    def _service(self) -> dict[str, object]:
        return {
            "dfs.nameservices": SERVICE,
            f"dfs.ha.namenodes.{SERVICE}": ",".join(NAME_NODES),
            f"dfs.client.failover.proxy.provider.{SERVICE}": (
                "org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider"
            ),
            "dfs.http.policy": "HTTP_AND_HTTPS",
            "dfs.datanode.https.address": "127.0.0.1:0",
            **{
                f"dfs.namenode.{kind}-address.{SERVICE}.{node}": address
                for kind, addresses in self.addresses.items()
                for node, address in zip(NAME_NODES, addresses, strict=True)
            },
        }


@dataclass(frozen=True)
class HdfsFolder:
    """A test's own folder. Names are relative to it."""

    server: Hdfs
    path: str

    @property
    def url(self) -> str:
        return f"hdfs://{SERVICE}{self.path}"

    @property
    def options(self) -> dict[str, str]:
        return {"hdfs.conf-dir": str(self.server.configuration), "hdfs.user": "weir"}

    @property
    def flags(self) -> list[str]:
        """The options, for a command."""
        return [f"-D{key}={value}" for key, value in self.options.items()]

    @contextmanager
    def outage(self) -> Iterator[str]:
        """Gives what a status calls the server."""
        self.server.stop_name_nodes()
        try:
            yield f"HDFS at {' and '.join(self.server.addresses['http'])}"
        finally:
            self.server.start_name_nodes()

    def write(self, name: str, content: bytes) -> None:
        self.server.write(f"{self.path}/{name}", content)

    def read(self, name: str) -> bytes:
        return self.server.read(f"{self.path}/{name}")

    def remove(self, name: str) -> None:
        self.server.remove(f"{self.path}/{name}")

    def files(self, folder: str) -> list[str]:
        """All that lie anywhere below the folder, sorted."""
        return sorted(path.removeprefix(f"{self.path}/") for path in self.server.owners(f"{self.path}/{folder}"))
