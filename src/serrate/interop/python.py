"""Python objects to layouts and back, with the types that Awkward infers."""

from __future__ import annotations

import datetime
import itertools
import numbers
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from serrate.backends.cpu.nplike import NUMPY
from serrate.backends.nplike import MISSING
from serrate.ir.functions import INDEX
from serrate.layouts.buffers import TAG
from serrate.layouts.layout import Layout, Leaf, List, Lists, Option, Record, Union
from serrate.layouts.types import BYTE, BYTES, CHAR, STRING, require_depth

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


def from_python(items: Sequence[Any], depth: int = 1) -> Layout:
    """Return a NumPy layout of some Python objects."""
    require_depth(depth)
    kind_of = {cls: _kind(cls) for cls in set(map(type, items))}
    kinds = set(kind_of.values())
    if not kinds:
        return Leaf.of_unknown(NUMPY, 0)
    if "none" in kinds:
        valid = np.array([item is not None for item in items])
        present = from_python([item for item in items if item is not None], depth)
        return Option(valid, present.take(_ranks(valid)))
    if len(kinds) == 1 and "tuple" not in kinds:
        return _of_one_kind(kinds.pop(), items, depth)

    # Tuples of different lengths are different types.
    labels = [(kind_of[type(x)], isinstance(x, tuple) and len(x)) for x in items]
    tag_of: dict[Hashable, int] = {label: tag for tag, label in enumerate(dict.fromkeys(labels))}
    if len(tag_of) > np.iinfo(TAG).max:
        raise ValueError("the items have more than 127 types\nUse lists in place of tuples.")
    tags = np.array([tag_of[label] for label in labels], TAG)
    contents = []
    for tag, (kind, _) in enumerate(dict.fromkeys(labels)):
        members = list(itertools.compress(items, tags == tag))
        contents.append(_of_one_kind(kind, members, depth).take(_ranks(tags == tag)))
    return contents[0] if len(contents) == 1 else Union(tags, contents)


def _kind(cls: type) -> str:
    for base, kind in _KINDS:
        if issubclass(cls, base):
            return kind
    raise TypeError(
        f"an array cannot hold a {cls.__name__}\n"
        "Use numbers, strings, bytes, times, None, and lists, tuples and dicts of those."
    )


def _ranks(mask: NDArray[np.bool_]) -> NDArray[np.int64]:
    return np.where(mask, np.cumsum(mask) - 1, MISSING)


def _of_one_kind(kind: str, items: Sequence[Any], depth: int) -> Layout:
    match kind:
        case "number":
            return Leaf(NUMPY, _numbers(items))
        case "string" | "bytes":
            return from_strings(items, is_text=kind == "string")
        case "list":
            lists = [item if isinstance(item, list) else list(item) for item in items]
            content = from_python(list(itertools.chain.from_iterable(lists)), depth + 1)
            return List.from_counts(np.fromiter(map(len, lists), INDEX), content)
        case "tuple":
            columns = enumerate(zip(*items, strict=True))
            slots = {str(k): from_python(column, depth + 1) for k, column in columns}
            return Record(NUMPY, slots, len(items), is_tuple=True)
        case "record":
            names = dict.fromkeys(itertools.chain.from_iterable(items))
            for name in names:
                if not isinstance(name, str):
                    raise TypeError(f"the field name {name!r} is not a string\nUse str keys.")
            fields = {k: from_python([item.get(k) for item in items], depth + 1) for k in names}
            return Record(NUMPY, fields, len(items))
    return Leaf(NUMPY, np.array(items, kind))


def _numbers(items: Sequence[Any]) -> NDArray[Any]:
    classes = set(map(type, items))
    if all(issubclass(cls, numbers.Integral) for cls in classes):
        return np.array(items, INDEX)
    real = all(issubclass(cls, numbers.Real) for cls in classes)
    return np.array(items, np.float64 if real else np.complex128)


def from_strings(items: Sequence[Any], is_text: bool = True) -> List:
    """Return a NumPy layout of strings, or else of bytes."""
    encoded = [item.encode(errors="surrogateescape") for item in items] if is_text else items
    characters = Leaf(NUMPY, np.frombuffer(b"".join(encoded), np.uint8), CHAR if is_text else BYTE)
    counts = np.fromiter(map(len, encoded), INDEX)
    return List.from_counts(counts, characters, STRING if is_text else BYTES)


def to_python(layout: Layout) -> list[Any]:
    """Return the items of a NumPy layout as Python objects."""
    match layout:
        case Leaf():
            return list(layout.data.tolist())
        case Lists():
            return _lists_to_python(layout.packed())
        case Record():
            columns = [to_python(layout.field(name)) for name in layout.fields]
            rows = zip(*columns, strict=True) if columns else [()] * layout.length
            names = layout.fields
            return [row if layout.is_tuple else dict(zip(names, row, strict=True)) for row in rows]
        case Option():
            present = iter(to_python(layout.content.take(np.flatnonzero(layout.valid))))
            return [next(present) if valid else None for valid in layout.valid.tolist()]
    assert isinstance(layout, Union)
    variants = [
        iter(to_python(content.take(np.flatnonzero(layout.holds(tag)))))
        for tag, content in enumerate(layout.contents)
    ]
    return [next(variants[tag]) for tag in layout.tags.tolist()]


def _lists_to_python(lists: Lists) -> list[Any]:
    spans = itertools.pairwise(lists.segments.offsets.tolist())
    if lists.is_string and isinstance(lists.content, Leaf):
        raw = lists.content.data.tobytes()
        if lists.parameters["__array__"] == "bytestring":
            return [raw[start:stop] for start, stop in spans]
        return [raw[start:stop].decode(errors="surrogateescape") for start, stop in spans]
    items = to_python(lists.content)
    return [items[start:stop] for start, stop in spans]
