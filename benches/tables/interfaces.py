"""Times each feature on each file through every interface, beside the peers and the floor."""

from __future__ import annotations

import fnmatch
import tempfile
from collections.abc import Iterator
from pathlib import Path

from drivers import BUILT, PEERS, Driver, inputs

from . import command, report
from .bench import Bench, Case, Run, least, offers, run_of
from .catalog import FLOORS, PEER_JOBS, SAME_CHECK_AS_JOB, WITHOUT_TAIL

# Corpus files are small and many, and their times are averaged.
CORPUS_BUDGET_MS = 0.6
JIT_MS = 150
USUAL_FILES = ["small-*", "typical-*", "wide-zstd", "many-snappy", "big-zstd"]
# Where glibc's thresholds end up in a long-lived process. Until then, whether a result reuses memory
# depends on what the driver happened to free before, and so would the ratio of two drivers.
SETTLED_MALLOC = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(64 << 20)}


class Timer:
    def __init__(self, bench: Bench, scratch: Path) -> None:
        self.bench, self.scratch = bench, scratch
        self.compiled: set[tuple[str, str]] = set()
        self.peer_jobs: dict[tuple[Path, str], dict[str, float]] = {}

    def driver(self, name: str) -> Driver:
        return self.bench.driver(name, **SETTLED_MALLOC)

    def warm_up(self, name: str, feature: str, run: Run) -> None:
        """Gives the JIT compiler thousands of runs of a feature, on the first and smallest file."""
        if (name, feature) not in self.compiled:
            self.compiled.add((name, feature))
            run(JIT_MS * (10 if name in PEERS else 1))

    def ours(self, case: Case) -> dict[str, Run]:
        runs: dict[str, Run] = {}

        def add(column: str, name: str, mode: str, checked: bool = True) -> None:
            runs[column] = run_of(self.driver(name), case.file, case.job(mode), checked)

        for column, name in (("C", "features-c"), ("C++", "features"), ("Java", "features-java")):
            if offers(self.driver(name), case):
                add(column, name, "cold")
        if "Java" in runs:
            self.warm_up("Java", case.feature, runs["Java"])
        if case.feature not in WITHOUT_TAIL:
            add("C++ cached", "features", "cached")
        if offers(self.driver("grpc"), case):
            add("gRPC", "grpc", "cold")
            add("gRPC cached", "grpc", "cached")
            add("wire", "grpc", "wire", checked=False)
        if (floor := FLOORS[case.feature]) in "ac":
            runs["floor"] = run_of(self.driver("floor"), case.file, floor, checked=False)
        else:
            add("floor", "features", floor, checked=False)
        return runs

    def reads(self, name: str, file: Path, job: str) -> bool:
        """Whether a peer or the floor survives the job, as on the corpus some do not."""
        driver = self.driver(name)
        try:
            return bool(driver.run(file, job, 0))
        except SystemExit:
            driver.process.wait()
            return False

    def peers(self, case: Case, is_corpus: bool) -> dict[str, Run]:
        """Peers trust statistics that orcmeta does not, so on the corpus their results differ."""
        if case.feature not in PEER_JOBS:
            peer = self.driver("features-orc")
            run = run_of(peer, case.file, case.job("cold"), checked=not is_corpus)
            return {"ORC C++": run} if offers(peer, case) else {}
        job, checked = PEER_JOBS[case.feature], case.feature in SAME_CHECK_AS_JOB
        if is_corpus:
            # Job c expects a generated schema, and a JVM takes too long to start again.
            names = [
                n for n in ("ORC C++", "orc-rust") if job != "c" and self.reads(n, case.file, job)
            ]
            return {name: run_of(self.driver(name), case.file, job, False) for name in names}
        runs = {name: run_of(self.driver(name), case.file, job, checked) for name in PEERS}
        self.warm_up("ORC Java", job, runs["ORC Java"])
        if not (known := self.peer_jobs.get((case.file, job))):
            runs["ORC Java"](JIT_MS)  # Each codec and schema takes other paths.
            return runs
        # A peer that is over twice as slow as another cannot be the fastest.
        return {name: runs[name] for name in known if known[name] <= 2 * min(known.values())}

    def row(self, case: Case, is_corpus: bool) -> report.Row:
        args = self.bench.args
        runs = self.ours(case) | self.peers(case, is_corpus)
        runs |= command.runs(args.command, None if is_corpus else args.tools, case, self.scratch)
        rounds, budget_ms = (1, CORPUS_BUDGET_MS) if is_corpus else (args.rounds, args.budget_ms)
        times = least(runs, rounds, budget_ms, case)
        if case.feature in PEER_JOBS:
            known = self.peer_jobs.setdefault((case.file, PEER_JOBS[case.feature]), {})
            known |= {n: min(times[n], known.get(n, times[n])) for n in PEERS if n in times}
            times |= known
        return report.Row(case.label(), case.feature, times)

    def rows(self, name: str) -> Iterator[report.Row]:
        bench, is_corpus = self.bench, name == "corpus"
        if name == "enlarged":
            files = [bench.enlarged(file, 1) for file in bench.tuned(["wide", "big"])]
        else:
            files = list((bench.args.corpus if is_corpus else inputs(name)).rglob("*.orc"))
        patterns = bench.args.files or (USUAL_FILES if name in ("fresh", "tuned") else ["*"])
        files = [f for f in files if any(fnmatch.fnmatch(f.stem, each) for each in patterns)]
        files = [file for file in files if not is_corpus or self.reads("floor", file, "c")]
        for file in sorted(files, key=lambda file: (file.parent, file.stat().st_size)):
            for feature in bench.chosen():
                # Of the generated files, only enlarged ones have user metadata.
                wanted = is_corpus or ("user-metadata" in feature) == (name == "enlarged")
                if wanted and (case := bench.case(file, feature)):
                    yield self.row(case, is_corpus)


def interfaces(bench: Bench) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        timer = Timer(bench, Path(scratch))
        rows = {name: list(timer.rows(name)) for name in bench.args.sets}
    corpus = rows.pop("corpus", [])
    report.publish([row for each in rows.values() for row in each], corpus, BUILT / "interfaces.md")
