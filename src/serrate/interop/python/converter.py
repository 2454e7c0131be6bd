"""Python values as the buffers of a type that is already known, with nothing lost on the way."""

from __future__ import annotations

import builtins
import cmath
import functools
import reprlib
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from serrate.interop.python.inference import kind_of
from serrate.interop.python.times import for_numpy
from serrate.ir.functions import BOOL, INDEX, DType
from serrate.layouts.buffers import TAG, BufferKey, Buffers, Items, Path, Variant
from serrate.layouts.types import (
    LeafType,
    ListType,
    OptionType,
    RecordType,
    RegularType,
    Type,
    UnionType,
    UnknownType,
    is_string,
    required,
)

_OWN_KINDS: dict[object, str] = {"string": "string", "bytestring": "bytes"}


class Spelled(float):
    """A NaN or an infinity that was written as such, unlike a number that overflowed in parsing."""


class MisfitError(Exception):
    """The value in some ``row`` does not fit its type."""

    def __init__(self, row: int, path: Path, fault: str) -> None:
        column = BufferKey(path, "data").column
        super().__init__(f"{f'column {column!r}' if column else 'the row'} {fault}")
        self.row = row


@dataclass(frozen=True)
class Converter:
    """Turns lists, dicts, strings, numbers and None into buffers.

    Attributes:
        keys: The buffers to make, or None for all.
        paths: The paths of those keys, of records to search for other fields, and all that lead
            to them. Nothing else is looked at.
        defaults: The values of absent fields.
        is_refused: Tells, by its path and the dotted names within it, whether a field that the
            type lacks is an error.
        may_round: Whether an integer may become the nearest float.
        is_from_text: Whether the values were parsed. An infinity is then a number that overflowed,
            unless it is `Spelled`, and half of a surrogate pair is a mistake.
        is_inferred: Whether the type came from these very values, which then need no checking.
    """

    keys: Collection[BufferKey] | None = None
    paths: Container[Path] | None = None
    defaults: Mapping[Path, Any] = field(default_factory=dict)
    is_refused: Callable[[Path, Iterable[str]], bool] | None = None
    may_round: bool = False
    is_from_text: bool = False
    is_inferred: bool = False

    def __call__(self, items: Sequence[Any], type: Type, path: Path = ()) -> Buffers:
        """Return the buffers of some items. A mask with nothing missing is left out."""
        buffers = self._convert(items, type, path)
        return {key: x for key, x in buffers.items() if self.keys is None or key in self.keys}

    @functools.cached_property
    def _paths_to_keys(self) -> set[Path]:
        return {key.path[:k] for key in self.keys or () for k in range(len(key.path) + 1)}

    def _convert(self, items: Sequence[Any], type: Type, path: Path) -> Buffers:
        # An unknown type has no buffer to ask for, but whoever reads its lists relies on no items.
        if self.paths is not None and path not in self.paths and not isinstance(type, UnknownType):
            return {}
        if isinstance(type, OptionType):
            valid = np.fromiter((item is not None for item in items), BOOL, len(items))
            if valid.all():
                return self._convert(items, type.content, path)
            return {BufferKey(path, "valid"): valid} | self._where(valid, items, type.content, path)
        if not self.is_inferred:
            kinds = _kinds(type)
            if not kinds.issuperset(map(kind_of, set(map(builtins.type, items)))):
                _refuse(items, lambda item: kind_of(item.__class__) not in kinds, type, path)
        match type:
            case LeafType():
                return {BufferKey(path, "data"): self._numbers(items, type, path)}
            case ListType() | RegularType():
                return self._lists(items, type, path)
            case RecordType():
                return self._records(items, type, path)
            case UnionType():
                tags = _tags(items, type)
                buffers: Buffers = {BufferKey(path, "tags"): tags}
                for tag, content in enumerate(type.contents):
                    buffers |= self._where(tags == tag, items, content, (*path, Variant(tag)))
                return buffers
        return {}

    def _where(
        self, mask: NDArray[np.bool_], items: Sequence[Any], type: Type, path: Path
    ) -> Buffers:
        """Return full-length buffers that hold the chosen items, and blanks between them."""
        rows = np.flatnonzero(mask)
        try:
            buffers = self._convert([items[row] for row in rows.tolist()], type, path)
        except MisfitError as error:
            error.row = int(rows[error.row])
            raise
        for key, buffer in buffers.items():
            inner = key.path[len(path) :]
            # What lies in lists of any length needs no blanks: those lists are empty.
            if Items() not in inner:
                sizes = [component.size or 0 for component in inner if isinstance(component, Items)]
                spread = np.zeros((len(mask), *sizes), buffer.dtype)
                spread[rows] = buffer.reshape(len(rows), *sizes)
                if key.role == "valid":
                    spread[~mask] = True
                buffers[key] = spread.ravel()
        return buffers

    def _numbers(self, items: Sequence[Any], type: LeafType, path: Path) -> NDArray[Any]:
        numbers = self._exactly(items, type.dtype)
        if numbers is None:
            _refuse(items, lambda item: self._exactly([item], type.dtype) is None, type, path)
        assert numbers is not None
        return numbers

    def _exactly(self, items: Sequence[Any], dtype: DType) -> NDArray[Any] | None:
        """Return an array of some values, or None if it would change any."""
        try:
            items = [*map(for_numpy, items)] if dtype.kind in "Mm" else items
            with np.errstate(all="ignore"):
                numbers = np.array(items, dtype)
        except (OverflowError, TypeError, ValueError):
            return None
        if self.is_inferred:
            return numbers
        if dtype.kind in "iu":
            others = {cls for cls in set(map(type, items)) if not issubclass(cls, Integral)}
            floats: list[Any] = [item for item in items if type(item) in others] if others else []
            # A float this large may already have been rounded.
            return numbers if all(x % 1 == 0 and abs(x) < 2**53 for x in floats) else None
        # In nanoseconds, a year beyond 1678 to 2262 wraps around, even in a comparison.
        if dtype == "M8[ns]" and not np.array_equal(
            numbers.astype("M8[D]"), np.array(items, "M8[D]"), True
        ):
            return None
        if dtype.kind in "Mm":
            return numbers if np.array_equal(numbers, np.array(items, dtype.kind), True) else None
        if dtype.kind in "fc":
            for row in np.flatnonzero(abs(numbers) >= 2 ** np.finfo(dtype).nmant).tolist():
                item, number = items[row], numbers[row]
                is_meant = item.__class__ is Spelled if self.is_from_text else cmath.isinf(item)
                if np.isinf(number) and not is_meant:
                    return None
                if item.__class__ is int and not self.may_round and int(number.real) != item:
                    return None
        return numbers

    def _lists(self, items: Sequence[Any], type: ListType | RegularType, path: Path) -> Buffers:
        size = type.size if isinstance(type, RegularType) else None
        inner, given = (*path, Items(size)), items
        if is_string(type.parameters):
            errors = "strict" if self.is_from_text else "surrogateescape"
            try:
                items = [x if isinstance(x, bytes) else x.encode(errors=errors) for x in items]
            except UnicodeEncodeError as error:
                if not self.is_from_text:
                    raise
                row = items.index(error.object)
                raise MisfitError(row, path, "has half of a surrogate pair") from None
        counts = np.fromiter(map(len, items), INDEX, len(items))
        if size is not None and (counts != size).any():
            row = int(np.argmax(counts != size))
            raise MisfitError(row, path, f"has {reprlib.repr(given[row])}, which is not {type}")
        buffers: Buffers = {BufferKey(path, "counts"): counts} if size is None else {}
        if is_string(type.parameters):
            return buffers | {BufferKey(inner, "data"): np.frombuffer(b"".join(items), np.uint8)}
        try:
            return buffers | self._convert(list(chain.from_iterable(items)), type.content, inner)
        except MisfitError as error:
            error.row = int(counts.cumsum().searchsorted(error.row, side="right"))
            raise

    def _records(self, items: Sequence[Any], type: RecordType, path: Path) -> Buffers:
        names = type.contents.keys()
        if type.is_tuple:
            _refuse(items, lambda item: len(item) != len(names), type, path)
            items = [dict(zip(names, item, strict=True)) for item in items]
        if self.is_refused is not None:
            others = set(chain.from_iterable(items)).difference(names)
            refused = {x for x in others if self.is_refused((*path, x), _names_in(items, x))}
            if refused:
                row, name = next(
                    (k, x) for k, item in enumerate(items) for x in item if x in refused
                )
                raise MisfitError(row, (*path, name), "is not in the array's type")
        buffers: Buffers = {}
        for name, content in type.contents.items():
            inner = (*path, name)
            if self.paths is not None and inner not in self.paths:
                continue
            if self.keys is not None and inner not in self._paths_to_keys:
                content = OptionType(required(content))  # It is only searched for other fields.
            if inner in self.defaults or isinstance(content, OptionType):
                default = self.defaults.get(inner)
                values = [item.get(name, default) for item in items]
            else:
                try:
                    values = [item[name] for item in items]
                except KeyError:
                    row = next(k for k, item in enumerate(items) if name not in item)
                    raise MisfitError(row, inner, "is absent") from None
            buffers |= self._convert(values, content, inner)
        return buffers


def _kinds(type: Type) -> frozenset[str]:
    """Return the kinds of Python value that may be of a type."""
    found: Iterable[str] = ()
    match required(type):
        case LeafType(dtype=dtype) if dtype.kind in "Mm":
            found = ("string" if dtype.kind == "M" else "number", dtype.type.__name__)
        case LeafType(dtype=dtype):
            found = ("bool",) if dtype == BOOL else ("number",)
        case ListType() | RegularType() as lists:
            found = ("string", "bytes") if is_string(lists.parameters) else ("list",)
        case RecordType(is_tuple=is_tuple):
            found = ("list", "tuple") if is_tuple else ("record",)
        case UnionType(contents=contents):
            found = chain.from_iterable(map(_kinds, contents))
    return frozenset(found)


def _tags(items: Sequence[Any], union: UnionType) -> NDArray[np.int8]:
    """Choose for each item the variant that is its own, or else the first that can take it."""
    variants = list(enumerate(union.contents))[::-1]
    tags: dict[object, int] = {kind: tag for tag, each in variants for kind in _kinds(each)}
    for tag, each in variants:
        if isinstance(each, RecordType) and each.is_tuple:
            tags[len(each.contents)] = tag
        elif isinstance(each, ListType):
            tags[_OWN_KINDS.get(each.parameters.get("__array__"), "list")] = tag
        elif isinstance(each, LeafType) and each.dtype.kind in "iufc":
            tags["number"] = tag
    kinds = [kind_of(item.__class__) for item in items]
    pairs = zip(kinds, items, strict=True)
    return np.array(
        [tags.get(len(x) if kind == "tuple" else kind, tags[kind]) for kind, x in pairs], TAG
    )


def _names_in(records: Sequence[Any], name: str) -> Iterator[str]:
    """Yield the dotted names that the values of a field have within them, at any depth."""
    values = [record[name] for record in records if name in record]
    inner_records = []
    while values:
        inner_records += [x for x in values if isinstance(x, dict)]
        values = [item for x in values if isinstance(x, list) for item in x]
    for inner in set(chain.from_iterable(inner_records)):
        yield inner
        yield from (f"{inner}.{x}" for x in _names_in(inner_records, inner))


def _refuse(items: Sequence[Any], is_wrong: Callable[[Any], bool], type: Type, path: Path) -> None:
    for row, item in enumerate(items):
        if is_wrong(item):
            shown = "null" if item is None else reprlib.repr(item)
            raise MisfitError(row, path, f"has {shown}, which does not fit {type}")
