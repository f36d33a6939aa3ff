"""Usage: write.py FOLDER PREFIX ZONE...

Writes each NAME.rows of generate.py as PREFIX_NAME.orc, and some of them again in each zone, with the
ORC C++ inside the installed pyorc, or inside pyarrow if PREFIX starts with that. It runs on wheels
as old as pyorc 0.3 and pyarrow 7, and so on Python 3.8.
"""

import inspect
import struct
import sys
from decimal import Decimal
from pathlib import Path

SECOND = 10**9
STRUCTS = (17, 19)
LEAVES = [column for column in range(1, 22) if column not in STRUCTS]


def real(token):
    return struct.unpack("d", struct.pack("q", int(token)))[0]


def text(token):
    return bytes.fromhex(token).decode()


PARSERS = [
    *(int, lambda token: token == "1", int, int, int, int, real, real, text, text, text),
    *(bytes.fromhex, int, int, int, int, int, int, text, real, int, int),
]


def read(path):
    """The schema, and for each stripe its rows, whose last value is the nested struct."""
    schema, *lines = path.read_text().split("\n")
    stripes = []
    for line in lines:
        stripes.append([])
        for run in line.split(";"):
            tokens = enumerate(run.split(","))
            values = [None if token == "null" else PARSERS[at](token) for at, token in tokens]
            count, *flat, n, word, x, parent, child = values
            stripes[-1] += [(*flat, parent and (n, child and (word, x)))] * count
    return schema, stripes


def with_pyorc(path, schema, stripes, stride, zone):
    import pyorc

    def converter(to_orc):
        methods = {"to_orc": staticmethod(to_orc), "from_orc": staticmethod(lambda *_: None)}
        return type("Converter", (pyorc.converters.ORCConverter,), methods)

    kinds, time = pyorc.TypeKind, converter(lambda nanos, *_zone: divmod(nanos, SECOND))
    converters = {
        kinds.DATE: converter(lambda days: days),
        kinds.DECIMAL: converter(lambda _precision, _scale, unscaled: unscaled),
        kinds.TIMESTAMP: time,
    }
    options = {"converters": converters, "bloom_filter_columns": LEAVES}
    if timezone := inspect.signature(pyorc.Writer).parameters.get("timezone"):
        converters[kinds.TIMESTAMP_INSTANT] = time
        # Its default is a ZoneInfo, which Python 3.8 has only from a backport.
        options.update(timezone=type(timezone.default)(zone), row_index_stride=stride)
    elif zone == "UTC":
        # ORC C++ 1.6 has no instants and no zones, and these wheels fix its stride at 10,000.
        schema = schema.replace(" with local time zone", "")
        if len(stripes[0]) > 1000:
            stripes = [[row for row in rows for _ in range(10)] for rows in stripes[:1]]
    else:
        return
    # Before ORC C++ 1.9 a stripe can be ended only by a batch that fills it.
    can_flush = hasattr(pyorc.Writer, "write_intermediate_footer")
    options.update(
        {"batch_size": 1} if can_flush else {"batch_size": len(stripes[0]), "stripe_size": 0}
    )
    with path.open("wb") as file, pyorc.Writer(file, schema, **options) as out:
        for rows in stripes:
            for row in rows:
                out.write(row)
            if can_flush:
                out.write_intermediate_footer()


def with_pyarrow(path, _schema, stripes, stride, zone):
    """Unlike pyorc, it gives the writer negative nanos for a time before 1970."""
    import pyarrow as pa
    from pyarrow import orc

    def decimal(scale):
        return lambda unscaled: Decimal(f"{unscaled}e-{scale}")

    def nanos(value):
        return value if abs(value) < 2**63 else None

    if zone != "UTC":
        return
    child = pa.struct([("word", pa.string()), ("x", pa.float64())])
    types = [
        *(pa.bool_(), pa.int8(), pa.int16(), pa.int32(), pa.int64(), pa.float32(), pa.float64()),
        *(pa.string(), pa.string(), pa.string(), pa.binary()),
        *(pa.decimal128(18, 2), pa.decimal128(38, 10), pa.date32()),
        *(pa.timestamp("ns"), pa.timestamp("ns", "UTC")),
        pa.struct([("n", pa.int32()), ("child", child)]),
    ]
    converters = {11: decimal(2), 12: decimal(10), 14: nanos, 15: nanos}
    columns = {}
    for at, kind in enumerate(types):
        values = [row[at] for rows in stripes for row in rows]
        if at in converters:
            values = [None if value is None else converters[at](value) for value in values]
        columns[f"c{at}"] = pa.array(values, kind)
    options = {"batch_size": len(stripes[0]), "stripe_size": 1, "row_index_stride": stride}
    orc.write_table(pa.table(columns), str(path), bloom_filter_columns=LEAVES, **options)


def in_whole_bytes(rows):
    """For old wheels: ORC C++ 1.8 and 1.9 spill a stripe's last few null flags into the next one."""
    return [row for row in rows[:: 8 if len(rows) > 1000 else 1] for _ in range(8)]


def main():
    folder, prefix, *zones = sys.argv[1:]
    write = with_pyarrow if prefix.startswith("pyarrow") else with_pyorc
    for source in sorted(Path(folder).glob("*.rows")):
        name, number, (schema, stripes) = f"{prefix}_{source.stem}", source.stem[-1], read(source)
        if "-" in prefix:
            stripes = [in_whole_bytes(rows) for rows in stripes]
        # The others are merged by ORC Java, which refuses a stride below 1,000.
        stride = 1000 if number != "0" else 16 if "-" in prefix else 2
        write(source.with_name(f"{name}.orc"), schema, stripes, stride, "UTC")
        for zone in {"1": zones, "6": zones[:1]}.get(number, []):
            path = source.with_name(f"{name}_zoned_{zone.split('/')[1]}.orc")
            write(path, schema, stripes, stride, zone)


main()
