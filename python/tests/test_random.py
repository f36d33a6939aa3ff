"""Random filters give the rows that pyarrow gives when it reads everything and then filters."""

import os
import random
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from functools import reduce
from typing import NamedTuple

import numpy as np
import orcmeta
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pytest
from conftest import with_ids, write
from pyarrow import orc
from pyarrow.parquet import filters_to_expression

SEED = int(os.environ.get("PRUNE_SEED", "1"))
FILTERS_PER_TABLE = 500
NAN, INF = float("nan"), float("inf")
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
SECONDS = [-9e8, -86400, -2, 0, 0.000001, 1, 86399.999999, 86400, 1.7e9, 1.7e9 + 0.5, 4e9]
TIMES = [EPOCH + timedelta(seconds=seconds) for seconds in SECONDS]
# The values of each column, ascending. A stripe takes a few neighbours.
POOLS = {
    "i": [-(2**31), -7, -1, 0, 1, 2, 3, 100, 2**24 + 1, 2**31 - 1],
    "big": [-(2**63), -(2**53) - 1, -5, 0, 5, 6, 2**53, 2**53 + 1, 2**63 - 1],
    "f": [-INF, -1.5, -0.0, -0.0, 0.0, 0.1, 0.5, 2.0, 2.0**24, INF, NAN],
    "d": [NAN, -1e300, -2.5, -0.0, -0.0, 0.0, 0.1, 1.0, 3.0, 2.0**53, INF],
    "m": [
        Decimal(text)
        for text in ["-9999.99", "-1.01", "0", "0.10", "0.29", "1", "1.10", "2.50", "9999.99"]
    ],
    "s": ["", "1", "10", "2", "A", "a", "a ", "ab", "b" * 1100, "é", "\uffff", "😀"],
    "c": ["a", "ab", "abc", "b"],
    "bin": [b"", b"\0", b"a", b"\xff"],
    "b": [False, False, True, True],
    "day": [date(1500, 3, 1), *sorted({time.date() for time in TIMES})],
    "t": TIMES,
    "z": TIMES,
}
TYPES = {
    "n": "bigint",
    "i": "bigint",
    "big": "bigint",
    "f": "double",
    "d": "double",
    "m": "decimal(20,4)",
    "s": "string",
    "c": "char(3)",
    "bin": "binary",
    "b": "boolean",
    "day": "date",
    "t": "timestamp",
    "z": "timestamp with local time zone",
    "o": "struct<x:int,y:string>",
}
OLD_TYPES = {"i": "int", "f": "float", "m": "decimal(6,2)", "s": "varchar(2000)"}
KEYS = {"p": ["1", "02", "10", "-3", None], "q": ["a%20b", "1", "2024-01-05", "%C3%A9", None]}
OTHERS = {
    "n": list(range(0, 700, 37)),
    "p": [-3, 1, 2, 10],
    "q": ["1", "2024-01-05", "a b", "é"],
    ("o", "x"): POOLS["i"],
    ("o", "y"): POOLS["s"],
}


class Case(NamedTuple):
    path: object
    rows: pa.Table


def cells(rng, pool, count):
    start, share = rng.randrange(len(pool)), rng.choice([0, 0, 0, 0.3, 1])
    near = pool[start : start + rng.choice([1, 2, 3])]
    return [None if rng.random() < share else rng.choice(near) for _ in range(count)]


def stripe(rng, names, first, count):
    columns = {name: cells(rng, pool, count) for name, pool in POOLS.items()}
    inner = zip(columns["i"], columns["s"], cells(rng, [0], count), strict=True)
    columns["o"] = [None if held is None else (x, y) for x, y, held in inner]
    columns["n"] = range(first, first + count)
    return list(zip(*(columns[name] for name in names), strict=True))


def make_table(rng, root, drift):
    """Writes a table, and reads each file whole with pyarrow to say what its rows are."""
    parts, first = {}, 0
    for age in range(8):
        is_old = drift != "none" and age % 2 == 1
        types = {**TYPES, **OLD_TYPES} if is_old or drift == "none" else dict(TYPES)
        if is_old:
            del types[rng.choice(["big", "d", "day", "t", "o"])]
            types = dict(rng.sample(list(types.items()), len(types)))
        spell = {"case": str.upper, "ids": "was_{}".format}.get(drift, str) if is_old else str
        if drift == "ids":
            ids = {name: number for number, name in enumerate(TYPES)}
            schema = with_ids(**{spell(name): (kind, ids[name]) for name, kind in types.items()})
        else:
            schema = "struct<" + ",".join(f"{spell(n)}:{kind}" for n, kind in types.items()) + ">"
        stripes = []
        for _ in range(3):
            groups = [stripe(rng, types, first + 8 * group, 8) for group in range(3)]
            stripes.append([row for group in groups for row in group])
            first += 24
        texts = {key: rng.choice(values) for key, values in KEYS.items()}
        texts = texts if age else {"p": "1", "q": "a%20b"}
        folders = [f"{key}={text or '__HIVE_DEFAULT_PARTITION__'}" for key, text in texts.items()]
        filtered = [spell(name) for name in types if name not in ("o", "c", "b") and age % 3]
        path = root.joinpath(*folders, f"{age}.orc")
        write(path, schema, stripes, age, row_index_stride=8, bloom_filter_columns=filtered)
        parts[str(path)] = orc.read_table(path).rename_columns(list(types))
    dataset = ds.dataset(root, format="orc", partitioning="hive", ignore_prefixes=["_o"])
    for fragment in dataset.get_fragments():
        rows, values = parts[fragment.path], ds.get_partition_keys(fragment.partition_expression)
        for key in KEYS:
            field = dataset.partitioning.schema.field(key)
            rows = rows.append_column(field, pa.array([values[key]] * len(rows), field.type))
        parts[fragment.path] = rows
    ordered = [parts[path] for path in sorted(parts)]
    rows = pa.concat_tables(ordered, promote_options="permissive")
    return Case(root, rows.select([*TYPES, *KEYS]))


def variants(rng, value):
    """Other ways to write a value, and values right beside it."""
    match value:
        case bool():
            return [np.bool_(value), int(value)]
        case int():
            near = [value + 1, value + 0.5, float(value), Decimal(value), Decimal(value) / 2]
            return [*near, np.int64(value), np.float32(value), np.uint64(abs(value) + 1)]
        case float():
            whole = int(value) if abs(value) < 1e18 else 1
            return [np.float32(value), np.nextafter(value, INF), -value, whole, Decimal("0.1")]
        case Decimal():
            return [float(value), int(value), value + Decimal("0.00001"), np.float32(value)]
        case str():
            return [value.encode(), value + "\0", value[:-1], np.str_(value)]
        case datetime():
            naive, zone = value.replace(tzinfo=None), timezone(timedelta(hours=rng.randint(-9, 9)))
            nano = pd.Timedelta(rng.choice([-1, 1]), "ns")
            numpy = [np.datetime64(naive, "s"), np.datetime64(naive, "ns")]
            zoned = [value.astimezone(zone), pd.Timestamp(value).tz_convert("Asia/Tokyo") + nano]
            return [naive, naive.date(), pd.Timestamp(naive) + nano, *numpy, *zoned]
        case date():
            midnight = datetime(value.year, value.month, value.day)
            return [midnight, midnight + timedelta(hours=1), np.datetime64(value), str(value)]
    return [value]


def literal(rng, name):
    value = rng.choice(POOLS.get(name) or OTHERS[name])
    if rng.random() < 0.05:
        return rng.choice([None, None, NAN, pd.NaT, "1"])
    if rng.random() < 0.4:
        return rng.choice(variants(rng, value))
    return value.replace(tzinfo=None) if name == "t" else value


def condition(rng):
    name = rng.choice([*POOLS, *OTHERS])
    operator = rng.choice(["=", "==", "!=", "<", "<=", ">", ">=", "in", "in", "not in", "not in"])
    if "in" not in operator:
        return name, operator, literal(rng, name)
    values = [literal(rng, name) for _ in range(rng.choice([0, 1, 1, 2, 3]))]
    return name, operator, rng.choice([list, tuple])(values + [None] * (rng.random() < 0.25))


def expression(rng, depth=2):
    field = pc.field(rng.choice([*POOLS, *OTHERS]))
    match rng.randrange(12 if depth else 6):
        case 0:
            return rng.choice([field.is_null(), field.is_valid(), field.is_null(nan_is_null=True)])
        case 1:
            prefix = pc.starts_with(
                pc.field("s"), rng.choice("aAb"), ignore_case=rng.random() < 0.3
            )
            skipping = pc.is_in(pc.field("i"), pa.array([1, None]), skip_nulls=True)
            swapped = pc.scalar(rng.choice(POOLS["i"])) < pc.field("i")
            opaque = pc.field("n") + 1 > pc.field("i")
            return rng.choice([prefix, skipping, swapped, opaque, pc.field("b"), pc.scalar(False)])
        case 6 | 7:
            return ~expression(rng, depth - 1)
        case 8 | 9 | 10 | 11:
            join = rng.choice([pc.and_kleene, pc.or_kleene, pc.and_, pc.or_])
            return reduce(join, [expression(rng, depth - 1) for _ in range(2)])
    return filters_to_expression([condition(rng)])


def filters(rng):
    if rng.random() < 0.3:
        return expression(rng)
    alternatives = rng.choice([1, 1, 1, 2])
    lists = [[condition(rng) for _ in range(rng.choice([1, 1, 2]))] for _ in range(alternatives)]
    # pyarrow takes a list that starts with a nested name for a list of lists.
    return lists[0] if len(lists) == 1 and isinstance(lists[0][0][0], str) else lists


@pytest.mark.filterwarnings("ignore:overflow encountered")
@pytest.mark.parametrize("drift", ["none", "types", "case", "ids"])
def test_random_filters_give_the_rows_of_a_full_read(tmp_path, drift):
    rng = random.Random(f"{SEED} {drift}")
    path, rows = make_table(rng, tmp_path, drift)
    orcmeta.build_index(path)
    # NaN equals nothing, so the values are compared as text.
    assert repr(orcmeta.read_table(path).to_pylist()) == repr(rows.to_pylist())
    checked = pruned = 0
    while checked < FILTERS_PER_TABLE:
        try:
            chosen = filters(rng)
            expected = rows.filter(filters_to_expression(chosen))
        except (pa.ArrowException, TypeError, ValueError, OverflowError):
            continue
        columns = ["n", *rng.sample(["i", "m", "s", "t", "o", "p", "q"], rng.randrange(3))]
        given = rows.schema if drift != "ids" and checked % 5 == 0 else None
        found = orcmeta.read_table(path, columns, chosen, index=checked % 2 == 0, schema=given)
        assert found.equals(expected.select(columns)), chosen
        if checked % 10 == 0:
            pruned += sum(orcmeta.plan(path, chosen)["rows"].to_pylist()) < len(rows)
        checked += 1
    assert pruned > FILTERS_PER_TABLE / 10 / 2
