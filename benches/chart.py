"""Draws the results of views.py as an SVG: the speed-up over the fastest peer, by job and file."""

from __future__ import annotations

import argparse
import json
import math
from pathlib import Path
from statistics import geometric_mean

from views import Cell

JOBS = {
    "a": "Open and walk the schema",
    "b": "List every stripe",
    "c": "One column's bounds in every stripe",
    "d": "Every statistic of every stripe",
}
SHAPES = ["small", "typical", "wide", "many", "big", "Java"]
TICKS = [1, 3, 10, 30, 100, 300, 1000]
WIDTH, TOP, MARGIN, LABEL, BAR_ROOM, ROW = 800, 104, 24, 58, 250, 24
PANEL_WIDTH, PANEL_HEIGHT = 384, 46 + len(SHAPES) * ROW + 18
# The chart brings its own background, so it reads the same on a light page and a dark one.
PAPER, INK, FAINT, GRID, BAR = "#ffffff", "#1f2328", "#59636e", "#d1d9e0", "#79b0ee"


def shape_of(cell: Cell) -> str:
    """The files that ORC Java wrote share one row."""
    shape = cell.file.split("-")[0]
    return shape if shape in SHAPES else "Java"


def text(x: float, y: float, words: str, style: str = "", fill: str = INK) -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" fill="{fill}" {style}>{words}</text>'


def line(x1: float, y1: float, x2: float, y2: float, stroke: str) -> str:
    return f'<path d="M{x1:.1f} {y1:.1f}L{x2:.1f} {y2:.1f}" stroke="{stroke}"/>'


def panel(job: str, cells: list[Cell], left: int, top: int, ticks: list[int]) -> list[str]:
    def x(speedup: float) -> float:
        return left + LABEL + BAR_ROOM * math.log(speedup) / math.log(ticks[-1])

    bottom = top + 10 + len(SHAPES) * ROW
    marks = [text(left, top, JOBS[job], 'font-weight="bold"')]
    for tick in ticks:
        marks.append(line(x(tick), top + 10, x(tick), bottom, FAINT if tick == 1 else GRID))
        marks.append(text(x(tick), bottom + 16, f"{tick}×", 'text-anchor="middle"', FAINT))
    for row, shape in enumerate(SHAPES):
        speedups = [c.speedup() for c in cells if c.job == job and shape_of(c) == shape]
        if not speedups:
            continue
        y, mean = top + 10 + (row + 0.5) * ROW, geometric_mean(speedups)
        start, end = sorted((x(1), x(mean)))
        low, high = x(min(speedups)), x(max(speedups))
        marks += [
            f'<rect x="{start:.1f}" y="{y - 8}" width="{end - start:.1f}" height="16" fill="{BAR}"/>',
            line(low, y, high, y, INK),
            *(line(at, y - 4, at, y + 4, INK) for at in (low, high)),
            text(left, y + 4, shape),
            text(max(high, end) + 6, y + 4, f"{mean:.1f}×", 'font-weight="bold"'),
        ]
    return marks


def chart(cells: list[Cell]) -> str:
    most = max(cell.speedup() for cell in cells)
    ticks = TICKS[: 2 + sum(tick < most for tick in TICKS[1:])]
    height = TOP + 2 * PANEL_HEIGHT - 18
    mean = geometric_mean(cell.speedup() for cell in cells)
    title = "Speed-up over the fastest of ORC C++, ORC Java and orc-rust"
    notes = [
        f"Geometric mean of all {len(cells)} cases: {mean:.1f}×. One thread, open by path included.",
        "Bars are means over codecs, or over the files that ORC Java wrote; lines span them. Log scale.",
    ]
    marks = [
        (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}"'
            f' viewBox="0 0 {WIDTH} {height}" role="img" font-family="sans-serif" font-size="13">'
        ),
        f"<title>{title}</title>",
        f'<rect width="{WIDTH}" height="{height}" rx="8" fill="{PAPER}"/>',
        text(MARGIN, 32, title, 'font-size="17" font-weight="bold"'),
        *(text(MARGIN, 54 + 18 * at, note, fill=FAINT) for at, note in enumerate(notes)),
    ]
    for at, job in enumerate(JOBS):
        left, top = MARGIN + at % 2 * PANEL_WIDTH, TOP + at // 2 * PANEL_HEIGHT
        marks += panel(job, cells, left, top, ticks)
    return "\n".join([*marks, "</svg>\n"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("svg", type=Path)
    args = parser.parse_args()
    cells = [Cell(**cell) for cell in json.loads(args.results.read_text())]
    args.svg.write_text(chart(cells), encoding="utf-8")
