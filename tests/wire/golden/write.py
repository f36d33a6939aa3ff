"""Usage: write.py FOLDER

Writes each golden vector as NAME.bin, and the same values as NAME.txtpb. Users store these formats,
so a committed vector never changes: a new field or message gets a new vector.
"""

import sys
from itertools import chain
from pathlib import Path

import census
import plans
import sample
import service
import tables
import transfers
import views
from encoding import encode, text

SEALED = {"Cursor", "Checkpoint"}

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
(folder / "sample.tail").write_bytes(sample.TAIL)
modules = [views, transfers, plans, tables, service, census]
for name, message, values in chain(*(module.vectors() for module in modules)):
    body = encode(message, values)
    (folder / f"{name}.bin").write_bytes(views.seal(body) if message in SEALED else body)
    header = f"# proto-message: orcmeta.v1.{message}\n"
    (folder / f"{name}.txtpb").write_text(header + text(message, values), encoding="ascii")
