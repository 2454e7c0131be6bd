"""Items of unknown type, which no array can really hold."""

from __future__ import annotations

from serrate.algorithms.broadcast.descend import Present, beneath, through
from serrate.layouts.layout import Layout, Leaf, Lists
from serrate.layouts.types import Type, UnknownType


def refuse_unknown_items(layout: Layout) -> None:
    """Raise `IndexError` if a computed layout would show the user an item of unknown type.

    Such an item comes from an index out of range, as in ``[[], []][:, 0]``. The usual check does
    not catch that, because the result has no buffer that depends on it, and so it is dropped.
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
