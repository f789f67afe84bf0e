"""The soak's jobs: an endless one with bounded state, and short ones that end in every way. Each checks its result."""

import shutil
from collections.abc import Callable
from pathlib import Path

from cluster import Job, User
from driver import Words, committed, lines_in

KEYS = 20_000
ROWS_PER_SECOND = 500
ENDLESS = f"""
SET 'execution.runtime-mode' = 'streaming';
CREATE TABLE numbers (id BIGINT, stamp AS TO_TIMESTAMP_LTZ(id, 3), WATERMARK FOR stamp AS stamp)
WITH ('connector' = 'datagen', 'rows-per-second' = '{ROWS_PER_SECOND}',
      'fields.id.kind' = 'sequence', 'fields.id.start' = '0', 'fields.id.end' = '1000000000000');
CREATE TABLE sums (id BIGINT, total BIGINT) WITH ('connector' = 'filesystem', 'path' = 'sums', 'format' = 'csv');
INSERT INTO sums
SELECT id, SUM(id) OVER (PARTITION BY MOD(id, {KEYS}) ORDER BY stamp ROWS BETWEEN 2 PRECEDING AND CURRENT ROW)
FROM numbers;
"""
# So little that its state spills.
ENDLESS_COMMAND = ("run", "endless.sql", "-D", "taskmanager.memory.managed.size=1m")


class Consumer:
    """Takes away what the endless job commits, and checks that each row is right and comes once."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder / "sums"
        self.complete = 0  # every id below it has come
        self.ahead: set[int] = set()

    def take(self) -> "Consumer":
        for file in committed(self.folder):
            for line in file.read_text().splitlines():
                number, total = map(int, line.split(","))
                assert number >= self.complete and number not in self.ahead, f"row {number} came twice"
                assert total == sum(range(number, -1, -KEYS)[:3]), f"row {number} has the wrong total, {total}"
                self.ahead.add(number)
            file.unlink()
        while self.complete in self.ahead:
            self.ahead.remove(self.complete)
            self.complete += 1
        return self

    def highest(self) -> int:
        return max(self.ahead, default=self.complete)


class ShortJobs:
    """No two have the same command, so each is a run of its own. `meanwhile` is called while one of them runs."""

    def __init__(self, user: User, meanwhile: Callable[[], None]) -> None:
        self.user = user
        self.meanwhile = meanwhile
        self.lines = user.write_lines(count=10_000)
        self.rounds = 0
        user.write("bad.txt", "throw\n")

    def run_next(self) -> None:
        kinds = (self.query, self.rescale, self.abandon, self.stop, self.query, self.cancel, self.fail)
        self.rounds += 1
        kinds[self.rounds % len(kinds)]()

    def script(self, options: str, query: str) -> Words:
        name = f"query-{self.rounds}.sql"
        self.user.write(name, f"CREATE TABLE t (n INT) WITH ('connector' = 'datagen', {options});\n{query}")
        return ("run", name, "-p", "2")

    def query(self) -> None:
        sequence = f"'fields.n.kind' = 'sequence', 'fields.n.start' = '1', 'fields.n.end' = '{self.rounds}'"
        ended = self.user.run(*self.script(sequence, "SELECT SUM(n) AS total FROM t;")).expect(0)
        assert str(sum(range(self.rounds + 1))) in ended.out

    def abandon(self) -> None:
        command = self.script(
            "'rows-per-second' = '100'",
            "CREATE TABLE counts (n INT, c BIGINT) WITH ('connector' = 'blackhole');\n"
            "INSERT INTO counts SELECT n, COUNT(*) FROM t GROUP BY n;",
        )
        self.user.run("cancel", self.start(command).id).expect(0)

    def fail(self) -> None:
        arguments = ("--pipeline", "copy", "--input", "bad.txt", "--cut-size", str(1000 + self.rounds))
        self.user.run("run", "job.so", "-p", "1", "--", *arguments).expect(1, "told to throw")

    def rescale(self) -> None:
        job = self.start(self.copy())
        self.user.run("rescale", job.id, "-p", "1").expect(0)
        self.check_copy(job)

    def stop(self) -> None:
        savepoint = self.user.run("stop", self.start(self.copy()).id).expect(0).out.strip()
        shutil.rmtree(savepoint)
        self.check_copy(self.user.submit(self.copy()))

    def cancel(self) -> None:
        self.user.run("cancel", self.start(self.copy()).id).expect(0)
        self.check_copy(self.user.submit(self.copy()))

    def start(self, command: Words) -> Job:
        job = self.user.submit(command)
        job.wait_until(lambda seen: seen["state"] == "RUNNING" and seen["counters"]["records-in"] > 0)
        self.meanwhile()
        job.wait_for("RUNNING")
        return job

    def output(self) -> Path:
        return self.user.folder / f"copy-{self.rounds}"

    def copy(self) -> Words:
        options = ("-p", "2", "-D", "execution.checkpointing.interval=200ms", "-D", "weir.batch-size=32")
        return ("run", "job.so", *options, "--", "--pipeline", "copy", "--input", "in.txt", "--output", self.output())

    def check_copy(self, job: Job) -> None:
        job.finish()
        assert lines_in(self.output()) == self.lines
        shutil.rmtree(self.output())
