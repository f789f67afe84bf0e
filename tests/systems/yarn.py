"""Hadoop's mini YARN cluster on loopback, beside a mini HDFS. Its containers are real processes."""

import os
import shutil
import signal
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

import hadoop
import java
from cluster import poll_until, reserve_address
from hadoop import Hdfs, write_settings

ARTIFACTS = (*hadoop.ARTIFACTS, "org.bouncycastle:bcpkix-jdk18on:1.78.1", "ch.qos.reload4j:reload4j:1.2.22")
SOURCES = (hadoop.HERE / "hadoop_peer/Yarn.java", hadoop.HERE / "nifi/Commands.java")
USER = "weir"
NODES = 2

SIZES = {
    "yarn.minicluster.yarn.nodemanager.resource.memory-mb": 4096,
    "yarn.nodemanager.resource.cpu-vcores": 8,
    "yarn.scheduler.minimum-allocation-mb": 256,
    "yarn.scheduler.maximum-allocation-mb": 3072,
    "yarn.scheduler.maximum-allocation-vcores": 6,
}
QUEUES = {
    "maximum-am-resource-percent": 1,
    "root.queues": "default,small",
    "root.default.capacity": 90,
    "root.default.user-limit-factor": 2,
    "root.small.capacity": 10,
    "root.small.maximum-capacity": 25,
}
REAL_AND_QUICK = {
    "yarn.minicluster.fixed.ports": "true",
    "yarn.minicluster.use-rpc": "true",
    "yarn.minicluster.control-resource-monitoring": "true",
    "yarn.nodemanager.resource.memory.enforced": "false",  # by cgroups, which would take the place of polling
    "yarn.nodemanager.vmem-check-enabled": "false",
    "yarn.nodemanager.disk-health-checker.enable": "false",
    "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms": 200,
    **{f"yarn.resourcemanager.{part}.thread-count": 4 for part in ("client", "scheduler.client", "amlauncher")},
}


class Process(NamedTuple):
    pid: int
    container: str
    words: list[str]


class Yarn:
    """A ResourceManager and two NodeManagers. It runs within `with`. `variables` are those of its user's shell."""

    def __init__(self, folder: Path, hdfs: Hdfs) -> None:
        self.folder = folder
        self.hdfs = hdfs
        self.configuration = Path(shutil.copytree(hdfs.configuration, folder / "conf"))
        self._cleanup = ExitStack()
        libraries = java.class_path(hadoop.ARTIFACTS)
        self.variables = {
            "HADOOP_CONF_DIR": self.configuration,
            "HADOOP_CLASSPATH": libraries,
            "HADOOP_USER_NAME": USER,
        }
        parts = ("", "scheduler.", "resource-tracker.", "admin.", "webapp.")
        self.settings = {
            **{f"yarn.resourcemanager.{part}address": reserve_address(self._cleanup) for part in parts},
            **{f"yarn.scheduler.capacity.{key}": value for key, value in QUEUES.items()},
            "yarn.application.classpath": libraries,
            "yarn.nodemanager.admin-env": f"MALLOC_ARENA_MAX=4,JAVA_HOME={java_home()}",
            **SIZES,
            **REAL_AND_QUICK,
        }
        write_settings(self.configuration / "yarn-site.xml", self.settings)
        (self.configuration / "simplelogger.properties").write_text("org.slf4j.simpleLogger.defaultLogLevel=error\n")

    def __enter__(self) -> Self:
        with self._cleanup as cleanup:
            self.hdfs.make_folder(f"/user/{USER}")
            path = f"{self.configuration}:{java.class_path(ARTIFACTS, SOURCES)}"
            flags = (*hadoop.JAVA_FLAGS, f"-Djava.io.tmpdir={self.folder}", f"-Dtest.build.data={self.folder}")
            cleanup.callback(self._end_containers)
            self._program = cleanup.enter_context(java.program(path, "Yarn", *flags))
            assert self._program.ask("start", nodes=NODES)
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def applications(self) -> dict[str, dict[str, Any]]:
        """The final "status", the "attempt" and the whole "report" of each, by id."""
        return dict(self._program.ask("applications"))

    def kill(self, application: str) -> None:
        self._program.ask("kill", id=application)

    def processes(self, application: str = "") -> list[Process]:
        """Those in its containers, or in all of this cluster's."""
        found = []
        for entry in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                variables = dict(
                    line.partition("=")[::2] for line in os.fsdecode((entry / "environ").read_bytes()).split("\0")
                )
                folders = variables.get("LOCAL_DIRS", "")
                if folders.startswith(f"{self.folder}/") and application in folders:
                    words = (entry / "cmdline").read_text().split("\0")
                    found.append(Process(int(entry.name), variables["CONTAINER_ID"], words))
        return found

    def logs(self, application: str) -> str:
        """Of all its containers."""
        return "".join(file.read_text() for file in sorted(self.folder.glob(f"**/{application}/container_*/std*")))

    def _end_containers(self) -> None:
        """They would outlive their NodeManagers."""

        def are_gone() -> bool:
            left = self.processes()
            for process in left:
                with suppress(ProcessLookupError):
                    os.kill(process.pid, signal.SIGKILL)
            return not left

        poll_until(are_gone)


def java_home() -> Path:
    return Path(shutil.which("java") or "").resolve().parents[1]
