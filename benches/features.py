"""Every feature through every interface, beside the fastest peer or the floor."""

from __future__ import annotations

import argparse
import sys
import time
from contextlib import ExitStack
from pathlib import Path

from drivers import ROOT
from tables.bench import Bench
from tables.first_calls import first_calls
from tables.growth import growth
from tables.interfaces import interfaces
from tables.planner import planner
from tables.pruning import pruning
from tables.slow_source import slow_source
from tables.tree import tree

TABLES = {
    t.__name__: t for t in (first_calls, slow_source, pruning, tree, growth, interfaces, planner)
}
SETS = ["java", "fresh", "enlarged", "corpus"]
SHAPES = ["small", "typical", "wide", "many", "big"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("tables", nargs="*", default=list(TABLES), help=", ".join(TABLES))
    add("--only", nargs="+", default=["*"], help="patterns of features, such as 'prune-*'")
    add("--rounds", type=int, default=2)
    add("--budget-ms", type=float, default=3)
    add("--command", type=Path, default=ROOT / "target/release/orcmeta")
    add("--python", default=sys.executable, help="one with pyarrow")
    add = parser.add_argument_group("for interfaces").add_argument
    add("--sets", nargs="+", choices=[*SETS, "tuned"], default=SETS, help="see benches/inputs")
    add("--files", nargs="+", help="patterns of file names; by default one codec of large shapes")
    add("--corpus", type=Path, default=ROOT / "tests/data", help="a folder of ORC files")
    add("--tools", type=Path, help="the folder of orc-metadata and orc-statistics")
    add = parser.add_argument_group("for growth, pruning and tree, on the tuned set").add_argument
    add("--shapes", nargs="+", choices=SHAPES, default=SHAPES)
    add("--codec", choices=["zstd", "zlib", "snappy", "none"], default="zstd")
    args = parser.parse_args()
    if unknown := set(args.tables) - set(TABLES):
        parser.error(f"no such table: {', '.join(sorted(unknown))}")
    for name in args.tables:
        start = time.monotonic()
        with ExitStack() as stack:
            TABLES[name](Bench(args, stack))
        print(f"{name} took {time.monotonic() - start:.0f} s", file=sys.stderr)


if __name__ == "__main__":
    main()
