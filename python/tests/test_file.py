"""A file's views beside what pyarrow finds in its rows."""

from datetime import UTC, date, datetime
from decimal import Decimal

import orcmeta
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from conftest import DATA, write
from pyarrow import orc


def test_the_summary_and_the_stripes_are_pyarrows():
    path = DATA / "codec_zstd.orc"
    ours, theirs = orcmeta.File(path), orc.ORCFile(path)
    assert ours.schema == theirs.schema
    assert ours.metadata == theirs.metadata.to_dict()
    assert (ours.size, ours.num_rows) == (path.stat().st_size, theirs.nrows)
    assert f"{theirs.nrows:,} rows in {theirs.nstripes} stripes" in repr(ours)
    assert ours.compression.upper() == theirs.compression
    stripes = ours.stripes().to_pylist()
    assert [it["rows"] for it in stripes] == [
        len(theirs.read_stripe(n)) for n in range(len(stripes))
    ]
    last = stripes[-1]
    end = last["offset"] + last["index_length"] + last["data_length"] + last["footer_length"]
    assert last["first_row"] + last["rows"] == theirs.nrows
    tail = theirs.stripe_statistics_length + theirs.file_footer_length
    assert end + tail + theirs.file_postscript_length + 1 == ours.size


def test_statistics_have_the_types_and_values_of_a_scan(tmp_path):
    schema = (
        "struct<b:boolean,i:tinyint,d:double,m:decimal(9,2),s:string,day:date,t:timestamp,"
        "z:timestamp with local time zone,o:struct<x:bigint>>"
    )

    def row(n):
        time = datetime(2024, 1, 1 + n, microsecond=n, tzinfo=UTC)
        return n > 9, -n, n / 4, Decimal(n) / -4, "é" * n, time.date(), time, time, (n,)

    stripes = [[row(n), row(n + 1), (None,) * 9 if n % 2 else row(n)] for n in range(11)]
    path = write(tmp_path / "a.orc", schema, [*stripes, [(None,) * 9]])
    ours, theirs = orcmeta.File(path), orc.ORCFile(path)
    scans = [pa.table(theirs.read_stripe(n)) for n in range(12)]
    for table, zones in [(ours.stripe_statistics(), scans), (ours.statistics(), [theirs.read()])]:
        table.validate(full=True)
        for zone, cells in zip(zones, table.to_pylist(), strict=True):
            for name, values in zip(zone.flatten().column_names, zone.flatten(), strict=True):
                cell, count = cells[name], pc.count(values).as_py()
                assert {"min": cell["min"], "max": cell["max"]} == pc.min_max(values).as_py(), name
                assert cell["min_mark"] == cell["max_mark"] == ("exact" if count else "unknown")
                assert (cell["count"], cell["count_mark"]) == (count, "exact")
                assert cell["nulls"] == {0: "all", len(values): "none"}.get(count, "some")
                if count and name in ("b", "i", "d", "m", "o.x"):
                    assert cell["sum"] == pc.sum(values).as_py()
                    assert cell["sum_mark"] == ("stored" if name == "d" else "exact")
    chosen = ours.statistics(["z", "O.X"]).flatten()
    assert chosen["z.min"].type == pa.timestamp("ns", "UTC") and chosen["o.x.max"][0].as_py() == 11
    with pytest.raises(orcmeta.QueryError, match="absent"):
        ours.statistics(["absent"])


def test_a_bound_that_arrow_cannot_hold_is_unknown(tmp_path):
    times = [datetime(2024, 1, 1, tzinfo=UTC), datetime(9999, 1, 1, tzinfo=UTC)]
    path = write(tmp_path / "a.orc", "struct<t:timestamp>", [[(time,) for time in times]])
    cell = orcmeta.File(path).statistics()["t"][0].as_py()
    assert (cell["min"].date(), cell["max"], cell["max_mark"]) == (
        date(2024, 1, 1),
        None,
        "unknown",
    )


def test_the_statistics_of_every_file_are_valid_arrow():
    paths = [path.with_suffix("").with_suffix("") for path in DATA.glob("*.orc.json.gz")]
    for file in map(orcmeta.File, paths):
        by_stripe = file.stripe_statistics()
        by_stripe.validate(full=True)
        file.statistics().validate(full=True)
        assert len(by_stripe) == file.num_stripes == len(file.stripes()), file
    assert len(paths) > 20
