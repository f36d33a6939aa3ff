"""Pruning beside job c, which only fetches the bounds that it compares."""

from __future__ import annotations

from drivers import PEERS, print_head, print_row, race

from .bench import Bench, least, run_of


def pruning(bench: Bench) -> None:
    ours, rounds, budget_ms = bench.driver("features"), 3 * bench.args.rounds, bench.args.budget_ms
    print_head("Cold open and prune: at most 1.2 of job c", ["File", "ms", "Job c", "Ratio", ""])
    for file in bench.tuned(bench.args.shapes):
        runs = {
            "prune": run_of(ours, file, "cold:prune-integer"),
            "c": run_of(bench.driver("C++"), file, "c", checked=False),
        }
        prune, job = least(runs, rounds, budget_ms, file).values()
        print_row([file.stem, prune, job, prune / job, "missed" if prune > 1.2 * job else ""])

    print_head(
        "Cache lookup and prune: at most 1/100 of the fastest peer's job c",
        ["File", "Feature", "ms", "Peer", "Its job c", "Ratio", ""],
    )
    for file in bench.tuned(["many"]):
        bench.driver("ORC Java").run(file, "c", 2000)  # for the JIT compiler
        peers = race({name: (bench.driver(name), "c") for name in PEERS}, file, 3, 50)
        peer = min(PEERS, key=lambda name: peers[name])
        for feature in ("prune-sorted", "prune-integer"):
            runs = {feature: run_of(ours, file, f"cached:{feature}")}
            time = least(runs, rounds, budget_ms, file)[feature]
            ratio = peers[peer] / time
            verdict = "missed" if ratio < 100 else ""
            print_row([file.stem, feature, time, peer, peers[peer], f"1/{ratio:.0f}", verdict])
