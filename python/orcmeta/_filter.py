"""Takes a pyarrow filter apart into the planner's terms.

pyarrow decides which rows pass, so the planner only has to keep every row that might. A condition
is handed over only where both are sure to compare alike, and is unknown otherwise.

Tuples become an expression first, so that pyarrow converts their values. An expression shows its
parts only in its pickled form, which is a record batch: the schema's metadata lists the calls,
fields and literals in order, and the columns hold the literals and the calls' options.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import acero, types
from pyarrow.parquet import filters_to_expression

from . import _native
from ._columns import Columns
from ._errors import QueryError

Condition: TypeAlias = tuple[str | tuple[str, ...], str, Any]
Filters: TypeAlias = pc.Expression | Sequence[Condition] | Sequence[Sequence[Condition]]

# An operator, the names that lead to its column, and its literals.
Term: TypeAlias = tuple[str, Sequence[str], Sequence[object]]

_UNKNOWN: list[Term] = [("unknown", [], [])]
_TRUE: list[Term] = [("true", [], [])]
_NOT: list[Term] = [("not", [], [])]
_AND: list[Term] = [("and", [], [])]
_OR: list[Term] = [("or", [], [])]
_JOINS = {"and": _AND, "and_kleene": _AND, "or": _OR, "or_kleene": _OR}
# Each comparison, and the one that says the same of swapped operands.
_SWAPPED = {
    "equal": "equal",
    "not_equal": "not_equal",
    "less": "greater",
    "less_equal": "greater_equal",
    "greater": "less",
    "greater_equal": "less_equal",
}
_ORC_TYPES = {
    pa.bool_(): "boolean",
    pa.int8(): "tinyint",
    pa.int16(): "smallint",
    pa.int32(): "int",
    pa.int64(): "bigint",
    pa.float32(): "float",
    pa.float64(): "double",
    pa.string(): "string",
    pa.large_string(): "string",
    pa.binary(): "binary",
    pa.date32(): "date",
}
# The families of literal that a family of column is compared with exactly, beside its own. pyarrow
# rounds a decimal to compare it with a float, and converts the values of `in` to the column's type.
_COMPARES = {
    "integer": {"float"},
    "decimal": {"integer"},
    "float": {"integer"},
    "date": {"clock"},
    "clock": {"date"},
}
_CONTAINS = {"decimal": {"integer"}}
# The values of Arrow's NullMatchingBehavior that Python can ask for.
_NULL_MATCHES, _NULL_IS_SKIPPED = 0, 1


class _Field(NamedTuple):
    steps: list[str]


class _Options(NamedTuple):
    values: pa.StructScalar


class Filter:
    """A filter that has been checked against a table's columns.

    Attributes:
        names: The columns that it needs.
        terms: What the planner is told, in postfix order.
        types: The ORC type that the terms' columns are compared as, by their places in the table.
    """

    def __init__(self, expression: pc.Expression, columns: Columns) -> None:
        self.names: list[str] = []
        self.types: dict[int, str] = {}
        self._expression, self._columns = expression, columns
        self.terms = self._condition(self._parse())
        # A filter that pyarrow refuses must fail even if the plan leaves no row to try it on.
        self.apply(pa.Table.from_batches([], pa.schema(columns[it].field for it in self.names)))

    def apply(self, rows: pa.Table) -> pa.Table:
        steps = [
            acero.Declaration("table_source", acero.TableSourceNodeOptions(rows)),
            acero.Declaration("filter", acero.FilterNodeOptions(self._expression)),
        ]
        try:
            return acero.Declaration.from_sequence(steps).to_table(use_threads=False)
        except MemoryError:
            raise
        except pa.ArrowException as error:
            raise self._refusal(error) from error

    def _refusal(self, error: Exception) -> QueryError:
        return QueryError(f"cannot apply the filter {self._expression!s:.1000}: {error}")

    def _parse(self) -> object:
        """The expression as a field, a scalar or a list of terms."""
        try:
            batch = pa.ipc.open_file(self._expression.__reduce__()[1][0]).get_batch(0)
        except pa.ArrowException as error:
            raise self._refusal(error) from error
        pairs = iter(_native.metadata_pairs(batch.schema.__arrow_c_schema__()))
        # The arguments so far of each call that has not ended.
        calls: list[list[object]] = [[]]
        for key, value in pairs:
            match key:
                case b"call":
                    calls.append([])
                case b"end":
                    arguments = calls.pop()
                    calls[-1].append(self._call(value.decode(), arguments))
                case b"literal":
                    calls[-1].append(batch.column(int(value))[0])
                case b"options":
                    calls[-1].append(_Options(batch.column(int(value))[0]))
                case b"field_ref":
                    calls[-1].append(self._field([value.decode()]))
                case b"nested_field_ref":
                    steps = [next(pairs)[1].decode() for _ in range(int(value))]
                    calls[-1].append(self._field(steps))
                case _:
                    raise self._refusal(NotImplementedError(f"it has a part called {key!r}"))
        return calls[0][0]

    def _field(self, steps: list[str]) -> _Field:
        if len(steps) == 1 and len(path := self._columns.steps(steps[0])) > 1:
            raise QueryError(
                f"the table has no column {steps[0]!r}; "
                f"a filter names a field of a struct as {tuple(path)!r}"
            )
        self._columns.field(steps)
        if steps[0] not in self.names:
            self.names.append(steps[0])
        return _Field(steps)

    def _condition(self, part: object) -> list[Term]:
        match part:
            case list():
                return part
            case _Field():
                return self._call("equal", [part, pa.scalar(True)])
            case pa.BooleanScalar() if part.is_valid:
                return _TRUE + ([] if part.as_py() else _NOT)
        return _UNKNOWN

    def _call(self, function: str, arguments: list[Any]) -> list[Term]:
        terms = None
        match function, arguments:
            case _, [left, right] if function in _JOINS:
                terms = self._condition(left) + self._condition(right) + _JOINS[function]
            case "invert", [operand]:
                terms = self._condition(operand) + _NOT
            case _, [pa.Scalar() as value, _Field() as field] if function in _SWAPPED:
                terms = self._call(_SWAPPED[function], [field, value])
            case _, [_Field(steps), pa.Scalar() as value] if function in _SWAPPED:
                terms = self._test(function, steps, pa.repeat(value, 1), _COMPARES)
            case "is_in", [_Field(steps), _Options(options)]:
                terms = self._is_in(steps, options)
            case "starts_with", [_Field(steps), _Options(options)]:
                if not options["ignore_case"].as_py():
                    terms = self._test(function, steps, pa.repeat(options["pattern"], 1), {})
            case "is_null", [_Field(steps), _Options(options)]:
                if not options["nan_is_null"].as_py():
                    terms = self._is_null(steps)
            case "is_valid", [_Field(steps)]:
                terms = (self._is_null(steps) or _UNKNOWN) + _NOT
        return terms or _UNKNOWN

    def _path(self, steps: list[str]) -> list[str] | None:
        """What the planner calls a field, if it is sure to find the one that pyarrow would."""
        column = self._columns[steps[0]]
        return [column.name, *steps[1:]] if len(steps) == 1 or column.is_uniform else None

    def _is_null(self, steps: list[str]) -> list[Term] | None:
        path = self._path(steps)
        # In Arrow a union is null wherever its member is.
        is_union = types.is_union(self._columns.field(steps).type)
        return [("is_null", path, [])] if path and not is_union else None

    def _is_in(self, steps: list[str], options: pa.StructScalar) -> list[Term] | None:
        """Unlike SQL's IN, this is never null: a null row passes exactly if the list has a null."""
        values, behavior = options["value_set"].values, options["null_matching_behavior"].as_py()
        kind, present = self._columns.field(steps).type, values.drop_null()
        if _family(kind) == _family(present.type) == "float":
            # pyarrow tells 0.0 from -0.0 here, and may round the list to the column's type.
            listed = present.to_pylist()
            if 0.0 in listed or present.cast(kind, safe=False).to_pylist() != listed:
                return None
        found, is_null = self._test("is_in", steps, present, _CONTAINS), self._is_null(steps)
        if not found or not is_null or behavior not in (_NULL_MATCHES, _NULL_IS_SKIPPED):
            return None
        if len(present) < len(values) and behavior == _NULL_MATCHES:
            return found + is_null + _OR
        return found + is_null + _NOT + _AND

    def _test(
        self, operator: str, steps: list[str], values: pa.Array, others: dict[str, set[str]]
    ) -> list[Term] | None:
        column, kind = self._columns[steps[0]], self._columns.field(steps).type
        path, orc_type, family = self._path(steps), _orc_type(kind), _family(kind)
        if values.null_count == len(values):
            literals: list[object] | None = [None] * len(values)
        elif _family(values.type) in {family, *others.get(family, ())}:
            literals = _literals(values)
        else:
            return None
        # The planner might read a folder's text as another time or number than pyarrow does.
        is_parsed_alike = not column.is_partition or family in ("integer", "text", "date")
        if not path or not orc_type or literals is None or not is_parsed_alike:
            return None
        if len(steps) == 1:
            self.types[column.place] = orc_type
        return [(operator, path, literals)]


def _orc_type(kind: pa.DataType) -> str | None:
    if types.is_decimal128(kind) and 0 <= kind.scale <= kind.precision:
        return f"decimal({kind.precision},{kind.scale})"
    if types.is_timestamp(kind):
        return "timestamp_ltz" if kind.tz else "timestamp"
    return _ORC_TYPES.get(kind)


def _family(kind: pa.DataType) -> str:
    if types.is_timestamp(kind):
        return "instant" if kind.tz else "clock"
    is_of = {
        "integer": types.is_integer(kind),
        "decimal": types.is_decimal(kind),
        "float": kind in (pa.float32(), pa.float64()),
        "text": kind in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary()),
        "date": types.is_date32(kind),
    }
    return next((family for family, is_it in is_of.items() if is_it), str(kind))


def _literals(values: pa.Array) -> list[object] | None:
    """The values as the native module takes them, unless one is NaN or too large for it."""
    match _family(values.type):
        case "text":
            return list(values.cast(pa.large_binary()).to_pylist())
        case "decimal":
            return [format(value, "f") for value in values.to_pylist()]
        case "date":
            return [("day", days) for days in values.cast(pa.int32()).to_pylist()]
        case "clock" | "instant":
            return [(values.type.unit, count) for count in values.cast(pa.int64()).to_pylist()]
        case "float" if any(map(math.isnan, values.to_pylist())):
            return None
        case "integer" if pc.max(values).as_py() >= 1 << 63:
            return None
    return list(values.to_pylist())


def to_expression(filters: Filters) -> pc.Expression:
    """What `pyarrow.parquet.read_table` makes of `filters`, with errors that name the condition."""
    malformed = (TypeError, ValueError, LookupError, OverflowError, pa.ArrowException)
    # pyarrow would take a list that starts with a nested name for a list of lists.
    is_flat = isinstance(filters, list | tuple) and bool(filters) and _is_condition(filters[0])
    try:
        return filters_to_expression([filters] if is_flat else filters)
    except malformed as error:
        for condition in _conditions(filters):
            try:
                filters_to_expression([[condition]])
            except malformed as own:
                raise QueryError(f"cannot read the condition {condition!r:.1000}: {own}") from own
        raise QueryError(
            "filters must be a pyarrow expression, a list of (column, operator, value) tuples or a "
            f"list of such lists, not {filters!r:.1000}"
        ) from error


def _conditions(filters: object) -> list[Any]:
    """The parts of `filters` that begin like a condition."""
    if _is_condition(filters):
        return [filters]
    parts = filters if isinstance(filters, list | tuple) else []
    return [condition for part in parts for condition in _conditions(part)]


def _is_condition(part: object) -> bool:
    """Whether it has a string where a condition has its column or its operator."""
    return isinstance(part, list | tuple) and any(isinstance(it, str) for it in part[:2])
