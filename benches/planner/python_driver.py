"""The planner's jobs through the Python package. benches/tables/planner.py describes them."""

import sys
from time import perf_counter

import orcmeta


def run(path: str, job: str) -> int:
    kind, column, low, high = job.split(",")
    if kind == "index":
        return orcmeta.build_index(path).files
    condition = f"= {low}" if low == high else f"BETWEEN {low} AND {high}"
    return sum(orcmeta.plan(path, where=f"{column} {condition}")["rows"].to_pylist())


def main() -> None:
    for line in sys.stdin:
        path, job, budget_ms = line.split()
        times: list[float] = []
        while not times or sum(times) * 1e3 < float(budget_ms):
            start = perf_counter()
            check = run(path, job)
            times.append(perf_counter() - start)
        print(check, min(times) * 1e6, flush=True)


if __name__ == "__main__":
    main()
