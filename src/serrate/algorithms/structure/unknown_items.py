"""Items of unknown type, which no array can really hold."""

from __future__ import annotations

from serrate.algorithms.broadcast.descend import Present, beneath, through
from serrate.layouts.layout import Layout, Leaf, Lists
from serrate.layouts.types import Type, UnknownType


def refuse_unknown_items(layout: Layout) -> None:
    """Refuse a computed layout in which an item of unknown type shows.

    It comes from a position out of range, whose check was dropped for want of a buffer to guard.
    """
    _visit(layout, None)


def _visit(layout: Layout, present: Present) -> Layout:
    if not _has_unknown(layout.type):
        return layout
    if isinstance(layout, Lists):
        lists = layout.packed()
        return lists.with_content(_visit(lists.content, beneath(lists.segments, present)))
    if not isinstance(layout, Leaf):
        return through(layout, present, _visit)
    if layout.length if present is None else present.any():
        raise IndexError(
            "an index is out of range: there are no items of unknown type to pick\n"
            "Use sr.firsts, or pad the lists with sr.pad_none."
        )
    return layout


def _has_unknown(type: Type) -> bool:
    return isinstance(type, UnknownType) or any(map(_has_unknown, type.children))
