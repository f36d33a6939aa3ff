"""Usage: layout.py HEADER

Prints static assertions for the size, alignment and offsets of every public struct, and for the
value of every enumerator and constant, as this machine's C compiler sees them.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

header = Path(sys.argv[1]).resolve()
text = re.sub(r"/\*.*?\*/", "", header.read_text(), flags=re.DOTALL)
facts = []
for body, name in re.findall(
    r"typedef (?:struct|union) orcmeta_\w+ \{(.*?)\} (\w+);", text, re.DOTALL
):
    facts += [f"sizeof({name})", f"_Alignof({name})"]
    for member in body.split(";")[:-1]:
        field = re.search(r"\(\*(\w+)\)", member) or re.search(r"(\w+)(?:\[\d+\])?$", member)
        if field[1] != "reserved":  # It moves when its first bytes are given a meaning.
            facts.append(f"offsetof({name}, {field[1]})")
facts += re.findall(r"^ +(ORCMETA_\w+) =", text, re.MULTILINE)
facts += re.findall(r"^#define (ORCMETA_(?!VERSION_M|VERSION_P)\w+) [(\d]", text, re.MULTILINE)

lines = "".join(f'printf("SAME({f}, %lluu);\\n", (unsigned long long)({f}));' for f in facts)
with tempfile.TemporaryDirectory() as folder:
    program = f'#include <stdio.h>\n#include "{header}"\nint main(void) {{ {lines} }}'
    subprocess.run(
        ["cc", "-xc", "-", "-o", f"{folder}/print"], input=program, text=True, check=True
    )
    print(
        "/* Written by `make abi-baseline`, for 64-bit Linux. Lines may be added, never changed. */"
    )
    print(
        '#include "orcmeta.h"\n#define SAME(fact, value) _Static_assert((fact) == (value), #fact)',
        flush=True,
    )
    subprocess.run([f"{folder}/print"], check=True)
