"""pandas and DuckDB read every list of the command, with no option but that JSON comes in lines."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import duckdb
import pandas

HERE = Path(__file__).parent
COMMAND = Path(sys.argv[1]).resolve()
SPARK = json.loads((HERE / "figures.json").read_text())
FILE = "orders/" + SPARK["files"][0]["path"]
LISTS = [
    ["stats", "orders"],
    ["stats", "orders", "--by", "file", "-c", "*"],
    ["stats", "orders", "--sizes"],
    ["stats", "orders", "--clustering", "placed"],
    ["stats", FILE, "--stripes", "all"],
    ["schema", "orders"],
    ["schema", FILE],
    ["stripes", FILE],
    ["info", "orders"],
    ["prune", "orders", "--where", "id % 2 = 0", "-c", "amount"],
    ["splits", "orders"],
    ["compat", "orders"],
    ["verify", "orders", "--rows"],
]


def read(folder, words):
    """The list's records, and then its four readings as data frames."""
    for form in ["csv", "jsonl"]:
        command = [COMMAND, *words, f"--{form}"]
        done = subprocess.run(command, cwd=HERE, capture_output=True, check=False)
        assert done.returncode == 0 or words[0] in ("compat", "verify"), done.stderr
        (folder / f"list.{form}").write_bytes(done.stdout)
    csv, jsonl = folder / "list.csv", folder / "list.jsonl"
    frames = [pandas.read_csv(csv), pandas.read_json(jsonl, lines=True)]
    frames += [duckdb.sql(f"FROM '{path}'").df() for path in (csv, jsonl)]
    return [json.loads(line) for line in jsonl.read_text().splitlines()], frames


def check_shape(folder, words):
    records, frames = read(folder, words)
    for frame in frames:
        assert list(frame.columns) == list(records[0]) and len(frame) == len(records), words
        for name in frame.columns:
            values = [record[name] for record in records]
            assert list(frame[name].isna()) == [value is None for value in values], (words, name)
            if all(type(value) is int for value in values):
                assert list(frame[name]) == values, (words, name)


def check_figures(folder):
    _, frames = read(folder, ["stats", "orders", "--by", "dt", "-c", "amount,note,placed"])
    days = SPARK["by dt"]["rows"]
    for frame, prefix in zip(frames, ["'", "", "'", ""], strict=True):
        for day, ours in zip(days, frame.to_dict("records"), strict=False):
            assert ours["rows"] == day["rows"] and str(ours["dt"]).startswith(day["dt"])
            assert float(ours["amount_min"]) == float(day["amount_min"]) < 0
            assert pandas.Timestamp(ours["placed_max"]) == pandas.Timestamp(day["placed_max"])
            assert ours["note_max"] == prefix + day["note_max"]
        assert frame["rows"].sum() == SPARK["table"]["rows"][0]["rows"]


with tempfile.TemporaryDirectory() as name:
    for words in LISTS:
        check_shape(Path(name), words)
    check_figures(Path(name))
print(f"pandas and DuckDB read {len(LISTS) + 1} lists, each as CSV and as JSON Lines")
