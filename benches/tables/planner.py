"""The planner and the index through every interface, on small and large tables, beside the floor.

A driver's job is `KIND,COLUMN,LOW,HIGH`. Every run lists the table, and nothing is cached.

| Kind | Does | CHECK |
| --- | --- | --- |
| rows | Plans `COLUMN BETWEEN LOW AND HIGH`, or `=` if those are equal, to row groups | Rows left |
| reads | The same, with the column's byte ranges | Rows left |
| aggregate | The same, with the column's MAX | Rows left to scan |
| index | Builds or refreshes the index | Files covered |

The floor lists the table and, unless there is an index, reads the last 8 KiB of each file.
"""

from __future__ import annotations

import json
import os
import shutil
from contextlib import closing
from pathlib import Path

from drivers import BUILT, ROOT, Driver, inputs, output, print_head, print_row

from .bench import Bench, Run, least, run_of
from .command import printed, spawning

# The kinds of job that each interface offers.
OFFERED = {
    "C": "rows reads aggregate index",
    "C++": "rows reads aggregate index",
    "Java": "rows reads aggregate index",
    "Python": "rows index",
    "Command": "rows reads index",
    "gRPC": "rows reads aggregate",
}
ON_EVENTS = {
    "Row groups": "rows,user_id,4711,4711",
    "Read plan": "reads,user_id,4711,4711",
    "Binding": "rows,latency_ms,100000,900000",
}
ON_LAKE = {
    "Table plan": "rows,account,500000000,505000000",
    "Filtered aggregate": "aggregate,account,100000000,900000000",
    "Index build": "index,-,0,0",
    "Index refresh": "index,-,0,0",
    "Indexed plan": "rows,account,500000000,505000000",
}
WITH_INDEX = ["Index refresh", "Indexed plan"]
BUDGET_MS, WARM_UP_MS = 40, 500


def lake_of(bench: Bench, files: int) -> Path:
    """A table like `lake`, from the seed of the other inputs."""
    seed = os.environ.get("SEED", "23")
    folder: Path = BUILT / "tables" / f"lake-{files}-{seed}"
    if not folder.exists():
        unfinished, program = folder.with_name("unfinished"), ROOT / "benches/table/make_lake.py"
        shutil.rmtree(unfinished, ignore_errors=True)
        output(
            bench.args.python, program, f"--out={unfinished}", f"--files={files}", "--seed", seed
        )
        unfinished.rename(folder)
    return folder


def through_command(orcmeta: Path, table: Path, job: str) -> Run:
    kind, column, low, high = job.split(",")
    if kind == "index":
        return spawning([orcmeta, "index", table])
    where = f"{column} = {low}" if low == high else f"{column} BETWEEN {low} AND {high}"
    command: list[str | Path] = [orcmeta, "prune", table, "--where", where, "--json"]
    command += ["-c", column] if kind == "reads" else []
    files = json.loads(printed(command))["files"]
    return spawning(command, sum(end - first for f in files for first, end in f["row_ranges"]))


def from_no_index(table: Path, run: Run) -> Run:
    """Runs once, since a second run would only refresh."""

    def once(_: float) -> tuple[int | None, float]:
        shutil.rmtree(table / "_orcmeta", ignore_errors=True)
        return run(0)

    return once


def planner(bench: Bench) -> None:
    commands: dict[str, list[str | Path]] = {
        "C": [BUILT / "planner-c"],
        "C++": [BUILT / "planner"],
        "Java": [BUILT / "planner-java"],
        "Python": [bench.args.python, ROOT / "benches/planner/python_driver.py"],
        "gRPC": [BUILT / "grpc", "--planner"],
    }
    environment = {
        "ORCMETA_COMMAND": str(bench.args.command),
        "PYTHONPATH": str(ROOT / "target/python/release"),
    }
    drivers = {
        name: bench.stack.enter_context(closing(Driver(name, environment, command=command)))
        for name, command in commands.items()
    }
    events = inputs("events")
    tables = [(events / "dt=2024-03-20", ON_EVENTS), (events, ON_EVENTS)]
    tables += [(lake_of(bench, files), ON_LAKE) for files in (400, 4000)]

    print_head("The planner, in ms", ["Feature", "Files", *OFFERED, "Floor"])
    for table, features in tables:
        files = sum(1 for _ in table.rglob("*.orc"))
        if features is ON_LAKE:
            shutil.rmtree(table / "_orcmeta", ignore_errors=True)
        for feature, job in features.items():
            runs = {
                name: through_command(bench.args.command, table, job)
                if name == "Command"
                else run_of(drivers[name], table, job)
                for name, kinds in OFFERED.items()
                if job.split(",")[0] in kinds.split()
            }
            runs["Java"](WARM_UP_MS)
            if feature == "Index build":
                runs = {name: from_no_index(table, run) for name, run in runs.items()}
            floor = "list" if feature in WITH_INDEX else "read-ends"
            runs["Floor"] = run_of(drivers["C++"], table, floor, checked=False)
            times = least(runs, 2 * bench.args.rounds, BUDGET_MS, f"{feature} on {table.name}")
            print_row([feature, files, *(times.get(name, "") for name in [*OFFERED, "Floor"])])
