"""Time and peak heap at ten times the columns or stripes."""

from __future__ import annotations

from contextlib import redirect_stdout
from pathlib import Path

from drivers import BUILT, print_head, print_row

from .bench import GROWS_IN, Bench

# In a hot loop, glibc reuses the memory of a small result but gets a large one from the kernel, page
# by page. With a fixed threshold it does the latter at both sizes.
FRESH_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(64 << 10), "MALLOC_TRIM_THRESHOLD_": "0"}
COLUMNS = ["ms", "At 10x", "Growth", "On fresh memory", "At 10x", "Growth"]


def at_size(
    bench: Bench, file: Path, factor: int, feature: str, environment: dict[str, str]
) -> tuple[float, float]:
    """Time, and peak heap in MB. Each size has its own process, and so its own allocator state."""
    driver = bench.driver("features-heap", SIZE=str(factor), **environment)
    sized, budget_ms = bench.enlarged(file, factor), bench.args.budget_ms
    driver.run(sized, f"column:{feature}", 0)
    runs = [driver.run(sized, f"heap:{feature}", budget_ms) for _ in range(bench.args.rounds)]
    return min(time for _, time in runs), max(heap for heap, _ in runs) / 1e6


def row(bench: Bench, file: Path, feature: str) -> list[object]:
    (hot, heap), (fresh, _) = (
        zip(*(at_size(bench, file, factor, feature, environment) for factor in (1, 10)))
        for environment in ({}, FRESH_MEMORY)
    )
    cells: list[object] = [file.stem, feature]
    faults = []
    for name, (before, after) in (("hot loop", hot), ("fresh memory", fresh), ("heap", heap)):
        cells += [before, after, f"{after / before:.1f}x" if before else ""]
        if after > 15 * before:
            faults.append(name)
    return [*cells, ", ".join(faults)]


def growth(bench: Bench) -> None:
    """Both sizes are timed while their allocations are counted, which slows them alike."""
    title = "At ten times the size: the cost per column or stripe may grow 1.5x, so totals 15x"
    head = ["File", "Feature", *COLUMNS, "Heap MB", "At 10x", "Growth", "Missed"]
    # Enlarged files hold no more stripe data, so features of the whole file have nothing to grow in.
    features = [feature for feature in bench.chosen() if feature not in ("chunk", "assemble")]
    rows = [row(bench, file, f) for file in bench.tuned(list(GROWS_IN)) for f in features]
    missed = [cells for cells in rows if cells[-1]]
    with (path := BUILT / "growth.md").open("w") as file, redirect_stdout(file):
        print_head(title, head)
        for cells in rows:
            print_row(cells)
    print_head(title, head)
    for cells in rows if len(rows) <= 40 else missed:
        print_row(cells)
    print(f"\n{len(missed)} of {len(rows)} rows miss. Every row is in {path}.")
