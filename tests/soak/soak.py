"""Runs a cluster under load and faults, with jobs coming and going, and fails if anything that it uses grows."""

import argparse
import itertools
import json
import os
import shutil
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import ExitStack, redirect_stdout, suppress
from http.client import HTTPException
from pathlib import Path

import usage
from cluster import Cluster, Node, ZooKeeper, poll_until, request
from driver import Weir
from jobs import ENDLESS, ENDLESS_COMMAND, Consumer, ShortJobs

REMEMBERED_JOBS = 100
FEWEST_SAMPLES = 30


class Soak:
    """The first JobManager, the first TaskManager and an embedded run are never killed, so that their leaks add up."""

    def __init__(self, root: Path, cleanup: ExitStack, fault_interval: float) -> None:
        (root / "zookeeper").mkdir()
        (root / "embedded").mkdir()
        self.zookeeper = ZooKeeper(root / "zookeeper")
        cleanup.enter_context(self.zookeeper.cleanup)
        self.cluster = cluster = Cluster(root)
        cleanup.callback(self.close)
        self.embedder = Weir(root / "embedded")
        cleanup.callback(self.embedder.close)

        cluster.use(self.zookeeper, "3s")
        self.job_manager = cluster.restartable_job_manager()
        self.job_manager.wait_for_message("this JobManager leads")
        self.standby = cluster.restartable_job_manager()
        self.task_manager, *self.mortals = cluster.task_managers(2, 2, 2)

        user = cluster.user()
        for owner in (user, self.embedder):
            owner.write("endless.sql", ENDLESS)
        self.endless = user.submit((*ENDLESS_COMMAND, "-p", "3"))
        self.embedded = self.embedder.start(*ENDLESS_COMMAND, "-p", "2")
        self.consumers = [Consumer(user.folder), Consumer(self.embedder.folder)]
        self.short_jobs = ShortJobs(user, self.strike_if_due)

        self.faults = itertools.cycle(
            [self.kill_worker, self.kill_task_manager, self.kill_worker, self.drain_task_manager, self.kill_leader]
        )
        self.fault_interval = fault_interval
        self.next_fault = time.monotonic() + fault_interval
        self.struck: Counter[str] = Counter()
        self.ended: set[str] = set()
        self.answers = 0
        threading.Thread(target=self.watch, daemon=True).start()

    def close(self) -> None:
        with (self.cluster.root / "nodes.log").open("w") as log, redirect_stdout(log):
            self.cluster.close()

    def watch(self) -> None:
        """Asks what an open dashboard and a Prometheus server would."""
        parts = ("", "/checkpoints", "/exceptions", "/events", "/metrics", "/vitals")
        paths = ["/", "/overview", "/jobs/overview", "/taskmanagers", "/metrics"]
        for path in itertools.cycle(paths + [f"/jobs/{self.endless.id}{part}" for part in parts]):
            with suppress(OSError, HTTPException):
                self.answers += request(self.job_manager.url + path).status == 200
            time.sleep(0.2)

    def strike_if_due(self) -> None:
        if time.monotonic() < self.next_fault:
            return
        fault = next(self.faults)
        fault()
        self.struck[fault.__name__] += 1
        self.endless.progress()
        self.next_fault = time.monotonic() + self.fault_interval

    def kill_worker(self) -> None:
        poll_until(self.workers)
        workers = self.workers()
        with suppress(ProcessLookupError):
            os.kill(workers[self.struck.total() % len(workers)], signal.SIGKILL)

    def kill_task_manager(self) -> None:
        self.replace_task_manager(signal.SIGKILL)

    def drain_task_manager(self) -> None:
        self.replace_task_manager(signal.SIGTERM)

    def replace_task_manager(self, number: int) -> None:
        self.mortals.pop(0).stop(number)
        self.mortals.append(self.cluster.task_manager(2))

    def kill_leader(self) -> None:
        """The lasting JobManager freezes until it is deposed, and leads again once its successor is killed."""
        self.job_manager.freeze()
        self.standby.wait_for_message("this JobManager leads")
        self.job_manager.wake()
        poll_until(lambda: request(self.job_manager.url + "/overview").status == 307)
        self.endless.progress()
        self.standby.kill()
        self.cluster.leader()
        self.standby = self.cluster.restart(self.standby)

    def workers(self) -> list[int]:
        nodes: list[Node] = [self.task_manager, *self.mortals]
        return [pid for node in nodes for pid in node.workers()]

    def step(self) -> usage.Sample:
        """Runs a short job, and measures once it has ended."""
        self.short_jobs.run_next()
        for consumer in self.consumers:
            consumer.take()
        self.ended.update(job["id"] for job in self.cluster.get("/jobs")["jobs"] if job["id"] != self.endless.id)
        storage = self.cluster.root / "shared" / self.cluster.root.name
        state = usage.below(self.cluster.hosts.state) + usage.below(self.embedder.state)
        return {
            **usage.of_process("JobManager", self.job_manager.process.pid),
            **usage.of_process("TaskManager", self.task_manager.process.pid),
            **usage.of_process("embedded run", self.embedded.process.pid),
            **usage.of_zookeeper(self.zookeeper),
            **usage.of_files("job records", usage.below(storage / "jobs")),
            **usage.of_files("checkpoints", usage.below(storage / "checkpoints")),
            **usage.of_files("state folders", state),
            **usage.of_files("spilled state", usage.spill_files([*self.workers(), self.embedded.process.pid])),
        }

    def check_no_row_is_missing(self) -> None:
        for consumer in self.consumers:
            last = consumer.highest()
            poll_until(lambda consumer=consumer, last=last: consumer.take().complete > last, lambda: "a row is lost")

    def summary(self) -> str:
        rows = " and ".join(f"{consumer.complete:,}" for consumer in self.consumers)
        faults = ", ".join(f"{name}: {count}" for name, count in self.struck.items())
        return f"{len(self.ended):,} jobs ended, {rows} rows came once, {self.answers:,} polls answered; {faults}"


def report(samples: list[usage.Sample]) -> bool:
    """Returns whether all is flat."""
    if len(samples) < FEWEST_SAMPLES:
        print(f"Too short to judge growth: that takes {FEWEST_SAMPLES} samples after {REMEMBERED_JOBS} jobs")
        return True
    trends = usage.trends(samples)
    print(f"{len(samples)} samples{'first third':>37}{'last third':>12}{'peak':>10}")
    for trend in trends:
        figures = f"{trend.early:>12,.0f}{trend.late:>12,.0f}{trend.peak:>10,}"
        print(f"{trend.holder:<18}{trend.unit:<18}{figures}{'  grows' if trend.grows() else ''}")
    return not any(trend.grows() for trend in trends)


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev soak", description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--pause", type=float, default=2, metavar="SECONDS", help="between two short jobs")
    parser.add_argument("--fault-interval", type=float, default=30, metavar="SECONDS")
    options = parser.parse_args()

    root = Path(tempfile.mkdtemp(prefix="weir-soak-"))
    print(f"Logs and samples are in {root}, which stays if the soak fails", file=sys.stderr)
    samples: list[usage.Sample] = []
    with ExitStack() as cleanup:
        soak = Soak(root, cleanup, options.fault_interval)
        log = cleanup.enter_context((root / "samples.jsonl").open("w", buffering=1))
        deadline = time.monotonic() + 60 * options.minutes
        while time.monotonic() < deadline:
            sample = soak.step()
            print(json.dumps({", ".join(key): value for key, value in sample.items()}), file=log)
            # Until then the cluster's history grows, as it should.
            if len(soak.ended) > REMEMBERED_JOBS:
                samples.append(sample)
            time.sleep(options.pause)
        soak.check_no_row_is_missing()
        print(soak.summary())
    if not report(samples):
        return 1
    shutil.rmtree(root)
    return 0


if __name__ == "__main__":
    sys.exit(main())
