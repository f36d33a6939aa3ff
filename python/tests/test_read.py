"""Columns, partitions, drifting schemas, streams and errors of `read_table` and `plan`."""

import os
import pickle
import shutil
from datetime import date, datetime
from decimal import Decimal

import orcmeta
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pyorc
import pytest
from conftest import DATA, with_ids, write
from pyarrow import orc


def ids(*arguments, **options):
    return orcmeta.read_table(*arguments, **options)["id"].to_pylist()


def test_a_table_is_read_as_pyarrows_dataset_reads_it(table):
    expected = ds.dataset(table, format="orc", partitioning="hive").to_table()
    assert orcmeta.read_table(table).equals(expected)
    assert orcmeta.read_table(str(table) + "/", use_threads=False).equals(expected)
    assert orcmeta.read_table(table, ["day", "id"]).equals(expected.select(["day", "id"]))


def test_the_files_of_every_writer_are_read_as_pyarrow_reads_them():
    compared = 0
    # pyarrow does not know the spatial types.
    for path in sorted(set(DATA.glob("*.orc")) - {DATA / "geospatial.orc"}):
        try:
            expected = orc.read_table(path)
            schema = orcmeta.File(path).schema
        except (OSError, pa.ArrowException):
            continue
        if "originalTransaction" in schema.names:
            with pytest.raises(orcmeta.UnsupportedError, match="ACID"):
                orcmeta.read_table(path)
            continue
        for columns in (expected.column_names, expected.column_names[-1:]):
            found, wanted = orcmeta.read_table(path, columns), expected.select(columns)
            assert found.schema == wanted.schema, path
            # NaN equals nothing, so such values are compared as text.
            assert found.equals(wanted) or repr(found.to_pydict()) == repr(wanted.to_pydict()), path
        compared += 1
    assert compared > 20


@pytest.mark.parametrize("codec", ["NONE", "ZLIB", "SNAPPY", "LZ4", "ZSTD"])
def test_some_columns_of_some_large_stripes_are_read(tmp_path, codec):
    def row(n):
        return n, f"{n * 2654435761 % 2**61:x}" * 2, None if n % 3 else [n, -n], (n % 7,)

    schema = "struct<id:bigint,text:string,list:array<int>,`a.b`:struct<x:int>>"
    stripes = [list(map(row, range(start, start + 6000))) for start in (0, 6000, 12000)]
    path = write(tmp_path / "a.orc", schema, stripes, compression=pyorc.CompressionKind[codec])
    found = orcmeta.read_table(path, ["a.b", "list"], [("id", "in", [3, 17_001])])
    assert found.to_pydict() == {"a.b": [{"x": 3}, {"x": 5}], "list": [[3, -3], [17_001, -17_001]]}
    assert orcmeta.read_table(path).equals(orc.read_table(path))


@pytest.mark.parametrize(
    ("filters", "planned"),
    [
        ([("id", "=", 35)], {"1.orc": [1]}),
        ([("id", ">=", 15), ("id", "<", 25.5)], {"0.orc": [1], "1.orc": [0]}),
        (
            [[("day", "=", 2), ("name", "<", "n101")], [("id", "in", {3})]],
            {"0.orc": [0], "5.orc": [0]},
        ),
        (~(pc.field("id") >= 10) | pc.field("name").is_null(), {"0.orc": [0]}),
        ([("day", "not in", [0, 1]), ("id", "<", 90)], {"4.orc": [0]}),
        ([("id", "in", [])], {}),
    ],
)
def test_a_plan_has_only_the_stripes_that_hold_a_match(table, filters, planned):
    for _ in ("without an index", "with one"):
        files = orcmeta.plan(table, filters).to_pylist()
        assert {os.path.basename(file["path"]): file["stripes"] for file in files} == planned
        orcmeta.build_index(table)


def test_a_plan_takes_sql(table):
    assert orcmeta.plan(table, where="day = 1 AND id BETWEEN 50 AND 55").to_pylist() == [
        {
            "path": f"{table}/day=1/2.orc",
            "rows": 10,
            "stripes": [1],
            "row_ranges": [{"first": 10, "end": 20}],
        }
    ]
    with pytest.warns(RuntimeWarning, match="length"):
        assert orcmeta.plan(table, where="length(name) = 2").equals(orcmeta.plan(table))
    for where, named in [("idd = 1", "idd"), ("id = = 1", "=")]:
        with pytest.raises(orcmeta.QueryError, match=named):
            orcmeta.plan(table, where=where)
    with pytest.raises(orcmeta.QueryError, match="not both"):
        orcmeta.plan(table, [("id", "=", 1)], where="id = 1")


def test_rows_are_counted_even_with_no_column(table):
    assert orcmeta.read_table(table, []).shape == (120, 0)
    assert orcmeta.read_table(table, [], [("id", "<", 33)]).shape == (33, 0)
    assert orcmeta.read_table(table, ["day"], [("day", ">", 1)])["day"].to_pylist() == [2] * 40


def test_only_folders_beneath_the_path_are_partitions(table, monkeypatch):
    for path in (table / "day=1", table / "day=1" / "2.orc", f"{table}/day=1/*.orc"):
        assert orcmeta.read_table(path).column_names == ["id", "name"]
    assert set(orcmeta.read_table(f"{table}/day=[02]")["day"].to_pylist()) == {0, 2}
    # The outer folder must not be taken for the value of a column that one file lacks.
    write(table / "day=1" / "9.orc", "struct<id:bigint,day:int>", [[(999, 7)]])
    monkeypatch.chdir(table.parent)
    assert ids("t/day=1", filters=[("day", "in", [None])]) == list(range(40, 80))


def test_a_partition_value_stands_for_a_column_of_its_name(tmp_path):
    schema = "struct<id:int,day:date>"
    write(tmp_path / "day=2024-01-05" / "a.orc", schema, [[(1, date(2000, 1, 1))]])
    write(tmp_path / "b.orc", schema, [[(2, date(2024, 1, 5)), (3, None)]])
    assert ids(tmp_path, filters=[("day", "=", date(2024, 1, 5))]) == [2, 1]
    assert ids(tmp_path, filters=[("day", "<", date(2024, 1, 5))]) == []


def test_the_schema_is_the_same_whatever_the_filter_keeps(tmp_path):
    write(tmp_path / "k=1" / "a.orc", "struct<ID:int,gone:string,m:int>", [[(1, "x", 5)]], age=1)
    write(tmp_path / "k=x" / "b.orc", "struct<id:bigint,m:decimal(4,2)>", [[(2, Decimal("1.5"))]])
    expected = {"id": pa.int64(), "m": pa.decimal128(12, 2), "gone": pa.string(), "k": pa.string()}
    for _ in ("without an index", "with one"):
        for filters in (None, [("k", "=", "1")], [("id", "=", 2)], [("id", "=", 3)]):
            assert orcmeta.read_table(tmp_path, filters=filters).schema == pa.schema(expected)
        orcmeta.build_index(tmp_path)
    assert orcmeta.read_table(tmp_path)["m"].to_pylist() == [5, Decimal("1.5")]


def test_field_ids_follow_swapped_and_dropped_columns(tmp_path):
    old = with_ids(a=("int", 1), b=("int", 2), c=("int", 3))
    write(tmp_path / "1.orc", old, [[(1, 2, 3)]], age=1)
    write(tmp_path / "2.orc", with_ids(b=("int", 1), a=("int", 2), c=("int", 4)), [[(10, 20, 40)]])
    assert orcmeta.read_table(tmp_path).to_pydict() == {"b": [1, 10], "a": [2, 20], "c": [None, 40]}
    assert orcmeta.read_table(tmp_path, ["b"], [("a", "=", 2)]).to_pydict() == {"b": [1]}


@pytest.mark.parametrize("age", [-1, 1])
def test_a_column_answers_to_its_name_in_any_file(tmp_path, age):
    old = with_ids(ID=("int", 1), price=("struct<x:int>", 2))
    write(tmp_path / "1.orc", old, [[(1, (10,))]], age=age)
    write(tmp_path / "2.orc", with_ids(id=("int", 1), cost=("struct<x:int>", 2)), [[(2, (20,))]])
    found = orcmeta.read_table(tmp_path, ["ID", "id", "cost.x"], [[(("price", "x"), "<", 15)]])
    assert found.to_pylist() == [{"ID": 1, "id": 1, "x": 10}]
    assert orcmeta.plan(tmp_path, [("ID", "=", 1), ("id", "<", 5)]).num_rows == 1


def test_columns_that_differ_in_letter_case_within_a_file_stay_apart(tmp_path):
    write(tmp_path / "1.orc", "struct<a:int,A:int>", [[(1, 2)]], age=1)
    write(tmp_path / "2.orc", "struct<a:int>", [[(3,)]])
    assert orcmeta.read_table(tmp_path).to_pydict() == {"a": [1, 3], "A": [2, None]}
    assert orcmeta.read_table(tmp_path, ["a"], [("A", "in", [None])]).to_pydict() == {"a": [3]}


def test_files_without_real_names_are_matched_by_position(tmp_path):
    write(tmp_path / "1.orc", "struct<_col0:int,_col1:string>", [[(1, "x")]])
    named = pa.schema({"id": pa.int64(), "name": pa.string()})
    assert ids(tmp_path, filters=[("name", "=", "x")], schema=named) == [1]
    write(tmp_path / "2.orc", "struct<id:int,name:string,more:int>", [[(2, "y", 3)]], age=1)
    found = orcmeta.read_table(tmp_path, filters=[("name", "=", "x")])
    assert found.to_pylist() == [{"id": 1, "name": "x", "more": None}]


def test_a_schema_finds_the_columns_that_the_newest_file_lacks(tmp_path):
    renamed, unnamed = tmp_path / "renamed", tmp_path / "unnamed"
    write(renamed / "1.orc", with_ids(id=("int", 1), was=("string", 2)), [[(1, "x")]], age=2)
    write(renamed / "2.orc", with_ids(id=("int", 1), name=("string", 2)), [[(2, "y")]], age=1)
    write(renamed / "3.orc", with_ids(id=("int", 1)), [[(3,)]])
    write(unnamed / "1.orc", "struct<id:int,name:string>", [[(1, "x")]], age=1)
    write(unnamed / "2.orc", "struct<_col0:int,_col1:string>", [[(2, "y")]])
    schema = pa.schema({"name": pa.string()})
    assert orcmeta.read_table(renamed, schema=schema)["name"].to_pylist() == ["x", "y", None]
    assert orcmeta.read_table(unnamed, schema=schema)["name"].to_pylist() == ["x", "y"]


def test_hives_empty_file_does_not_end_matching_by_position(tmp_path):
    write(tmp_path / "1.orc", "struct<_col0:int,_col1:string>", [[(1, "x")]], age=1)
    write(tmp_path / "2.orc", "struct<>", [])
    schema = pa.schema({"id": pa.int32(), "name": pa.string()})
    assert orcmeta.read_table(tmp_path, schema=schema).to_pylist() == [{"id": 1, "name": "x"}]


def test_structs_gain_fields_and_can_be_reached_into(tmp_path):
    write(tmp_path / "1.orc", "struct<o:struct<x:int>>", [[((1,),), (None,)]], age=1)
    write(tmp_path / "2.orc", "struct<o:struct<y:string,x:bigint>>", [[(("b", 2),)]])
    found = orcmeta.read_table(tmp_path, ["o.x", "o.y"], pc.field("o", "y").is_null())
    assert found.to_pydict() == {"x": [1, None], "y": [None, None]}


@pytest.mark.parametrize(
    ("kind", "stored", "read"),
    [
        ("struct<x:{}>", lambda it: (it,), lambda it: {"x": it}),
        ("array<array<{}>>", lambda it: [[it]], lambda it: [[it]]),
        ("map<string,{}>", lambda it: {"k": it}, lambda it: [("k", it)]),
    ],
)
def test_a_nested_integer_can_become_a_decimal(tmp_path, kind, stored, read):
    values = {"int": 2**31 - 1, "decimal(4,2)": Decimal("1.5")}
    for number, (inner, value) in enumerate(values.items()):
        write(tmp_path / f"{number}.orc", f"struct<v:{kind.format(inner)}>", [[(stored(value),)]])
    assert orcmeta.read_table(tmp_path)["v"].to_pylist() == list(map(read, values.values()))


def test_a_condition_names_a_field_of_a_struct_by_a_tuple(tmp_path):
    write(tmp_path / "a.orc", "struct<id:int,o:struct<x:int>>", [[(1, (10,))], [(2, (20,))]])
    assert ids(tmp_path, filters=[(("o", "x"), "=", 20), ("id", ">", 0)]) == [2]
    with pytest.raises(orcmeta.QueryError, match=r"'o\.x'.* as \('o', 'x'\)"):
        ids(tmp_path, filters=[("o.x", "=", 20)])
    with pytest.raises(orcmeta.QueryError, match=r"\('o', 'x'\), 'like'"):
        ids(tmp_path, filters=[(("o", "x"), "like", 20)])


def test_types_with_nothing_in_common_need_a_schema(tmp_path):
    write(tmp_path / "1.orc", "struct<id:int,v:int>", [[(1, 10)]])
    write(tmp_path / "2.orc", "struct<id:int,v:string>", [[(2, "x")]])
    with pytest.raises(orcmeta.QueryError, match=r"'v'.*int32 in .*1\.orc.*string in .*2\.orc"):
        orcmeta.read_table(tmp_path)
    assert ids(tmp_path, ["id"]) == [1, 2]
    as_text = pa.schema({"ID": pa.int8(), "v": pa.string(), "new": pa.date32()})
    found = orcmeta.read_table(tmp_path, filters=[("v", "<", "2")], schema=as_text)
    assert found.equals(pa.table([[1], ["10"], [None]], schema=as_text))
    with pytest.raises(orcmeta.QueryError, match=r"2\.orc.*'v' as int32"):
        orcmeta.read_table(tmp_path, schema=pa.schema({"v": pa.int32()}))


def test_sparks_timestamps_without_a_zone_are_microseconds(tmp_path):
    micros = pyorc.BigInt()
    micros.set_attributes({"spark.sql.catalyst.type": "timestamp_ntz"})
    write(tmp_path / "a.orc", pyorc.Struct(t=micros), [[(86_400_000_000,)], [(0,)]])
    day, schema = datetime(1970, 1, 2), pa.schema({"t": pa.timestamp("ms")})
    assert (
        orcmeta.read_table(tmp_path, None, [("t", "=", day)], schema=schema)["t"][0].as_py() == day
    )


def test_a_schema_spares_the_files_of_other_partitions(table):
    schema = pa.schema({"id": pa.int64(), "day": pa.dictionary(pa.int32(), pa.int32())})
    assert orcmeta.read_table(table, schema=schema)["day"].type == schema.types[1]
    (table / "day=0" / "0.orc").write_text("damaged")
    os.utime(table / "day=0" / "0.orc", (0, 0))
    schema = schema.set(1, pa.field("day", pa.int64()))
    assert ids(table, filters=[("day", "=", 2)], schema=schema) == list(range(80, 120))


def test_an_empty_folder_is_a_table_without_columns(tmp_path):
    (tmp_path / "_SUCCESS").touch()
    (tmp_path / "empty.orc").touch()
    assert orcmeta.read_table(tmp_path).shape == (0, 0)
    with pytest.raises(orcmeta.FormatError, match="empty.orc"):
        orcmeta.read_table(tmp_path / "empty.orc")


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({"columns": ["Name"]}, "no column 'Name'; did you mean 'name'"),
        ({"columns": ["id.x"]}, "no column 'id.x'"),
        ({"filters": [("idd", "=", 1)]}, "no column 'idd'"),
        ({"filters": pc.abs(pc.field("idd")) > 1}, "no column 'idd'"),
        ({"filters": [("id", "=", 1), ("name", "like", "n%")]}, "'name', 'like'"),
        ({"filters": [("id", "in", 5)]}, "'id', 'in', 5"),
        ({"filters": [("id", "=")]}, "'id', '='"),
        ({"filters": [("id", "=", object())]}, "'id', '='"),
        ({"filters": [("id", "<", 0), ("name", ">", 5)]}, "name > 5"),
        ({"filters": [("day", "=", "1")]}, 'day == "1"'),
        ({"filters": pc.field("id")}, "filter id"),
        ({"filters": pc.field(0) > 1}, "cannot apply"),
        ({"filters": pc.Expression._call("absent", [pc.field("id")])}, "absent"),
        ({"filters": "id = 1"}, "list of"),
        ({"filters": []}, "list of"),
    ],
)
def test_a_bad_query_is_named(table, arguments, named):
    for read in (orcmeta.read_table, orcmeta.read_batches):
        with pytest.raises(orcmeta.QueryError, match=named):
            read(table, **arguments)


def test_failures_are_pythons_own_exceptions(table):
    for call in (orcmeta.read_table, orcmeta.plan, orcmeta.File, orcmeta.build_index):
        with pytest.raises(FileNotFoundError) as raised:
            call(table / "absent")
        assert raised.value.filename == str(table / "absent")
        with pytest.raises(NotImplementedError, match="hdfs"):
            call("hdfs://host/table")
        with pytest.raises(TypeError):
            call(5)
    with pytest.raises(TypeError, match="list of names"):
        orcmeta.read_table(table, "id")
    copy = pickle.loads(pickle.dumps(orcmeta.FormatError("cut")))
    assert isinstance(copy, OSError) and str(copy) == "cut"


@pytest.mark.parametrize("damage", ["tail", "stripe"])
def test_a_damaged_file_is_named_and_gives_no_table(table, damage):
    path = table / "day=2" / "4.orc"
    content = path.read_bytes()
    end = orcmeta.File(path).stripes()["offset"][1].as_py()
    path.write_bytes(
        content[:-9] if damage == "tail" else b"ORC".ljust(end, b"\xfe") + content[end:]
    )
    with pytest.raises(orcmeta.FormatError, match=r"4\.orc"):
        orcmeta.read_table(table)


@pytest.mark.parametrize("change", ["replace", "overwrite", "remove"])
def test_a_file_that_changes_after_the_plan_fails_the_read(table, change):
    stream = orcmeta.read_batches(table, filters=[("id", "in", [5, 25])])
    path, other = table / "day=0" / "1.orc", table / "day=1" / "2.orc"
    {"replace": os.replace, "overwrite": shutil.copyfile}.get(change, lambda _, it: it.unlink())(
        other, path
    )
    with pytest.raises(orcmeta.ChangedError, match=r"1\.orc"):
        stream.read_all()


def test_a_stream_that_has_failed_never_seems_complete(table):
    stream = orcmeta.read_batches(table)
    (table / "day=0" / "0.orc").unlink()
    with pytest.raises(orcmeta.ChangedError):
        stream.read_next_batch()
    for read in (stream.read_next_batch, stream.read_all):
        with pytest.raises(orcmeta.Error, match=r"cannot be read on.*0\.orc"):
            read()


def test_a_stream_reads_only_a_little_ahead(tmp_path):
    first = write(tmp_path / "000.orc", "struct<id:int>", [[(1,)]])
    for number in range(1, 900):
        shutil.copyfile(first, tmp_path / f"{number:03}.orc")
    stream = orcmeta.read_batches(tmp_path, use_threads=False)
    assert set(stream.read_next_batch()["id"].to_pylist()) == {1}
    (tmp_path / "899.orc").unlink()
    with pytest.raises(orcmeta.ChangedError, match="899"):
        stream.read_all()


def test_an_index_never_changes_a_result(table, tmp_path):
    report = orcmeta.build_index(table, index=tmp_path / "index")
    assert (report.files, report.added, report.problems) == (6, 6, ())
    assert report.path == str(tmp_path / "index") and not (table / "_orcmeta").exists()
    write(table / "day=0" / "0.orc", "struct<id:bigint,new:int>", [[(35, 1)]], age=1)
    found = orcmeta.read_table(table, ["new"], [("id", "=", 35)], index=tmp_path / "index")
    assert found.to_pydict() == {"new": [1, None]}
    for piece in (tmp_path / "index").iterdir():
        piece.write_text("damaged")
    with pytest.warns(RuntimeWarning, match="index"):
        assert ids(table, filters=[("id", "=", 35)], index=tmp_path / "index") == [35, 35]
