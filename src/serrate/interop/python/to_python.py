"""Layouts as Python objects."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np

from serrate.layouts.layout import Layout, Leaf, Lists, Option, Record, Union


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
