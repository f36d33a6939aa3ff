"""What `orcmeta info DIR` adds up, as a loop over pyarrow."""

import json
import os
import sys
from collections import Counter

from pyarrow import orc


def main(root: str) -> None:
    totals: Counter[str] = Counter()
    groups: Counter[tuple[str, str]] = Counter()
    schemas: list[object] = []
    tails = []
    for folder, _, names in os.walk(root):
        for name in names:
            file = orc.ORCFile(os.path.join(folder, name))
            totals.update(files=1, rows=file.nrows, stripes=file.nstripes, bytes=file.file_length)
            groups[file.software_version, file.compression] += 1
            tails.append((file.stripe_statistics_length + file.file_footer_length, name))
            schema = file.schema
            if schema not in schemas:
                schemas.append(schema)
    tails.sort()
    print(json.dumps({**totals, "schemas": len(schemas)}))


if __name__ == "__main__":
    main(sys.argv[1])
