"""Usage: peer.py VECTORS OUT

With protoc's Python code alone: decodes each vector and compares it with its text form, then encodes
the text form into OUT for the library to read.
"""

import sys
from pathlib import Path

from google.protobuf import symbol_database, text_format, unknown_fields
from orcmeta.v1 import plan_pb2, service_pb2, split_pb2, transfer_pb2, views_pb2  # noqa: F401

SEAL_BYTES = 9

vectors, out = map(Path, sys.argv[1:])
paths = sorted(vectors.glob("*.txtpb"))
for path in paths:
    text, encoded = path.read_text(), path.with_suffix(".bin").read_bytes()
    message = symbol_database.Default().GetSymbol(text.split()[2])
    expected, decoded = text_format.Parse(text, message()), message.FromString(encoded)
    seal = encoded[-SEAL_BYTES:] if len(unknown_fields.UnknownFieldSet(decoded)) else b""
    decoded.DiscardUnknownFields()
    assert decoded == expected, path.stem
    (out / f"{path.stem}.bin").write_bytes(expected.SerializeToString() + seal)

stripes = views_pb2.Page.FromString((vectors / "stripes.bin").read_bytes()).stripes
assert stripes.offsets[2] == 0x0102030405060708
assert stripes.data_lengths[1] == 2**53 + 1
assert stripes.first_rows[2] + stripes.rows[2] == 2**63 - 1
print(f"Python: {len(paths)} vectors decoded and encoded")
