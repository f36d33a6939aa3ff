"""Writes `orders`, the table of `make demo` and the walkthrough, with ORC C++ (needs pyorc).

Four days have two files each, a file two stripes, and a stripe four row groups of 500 rows. `id`
counts the rows from 0 through the table, and the other columns are random.
"""

import random
from decimal import Decimal
from pathlib import Path

import pyorc

SCHEMA = "struct<id:bigint,customer:int,amount:decimal(9,2),status:string>"
STRIPE_ROWS, FILE_ROWS = 2000, 4000


def main() -> None:
    rng = random.Random(1)
    for number in range(8):
        day = Path(__file__).with_name("orders") / f"day=2027-01-0{number // 2 + 1}"
        day.mkdir(parents=True, exist_ok=True)
        with (
            (day / f"part-{number % 2}.orc").open("wb") as file,
            pyorc.Writer(
                file,
                SCHEMA,
                batch_size=STRIPE_ROWS,
                stripe_size=1,
                dict_key_size_threshold=1.0,
                row_index_stride=500,
                compression=pyorc.CompressionKind.ZSTD,
                # Readers fetch whole blocks, so small row groups need small blocks.
                compression_block_size=256,
                memory_block_size=256,
            ) as writer,
        ):
            for order in range(number * FILE_ROWS, (number + 1) * FILE_ROWS):
                amount = Decimal(rng.randrange(100, 50_000)).scaleb(-2)
                status = rng.choice(["new", "paid", "sent"])
                writer.write((order, rng.randrange(1_000_000), amount, status))


if __name__ == "__main__":
    main()
