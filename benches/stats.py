"""Times `orcmeta stats` on `lake`, a table of 20,000 files, taking turns with Spark's aggregate.

Both give the rows and one column's minimum and maximum. Spark runs on every core, and its times
leave out its start and its listing of the table. The command's times include both.

Usage: stats.py [COMMAND [ROUNDS]]
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from drivers import ROOT, inputs, java, output, print_head, print_row

SPARK = ROOT / "cli" / "tests" / "command" / "spark"
COLUMN, RUNS = "customer", 5

Timed = tuple[list[int], float]


def run_command(*words: str | Path) -> Timed:
    """The figures, and the shortest time of some runs in milliseconds."""
    times = []
    for _ in range(RUNS):
        start = time.perf_counter()
        printed = output(*words, "-c", COLUMN, "--json")
        times.append((time.perf_counter() - start) * 1e3)
    table = json.loads(printed)
    [column] = table["columns"]
    if {column["min_mark"], column["max_mark"], table["rows_mark"]} != {"exact"}:
        raise SystemExit(f"the figures are not exact: {printed}")
    return [table["rows"], int(column["min"]), int(column["max"])], min(times)


def run_spark(spark: subprocess.Popen[str]) -> Timed:
    assert spark.stdin and spark.stdout
    print(COLUMN, file=spark.stdin, flush=True)
    *figures, microseconds = map(int, spark.stdout.readline().split())
    return figures, microseconds / 1e3


def main() -> None:
    command = sys.argv[1] if len(sys.argv) > 1 else ROOT / "target" / "release" / "orcmeta"
    rounds, table = int(sys.argv[2]) if len(sys.argv) > 2 else 2, inputs("lake")
    program, *arguments = java("PeerSpark", SPARK)
    peer = [program, f"@{SPARK / 'jvm.options'}", *arguments, str(table)]
    best: dict[str, float] = {}
    with (
        tempfile.TemporaryDirectory() as index,
        subprocess.Popen(peer, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as spark,
    ):
        output(command, "index", table, "--index", index)
        for _ in range(rounds):
            turn = {
                "Spark": run_spark(spark),
                "`orcmeta stats`": run_command(command, "stats", table, "--no-index"),
                "With an index": run_command(command, "stats", table, "--index", index),
            }
            for who, (figures, ms) in turn.items():
                if figures != turn["Spark"][0]:
                    raise SystemExit(f"the figures differ: {turn}")
                best[who] = min(ms, best.get(who, ms))
    print_head(
        f"Rows, minimum and maximum of `{COLUMN}` in 20,000 files", ["Who", "ms", "Speed-up"]
    )
    for who, ms in best.items():
        print_row([who, ms, best["Spark"] / ms])


if __name__ == "__main__":
    main()
