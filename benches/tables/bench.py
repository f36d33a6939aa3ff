"""What the tables share: inputs, running drivers, and taking turns."""

from __future__ import annotations

import argparse
import fnmatch
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

from drivers import PEERS, ROOT, Driver, inputs, output

from .catalog import FEATURES

# Repeats some work for about so many milliseconds. It gives the CHECK, if there is one to compare,
# and the shortest time.
Run = Callable[[float], tuple[int | None, float]]
GROWS_IN = {"wide": "columns", "many": "stripes", "big": "stripes"}


@dataclass(frozen=True)
class Case:
    """A feature on a file, with the numbers of features/order.hpp."""

    file: Path
    feature: str
    column: int
    low: int
    high: int

    def job(self, mode: str) -> str:
        return f"{mode}:{self.feature}:{self.column}:{self.low}:{self.high}"

    def label(self) -> str:
        """The set, without its seed, and the file."""
        return re.sub(r"-\d+$", "", self.file.parent.name) + "/" + self.file.stem


class Bench:
    def __init__(self, args: argparse.Namespace, stack: ExitStack) -> None:
        self.args, self.stack = args, stack
        self.drivers: dict[tuple[str, str], Driver] = {}

    def start(self, name: str, **environment: str) -> Driver:
        environment |= {"ORCMETA_COMMAND": str(self.args.command)}
        return Driver(name, environment, quiet=name in (*PEERS, "features-orc", "floor"))

    def driver(self, name: str, **environment: str) -> Driver:
        """One process for each name and environment, started anew if it has stopped."""
        key = name, str(environment)
        if key not in self.drivers or self.drivers[key].process.poll() is not None:
            self.drivers[key] = self.stack.enter_context(closing(self.start(name, **environment)))
        return self.drivers[key]

    def chosen(self, features: Sequence[str] = FEATURES) -> list[str]:
        return [f for f in features if any(fnmatch.fnmatch(f, only) for only in self.args.only)]

    def tuned(self, shapes: Sequence[str]) -> list[Path]:
        names = [f"{shape}-{self.args.codec}.orc" for shape in shapes if shape in self.args.shapes]
        return [file for name in names if (file := inputs("tuned") / name).exists()]

    def enlarged(self, file: Path, factor: int) -> Path:
        """With more columns or stripes, and with user metadata."""
        target = file.parent.with_name("enlarged") / f"{file.stem}-x{factor}.orc"
        if not target.exists():
            target.parent.mkdir(exist_ok=True)
            program, axis = ROOT / "benches/features/enlarge.py", GROWS_IN[file.stem.split("-")[0]]
            output(self.args.python, program, file, target, axis, str(factor))
        return target

    def case(self, file: Path, feature: str) -> Case | None:
        """None if the file does not suit the feature."""

        def ask(mode: str) -> int:
            check: int = self.driver("features").run(file, f"{mode}:{feature}", 0)[0]
            return check - (check >> 63 << 64)

        return Case(file, feature, *map(ask, ("column", "low", "high"))) if ask("prepare") else None


def offers(driver: Driver, case: Case) -> bool:
    """Prepares the driver for the case."""
    return bool(driver.run(case.file, case.job("prepare"), 0)[0])


def run_of(driver: Driver, file: Path | str, job: str, checked: bool = True) -> Run:
    def run(budget_ms: float) -> tuple[int | None, float]:
        check, time = driver.run(file, job, budget_ms)
        return check if checked else None, time

    return run


def least(runs: Mapping[str, Run], rounds: int, budget_ms: float, of: object) -> dict[str, float]:
    """The shortest time of each, taking turns. All must agree on the CHECK."""
    best: dict[str, float] = {}
    checks: dict[str, int] = {}
    for turn in range(rounds):
        for name, run in runs.items():
            # Long jobs vary little, and are not worth repeating.
            if turn and best[name] > 100 * max(budget_ms, 1) / turn:
                continue
            check, time = run(budget_ms)
            best[name] = min(time, best.get(name, time))
            if check is not None:
                checks[name] = check % 2**64
    if len(set(checks.values())) > 1:
        raise SystemExit(f"the drivers disagree on {of}: {checks}")
    return best
