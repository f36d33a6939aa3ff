"""Times `orcmeta.read_table` beside pyarrow's dataset, taking turns, and compares their rows.

Both start from the table's path, so listing counts. Files are in the page cache. pyarrow matches
columns by their exact names, so it is given the newest schema of `events`, and finds nulls in the
oldest files, whose names are in mixed case. That spares it some work, and those rows are left out
of the comparison.
"""

import argparse
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import orcmeta
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
from drivers import print_head, print_row
from pyarrow.parquet import filters_to_expression

ID_RANGE = [("id", ">=", 30_000_000), ("id", "<=", 30_100_000)]
ACCOUNT_RANGE = [("account", ">=", 500_000_000), ("account", "<=", 500_050_000)]
# pyarrow's time grows with the columns that it decodes in every file, so few are the harder test.
OF_LAKE = ["id", "amount"]
USER = [("user_id", "=", 1_234_567)]
# All of `events` would take 7 GB, so its full scan reads five columns, of the days on which pyarrow
# can find them.
SCANNED = ["event_id", "ts", "user_id", "url", "tax"]
NEWEST_DAYS = "dt=2024-03-[123]*"
# orcmeta is run again within a round until it has taken this long.
BUDGET_SECONDS = 1.0


def dataset(paths: Any, base: Path, schema: Any) -> ds.Dataset:
    return ds.dataset(paths, schema, "orc", partitioning="hive", partition_base_dir=str(base))


def by_pyarrow(paths: Any, base: Path, columns: Any, filters: Any, schema: Any) -> pa.Table:
    keep = filters and filters_to_expression(filters)
    return dataset(paths, base, schema).to_table(columns, keep)


def fastest(read: Callable[[], pa.Table]) -> tuple[float, tuple[int, int]]:
    """The shortest time in milliseconds, and what the rows come to."""
    times: list[float] = []
    while sum(times) < BUDGET_SECONDS:
        rows = None
        start = time.perf_counter()
        rows = read()
        times.append(time.perf_counter() - start)
    assert rows is not None
    if "dt" in rows.column_names and "event_id" in rows.column_names:
        rows = rows.filter(pc.field("dt") >= "2024-03-05")
    return min(times) * 1e3, (len(rows), pc.sum(rows.column(0)).as_py())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("lake", "events", "indexes"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--only", default="", help="a word of the queries to run")
    arguments = parser.parse_args()
    lake, events = arguments.lake, arguments.events
    for table in (lake, events):
        orcmeta.build_index(table, index=arguments.indexes / table.name)
    late_files = sorted(map(str, events.glob(f"{NEWEST_DAYS}/*/*.orc")))
    newest = dataset(late_files, events, None).schema
    queries = [
        ("`lake`, a range of `id`", lake, lake, lake, OF_LAKE, ID_RANGE, None),
        ("`lake`, a range of `account`", lake, lake, lake, OF_LAKE, ACCOUNT_RANGE, None),
        ("`lake`, full scan", lake, lake, lake, OF_LAKE, None, None),
        ("`events`, point lookup", events, events, events, None, USER, newest),
        ("`events`, full scan", events, events / NEWEST_DAYS, late_files, SCANNED, None, None),
    ]
    print_head("Reads from Python", ["Query", "Who", "Rows", "ms", "Speed-up"])
    for name, table, path, files, columns, filters, schema in queries:
        if arguments.only not in name:
            continue
        ours = partial(orcmeta.read_table, path, columns, filters)
        readers = {
            "pyarrow": partial(by_pyarrow, files, table, columns, filters, schema),
            "orcmeta": partial(ours, index=False),
        }
        if filters:
            readers["orcmeta, indexed"] = partial(ours, index=arguments.indexes / table.name)
        rounds = [[fastest(read) for read in readers.values()] for _ in range(arguments.rounds)]
        best = [min(turns) for turns in zip(*rounds, strict=True)]
        if len({found for _, found in best}) > 1:
            sys.exit(f"the readers disagree on {name}: {best}")
        for who, (ms, (rows, _)) in zip(readers, best, strict=True):
            print_row([name, who, rows, ms, best[0][0] / ms])


if __name__ == "__main__":
    main()
