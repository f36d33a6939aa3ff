"""Reading and planning a table under a filter."""

import warnings
from collections.abc import Iterator, Sequence

import pyarrow as pa

from . import _native
from ._columns import Columns
from ._errors import Error, QueryError
from ._file import Path, column_list
from ._filter import Filter, Filters, to_expression
from ._scan import Scan

_PLAN = pa.schema(
    {
        "path": pa.string(),
        "rows": pa.int64(),
        "stripes": pa.list_(pa.int64()),
        "row_ranges": pa.list_(pa.struct({"first": pa.int64(), "end": pa.int64()})),
    }
)


def read_table(
    path: Path,
    columns: Sequence[str] | None = None,
    filters: Filters | None = None,
    *,
    schema: pa.Schema | None = None,
    index: bool | Path = True,
    use_threads: bool = True,
) -> pa.Table:
    """Reads the rows of an ORC file or table that pass `filters`.

    The result is what a full read and the same filter give in pyarrow, but only the stripes that
    may hold such a row are read. Rows are in the order of the files' paths. The schemas of all
    files are merged, and `key=value` folders beneath `path` become columns.

    Args:
        path: A file, a folder, a pattern with wildcards, or an `s3://` URL of one of these.
        columns: The columns to return, in this order. By default all.
        filters: As for `pyarrow.parquet.read_table`: a list of `(column, operator, value)` tuples
            that must all hold, a list of such lists of which one must hold, or an expression.
        schema: The table's columns and types, if they are not to be merged from the files. Files
            in partitions that the filter rules out are then not opened.
        index: False ignores the table's index, and a path names one that is kept elsewhere.
        use_threads: False reads local files on one thread, in place of `pyarrow.cpu_count()`.

    Raises:
        QueryError: A filter or a column does not fit the table.
        FormatError: A file is damaged.
        ChangedError: A file was replaced during the read.
        FileNotFoundError: Nothing is at `path`.
    """
    result, batches = _scan(path, columns, filters, schema, index, use_threads)
    return pa.Table.from_batches(list(batches), result)


def read_batches(
    path: Path,
    columns: Sequence[str] | None = None,
    filters: Filters | None = None,
    *,
    schema: pa.Schema | None = None,
    index: bool | Path = True,
    use_threads: bool = True,
) -> pa.RecordBatchReader:
    """As `read_table`, but as a stream that holds only a few stripes for each thread at a time.

    The table is planned at once, and read as the stream is. DuckDB and Polars take it as it is.
    """
    result, batches = _scan(path, columns, filters, schema, index, use_threads)
    return pa.RecordBatchReader.from_batches(result, _Stream(batches))


class _Stream(Iterator[pa.RecordBatch]):
    """Batches that go on failing after a fault or Ctrl-C, where a generator would seem complete."""

    def __init__(self, batches: Iterator[pa.RecordBatch]) -> None:
        self._batches = batches
        self._fault: str | None = None

    def __next__(self) -> pa.RecordBatch:
        if self._fault is not None:
            raise Error(f"the stream cannot be read on after {self._fault}")
        try:
            return next(self._batches)
        except StopIteration:
            raise
        except BaseException as fault:
            self._fault = repr(fault)
            raise


def plan(
    path: Path,
    filters: Filters | None = None,
    *,
    where: str | None = None,
    index: bool | Path = True,
) -> pa.Table:
    """Says where in a table the rows that pass a filter may be. No other row passes it.

    Args:
        path: As for `read_table`.
        filters: As for `read_table`.
        where: A condition in SQL, such as "id BETWEEN 5 AND 9", in place of `filters`.
        index: As for `read_table`.

    Returns:
        A row for each file that is left: its `path`, how many `rows` of it are left, the numbers of
        their `stripes`, and their `row_ranges`, each from its `first` row up to but not including
        its `end`.
    """
    if filters is None:
        planned, unknown = _native.plan_sql(path, where, index)
        if unknown:
            warnings.warn(f"nothing is pruned by {', '.join(unknown)}", RuntimeWarning, 2)
    elif where is None:
        expression = to_expression(filters)
        dataset = _native.Dataset(path, index, None, pa.cpu_count())
        keep = Filter(expression, Columns(dataset, None))
        planned = dataset.plan([], keep.terms, keep.types)
    else:
        raise QueryError("give either `filters` or `where`, not both")
    _warn_of_index(planned, 3)
    files = [
        {
            "path": file,
            "rows": sum(end - first for _, first, end in ranges),
            "stripes": sorted({stripe for stripe, _, _ in ranges}),
            "row_ranges": [(first, end) for _, first, end in ranges],
        }
        for file, ranges in planned.files()
    ]
    return pa.Table.from_pylist(files, _PLAN)


def _scan(
    path: Path,
    columns: Sequence[str] | None,
    filters: Filters | None,
    schema: pa.Schema | None,
    index: bool | Path,
    use_threads: bool,
) -> tuple[pa.Schema, Iterator[pa.RecordBatch]]:
    wanted, cores = column_list(columns), pa.cpu_count() if use_threads else 1
    expression = None if filters is None else to_expression(filters)
    schema = None if schema is None else pa.schema(schema)
    dataset = _native.Dataset(path, index, None if schema is None else schema.names, cores)
    table = Columns(dataset, schema)
    outputs = [table.steps(name) for name in (table if wanted is None else wanted)]
    result = pa.schema(list(map(table.field, outputs)), None if schema is None else schema.metadata)
    keep = None if expression is None else Filter(expression, table)
    names = dict.fromkeys([steps[0] for steps in outputs] + (keep.names if keep else []))
    read = [table[name] for name in names]
    places = [column.place for column in read]
    planned = dataset.plan(places, keep.terms if keep else [], keep.types if keep else {})
    _warn_of_index(planned, 4)
    return result, Scan(planned, read, keep, outputs, result).batches(cores, dataset.is_remote())


def _warn_of_index(planned: _native.Plan, level: int) -> None:
    if problems := planned.problems():
        message = f"the index is passed over until build_index mends it: {problems[0]}"
        warnings.warn(message, RuntimeWarning, level)
