"""Measures what processes and folders use, and says whether a series of such samples grows."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from cluster import ZooKeeper, connect

Sample = dict[tuple[str, str], int]  # by holder and unit

# By unit: the share and the amount by which a figure may rise. Allocators and compaction make some of them swing.
ALLOWANCES = {
    "KiB of memory": (0.1, 1024),
    "descriptors": (0, 3),
    "threads": (0, 3),
    "ZooKeeper nodes": (0, 3),
    "files": (0.1, 10),
    "KiB on disk": (0.2, 512),
}


def of_process(name: str, pid: int) -> Sample:
    status = dict(re.findall(r"(\w+):\s+(\d+)", Path(f"/proc/{pid}/status").read_text()))
    return {
        (name, "KiB of memory"): int(status["RssAnon"]),
        (name, "descriptors"): len(list(Path(f"/proc/{pid}/fd").iterdir())),
        (name, "threads"): int(status["Threads"]),
    }


def of_files(name: str, paths: Iterable[Path]) -> Sample:
    sizes = []
    for path in paths:
        with suppress(FileNotFoundError):
            sizes.append(path.stat().st_blocks // 2)
    return {(name, "files"): len(sizes), (name, "KiB on disk"): sum(sizes)}


def below(folder: Path) -> list[Path]:
    while True:
        with suppress(FileNotFoundError):
            return list(folder.rglob("*"))


def spill_files(pids: Iterable[int]) -> list[Path]:
    """They have no name, so only their descriptors show them."""
    found = []
    for pid in pids:
        with suppress(OSError):
            links = {link.readlink().name: link for link in Path(f"/proc/{pid}/fd").iterdir() if link.exists()}
            found += [link for name, link in links.items() if name.startswith("spill-")]
    return found


def of_zookeeper(server: ZooKeeper) -> Sample:
    with connect(server.address) as link:
        link.sendall(b"srvr")
        [count] = re.findall(r"Node count: (\d+)", link.makefile().read())
    return {("cluster", "ZooKeeper nodes"): int(count)}


@dataclass(frozen=True)
class Trend:
    holder: str
    unit: str
    early: float
    late: float
    peak: int

    def grows(self) -> bool:
        share, amount = ALLOWANCES[self.unit]
        return self.late > self.early * (1 + share) + amount


def trends(samples: list[Sample]) -> list[Trend]:
    """Compares the medians of the first and the last third."""
    third = max(1, len(samples) // 3)
    series = {key: [sample[key] for sample in samples] for key in samples[0]}
    return [Trend(*key, median(each[:third]), median(each[-third:]), max(each)) for key, each in series.items()]
