"""The type that Awkward would give to some Python objects."""

from __future__ import annotations

import datetime
import functools
import itertools
import numbers
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from serrate.interop.python.times import type_of_times
from serrate.ir.functions import BOOL, FLOAT, INDEX
from serrate.layouts.buffers import TAG
from serrate.layouts.types import (
    BYTE,
    BYTES,
    CHAR,
    STRING,
    LeafType,
    ListType,
    OptionType,
    RecordType,
    Type,
    UnionType,
    UnknownType,
    require_depth,
)

# The first that matches wins: a bool is also a number, and most of these are iterable.
_KINDS: Sequence[tuple[Any, str]] = [
    (type(None), "none"),
    (bool | np.bool_, "bool"),
    (datetime.date | np.datetime64, "datetime64"),
    (datetime.timedelta | np.timedelta64, "timedelta64"),
    (numbers.Complex, "number"),
    (str, "string"),
    (bytes, "bytes"),
    (tuple, "tuple"),
    (Mapping, "record"),
    (Iterable, "list"),
]


_CONTAINERS = (list, np.ndarray, range, set, frozenset)


@functools.lru_cache(maxsize=256)
def kind_of(cls: type) -> str:
    """Return what an array makes of the objects of a class, such as ``"number"`` or ``"list"``."""
    for base, kind in _KINDS:
        if issubclass(cls, base):
            return kind
    raise TypeError(
        f"an array cannot hold a {cls.__name__}\n"
        "Use numbers, strings, bytes, times, None, and lists, tuples and dicts of those."
    )


def infer_type(items: Sequence[Any], depth: int = 1, most_fields: int | None = None) -> Type:
    """Return the type of some objects.

    Raises:
        HoldsIteratorError: If looking into one of them would use it up.
        TooManyFieldsError: If the dicts in one place have more than ``most_fields`` keys.
    """
    require_depth(depth)
    kinds = {cls: kind_of(cls) for cls in set(map(type, items))}
    groups: dict[tuple[str, int], Sequence[Any]] = {(x, 0): items for x in kinds.values()}
    if len(groups) > 1 or ("tuple", 0) in groups:
        groups = members = defaultdict[tuple[str, int], Any](list)
        for item in items:
            kind = kinds[type(item)]
            # Tuples of different lengths are different types.
            members[kind, len(item) if kind == "tuple" else 0].append(item)
    has_none = groups.pop(("none", 0), None) is not None
    if len(groups) > np.iinfo(TAG).max:
        raise ValueError("the items have more than 127 types\nUse lists in place of tuples.")
    variants = [_of_one_kind(kind, own, depth, most_fields) for (kind, _), own in groups.items()]
    found = UnionType(tuple(variants)) if len(variants) > 1 else next(iter(variants), UnknownType())
    return OptionType(found) if has_none else found


class HoldsIteratorError(Exception):
    """A list is given as an iterable that perhaps can be read only once."""


class TooManyFieldsError(ValueError):
    """Dicts have so many different keys that those are surely data, and not names of fields."""


def _of_one_kind(kind: str, items: Sequence[Any], depth: int, most_fields: int | None) -> Type:
    inner = functools.partial(infer_type, depth=depth + 1, most_fields=most_fields)
    match kind:
        case "bool":
            return LeafType(BOOL)
        case "number":
            classes = set(map(type, items))
            if all(issubclass(cls, numbers.Integral) for cls in classes):
                return LeafType(INDEX)
            is_real = all(issubclass(cls, numbers.Real) for cls in classes)
            return LeafType(FLOAT if is_real else np.dtype(np.complex128))
        case "string" | "bytes":
            characters, marker = (CHAR, STRING) if kind == "string" else (BYTE, BYTES)
            return ListType(LeafType(np.dtype(np.uint8), characters), marker)
        case "list":
            if not all(issubclass(cls, _CONTAINERS) for cls in set(map(type, items))):
                raise HoldsIteratorError
            return ListType(inner(list(itertools.chain.from_iterable(items))))
        case "tuple":
            columns = enumerate(zip(*items, strict=True))
            return RecordType({str(k): inner(column) for k, column in columns}, is_tuple=True)
        case "record":
            return RecordType({k: inner(x) for k, x in _columns(items, most_fields).items()})
    return type_of_times(items, kind)


def _columns(records: Sequence[Any], most_fields: int | None) -> dict[str, list[Any]]:
    """Return the values under each key, with one None for all the records that lack it."""
    columns = defaultdict(list)
    for record in records:
        for name, value in record.items():
            columns[name].append(value)
    if most_fields is not None and len(columns) > most_fields:
        raise TooManyFieldsError(
            f"the objects in one place have more than {most_fields} different keys"
        )
    for name, values in columns.items():
        if not isinstance(name, str):
            raise TypeError(f"the field name {name!r} is not a string\nUse str keys.")
        if len(values) < len(records):
            values.append(None)
    return columns
