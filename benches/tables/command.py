"""Features through the command, and ORC's tools that do like work. Each time is a whole process."""

from __future__ import annotations

import json
import os
import subprocess
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path
from time import perf_counter
from typing import Any

from .bench import Case, Run

Command = Sequence[str | Path]
Variables = Mapping[str, str] | None
# Python takes seconds to parse more.
LARGEST_CHECKED = 20 << 20
QUIET = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_WRONLY, 0) for stream in (1, 2)]


def count(item: Any) -> int:
    return int(item["values"]["value"]) if item["values"] else 0


def job_d(printed: Any) -> int:
    items = printed["statistics"]
    integers = (i for i in items if i["type"] in ("tinyint", "smallint", "int", "bigint"))
    bounded = (i for i in integers if i["min"] and i["min"]["mark"] == "exact")
    return sum(map(count, items)) + sum(i["min"]["value"] + i["max"]["value"] for i in bounded)


# The arguments before the file, the CHECK from the JSON, and ORC's tool.
FORMS: dict[str, tuple[str, Callable[[Any], int] | None, str]] = {
    "summary": ("info", lambda printed: printed["rows"], "orc-metadata"),
    "schema": ("schema", None, "orc-metadata"),
    "stripes": (
        "stripes",
        lambda printed: sum(s["offset"] + s["length"] + s["rows"] for s in printed["stripes"]),
        "orc-metadata",
    ),
    "file-statistics": ("stats -c 0", lambda printed: sum(map(count, printed["statistics"])), ""),
    "stripe-statistics": ("stats -c 0 -s all", job_d, "orc-statistics"),
    "stored-statistics": ("dump", None, "orc-statistics"),
    "prune-sorted": ("prune", lambda printed: len(printed["stripes"]), ""),
    "plan-splits": ("splits", lambda printed: len(printed["splits"]), ""),
    "compat": ("compat", lambda printed: len(printed["readers"]), ""),
    "send": ("chunk", lambda printed: printed["message_bytes"], ""),
    "receive": ("assemble", None, ""),
    "chunk": ("chunk --whole --no-compression", None, ""),
    "assemble": ("assemble", lambda printed: printed["payload_bytes"], ""),
}
FORMS |= dict.fromkeys(["prune-integer", "prune-string"], FORMS["prune-sorted"])


def printed(command: Command, codes: Sequence[int] = (0,), environment: Variables = None) -> bytes:
    done = subprocess.run(command, check=False, capture_output=True, env=environment)
    if done.returncode not in codes:
        raise SystemExit(f"{' '.join(map(str, command))} failed: {done.stderr.decode()}")
    return done.stdout


def spawning(command: Command, check: int | None = None, environment: Variables = None) -> Run:
    """Throws the output away."""
    words, variables = list(map(str, command)), dict(environment or os.environ)

    def run(budget_ms: float) -> tuple[int | None, float]:
        times: list[float] = []
        # Starting a process takes milliseconds, so a budget for calls would give a single time.
        while not times or sum(times) < 4 * budget_ms:
            start = perf_counter()
            os.waitpid(os.posix_spawn(words[0], words, variables, file_actions=QUIET), 0)
            times.append((perf_counter() - start) * 1e3)
        return check, min(times)

    return run


@cache
def starting(orcmeta: Path, _: Path) -> tuple[int | None, float]:
    """A process that does nothing, timed anew for each file."""
    return spawning([orcmeta, "--version"])(5)


def arguments(orcmeta: Path, case: Case, scratch: Path) -> list[str | Path]:
    """All but the last, which is the file."""
    words: list[str | Path] = [orcmeta, *FORMS[case.feature][0].split(), "--json"]
    if words[1] == "prune":
        root = json.loads(printed([orcmeta, "schema", "--json", case.file]))["columns"][0]
        test = ">= 'h'" if "string" in case.feature else f"= {(case.low + case.high) // 2}"
        words += ["--where", f"${root['children'].index(case.column) + 1} {test}"]
    if words[1] in ("chunk", "assemble"):
        words += ["--out", scratch / str(words[1])]
    return words


def writing(size: int, scratch: Path, durable: bool) -> Run:
    """The floor of putting so many bytes into a new file."""

    def run(_: float) -> tuple[None, float]:
        content, start = bytes(size), perf_counter()
        with (scratch / "floor").open("wb", buffering=0) as file:
            file.write(content)
            if durable:
                os.fsync(file.fileno())
        (scratch / "floor").unlink()
        return None, (perf_counter() - start) * 1e3

    return run


def runs(orcmeta: Path, tools: Path | None, case: Case, scratch: Path) -> dict[str, Run]:
    if case.feature not in FORMS:
        return {}
    (form, check_of, tool), subject = FORMS[case.feature], case.file
    if form == "assemble":
        subject, sender = scratch / "chunk", "chunk" if case.feature == "assemble" else "send"
        printed([orcmeta, *FORMS[sender][0].split(), "--out", subject, case.file])
    command = [*arguments(orcmeta, case, scratch), subject]
    text = printed(command, (0, 1) if form == "compat" else (0,))
    check = check_of(json.loads(text)) if check_of and len(text) < LARGEST_CHECKED else None
    found = {"Command": spawning(command, check), "start": lambda _: starting(orcmeta, case.file)}
    if "--out" in command:
        size = json.loads(text)["payload_bytes" if form == "assemble" else "message_bytes"]
        found["write"] = writing(size, scratch, durable=form == "assemble")
    if tool and tools:
        found[tool] = spawning([tools / tool, case.file])
    return found
