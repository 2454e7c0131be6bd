"""The first values of an eager array, as text of a bounded width."""

from __future__ import annotations

from collections.abc import Iterator

from serrate.algorithms.broadcast.broadcast import is_list
from serrate.interop.python.to_python import to_python
from serrate.layouts.layout import Layout, Lists, Option, Record, Union
from serrate.layouts.move import to_host
from serrate.layouts.types import quoted

_CLOSING = {"[": "]", "{": "}", "(": ")"}
_MORE, _LAST = "\0more", "\0last"
"""Tokens that say whether a list goes on after its next item, which a cut must show."""


def preview(layout: Layout, width: int, is_item: bool = False) -> str:
    """Return a layout's items, or its only one. No more are looked at than will fit."""
    text, unclosed = "", list[str]()
    for token in _item(layout) if is_item else _items(layout):
        if token in (_MORE, _LAST):
            unclosed[-1] = ", ...]" if token == _MORE else "]"
            continue
        if token in _CLOSING.values():
            unclosed.pop()
        elif token != ", " and len(text + token) + len("".join(unclosed[:-1])) + 1 > width:
            return text + "..." + "".join(unclosed[-1:])[-1:] + "".join(unclosed[-2::-1])
        elif token in _CLOSING:
            unclosed.append(_CLOSING[token])
        text += token
    return text


def shorten(text: str, width: int) -> str:
    """Return text cut to a width."""
    return text if len(text) <= width else text[: width - 3] + "..."


def _items(layout: Layout) -> Iterator[str]:
    yield "["
    for position in range(layout.length):
        if position:
            yield ", "
        yield _MORE if position + 1 < layout.length else _LAST
        yield from _item(layout.slice(position, 1))
    yield "]"


def _item(layout: Layout) -> Iterator[str]:
    xp = layout.xp
    if isinstance(layout, Option):
        yield from _item(layout.content) if xp.item(layout.valid, 0) else ["None"]
    elif isinstance(layout, Union):
        yield from _item(layout.contents[xp.item(layout.tags, 0)])
    elif isinstance(layout, Lists) and is_list(layout):
        yield from _items(layout.packed().content)
    elif isinstance(layout, Record):
        yield "(" if layout.is_tuple else "{"
        for position, name in enumerate(layout.fields):
            if position:
                yield ", "
            if not layout.is_tuple:
                yield f"{quoted(name)}: "
            yield from _item(layout.field(name))
        yield ")" if layout.is_tuple else "}"
    else:
        (value,) = to_python(to_host(layout))
        if isinstance(value, float | complex):
            yield f"{value:.3g}"
        else:
            yield shorten(repr(value), 32) if isinstance(value, str | bytes) else str(value)
