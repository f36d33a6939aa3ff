"""Filtered reads of ORC files and tables into Arrow, and their metadata as Arrow tables.

`read_table` and `read_batches` give the rows that pass a filter, and read only the stripes that may
hold one. `plan` says which those are, `build_index` makes that faster, and `File` shows one file's
metadata. A path is a local file, folder or pattern, or an `s3://` URL.
"""

from ._errors import ChangedError, Error, FormatError, QueryError, UnsupportedError
from ._file import File
from ._index import IndexReport, build_index
from ._native import VERSION as __version__
from ._read import plan, read_batches, read_table

__all__ = [
    "ChangedError",
    "Error",
    "File",
    "FormatError",
    "IndexReport",
    "QueryError",
    "UnsupportedError",
    "__version__",
    "build_index",
    "plan",
    "read_batches",
    "read_table",
]
