"""Usage: generate.py FOLDER SEED

Makes up rows and saves them as NAME.rows, for write.py and Write.java. `ordinary` holds values that
no trust rule touches; `awkward` holds those that break writers' statistics.

The first line of a file is its schema, and each further line a stripe. A stripe is runs joined by
`;`, and a run is the number of its equal rows followed by their values, joined by `,`.
"""

import itertools
import math
import random
import struct
import sys
from pathlib import Path

SCHEMA = (
    "struct<flag:boolean,i8:tinyint,i16:smallint,i32:int,i64:bigint,f32:float,f64:double,"
    "text:string,fixed:char(4),short:varchar(6),blob:binary,money:decimal(18,2),big:decimal(38,10),"
    "day:date,clock:timestamp,instant:timestamp with local time zone,"
    "parent:struct<n:int,child:struct<word:string,x:double>>>"
)
SECOND = 10**9
DAY = 86400 * SECOND
GREGORIAN = -141427
# The least that ORC Java allows.
STRIDE = 1000


def ordinary(rng):
    def some(low, high):
        return sorted(rng.randint(low, high) for _ in range(200))

    def words():
        return sorted("".join(rng.choices("abcé中", k=rng.randint(1, 5))) for _ in range(200))

    def reals():
        return [struct.unpack("f", struct.pack("f", n / 10))[0] for n in some(-9999, 9999)]

    def times():
        return some(10**9 * SECOND, 17 * 10**8 * SECOND)

    integers = [some(-(2**bits), 2**bits - 1) for bits in (7, 15, 31, 55)]
    return [
        *([0] * 9 + [1] * 9, *integers, reals(), [n / 10 for n in some(-9999, 9999)]),
        *(words(), ["a", "b", "cd"], words(), words()),
        *(some(-(10**9), 10**9), some(-(10**33), 10**33), some(-20000, 30000), times(), times()),
        *(some(-50, 50), words(), reals()),
    ]


def awkward(_rng):
    def around(*centres, steps=(-1, 0, 1)):
        return sorted(centre + step for centre in centres for step in steps)

    def integers(bits, *centres):
        return around(1 - 2**bits, 0, *centres, 2**bits - 2)

    nan, inf = math.nan, math.inf
    reals = [
        -inf,
        -3e38,
        nan,
        -1.5,
        -1e-45,
        -0.0,
        0.0,
        1e-45,
        0.1,
        nan,
        0.3,
        1.0,
        2.0**24,
        3e38,
        inf,
    ]
    doubles = [-1.7e308, -1.6e308, *reals, 5e-324, 2.0**53, 2.0**53 + 2, 2.0**63, 1.6e308, 1.7e308]
    texts = [
        "",
        "\0",
        "\0a",
        " ",
        "a",
        "a\0",
        "a\0a",
        "a\0z",
        "a\t",
        "a ",
        "ab",
        "b\0z",
        "b\0a",
        "b",
    ]
    texts += [
        "m" * 1023,
        "m" * 1024,
        "m" * 1025,
        "m" * 1024 + "a",
        "m" * 1500 + "z",
        "m" * 1023 + "中",
    ]
    texts += [
        "x" * 1022 + "\x7f" * 9,
        "中" * 400,
        "\ud7ff" * 400,
        "\ue000",
        "\uff5e",
        "\ufffd",
        "\uffff" * 400,
    ]
    texts += ["😀", "😀" * 300, "😁", "\U0010ffff", "\U0010ffff" * 300]
    brief = [text for text in texts if len(text) <= 4]
    fractions = (
        -SECOND,
        -999_999_999,
        -SECOND // 2,
        -1_000_001,
        -999_999,
        -1,
        0,
        1,
        10**6,
        SECOND // 2,
    )
    moments = (
        -700_000 * DAY,
        (GREGORIAN - 5) * DAY,
        GREGORIAN * DAY,
        -60000 * DAY,
        -25567 * DAY,
        -SECOND,
        0,
        SECOND,
    )
    seconds = (
        -1249254000,  # In 1930, for which Java's and C++'s zone databases differ.
        2 * 86400,  # From here on wall clocks are trusted as they stand.
        63593070,  # Monrovia drops the last offset that was not whole minutes.
        1325239200,  # Apia skips a day.
        1420070400,  # ORC counts seconds from here.
        1616893200,  # Europe skips an hour.
        1710037800,  # In an hour that Los Angeles skips,
        1730597400,  # and in one that it repeats.
        2224720800,  # In 2040, past the transitions that zone files list.
    )
    times = around(*moments, *(second * SECOND for second in seconds), steps=fractions)
    days = around(-719161, -354285, -171605, GREGORIAN - 9, GREGORIAN, 0, 19782, 2932895)
    return [
        *(
            [0, 1],
            integers(7),
            integers(15),
            integers(31, 2**24),
            integers(63, -(2**53), 2**53, 2**62),
        ),
        *(reals, doubles, texts, brief, brief, texts),
        *(
            around(2 - 10**18, -6 * 10**17, 0, 10, 100, 6 * 10**17, 10**18 - 2),
            around(2 - 10**38, 0, 10**9, 10**26, 10**38 - 2),
        ),
        *(days, times, times, integers(31), texts, doubles),
    ]


def stripe(rng, pools, rows):
    """Columns of values that lie close together; the last two say whether the structs are there."""

    def column(pool):
        start = rng.randrange(len(pool))
        near = pool[start : start + rng.choice((1, 2, 3, 8))]
        nulls = rng.choice((0, 0, 0, 0, 0.4, 1))
        return [None if rng.random() < nulls else rng.choice(near) for _ in range(rows)]

    return list(zip(*map(column, [*pools, [1], [1]]), strict=True))


def small_stripe(rng, pools, rows):
    return [(1, row) for row in stripe(rng, pools, rows)]


def grouped_stripe(rng, pools, rows):
    """Several row groups, each of a few runs. Some runs cross into the next group."""
    runs, start = [], 0
    while start < rows:
        end = min(rows, (start // STRIDE + 1) * STRIDE + rng.choice((0, 0, 0, 1)))
        cuts = sorted({start, end, *(rng.randint(start, end) for _ in range(3))})
        lengths = [last - first for first, last in itertools.pairwise(cuts)]
        runs += zip(lengths, stripe(rng, pools, len(lengths)), strict=True)
        start = end
    return runs


def token(value):
    if isinstance(value, float):
        return str(struct.unpack("q", struct.pack("d", value))[0])
    return (
        "null" if value is None else value.encode().hex() if isinstance(value, str) else str(value)
    )


def main():
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    rng = random.Random(int(sys.argv[2]))
    for pools in ordinary, awkward:
        # Files of few stripes put the file's own statistics, and how they are merged, to the test.
        for number, (count, rows) in enumerate(
            [(150, 3), (100, 2), (1, 2), (2, 1), (2, 3), (3, 2), (5, 4 * STRIDE + 300)]
        ):
            values, make = pools(rng), grouped_stripe if rows > STRIDE else small_stripe
            lines = [
                ";".join(",".join(map(token, (n, *row))) for n, row in make(rng, values, rows))
                for _ in range(count)
            ]
            (folder / f"{pools.__name__}_{number}.rows").write_text("\n".join([SCHEMA, *lines]))


main()
