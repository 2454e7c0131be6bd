"""Layouts as Python objects."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np

from serrate.interop.python.times import values_of
from serrate.layouts.layout import Layout, Leaf, Lists, Option, Record, Union


def to_python(layout: Layout) -> list[Any]:
    """Return the items of a NumPy layout as Python objects."""
    match layout:
        case Leaf() if _is_text(layout) and layout.parameters["__array__"] == "char":
            return _strings(layout, range(layout.length + 1))
        case Leaf():
            return values_of(layout)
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


def array_to_python(layout: Layout) -> Any:
    """Like `to_python`, but an array of characters or of bytes is one string, as in Awkward."""
    if isinstance(layout, Leaf) and _is_text(layout):
        return _strings(layout, [0, layout.length])[0]
    return to_python(layout)


def _lists_to_python(lists: Lists) -> list[Any]:
    offsets, content = lists.segments.offsets.tolist(), lists.content
    if isinstance(content, Leaf) and (lists.is_string or _is_text(content)):
        return _strings(content, offsets, lists.parameters.get("__array__"))
    items = to_python(content)
    return [items[start:stop] for start, stop in itertools.pairwise(offsets)]


def _is_text(leaf: Leaf) -> bool:
    return leaf.parameters.get("__array__") in ("char", "byte") and leaf.dtype == np.uint8


def _strings(characters: Leaf, offsets: Iterable[int], kind: str | None = None) -> list[Any]:
    raw, spans = characters.data.tobytes(), itertools.pairwise(offsets)
    if (kind or characters.parameters["__array__"]) in ("bytestring", "byte"):
        return [raw[start:stop] for start, stop in spans]
    return [raw[start:stop].decode(errors="surrogateescape") for start, stop in spans]
