"""`orcmeta info` over a whole table, beside a pyarrow loop."""

from __future__ import annotations

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from drivers import inputs, print_head, print_row

from .bench import Bench, least
from .command import printed, spawning

FILES = 10_000


def tree(bench: Bench) -> None:
    file = inputs("tuned") / f"typical-{bench.args.codec}.orc"
    with TemporaryDirectory() as folder:
        for index in range(FILES):
            link = Path(folder, f"day={index // 100}", f"part-{index:05}.orc")
            link.parent.mkdir(exist_ok=True)
            link.symlink_to(file)
        ours = [bench.args.command, "info", "--json", folder]
        peer = [bench.args.python, Path(__file__).with_name("pyarrow_info.py"), folder]
        totals, expected = json.loads(printed(ours)), json.loads(printed(peer))
        totals["schemas"] = len(totals["schemas"])
        if any(totals[name] != value for name, value in expected.items()):
            raise SystemExit(f"the totals differ: {totals} against {expected}")
        runs = {"pyarrow": peer, "orcmeta": ours, "orcmeta, one job": [*ours, "-j1"]}
        times = least({n: spawning(c) for n, c in runs.items()}, bench.args.rounds, 50, file)
    print_head(f"`info` over {FILES:,} links to {file.stem} (target: 6x)", ["", "ms", "Speed-up"])
    for name, time in times.items():
        print_row([name, time, f"{times['pyarrow'] / time:.1f}x"])
