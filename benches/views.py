"""Jobs a to d beside ORC C++, ORC Java, orc-rust and the floor, in one interleaved run."""

from __future__ import annotations

import argparse
import fnmatch
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import geometric_mean

from drivers import BUILT, PEERS, Driver, inputs, peak_heap, print_head, print_row, race

LARGE = ("many", "big")
HEAP_JOBS = [(shape, job, 3) for shape in ("wide", "many") for job in "ab"]
HEAP_JOBS += [(shape, "c", 10) for shape in LARGE]


@dataclass(eq=False)
class Cell:
    file: str
    job: str
    times: dict[str, float]

    def speedup(self, name: str = "C++") -> float:
        return min(self.times[peer] for peer in PEERS) / self.times[name]

    def over_floor(self) -> float:
        return self.times["C++"] / self.times["floor"]

    def meets_target(self) -> bool:
        return self.speedup() >= 3 or self.over_floor() <= 1.25


def time_jobs(
    drivers: dict[str, Driver], files: Sequence[Path], jobs: str, rounds: int, budget_ms: float
) -> list[Cell]:
    print_head("Milliseconds", ["File", "Job", *drivers, "Speed-up", "Of floor", "2 threads", ""])
    cells = []
    for file in files:
        for job in jobs:
            entries = {name: (driver, job) for name, driver in drivers.items()}
            threaded = job in "cd" and file.stem.startswith(LARGE)
            if threaded:
                entries["2 threads"] = (drivers["C++"], job + "2")
            cell = Cell(file.stem, job, race(entries, file, rounds, budget_ms))
            ratios = [f"{cell.speedup():.1f}x", f"{cell.over_floor():.2f}"]
            ratios.append(f"{cell.speedup('2 threads'):.1f}x" if threaded else "")
            times = [cell.times[name] for name in drivers]
            print_row([file.stem, job, *times, *ratios, "" if cell.meets_target() else "missed"])
            cells.append(cell)
    return cells


def summarize(cells: Sequence[Cell]) -> None:
    met = sum(cell.meets_target() for cell in cells)
    mean = geometric_mean(cell.speedup() for cell in cells)
    header = geometric_mean(cell.times["C++"] / cell.times["C"] for cell in cells)
    print(f"\n{met} of {len(cells)} cells meet the target; geometric mean {mean:.2f}x.")
    print(f"The floor's own is {geometric_mean(cell.speedup('floor') for cell in cells):.2f}x.")
    print(f"C++ takes {header:.3f} of the time of C.")
    java = {cell: cell.times["Java"] / cell.times["C"] for cell in cells if cell.times["C"] > 0.01}
    if java:
        worst = max(java, key=lambda cell: java[cell])
        print(
            f"Over 10 us, Java takes {geometric_mean(java.values()):.2f} of the time of C,", end=" "
        )
        print(f"and at most {java[worst]:.2f} ({worst.file} {worst.job}).")
    threaded = [cell.speedup("2 threads") for cell in cells if "2 threads" in cell.times]
    if threaded:
        print(f"Two threads: {min(threaded):.1f}x to {max(threaded):.1f}x.")


def measure_heap(java: Driver, files: Sequence[Path]) -> None:
    print_head("Peak heap, MB", ["File", "Job", "orcmeta", *PEERS, "Leaner by", ""])
    for file in files:
        for job, least in ((job, n) for shape, job, n in HEAP_JOBS if file.stem.startswith(shape)):
            ours = peak_heap("C++", file, job)
            peers = [
                java.run(file, job + "m", 0)[0]
                if name == "ORC Java"
                else peak_heap(name, file, job)
                for name in PEERS
            ]
            ratio = min(peers) / ours
            sizes = [size / 1e6 for size in (ours, *peers)]
            print_row([file.stem, job, *sizes, f"{ratio:.1f}x", "" if ratio >= least else "missed"])


def time_sending(floor: Driver, files: Sequence[Path], rounds: int) -> None:
    print_head(
        "Sending the whole tail", ["File", "orcmeta ms", "Baseline ms", "Speed-up", "Sender MB"]
    )
    ours = Driver("send")
    for file in files:
        times = race({"ours": (ours, "send"), "baseline": (floor, "send")}, file, rounds, 50)
        speedup, heap = times["baseline"] / times["ours"], peak_heap("send", file, "cut") / 1e6
        print_row([file.stem, times["ours"], times["baseline"], f"{speedup:.0f}x", heap])
    ours.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=["fresh", "java"], help="see benches/inputs")
    parser.add_argument("--only", default="*", help="a pattern of file names, such as 'big-*'")
    parser.add_argument("--jobs", default="abcd")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--budget-ms", type=float, default=25)
    parser.add_argument("--no-heap", action="store_true")
    args = parser.parse_args()

    files = [file for name in args.sets for file in sorted(inputs(name).glob("*.orc"))]
    chosen = [file for file in files if fnmatch.fnmatch(file.stem, args.only)]
    drivers = {name: Driver(name) for name in ("C++", "C", "Java", *PEERS, "floor")}
    # The JIT compiler needs thousands of runs on every codec before Java is at its best.
    for file in chosen:
        for job in args.jobs:
            drivers["ORC Java"].run(file, job, 250)
            drivers["Java"].run(file, job, 100)
    cells = time_jobs(drivers, chosen, args.jobs, args.rounds, args.budget_ms)
    summarize(cells)
    results = BUILT / f"{'-'.join(args.sets)}.json"
    results.write_text(json.dumps([asdict(cell) for cell in cells]))
    if not args.no_heap and any(file.stem.startswith(("wide", *LARGE)) for file in chosen):
        measure_heap(drivers["ORC Java"], chosen)
    if big := [file for file in chosen if file.stem.startswith("big")]:
        time_sending(drivers["floor"], big, args.rounds)
    for driver in drivers.values():
        driver.close()


if __name__ == "__main__":
    main()
