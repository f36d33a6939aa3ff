"""The program that the examples of docs/python.md are taken from."""

import runpy
from pathlib import Path

PROGRAM = Path(__file__).parents[2] / "python_examples" / "read_orders.py"


def test_the_examples_run_with_pandas_duckdb_and_polars(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(PROGRAM))
    # A day has 1,000 ids. The id modulo 4 gives the status, and modulo 100 the amount.
    assert capsys.readouterr().out.splitlines() == [
        "pandas: 50 2024-01-03",
        f"expression: {list(range(3, 40, 4))}",
        "DuckDB: 2024-01-09 49500.00 2024-01-10 49500.00",
        "Polars: 4321 paid 21.00 2024-01-05",
        "plan: 10 orders/dt=2024-01-03/0.orc orders/dt=2024-01-04/0.orc",
        "[{'id.min': 2000, 'id.max': 2999, 'id.max_mark': 'exact', 'status.nulls': 'some'}]",
    ]
