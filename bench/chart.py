#!/usr/bin/env python3
"""Draws the README's chart from the Nexmark table of docs/performance.md. Run it after changing that table."""

import re
from html import escape
from pathlib import Path

DOCS = Path(__file__).resolve().parents[1] / "docs"
ROW_HEIGHT, LABEL_WIDTH, PLOT_WIDTH, TOP = 20, 190, 480, 34


def read_ratios() -> list[tuple[str, float]]:
    rows = re.findall(
        r"(?m)^\| (q\d+ [^|]+) \| [\d.]+ s \| [\d.]+ s \| ([\d.]+) \|", (DOCS / "performance.md").read_text()
    )
    return [(name, float(ratio)) for name, ratio in rows]


def draw(ratios: list[tuple[str, float]]) -> str:
    scale = PLOT_WIDTH / max(ratio for _, ratio in ratios)
    width, height = LABEL_WIDTH + PLOT_WIDTH + 50, TOP + ROW_HEIGHT * len(ratios) + 8
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" font-family="sans-serif"',
        ' font-size="12" fill="#1c2733"><rect width="100%" height="100%" fill="white"/>',
        f'<text x="{LABEL_WIDTH}" y="20" font-weight="bold">Times as fast as Flink; the line is Flink</text>',
    ]
    for number, (name, ratio) in enumerate(ratios):
        top, length = TOP + ROW_HEIGHT * number, round(ratio * scale)
        parts.append(
            f'<text x="{LABEL_WIDTH - 8}" y="{top + 12}" text-anchor="end">{escape(name)}</text>'
            f'<rect x="{LABEL_WIDTH}" y="{top}" width="{length}" height="15" fill="#0b7fab"/>'
            f'<text x="{LABEL_WIDTH + length + 6}" y="{top + 12}">{ratio:g}</text>'
        )
    parts.append(f'<path d="M{LABEL_WIDTH + round(scale)} {TOP - 4}V{height - 8}" stroke="#e8750a" stroke-width="2"/>')
    return "\n".join([*parts, "</svg>\n"])


if __name__ == "__main__":
    (DOCS / "images/speed.svg").write_text(draw(read_ratios()))
