"""The first call of a process, whose code is not yet paged in, compiled or connected to a file."""

from __future__ import annotations

from contextlib import closing
from pathlib import Path

from drivers import inputs, print_head, print_row

from .bench import Bench, Run, least
from .catalog import PEER_JOBS

FEATURES = [
    *("schema", "stripes", "arrow-schema", "stripe-statistics", "prune-integer", "aggregate"),
    *("encode-splits", "encode-schema", "send"),
]
DRIVERS = {"C": "features-c", "C++": "features", "Java": "features-java", "gRPC": "grpc"}
PEERS = ["ORC C++", "orc-rust", "ORC Java"]


def first_calls(bench: Bench) -> None:
    def first(name: str, file: Path, job: str) -> Run:
        def run(_: float) -> tuple[None, float]:
            with closing(bench.start(name)) as driver:
                if name == "grpc":  # Starts the server and connects to it.
                    driver.run(file, job.replace("cold", "connect"), 0)
                return None, driver.run(file, job, 0)[1]

        return run

    file = inputs("fresh") / "typical-zstd.orc"
    print_head(f"The first call of a process, on fresh/{file.stem}, ms", ["", *DRIVERS, *PEERS])
    for case in filter(None, (bench.case(file, name) for name in bench.chosen(FEATURES))):
        runs = {
            column: first(name, file, case.job("cold"))
            for column, name in DRIVERS.items()
            if bench.driver(name).run(file, case.job("prepare"), 0)[0]
        }
        if case.feature in PEER_JOBS:
            runs |= {name: first(name, file, PEER_JOBS[case.feature]) for name in PEERS}
        times = least(runs, 3 * bench.args.rounds, 0, case)
        print_row([case.feature, *(times.get(name, "") for name in (*DRIVERS, *PEERS))])
