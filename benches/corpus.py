"""Jobs a to d on a folder of real files, some of which a peer cannot read."""

from __future__ import annotations

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import geometric_mean

from drivers import PEERS, Driver, print_head, print_row
from views import Cell

NAMES = ["C++", "C", *PEERS, "floor"]
Case = tuple[Path, str]


def checks(name: str, cases: Sequence[Case]) -> Iterator[tuple[Case, int]]:
    """The CHECK of each case that the driver survives."""
    driver = Driver(name, quiet=True)
    for file, job in cases:
        try:
            yield (file, job), driver.run(file, job, 0)[0]
        except SystemExit:
            driver.close()
            driver = Driver(name, quiet=True)
    driver.close()


def time_cases(cases: Sequence[Case], rounds: int, budget_ms: float) -> list[Cell]:
    """A case counts if some peer gets our result: we skip statistics that cannot be trusted."""
    ours = dict(checks("C++", cases))
    found = {name: dict(checks(name, list(ours))) for name in NAMES}
    counted = [
        case
        for case, check in ours.items()
        if case in found["floor"] and any(found[peer].get(case) == check for peer in PEERS)
    ]
    drivers = {name: Driver(name, quiet=True) for name in NAMES}
    for case in counted:
        if case in found["ORC Java"]:
            drivers["ORC Java"].run(*case, 20)  # for the JIT compiler
    cells = []
    for case in counted:
        times = dict.fromkeys(NAMES, float("inf"))
        for name in [name for name in NAMES if case in found[name]] * rounds:
            times[name] = min(times[name], drivers[name].run(*case, budget_ms)[1])
        cells.append(Cell(case[0].stem, case[1], times))
    for driver in drivers.values():
        driver.close()
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--budget-ms", type=float, default=2)
    args = parser.parse_args()
    cases = [(file, job) for file in sorted(args.folder.rglob("*.orc")) for job in "abcd"]
    cells = time_cases(cases, args.rounds, args.budget_ms)

    columns = [
        "Job",
        "Files",
        "Meet the target",
        "Microseconds",
        "Speed-up",
        "The floor's",
        "Least",
    ]
    print_head("The corpus: geometric means", columns)
    for jobs in (*"abcd", "abcd"):
        group = [cell for cell in cells if cell.job in jobs]
        met, least = sum(cell.meets_target() for cell in group), min(group, key=Cell.speedup)
        micros = 1e3 * geometric_mean(cell.times["C++"] for cell in group)
        means = [geometric_mean(cell.speedup(name) for cell in group) for name in ("C++", "floor")]
        worst = f"{least.speedup():.1f}x, {least.file}"
        print_row([jobs, len(group), met, micros, *(f"{mean:.1f}x" for mean in means), worst])


if __name__ == "__main__":
    main()
