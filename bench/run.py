#!/usr/bin/env python3
"""Runs the benchmarks on Weir and its peers, compares their results, and holds each figure to its target.

Exit status: 0 if all is well, 1 if a run failed or results differ (with --strict, also if a target is missed).
"""

import argparse
import signal
import sys
from pathlib import Path

from harness import (
    bounded,
    cluster,
    files,
    footprint,
    kafka,
    keyed,
    latency,
    site_to_site,
    sql_results,
    sql_speed,
    state,
    table,
    throughput,
    watching,
    wide,
)
from harness.flink import Flink
from harness.group import Workload
from harness.process import BenchError
from harness.table import Row, Verdict
from harness.weir import Weir

GROUPS = (
    throughput.GROUP,
    keyed.GROUP,
    latency.GROUP,
    footprint.GROUP,
    state.GROUP,
    cluster.GROUP,
    watching.GROUP,
    sql_speed.GROUP,
    wide.GROUP,
    bounded.GROUP,
    site_to_site.GROUP,
    kafka.GROUP,
)


def select(wanted: str) -> set[str]:
    """The workloads that a name stands for: a group, one workload, or all sizes of one (tumbling)."""
    return {
        name for group in GROUPS for name in group.workloads if wanted in (group.name, name, name.partition("-")[0])
    }


def parse_arguments() -> argparse.Namespace:
    listing = "\n".join(f"  {group.name}: {' '.join(group.workloads)}" for group in GROUPS)
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog=f"groups and workloads:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add(
        "names",
        nargs="*",
        metavar="NAME",
        default=[group.name for group in GROUPS],
        help="groups or workloads (default: all)",
    )
    add("--no-flink", action="store_true", help="do not start Flink")
    add("--flink-results", type=Path, metavar="FILE", help="reuse Flink's figures in this file, and add missing ones")
    add("--repeat", type=int, default=3, metavar="N", help="take Weir's median of N runs (default: 3)")
    add("--build", type=Path, default=files.ROOT / "build", metavar="DIR", help="Weir's build folder (default: build)")
    add(
        "--verify",
        nargs="?",
        const="small",
        choices=sql_results.SIZES,
        help="only compare the SQL queries' rows with Flink's, on small input or at full size",
    )
    add("--strict", action="store_true", help="fail if a target is missed")
    arguments = parser.parse_intermixed_args()
    if arguments.repeat < 1:
        parser.error("--repeat must be at least 1")
    for name in arguments.names:
        if not select(name):
            parser.error(f"no group or workload is called '{name}'; choose from\n{listing}")
    return arguments


def measure(name: str, workload: Workload, weir: Weir, flink: Flink) -> list[Row]:
    """A workload that fails gets a row that says so, and the others still run."""
    print(f"running {name}", file=sys.stderr)
    try:
        return workload(weir, flink)
    except (BenchError, OSError) as error:
        print(f"{name} failed: {error}", file=sys.stderr)
        return [Row(name, Verdict.FAILED)]


def main() -> int:
    arguments = parse_arguments()
    weir = Weir(arguments.build.resolve(), arguments.repeat)
    flink = Flink(enabled=not arguments.no_flink, results_file=arguments.flink_results)
    chosen = {name for wanted in arguments.names for name in select(wanted)}
    offered = [sql_results.group(arguments.verify)] if arguments.verify else GROUPS
    groups = [group for group in offered if chosen & group.workloads.keys()]
    if not groups:
        sys.exit("--verify takes SQL queries whose rows do not depend on the clock")

    rows: list[Row] = []
    for group in groups:
        for name, workload in group.workloads.items():
            if name in chosen:
                rows += measure(name, workload, weir, flink)
        rows += group.summary()

    print(table.render(rows))
    print()
    if not arguments.verify:
        print(f"Parallelism is 2. Weir's time is its whole process, the median of {weir.repeat}.")
        print(
            "The peer is Flink unless its group names another. Flink's time is its job's, without start-up, in one run."
        )
    for group in groups:
        print(f"{group.name}: {group.method}")
    faults = {Verdict.FAILED, Verdict.MISSED} if arguments.strict else {Verdict.FAILED}
    return int(any(row.verdict in faults for row in rows))


if __name__ == "__main__":
    # SIGTERM unwinds as Ctrl-C does, which ends the running engine and removes its scratch folder.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit("interrupted")
