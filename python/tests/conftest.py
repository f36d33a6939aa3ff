"""What the tests share: a writer of small stripes, and a table with an index."""

import os
from pathlib import Path

import pyorc
import pytest

DATA = Path(__file__).parents[2] / "tests" / "data"


def write(path, schema, stripes, age=0, **options):
    """Writes a stripe for each list of rows with ORC C++. A file of greater `age` is older."""
    path.parent.mkdir(parents=True, exist_ok=True)
    options = {"compression": pyorc.CompressionKind.ZSTD, **options}
    sizes = {"batch_size": max(map(len, stripes), default=1), "memory_block_size": 4096}
    with (
        path.open("wb") as file,
        pyorc.Writer(
            file, schema, stripe_size=1, dict_key_size_threshold=1.0, **sizes, **options
        ) as writer,
    ):
        for rows in stripes:
            writer.writerows(rows)
    os.utime(path, (1e9, 1e9 - age))
    return path


def with_ids(**fields):
    """A schema of `name=(type, Iceberg field id)`."""
    types = {name: pyorc.TypeDescription.from_string(kind) for name, (kind, _) in fields.items()}
    for name, (_, field_id) in fields.items():
        types[name].set_attributes({"iceberg.id": str(field_id)})
    return pyorc.Struct(**types)


@pytest.fixture
def table(tmp_path):
    """Six files of two stripes of ten rows. `id` counts from 0, and each day has two files."""
    for number in range(6):
        starts = (20 * number, 20 * number + 10)
        stripes = [[(n, f"n{n}") for n in range(start, start + 10)] for start in starts]
        path = tmp_path / "t" / f"day={number // 2}" / f"{number}.orc"
        write(path, "struct<id:bigint,name:string>", stripes)
    return tmp_path / "t"
