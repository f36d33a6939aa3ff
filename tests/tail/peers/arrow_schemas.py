"""Imports our ArrowSchema of each file into pyarrow, and compares it with pyarrow's own reading.

Usage: arrow_schemas.py LIBRARY FOLDER
"""

import ctypes
import json
import sys
from pathlib import Path

import pyarrow as pa
from pyarrow import orc

OUR_KEYS = {b"ORC:column_id", b"PARQUET:field_id"}


def exported(library, path):
    tail, schema, out = ctypes.c_void_p(), ctypes.c_void_p(), (ctypes.c_int64 * 9)()
    assert library.orcmeta_tail_open_path(bytes(path), None, ctypes.byref(tail), None) == 0
    assert library.orcmeta_tail_schema(tail, ctypes.byref(schema), None) == 0
    assert library.orcmeta_schema_export_arrow(schema, 0, out, None) == 0
    library.orcmeta_schema_free(schema)
    library.orcmeta_tail_free(tail)
    return pa.Field._import_from_c(ctypes.addressof(out))


def in_order(field):
    """The field and all beneath it, as ORC numbers its columns."""
    yield field
    kind = field.type
    if pa.types.is_map(kind):
        children = [kind.key_field, kind.item_field]
    else:
        children = [kind.field(index) for index in range(kind.num_fields)]
    for child in children:
        yield from in_order(child)


def compare(ours, theirs):
    assert ours.type == pa.struct(theirs), f"{ours.type} is not {theirs}"
    pairs = zip(in_order(ours), in_order(pa.field("", pa.struct(theirs))), strict=True)
    for column, (our, their) in enumerate(pairs):
        assert our.name == their.name
        assert our.metadata[b"ORC:column_id"] == b"%d" % column
        attributes = {key: value for key, value in our.metadata.items() if key not in OUR_KEYS}
        assert our.metadata.get(b"PARQUET:field_id") == attributes.get(b"iceberg.id")
        assert column == 0 or attributes == (their.metadata or {})


def main():
    library, folder = ctypes.CDLL(sys.argv[1]), Path(sys.argv[2])
    equal, refused = 0, 0
    for path in sorted(p for p in folder.rglob("*.orc") if p.with_suffix(".orc.json.gz").exists()):
        try:
            theirs = orc.ORCFile(path).schema
        except (pa.ArrowException, OSError) as error:
            print(f"pyarrow cannot read {path.name}: {error}")
            refused += 1
            continue
        if path.name == "nested_200.orc":
            continue  # Deeper than pyarrow imports.
        try:
            compare(exported(library, path), theirs)
        except AssertionError as error:
            raise SystemExit(f"{path}: {error!r}") from error
        equal += 1
    assert equal > 5 * refused

    shapes = [
        field.metadata
        for field in exported(library, next(folder.rglob("geospatial.orc"))).type
        if field.metadata.get(b"ARROW:extension:name") == b"geoarrow.wkb"
    ]
    described = [json.loads(shape[b"ARROW:extension:metadata"]) for shape in shapes]
    assert {"crs": "OGC:CRS84"} in described
    assert {"crs": "OGC:CRS84", "edges": "spherical"} in described
    print(f"{equal} schemas equal pyarrow's; it cannot read {refused} files")


if __name__ == "__main__":
    main()
