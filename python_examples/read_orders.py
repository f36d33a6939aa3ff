"""The examples of the Python manual. It writes the table `orders` into the current folder."""

from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path

import duckdb
import orcmeta
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import orc

for day in range(10):
    ids = range(1000 * day, 1000 * (day + 1))
    folder = Path("orders") / f"dt={date(2024, 1, 1) + timedelta(day)}"
    folder.mkdir(parents=True)
    status = [["new", "paid", "sent", None][n % 4] for n in ids]
    amount = pa.array([Decimal(n % 100) for n in ids], pa.decimal128(9, 2))
    orc.write_table(pa.table({"id": ids, "status": status, "amount": amount}), folder / "0.orc")

table = orcmeta.read_table(
    "orders",
    columns=["id", "amount", "dt"],
    filters=[("id", ">=", 2500), ("id", "<", 2600), ("status", "in", ["paid", "sent"])],
)
frame = table.to_pandas()
print("pandas:", len(frame), frame["dt"].iloc[0])

unpaid = orcmeta.read_table("orders", filters=pc.field("status").is_null() & (pc.field("id") < 40))
print("expression:", unpaid["id"].to_pylist())

recent = orcmeta.read_batches("orders", filters=[("dt", ">=", "2024-01-09")])
totals = duckdb.sql("SELECT dt, sum(amount) FROM recent GROUP BY dt ORDER BY dt").fetchall()
print("DuckDB:", *(f"{dt} {total}" for dt, total in totals))

one = pl.DataFrame(orcmeta.read_batches("orders", filters=[("id", "=", 4321)]))
print("Polars:", *one.row(0))

report = orcmeta.build_index("orders")
files = orcmeta.plan("orders", where="id BETWEEN 2500 AND 3499")
print("plan:", report.files, *files["path"].to_pylist())

file = orcmeta.File("orders/dt=2024-01-03/0.orc")
bounds = file.stripe_statistics(["id", "status"]).flatten()
print(bounds.select(["id.min", "id.max", "id.max_mark", "status.nulls"]).to_pylist())
