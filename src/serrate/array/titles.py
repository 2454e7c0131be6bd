"""``array.__doc__``: what a file says of the column that a lazy array comes from."""

from __future__ import annotations

from typing import Any, Protocol, cast, runtime_checkable

from serrate.backends.deferred import Supplied
from serrate.backends.tracer import TypeTracer, as_node
from serrate.layouts.buffers import Path
from serrate.layouts.layout import Layout, Leaf, Lists, Option, Record

_SELECTIONS = frozenset({"take", "slice", "check"})
"""The primitives whose results hold the values of their first argument."""


@runtime_checkable
class _HasTitles(Protocol):
    """A source, or what supplies the columns of one partition."""

    def title(self, path: Path) -> str | None: ...


class _Doc:
    """Gives a class its docstring, and an array its title if it has one."""

    def __init__(self, docstring: str | None) -> None:
        self._docstring = docstring

    def __get__(self, array: Any, owner: type | None = None) -> str | None:
        title = None if array is None else _title(array._layout)
        return self._docstring if title is None else title


def with_titles(docstring: str | None) -> str:
    """Return what to set as the ``__doc__`` of a class of arrays."""
    return cast(str, _Doc(docstring))


def _title(layout: Layout) -> str | None:
    """Follow an array's values back to their column; for lists of records, their counts."""
    if not isinstance(layout.xp, TypeTracer):
        return None
    counts = None
    while isinstance(layout, Lists | Option):
        counts = layout.counts if isinstance(layout, Lists) else counts
        layout = layout.content
    if not (isinstance(layout, Leaf) or (isinstance(layout, Record) and counts is not None)):
        return None
    node = as_node(layout.data if isinstance(layout, Leaf) else counts)
    while node.op in _SELECTIONS:
        node = node.args[0]
    if node.op != "input":
        return None
    origin, key = node.params
    if isinstance(key, Supplied):
        origin, key = key.supplier, key.key
    return origin.title(key.path) if isinstance(origin, _HasTitles) else None
