"""A census and the call that asks for one, by census.proto."""

from encoding import encode

LARGE = 2**53 + 1


def vectors():
    question = {
        "columns": [{"path": b"a.b"}],
        "grouping": 1,
        "keys": [b"dt"],
        "small_bytes": 2**32 + 0x0102,
        "values": 1,
        "sizes": 1,
    }
    request = {"path": b"t", "max_message_bytes": 4096, "cursor": b"opaque", "question": question}
    yield "service-census-request", "GetOrcCensusRequest", request

    values = {
        "count": LARGE,
        "nulls": 0x0304,
        "certainty": 3,
        "min": {"integer_value": -LARGE},
        "min_certainty": 2,
        "max": {"null_value": 1},
    }
    sizes = {"data": LARGE, "row_index": 0x0506, "bloom_filter": 0x0708, "bloom_filter_files": 9}
    counts = ["files", "small_files", "bytes", "rows", "stripes", "tail_bytes"]
    group = {name: LARGE + place for place, name in enumerate([*counts, "stripe_footer_bytes"])}
    group |= {
        "path": b"t/dt=1/a",
        "schema": 1,
        "partition": [{"name": b"dt", "value": b"1"}],
        "streams": sizes,
        "figures": [{"values": values, "stripes": [values], "sizes": sizes}],
    }
    older = {"type_string": b"old", "differences": [{"drift": 2, "found": b"int"}]}
    census = {
        "columns": [{"path": b"a.b", "type_name": b"bigint", "is_nested": 1}],
        "schemas": [{"type_string": b"new"}, older],
        "groups": [group],
        "superseded_files": 0x0A0B,
        "is_acid": 1,
        "schema_version": 1,
    }
    yield "census", "Census", census
    reply = {"part": encode("Census", census), "index": {"covered": 7}, "next_cursor": b"opaque"}
    yield "service-census-reply", "GetOrcCensusReply", reply
