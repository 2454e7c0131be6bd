"""``array.__doc__``: what a file says of the column that a lazy array comes from."""

from __future__ import annotations

from typing import Any, Protocol, cast, runtime_checkable

from serrate.backends.deferred import Supplied
from serrate.backends.tracer import TypeTracer, as_node
from serrate.execution.source import Source
from serrate.layouts.buffers import BufferKey, Path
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
    origin, path = copied_from(layout.data if isinstance(layout, Leaf) else counts) or (None, ())
    return origin.title(path) if isinstance(origin, _HasTitles) else None


def copied_from(buffer: Any) -> tuple[Any, Path] | None:
    """Return the source and the path of the column whose values a lazy buffer holds, if any."""
    node = as_node(buffer)
    while node.op in _SELECTIONS:
        node = node.args[0]
    if node.op == "pick" and node.args[0].op == "fold" and node.args[0].params[0] is None:
        return copied_from(node.args[0].args[node.params[0]])  # It was gathered into one task.
    if node.op != "input":
        return None
    if node.args:
        # Concatenated rows: the first source speaks for all, if they come from one column.
        found = [copied_from(link) for link in node.args]
        return found[0] if len({each and each[1] for each in found}) == 1 else None
    origin, key = node.params
    if isinstance(key, Supplied):
        origin, key = key.supplier, key.key
    if not isinstance(key, BufferKey):
        return None
    original = origin.original(key) if isinstance(origin, Source) else None
    return (origin, key.path) if original is None else copied_from(original)
