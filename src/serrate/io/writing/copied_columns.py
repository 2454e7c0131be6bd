"""Which of the fields that are written are copies of stored columns, and what is said of those.

A field keeps its column's title if its values have at most been selected or reordered. One trace
of a batch run serves many datasets, so there the titles are looked up only when a part is written,
in the file that its partition comes from.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from typing import NamedTuple, Protocol, TypeAlias, runtime_checkable

from serrate.array.titles import copied_from
from serrate.backends.nplike import Buffer
from serrate.backends.tracer import TypeTracer
from serrate.io.errors import reading
from serrate.io.reading.source import FileSource, StoredName
from serrate.io.writing.source_partition import SOURCE_PARTITION
from serrate.layouts.buffers import Path
from serrate.layouts.layout import Layout, Leaf, List, Lists, Option, Record, Union

Names: TypeAlias = tuple[str, ...]
"""The names of the fields that lead to a place in a row."""


class CopiedColumn(NamedTuple):
    """A stored column. For a list of records, it is the column of their lengths.

    Attributes:
        lengths: The name of the column that its lists' lengths are copied from, if they are.
        title: None until it has been looked up, as are those that follow.
        counter: The column that holds its lists' lengths in the file, if there is one.
    """

    stored: StoredName
    lengths: str | None = None
    title: str | None = None
    counter: str | None = None
    counter_title: str = ""

    def described(self, titles: Mapping[str, str], counters: Mapping[str, str]) -> CopiedColumn:
        """Return it with what a file says of it."""
        counter = counters.get(self.stored.name)
        return self._replace(
            title=titles.get(self.stored.name, ""),
            counter=counter,
            counter_title=titles.get(counter or "", ""),
        )


CopiedColumns: TypeAlias = Mapping[Names, CopiedColumn]


@runtime_checkable
class HasColumns(Protocol):
    """A source of files, or what stands for one in a batch run."""

    def stored_name(self, path: Path) -> StoredName | None: ...


def copied_columns(layout: Layout) -> CopiedColumns:
    """Return the column behind each field that has one."""
    return dict(_copied(layout, (), None)) if isinstance(layout.xp, TypeTracer) else {}


def _copied(
    layout: Layout, names: Names, counts: Buffer | None
) -> Iterator[tuple[Names, CopiedColumn]]:
    if isinstance(layout, Lists | Option):
        is_outermost = counts is None and isinstance(layout, List)
        yield from _copied(layout.content, names, layout.counts if is_outermost else counts)  # type: ignore[union-attr]
    elif isinstance(layout, Leaf):
        if (column := _column(layout.data)) is not None:
            lengths = None if counts is None else _column(counts)
            yield names, column._replace(lengths=lengths.stored.name if lengths else None)
    elif isinstance(layout, Union):
        if (column := _column(layout.tags)) is not None:
            yield names, column
    elif isinstance(layout, Record):
        if counts is not None and (column := _column(counts)) is not None:
            yield names, column
        for name in layout.fields:
            yield from _copied(layout.field(name), (*names, name), None)


def _column(buffer: Buffer) -> CopiedColumn | None:
    origin, path = copied_from(buffer) or (None, ())
    stored = origin.stored_name(path) if isinstance(origin, HasColumns) else None
    if stored is None:
        return None
    if isinstance(origin, FileSource):
        return CopiedColumn(stored).described(origin.descriptions(), origin.counters())
    return CopiedColumn(stored)


def described(columns: CopiedColumns) -> CopiedColumns:
    """Return some columns with what the running partition's file says of those that lack it."""
    partition = SOURCE_PARTITION.get()
    if partition is None or all(each.title is not None for each in columns.values()):
        return columns
    with contextlib.closing(partition.open(partition.file)) as stored, reading(stored.file.name):
        found = stored.descriptions(), stored.counters()
    return {k: x.described(*found) if x.title is None else x for k, x in columns.items()}
