"""One file's metadata as Arrow tables."""

import os
from collections.abc import Sequence

import pyarrow as pa

from . import _native

Path = str | os.PathLike[str]

_STRIPE_MEMBERS = ["first_row", "rows", "offset", "index_length", "data_length", "footer_length"]


class File:
    """The metadata of the ORC file at `path`, which is local or an `s3://` URL.

    It reads only the end of the file, and holds no descriptor, so there is nothing to close.

    Attributes:
        path: The path as it was given.
        size: The file's length in bytes.
        num_rows: How many rows it has.
        num_stripes: How many stripes it has.
        compression: The name of its codec.
        writer: The program that wrote it, or None if that is unknown.
    """

    def __init__(self, path: Path) -> None:
        self.path = os.fspath(path)
        self._tail = _native.File(self.path)
        summary = self._tail.summary()
        self.size, self.num_rows, self.num_stripes, self.compression, self.writer = summary

    def __repr__(self) -> str:
        return (
            f"<orcmeta.File {self.path!r}: {self.num_rows:,} rows in {self.num_stripes:,} stripes, "
            f"{self.size:,} bytes, {self.compression}>"
        )

    @property
    def schema(self) -> pa.Schema:
        """Its columns, with the types that pyarrow reads them as."""
        root = pa.field(self._tail.schema())
        return pa.schema(list(root.type) if pa.types.is_struct(root.type) else [root])

    @property
    def metadata(self) -> dict[bytes, bytes]:
        """The keys and values that its writer added."""
        return dict(self._tail.metadata())

    def stripes(self) -> pa.Table:
        """A row for each stripe: its first row, its row count, its offset and its three lengths."""
        members = [pa.array(values, pa.int64()) for values in self._tail.stripes()]
        return pa.table(members, _STRIPE_MEMBERS)

    def statistics(self, columns: Sequence[str] | None = None) -> pa.Table:
        """The trusted statistics of the whole file, as one row with a struct for each column.

        The struct has `count`, `min`, `max` and `sum`, which are null where they are unknown, and
        for each a mark such as `min_mark`: "exact", "bound", "stored" or "unknown". `nulls` says
        whether "none", "some" or "all" of the values are null.

        Args:
            columns: Names, or paths such as "address.city". By default all, nested ones too.
        """
        return self._statistics(columns, by_stripe=False)

    def stripe_statistics(self, columns: Sequence[str] | None = None) -> pa.Table:
        """As `statistics`, with a row for each stripe."""
        return self._statistics(columns, by_stripe=True)

    def _statistics(self, columns: Sequence[str] | None, by_stripe: bool) -> pa.Table:
        batch = pa.record_batch(self._tail.statistics(column_list(columns), by_stripe))
        return pa.Table.from_batches([batch])


def column_list(columns: Sequence[str] | None) -> list[str] | None:
    """The `columns` argument, checked."""
    if columns is None:
        return None
    names = list(columns)
    if isinstance(columns, str) or not all(isinstance(name, str) for name in names):
        raise TypeError(f"columns must be a list of names, not {columns!r}")
    return names
