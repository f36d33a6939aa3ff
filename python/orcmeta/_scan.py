"""Has pyarrow read the stripes that a plan leaves, on several threads.

The library copies each part of the plan into memory as a small ORC file, and fails if the part's
file is no longer the one that was planned on. So pyarrow opens no path and needs no credentials.
"""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import groupby
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import orc

from . import _native
from ._columns import Column, convert
from ._errors import FormatError, QueryError
from ._filter import Filter

# Small parts are read by one task until it has this many of them, or this many bytes.
_TASK_PARTS, _TASK_BYTES = 64, 4 << 20
# Beyond one for each core, tasks run ahead of the consumer up to this many stored bytes a core.
_AHEAD_BYTES = 16 << 20
# Threads mostly wait for S3, so there are at least this many.
_REMOTE_THREADS = 32
# A task joins its batches if they have fewer rows than this on average.
_SMALL_BATCH_ROWS = 1024


class _Part(NamedTuple):
    place: tuple[int, int, int]
    path: str
    partition: int
    size: int


class _Decoded(NamedTuple):
    """A part's rows as its file has them, and that file's name for each of the scan's columns."""

    part: _Part
    names: list[str | None]
    rows: pa.Table

    def shape(self) -> object:
        return self.part.partition, self.names, self.rows.schema


class Scan:
    """The rows of a `plan`, which was made for `columns`, that pass `keep`.

    `outputs` has the names that lead to each field of `schema`.
    """

    def __init__(
        self,
        plan: _native.Plan,
        columns: Sequence[Column],
        keep: Filter | None,
        outputs: Sequence[Sequence[str]],
        schema: pa.Schema,
    ) -> None:
        self._plan, self._keep, self._outputs, self._schema = plan, keep, outputs, schema
        self._read_schema = pa.schema(column.field for column in columns)
        self._columns = [(column.field, column.partition_values) for column in columns]

    def batches(self, cores: int, is_remote: bool) -> Iterator[pa.RecordBatch]:
        """All of them, in the order of the files' paths and then of their rows."""
        parts = [_Part(*part) for part in self._plan.parts()]
        if is_remote:
            threads, most_parts = max(cores, _REMOTE_THREADS), 1
        else:
            threads, most_parts = cores, min(_TASK_PARTS, math.ceil(len(parts) / (4 * cores)))
        running: deque[tuple[Future[list[pa.RecordBatch]], int]] = deque()
        pool, room = ThreadPoolExecutor(threads, "orcmeta"), cores * _AHEAD_BYTES
        try:
            for task, size in _tasks(parts, most_parts):
                while len(running) >= (3 * threads if room > 0 else cores + 1):
                    room += running[0][1]
                    yield from running.popleft()[0].result()
                running.append((pool.submit(self._read, task), size))
                room -= size
            while running:
                yield from running.popleft()[0].result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _read(self, task: list[_Part]) -> list[pa.RecordBatch]:
        batches = []
        for _, alike in groupby(map(self._decode, task), _Decoded.shape):
            batches += self._conform(list(alike)).to_batches()
        rows = pa.Table.from_batches(batches, self._read_schema)
        if self._keep is not None:
            rows = self._keep.apply(rows)
        if self._outputs:
            fields = [_select(rows, steps) for steps in self._outputs]
            rows = pa.Table.from_arrays(fields, schema=self._schema)
        else:
            rows = _without_columns(rows.num_rows)
        return [batch for batch in rows.to_batches() if batch.num_rows]

    def _decode(self, part: _Part) -> _Decoded:
        extract = self._plan.extract(part.place)
        names = extract.names
        wanted = list({name for name in names if name is not None})
        if not wanted:
            return _Decoded(part, names, _without_columns(extract.rows))
        try:
            file = orc.ORCFile(pa.BufferReader(pa.foreign_buffer(*extract.memory(), extract)))
            return _Decoded(part, names, file.read(wanted))
        except MemoryError:
            raise
        except (OSError, pa.ArrowException) as error:
            raise FormatError(f"{part.path!r}: pyarrow cannot read it: {error}") from error

    def _conform(self, alike: list[_Decoded]) -> pa.Table:
        """Parts of one partition and one schema, with the table's names and types."""
        part, names, _ = alike[0]
        count = sum(rows.num_rows for _, _, rows in alike)
        if not self._columns:
            return _without_columns(count)
        rows = pa.concat_tables(rows for _, _, rows in alike)
        if rows.num_columns and count < _SMALL_BATCH_ROWS * rows.column(0).num_chunks:
            rows = rows.combine_chunks()
        arrays = []
        for (field, values), name in zip(self._columns, names, strict=True):
            if part.partition in values:
                arrays.append(pa.repeat(values[part.partition], count))
            elif name is None:
                arrays.append(pa.nulls(count, field.type))
            else:
                arrays.append(_as_field(rows, name, field, part.path))
        return pa.Table.from_arrays(arrays, schema=self._read_schema)


def _tasks(parts: list[_Part], most_parts: int) -> Iterator[tuple[list[_Part], int]]:
    task: list[_Part] = []
    size = 0
    for part in parts:
        if task and (len(task) >= most_parts or size + part.size > _TASK_BYTES):
            yield task, size
            task, size = [], 0
        task.append(part)
        size += part.size
    if task:
        yield task, size


def _without_columns(count: int) -> pa.Table:
    return pa.table({"": pa.nulls(count)}).select([])


def _select(rows: pa.Table, steps: Sequence[str]) -> pa.ChunkedArray:
    column = rows.column(steps[0])
    return pc.struct_field(column, list(steps[1:])) if steps[1:] else column


def _as_field(rows: pa.Table, name: str, field: pa.Field, path: str) -> pa.ChunkedArray:
    values = rows.column(name)
    if values.type == field.type:
        return values
    attributes = rows.field(name).metadata or {}
    # Spark stores a timestamp_ntz as a bigint of microseconds.
    counts_micros = attributes.get(b"spark.sql.catalyst.type") == b"timestamp_ntz"
    try:
        if counts_micros and pa.types.is_timestamp(field.type):
            values = values.cast(pa.timestamp("us"))
        return convert(values, field.type)
    except (pa.ArrowInvalid, pa.ArrowTypeError, pa.ArrowNotImplementedError) as error:
        reason = f"cannot read column {field.name!r} as {field.type}: {error}"
        raise QueryError(f"{path!r}: {reason}") from error
