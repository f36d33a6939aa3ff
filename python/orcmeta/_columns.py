"""A table's columns in pyarrow's types: one type for each, whatever its files and folders have."""

import copy
import difflib
from collections.abc import Callable, Sequence
from functools import cached_property

import pyarrow as pa

from . import _native
from ._errors import QueryError, UnsupportedError

_INTEGER_DIGITS = {pa.int8(): 3, pa.int16(): 5, pa.int32(): 10, pa.int64(): 19}


class Column:
    """One column of a table. Its types are worked out only if it is used."""

    def __init__(
        self,
        place: int,
        name: str,
        stored: list[tuple[_native.ArrowType, str]],
        texts: dict[int, bytes | None],
        given: pa.Field | None,
    ) -> None:
        # The planner knows it by these, and the caller by the name of its `field`.
        self.place, self.name = place, name
        self._stored, self._texts, self._given = stored, texts, given

    @cached_property
    def _stored_types(self) -> dict[pa.DataType, str]:
        """The types that it has in files, each with one such file."""
        try:
            return {_plain(pa.field(kind)).type: path for kind, path in self._stored}
        except pa.ArrowException as error:
            raise UnsupportedError(f"column {self.name!r}: {error}") from error

    def under(self, name: str) -> "Column | None":
        """The same column with a field called `name`, if some file calls it so."""
        if not any(pa.field(kind).name == name for kind, _ in self._stored):
            return None
        renamed = copy.copy(self)
        renamed.field = self.field.with_name(name)
        return renamed

    @property
    def is_partition(self) -> bool:
        return bool(self._texts)

    @property
    def is_uniform(self) -> bool:
        """Whether every file that has it is known to have the very same type."""
        return self._given is None and len(self._stored_types) == 1

    @cached_property
    def field(self) -> pa.Field:
        if self._given is not None:
            return self._given
        if self._stored:
            return pa.field(self.name, self._merged_type())
        # This is how pyarrow infers the type of a partition's key.
        try:
            is_number = self._cast_texts(pa.int32()).null_count < len(self._texts)
        except QueryError:
            is_number = False
        return pa.field(self.name, pa.int32() if is_number else pa.string())

    def _merged_type(self) -> pa.DataType:
        merged = self._unified(list(self._stored_types))
        if len(self._stored_types) == 1:
            return merged
        return self._unified([_with_all_digits(kind, merged) for kind in self._stored_types])

    def _unified(self, kinds: list[pa.DataType]) -> pa.DataType:
        schemas = [pa.schema({self.name: kind}) for kind in kinds]
        try:
            return pa.unify_schemas(schemas, promote_options="permissive").types[0]
        except pa.ArrowException as error:
            found = ", ".join(f"{kind} in {path!r}" for kind, path in self._stored_types.items())
            raise QueryError(
                f"column {self.name!r} has no common type: it is {found}; give one in `schema`"
            ) from error

    @cached_property
    def partition_values(self) -> dict[int, pa.Scalar]:
        """Its value in each partition that has it as a key."""
        if not self._texts:
            return {}
        return dict(zip(self._texts, self._cast_texts(self.field.type), strict=True))

    def _cast_texts(self, kind: pa.DataType) -> pa.Array:
        try:
            texts = pa.array(list(self._texts.values()), pa.binary()).cast(pa.string())
            return convert(texts, kind)
        except pa.ArrowException as error:
            raise QueryError(f"a folder's value of {self.name!r} is no {kind}: {error}") from error


def convert(values: pa.Array, kind: pa.DataType) -> pa.Array:
    """`values` as `kind`. It fails rather than change a value, except to round it to a float."""
    if pa.types.is_dictionary(kind):
        return convert(values, kind.value_type).dictionary_encode().cast(kind)
    return values.cast(kind, safe=not pa.types.is_floating(kind))


def _plain(field: pa.Field) -> pa.Field:
    """The field without the metadata that describes one file, such as its column ids."""
    return pa.field(field.name, _with_children(field.type, _plain), field.nullable)


def _with_all_digits(kind: pa.DataType, merged: pa.DataType) -> pa.DataType:
    """`kind`, with a decimal in place of each integer that is a decimal in `merged`.

    pyarrow's own merge allows an integer one digit too few, and then refuses to convert it.
    """
    if kind in _INTEGER_DIGITS and pa.types.is_decimal(merged):
        return pa.decimal128(_INTEGER_DIGITS[kind])
    inner = {child.name: child.type for child in _children(merged)}
    return _with_children(kind, lambda it: it.with_type(_with_all_digits(it.type, inner[it.name])))


def _children(kind: pa.DataType) -> list[pa.Field]:
    if pa.types.is_map(kind):
        return [kind.key_field, kind.item_field]
    return [kind.field(number) for number in range(kind.num_fields)]


def _with_children(kind: pa.DataType, change: Callable[[pa.Field], pa.Field]) -> pa.DataType:
    """`kind`, with `change` applied to each field that is directly within it."""
    children = list(map(change, _children(kind)))
    if pa.types.is_map(kind):
        return pa.map_(*children)
    if pa.types.is_list(kind):
        return pa.list_(*children)
    if pa.types.is_union(kind):
        return pa.sparse_union(children, kind.type_codes)
    return pa.struct(children) if pa.types.is_struct(kind) else kind


class Columns(dict[str, Column]):
    """A table's columns by name, in order. With a `schema`, they are the ones that it lists."""

    def __init__(self, dataset: _native.Dataset, schema: pa.Schema | None) -> None:
        self._others: dict[str, Column] = {}
        found = {column[0]: (place, *column) for place, column in enumerate(dataset.columns())}
        if schema is None:
            super().__init__({name: Column(*column, None) for name, column in found.items()})
            return
        any_case, taken = {name.lower(): column for name, column in found.items()}, set()
        for field in schema:
            column = Column(*(found.get(field.name) or any_case[field.name.lower()]), field)
            if column.place in taken:
                raise QueryError(f"the schema has column {field.name!r} twice")
            taken.add(column.place)
            self[field.name] = column

    def _by_other_name(self, name: str) -> Column | None:
        """Which file is the newest can change when a table is copied, so any file's name counts."""
        found = [renamed for column in self.values() if (renamed := column.under(name))]
        return found[0] if len(found) == 1 else None

    def __missing__(self, name: str) -> Column:
        if name not in self._others and (column := self._by_other_name(name)):
            self._others[name] = column
        if name in self._others:
            return self._others[name]
        by_lower_case = {known.lower(): known for known in self}
        near = difflib.get_close_matches(name.lower(), by_lower_case, 1)
        hint = f"; did you mean {by_lower_case[near[0]]!r}?" if near else ""
        raise QueryError(f"the table has no column {name!r}{hint}")

    def steps(self, name: str) -> list[str]:
        """The names that lead to what `name` means: a column, or a dotted path into one."""
        steps = name.split(".")
        is_path = len(steps) > 1 and not self._has(name) and self._has(steps[0])
        return steps if is_path else [name]

    def _has(self, name: str) -> bool:
        return name in self or self._by_other_name(name) is not None

    def field(self, steps: Sequence[str]) -> pa.Field:
        field = self[steps[0]].field
        for step in steps[1:]:
            if not pa.types.is_struct(field.type) or field.type.get_field_index(step) < 0:
                raise QueryError(f"the table has no column {'.'.join(steps)!r}")
            field = field.type.field(step).with_nullable(True)
        return field
