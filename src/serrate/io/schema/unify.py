"""One type for the rows of several files, whatever their order.

    first file     {n: int32,   x: var * unknown}
    second file    {n: float64, x: var * int64, y: bool}
    both           {n: float64, x: var * int64, y: ?bool}

The type may not hold every value exactly, as when an int64 meets a float. So each file's values are
checked as they are cast: see `serrate.io.reading.type_check`.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from serrate.ir.functions import INDEX, DType
from serrate.layouts.buffers import Items, Path
from serrate.layouts.time_zones import with_common_zone
from serrate.layouts.types import (
    LeafType,
    ListType,
    OptionType,
    Parameters,
    RecordType,
    RegularType,
    Type,
    UnionType,
    UnknownType,
    is_string,
    required,
)


@dataclasses.dataclass(frozen=True)
class Unifier:
    """Finds the type that stands for several.

    Attributes:
        is_optional: Whether the field at a path becomes an option if only some types have it.
        makes_unions: What to do with types as different as a number and a string: make a union, or
            keep the first, so that reading the column from the others is an error.
    """

    is_optional: Callable[[Path], bool] = lambda path: True
    makes_unions: bool = False

    def __call__(self, types: Sequence[Type], path: Path = ()) -> Type:
        if all(each is types[0] or each == types[0] for each in types):
            return types[0]
        by_kind: dict[Hashable, list[Type]] = {}
        for each in map(required, types):
            is_split = self.makes_unions and isinstance(each, UnionType)
            for variant in each.children if is_split else [each]:
                if not isinstance(variant, UnknownType):
                    by_kind.setdefault(kind_of_type(variant), []).append(variant)
        groups = list(by_kind.values())[: None if self.makes_unions else 1]
        variants = [self._of_one_kind(group, path) for group in groups] or [UnknownType()]
        found = variants[0] if len(variants) == 1 else UnionType(tuple(variants))
        options = [each for each in types if isinstance(each, OptionType)]
        return OptionType(found, _parameters(options)) if options else found

    def _of_one_kind(self, types: Sequence[Any], path: Path) -> Type:
        first, parameters = types[0], _parameters(types)
        if isinstance(first, LeafType):
            dtype = _common_dtype({each.dtype for each in types})
            every = (each.parameters for each in types)
            return LeafType(dtype, with_common_zone(parameters, dtype, every))
        if isinstance(first, RecordType):
            return RecordType(self._fields(types, path), first.is_tuple, parameters)
        if isinstance(first, UnionType):
            return first
        size, *other_sizes = {getattr(each, "size", None) for each in types}
        content = self([each.content for each in types], (*path, Items()))
        if size is None or other_sizes:
            return ListType(content, parameters)
        return RegularType(content, size, parameters)

    def _fields(self, records: Sequence[RecordType], path: Path) -> dict[str, Type]:
        found: dict[str, list[Type]] = {}
        for record in records:
            for name, content in record.contents.items():
                found.setdefault(name, []).append(content)
        for name, types in found.items():
            if len(types) < len(records) and self.is_optional((*path, name)):
                types.append(OptionType(UnknownType()))
        return {name: self(types, (*path, name)) for name, types in found.items()}


def kind_of_type(type: Type) -> Hashable:
    """Return what is the same for two types exactly if one can stand for both.

    Booleans are apart from numbers, since a mask that became integers would index by position.
    """
    match type:
        case LeafType():
            return "number" if type.dtype.kind in "iufc" else type.dtype.kind
        case ListType() | RegularType():
            return "list", is_string(type.parameters) and type.parameters["__array__"]
        case RecordType():
            return "record", type.is_tuple and len(type.contents)
    return "union", tuple(kind_of_type(required(each)) for each in type.children)


def _common_dtype(dtypes: set[DType]) -> DType:
    # From the widest down, since NumPy's promotion of three dtypes can depend on their order.
    common = np.result_type(*sorted(dtypes, key=lambda x: (x.kind in "iu", -x.itemsize, x.str)))
    # NumPy would make a float of a uint64 and a signed integer.
    return INDEX if common.kind == "f" and all(x.kind in "iu" for x in dtypes) else common


def _parameters(types: Sequence[Type]) -> Parameters:
    """Return the parameters, such as a record's name, on which no two types disagree."""
    pairs = [pair for each in types for pair in each.parameters.items()]
    return {k: x for k, x in pairs if all(y == x for other, y in pairs if other == k)}
