"""Nested records as flat branches with NanoAOD's names, their counters and their titles."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from serrate.backends.cpu.nplike import NUMPY
from serrate.io.root.format import ROOT
from serrate.io.writing.copied_columns import CopiedColumn, CopiedColumns, Names
from serrate.ir.functions import INDEX
from serrate.layouts.layout import Layout, Leaf, List, Option, Record, Regular, Union
from serrate.layouts.types import RecordType, Type

_DTYPES = {np.dtype(code) for code in "? i1 i2 i4 i8 u1 u2 u4 u8 f4 f8".split()}  # noqa: SIM905
# ROOT's title for a branch that was given none, as "pt[n]/F", which is false under another name.
_DECLARATION = re.compile(r"[\w.]+(\[\w+\])*/\w(:[\w.]+(\[\w+\])*(/\w)?)*")


class Branch(NamedTuple):
    """A branch of a TTree, or a top-level field of an RNTuple. A list may name its ``counter``."""

    name: str
    layout: Layout
    title: str = ""
    counter: str | None = None


def is_as_stored(columns: CopiedColumns) -> set[str]:
    """Return the fields that were read from ROOT with no schema, and have kept their names."""
    return {
        names[0]
        for names, (stored, *_) in columns.items()
        if names
        and stored.format == ROOT.name
        and stored.is_plain
        and stored.name == ".".join(names)
    }


def branches_of(
    layout: Layout, columns: CopiedColumns, is_rntuple: bool, is_eager: bool = False
) -> list[Branch]:
    """Return the branches of some rows, or raise if that kind of tree cannot hold them.

    Args:
        is_eager: Whether the values are there at the call, so that an integer field that is named
            like a list's counter can be compared with its lengths.
    """
    rows = _present(layout, "")
    if not isinstance(rows, Record) or not rows.fields:
        raise TypeError(
            f"a tree holds records with fields, not {layout.type}\n"
            'Name the values: sr.zip({"x": array}, depth_limit=1).'
        )
    branches = list(_Flattener(rows, columns, is_rntuple, is_eager).branches())
    for name, times in Counter(branch.name for branch in branches).items():
        if not name or (not is_rntuple and re.search(r"[][/:]", name)):
            raise ValueError(
                f"a branch cannot be named {name!r}, since [, ], / and : mean something to ROOT\n"
                'Rename the field, or pass format="rntuple".'
            )
        if times > 1:
            raise _named_twice(name)
    return branches


class _Flattener:
    def __init__(
        self, rows: Record, columns: CopiedColumns, is_rntuple: bool, is_eager: bool
    ) -> None:
        self._columns, self._is_rntuple, self._is_eager = columns, is_rntuple, is_eager
        # An RNTuple needs neither counters nor flat names, so what was stored stays as it was.
        self._kept = is_as_stored(columns) if is_rntuple else set()
        self._fields = [
            each for name in rows.fields for each in self._flat(rows.field(name), (name,))
        ]
        self._by_name = {"_".join(names): (names, field) for names, field in self._fields}
        self._counts: dict[str, List] = {}

    def branches(self) -> Iterator[Branch]:
        for names, field in self._fields:
            name = "_".join(names)
            if names[0] in self._kept or not isinstance(field, List) or field.is_string:
                yield Branch(name, self._values(field, name, True), self._title(names, field))
                continue
            lists = field.packed()
            items = list(self._flat(lists.content, names))
            if not items:
                raise self._cannot_hold(field, name)
            counter = self._counter(names) if items[0][0] == names else f"n{name}"
            yield from self._counter_branch(counter, lists, names, [x for x, _ in items])
            for inner, item in items:
                values = List(lists.segments, self._values(item, "_".join(inner)))
                yield Branch("_".join(inner), values, self._title(inner, item), counter)

    def _flat(self, layout: Layout, names: Names) -> Iterator[tuple[Names, Layout]]:
        if not self._is_rntuple:
            layout = _present(layout, "_".join(names))
        if not isinstance(layout, Record) or names[0] in self._kept:
            yield names, layout
            return
        for field in layout.fields:
            yield from self._flat(layout.field(field), (*names, field))

    def _copy(self, names: Names) -> CopiedColumn | None:
        """Return the column of a field that has the same name as a branch."""
        column = self._columns.get(names)
        return column if column and column.stored.name == "_".join(names) else None

    def _counter(self, names: Names) -> str:
        """Return the counter of a list of numbers: its source's, if that still counts it."""
        column = self._copy(names)
        if column and column.counter and column.lengths in (column.stored.name, column.counter):
            other, _ = self._by_name.get(column.counter, (None, None))
            if other is None or self._copy(other):
                # A list of records that is named for the counter may have lost some of its items.
                owner, field = self._by_name.get(column.counter[1:], (names, None))
                if owner == names or not isinstance(field, List):
                    return column.counter
        return f"n{'_'.join(names)}"

    def _counter_branch(
        self, counter: str, lists: List, names: Names, items: list[Names]
    ) -> Iterator[Branch]:
        """Yield a list's counter, unless an earlier list or a field of the rows has given it."""
        if counter in self._counts:
            given = self._counts[counter].counts
        elif counter in self._by_name:
            other, field = self._by_name[counter]
            is_integer = isinstance(field, Leaf) and field.dtype.kind in "iu"
            are_copies = self._copy(other) and names in self._columns
            if not (is_integer and (are_copies or self._is_eager)):
                raise _named_twice(counter)
            given = field.data  # type: ignore[attr-defined]
        else:
            self._counts[counter] = lists
            own = self._columns.get(names) if items[0] != names else None
            titles = [own.title] if own else []
            titles += [self._columns[x].counter_title for x in items if x in self._columns]
            title = _telling(next(filter(None, titles), ""))
            yield Branch(counter, Leaf(NUMPY, lists.counts.astype(np.int32)), title)
            return
        if not np.array_equal(given, lists.counts):
            raise ValueError(
                f"the branch {counter!r} must count {'_'.join(names)!r}, but has other values\n"
                "Rename one of them, or leave it out."
            )

    def _title(self, names: Names, layout: Layout) -> str:
        column = self._columns.get(names)
        # coffea keeps a title as a parameter.
        return _telling((column and column.title) or str(layout.parameters.get("__doc__", "")))

    def _values(self, layout: Layout, name: str, is_top: bool = False) -> Layout:
        """Return a branch's values, with no parameters but those that mark text."""
        if not self._is_rntuple:
            layout = _present(layout, name)
        if isinstance(layout, Leaf) and layout.dtype in _DTYPES:
            return Leaf(NUMPY, layout.data)
        if isinstance(layout, Regular) and layout.size and not layout.is_string:
            items = self._values(layout.content, name)
            if not _has_records(items.type):
                return Regular(items, layout.size, layout.length)
            return List.from_counts(np.full(layout.length, layout.size, INDEX), items)
        if isinstance(layout, List) and layout.is_string:
            if layout.parameters["__array__"] == "string" and (is_top or self._is_rntuple):
                return layout.with_parameters({"__array__": "string"})
        elif self._is_rntuple and (nested := self._nested(layout, name)) is not None:
            return nested
        raise self._cannot_hold(layout, name)

    def _nested(self, layout: Layout, name: str) -> Layout | None:
        if isinstance(layout, List):
            lists = layout.packed()
            return List(lists.segments, self._values(lists.content, name))
        if isinstance(layout, Option):
            return Option(layout.valid, self._values(layout.content, name))
        if isinstance(layout, Union) and not _has_records(layout.type):
            return Union(layout.tags, [self._values(each, name) for each in layout.contents])
        if not isinstance(layout, Record):
            return None
        if any(not field or re.search(r"[./ \\]", field) for field in layout.fields):
            return None
        contents = {field: self._values(layout.field(field), name) for field in layout.fields}
        return Record(NUMPY, contents, layout.length, is_tuple=layout.is_tuple)

    def _cannot_hold(self, layout: Layout, name: str) -> TypeError:
        if self._is_rntuple:
            return TypeError(
                f"an RNTuple cannot hold {layout.type} in field {name!r}\n"
                "Leave that field out, or use sr.to_parquet."
            )
        return TypeError(
            f"a flat TTree cannot hold {layout.type} in branch {name!r}\n"
            'Leave that field out, use sr.to_parquet, or for nested data pass format="rntuple".'
        )


def _has_records(type: Type) -> bool:
    """ROOT reads no ``std::array`` or ``std::variant`` of records that have no C++ class."""
    return isinstance(type, RecordType) or any(map(_has_records, type.children))


def _telling(title: str) -> str:
    return "" if _DECLARATION.fullmatch(title) else title


def _present(layout: Layout, name: str) -> Layout:
    if not isinstance(layout, Option):
        return layout
    if not layout.valid.all():
        remedy = ', or pass format="rntuple"' if name else ""
        raise ValueError(
            f"{f'branch {name!r}' if name else 'the array'} has missing values, "
            f"which a TTree cannot hold\nUse sr.fill_none or sr.drop_none first{remedy}."
        )
    return layout.content


def _named_twice(name: str) -> ValueError:
    return ValueError(
        f"two fields would make a branch named {name!r}\n"
        "Rename one or leave it out. Each list gets a counter, such as nJet for Jet."
    )
