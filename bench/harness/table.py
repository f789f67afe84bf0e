"""The rows of the benchmarks' table, each a figure held to its target, and their layout."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum


class Verdict(StrEnum):
    MET = "met"
    MISSED = "missed"
    FAILED = "FAILED"
    NOT_JUDGED = "-"


@dataclass(frozen=True)
class Row:
    name: str
    verdict: Verdict
    weir: str = "-"
    target: str = "-"
    flink: str = "-"
    ratio: str = "-"
    reused: bool = False


@dataclass(frozen=True)
class Peer:
    """The figure of Flink, or of NiFi, for a row."""

    value: float
    reused: bool


def at_most(name: str, value: float, limit: float, unit: str) -> Row:
    return Row(name, _verdict(value <= limit), _amount(value, unit), f"<= {_amount(limit, unit)}")


def at_least(name: str, value: float, limit: float, unit: str) -> Row:
    return Row(name, _verdict(value >= limit), _amount(value, unit), f">= {_amount(limit, unit)}")


def faster(name: str, weir: float, flink: Peer | None, factor: float, unit: str = "s") -> Row:
    """Weir's time against Flink's for the same work."""
    target = f">= {factor:g}x"
    if flink is None:
        return Row(name, Verdict.NOT_JUDGED, _amount(weir, unit), target)
    ratio = flink.value / weir if weir else float("inf")
    figures = _amount(weir, unit), target, _amount(flink.value, unit), f"{ratio:.2f}x"
    return Row(name, _verdict(ratio >= factor), *figures, flink.reused)


def render(rows: Sequence[Row]) -> str:
    lines = [("Workload", "Peer", "Weir", "Ratio", "Target", "")]
    lines += [(row.name, "*" * row.reused + row.flink, row.weir, row.ratio, row.target, row.verdict) for row in rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    text = [
        "  ".join([name.ljust(widths[0]), *map(str.rjust, figures, widths[1:]), verdict]).rstrip()
        for name, *figures, verdict in lines
    ]
    if any(row.reused for row in rows):
        text.append("\n* Reused from the file of Flink's results, not measured in this run.")
    return "\n".join(text)


def _verdict(met: bool) -> Verdict:
    return Verdict.MET if met else Verdict.MISSED


def _amount(value: float, unit: str) -> str:
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"
