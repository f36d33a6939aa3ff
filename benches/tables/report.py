"""Sums up the rows of interfaces.py, and ranks their gaps."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

from drivers import PEERS, print_head, print_row

from .catalog import FEATURES

COLUMNS = ["C", "C++", "Java", "Command", "gRPC", "gRPC cached", "C++ cached"]
TOOLS = ["orc-metadata", "orc-statistics"]
# What each floor adds up: the library's floor, a process that does nothing, writing the result to a
# file, and health calls with as many bytes as the replies.
FLOOR_PARTS = {
    "C++": ["floor"],
    "Command": ["floor", "start", "write"],
    "gRPC": ["floor", "wire"],
    "gRPC cached": ["wire"],
}
SMALL = "fresh/typical-zstd"
LARGE = "fresh/big-zstd"
# What a process or a call costs on this file counts as its fixed cost.
SMALLEST = "fresh/small-zstd"


@dataclass
class Row:
    file: str
    feature: str
    times: dict[str, float]

    def floor(self, interface: str) -> float:
        return sum(self.times.get(part, 0) for part in FLOOR_PARTS[interface])

    def peer(self, interface: str) -> tuple[float, str] | None:
        names = {"C++": PEERS, "Command": TOOLS}.get(interface, [])
        return min(((self.times[name], name) for name in names if name in self.times), default=None)

    def gap(self, interface: str) -> float:
        """How many times too slow it is for 3x the peer, and for 1.25 of the floor."""
        peer = self.peer(interface)
        return self.times[interface] / max(1.25 * self.floor(interface), peer[0] / 3 if peer else 0)


def print_rows(title: str, rows: Iterable[Row]) -> None:
    beside = ["Peer", "Which", "Floor", "ORC tool", "Command floor", "gRPC floor"]
    print_head(title, ["File", "Feature", *COLUMNS, *beside])
    for row in rows:
        cells: list[object] = [row.times.get(column, "") for column in COLUMNS]
        cells += [
            *(row.peer("C++") or ("", "")),
            row.floor("C++"),
            (row.peer("Command") or [""])[0],
        ]
        cells += [row.floor(name) if name in row.times else "" for name in ("Command", "gRPC")]
        print_row([row.file, row.feature, *cells])


def averaged(rows: Sequence[Row]) -> list[Row]:
    """For each feature, the geometric means over the files that suit it and that its peer reads."""
    means = []
    for feature in FEATURES:
        if each := [row.times for row in rows if row.feature == feature]:
            names = max(each, key=len)
            each = [times for times in each if times.keys() == names.keys()]
            times = {name: geometric_mean(times[name] for times in each) for name in names}
            means.append(Row(f"corpus ({len(each)})", feature, times))
    return means


def print_summary(rows: Sequence[Row]) -> None:
    columns = ["C++", "Java", "Command", "gRPC", "gRPC cached"]
    title = f"Milliseconds on {SMALL} / {LARGE}; user metadata on the enlarged files"
    print_head(title, ["Feature", *columns, "Fastest peer", "Floor"])

    def cell(times: Iterable[float | None]) -> str:
        return " / ".join(f"{time:.3g}" if time < 1e3 else f"{time:.0f}" for time in times if time)

    for feature in FEATURES:
        each = [row for row in rows if row.feature == feature]
        pair = [row for file in (SMALL, LARGE) for row in each if row.file == file] or each[:2]
        if pair:
            cells = [cell(row.times.get(column) for row in pair) for column in columns]
            peers = cell((row.peer("C++") or [None])[0] for row in pair)
            print_row([feature, *cells, peers, cell(row.floor("C++") for row in pair)])


def print_overheads(rows: Sequence[Row]) -> None:
    title = "What a layer adds, on rows of over 10 us"
    print_head(title, ["Layer", "Target", "Geometric mean", "Worst features (geometric mean)"])
    for layer, target in (("C++", 1.05), ("Java", 1.3)):
        ratios: dict[str, list[float]] = {}
        for row in rows:
            if layer in row.times and row.times["C"] > 0.01:
                ratios.setdefault(row.feature, []).append(row.times[layer] / row.times["C"])
        if ratios:
            worst = sorted(((geometric_mean(each), f) for f, each in ratios.items()), reverse=True)
            mean = geometric_mean(ratio for each in ratios.values() for ratio in each)
            named = ", ".join(f"{feature} {ratio:.2f}" for ratio, feature in worst[:5])
            print_row([f"{layer} / C", target, mean, named])


def print_bounds(rows: Sequence[Row]) -> None:
    """Counts the rows, from `typical` upward, in which a layer takes no longer than it may."""
    fixed = {row.feature: row.times for row in rows if row.file == SMALLEST}
    larger = [r for r in rows if r.feature in fixed and not r.file.startswith("fresh/small")]
    title = "Bounds: 1.3 times C for Java, and twice C plus the fixed cost for the others"
    print_head(title, ["Layer", "Rows within", "The others, as multiples of their bound"])
    for layer in ("Java", "Command", "gRPC"):
        over: dict[str, list[str]] = {}
        each = [row for row in larger if layer in row.times and "C" in row.times]
        for row in each:
            own = row.times["C"]
            bound = 1.3 * own if layer == "Java" else 2 * own + fixed[row.feature][layer]
            if row.times[layer] > bound:
                place = f"{row.file.split('/')[1]} {row.times[layer] / bound:.2f}"
                over.setdefault(row.feature, []).append(place)
        named = "; ".join(f"{feature}: {', '.join(places)}" for feature, places in over.items())
        print_row([layer, f"{len(each) - sum(map(len, over.values()))} of {len(each)}", named])


def print_gaps(rows: Sequence[Row], most: int) -> None:
    """Ranks by the time that meeting the target would save, since ratios favour empty floors."""
    title = "Gaps: under 3x the peer and over 1.25 of the floor, by the milliseconds above that"
    columns = ["Interface", "Feature", "Files missed", "Worst file", "ms", "Peer", "Floor", "Gap"]
    print_head(title, columns)
    for interface in FLOOR_PARTS:
        ranked = []
        for feature in FEATURES:
            each = [row for row in rows if row.feature == feature and interface in row.times]
            missed = [(r.times[interface] * (1 - 1 / r.gap(interface)), r) for r in each]
            if missed := [(above, row) for above, row in missed if above > 0]:
                above, row = max(missed, key=lambda miss: miss[0])
                ranked.append((above, f"{len(missed)} of {len(each)}", row))
        for _, share, row in sorted(ranked, key=lambda gap: -gap[0])[:most]:
            times = [row.times[interface], (row.peer(interface) or [""])[0], row.floor(interface)]
            print_row(
                [interface, row.feature, share, row.file, *times, f"{row.gap(interface):.1f}x"]
            )


def publish(rows: Sequence[Row], corpus: Sequence[Row], path: Path) -> None:
    means = averaged(corpus)
    with path.open("w") as file, redirect_stdout(file):
        print_rows("Milliseconds", [*rows, *means])
        print_gaps([*rows, *means], len(FEATURES))
        print_rows("Milliseconds on each file of the corpus", corpus)
    if rows:
        print_summary(rows)
    if means:
        print_rows("Milliseconds on the corpus: geometric means over (so many) files", means)
    print_overheads([*rows, *means])
    print_bounds([row for row in rows if row.file.startswith("fresh/")])
    print_gaps([*rows, *means], 5)
    print(f"\nEvery row and every gap is in {path}.")
