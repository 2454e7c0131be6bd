"""Nested records as the flat branches of a TTree. Importing this module imports uproot."""

from __future__ import annotations

import contextlib
import hashlib
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any

import awkward
import numpy as np
import uproot

from serrate.backends.cpu.nplike import NUMPY
from serrate.interop.awkward import layout_to_awkward
from serrate.io.writing.format_writer import Append, FormatWriter
from serrate.layouts.buffers import blank
from serrate.layouts.layout import Layout, Leaf, List, Option, Record, Regular
from serrate.layouts.types import Type

_EXPECTED_BASKETS = 30
_DTYPES = {np.dtype(code) for code in "? i1 i2 i4 i8 u1 u2 u4 u8 f4 f8".split()}  # noqa: SIM905


@dataclass(frozen=True)
class RootFormat(FormatWriter):
    """Writes a TTree, with a basket for each group of rows."""

    tree: str

    name = "to_root"
    suffixes = (".root",)

    def require(self, type: Type) -> None:
        _columns(blank(NUMPY, type, 0))

    @contextlib.contextmanager
    def open(self, path: str, type: Type) -> Iterator[Append]:
        types = {name: x.type.content for name, x in _arrays(blank(NUMPY, type, 0)).items()}
        # Given a name, uproot would take it for a URL, and a colon in it for a tree.
        with open(path, "w+b") as sink, uproot.recreate(sink) as file:
            # Each time that it runs out of room for baskets, uproot builds a costly header anew.
            tree = file.mktree(self.tree, types, initial_basket_capacity=_EXPECTED_BASKETS)
            yield lambda layout: tree.extend(_arrays(layout))

    def signature(self, file: IO[bytes]) -> Any:
        # A ROOT file records when it was written, so its bytes will not do.
        digest = hashlib.sha256()
        with uproot.open(file, use_threads=False, array_cache=None) as opened:
            if self.tree not in opened:
                return None
            for branches in opened[self.tree].iterate(step_size=self.group_rows):
                form, _, buffers = awkward.to_buffers(awkward.to_packed(branches))
                for part in (form.to_json().encode(), *buffers.values()):
                    digest.update(part)
        return digest.digest()


def _arrays(layout: Layout) -> dict[str, Any]:
    return {k: awkward.Array(layout_to_awkward(each)) for k, each in _columns(layout).items()}


def _columns(layout: Layout) -> dict[str, Layout]:
    """Return what uproot makes branches of: numbers, strings, and lists that share a counter."""
    rows = _present(layout, "")
    if not isinstance(rows, Record) or not rows.fields:
        raise TypeError(
            f"a TTree holds records with fields, not {layout.type}\n"
            'Name the values: sr.zip({"x": array}, depth_limit=1).'
        )
    columns: list[tuple[str, Layout]] = []
    branches: list[str] = []
    for name, column in _flattened(rows, ""):
        if isinstance(column, List) and not column.is_string:
            lists = column.packed()
            items = {key: _numbers(each, key) for key, each in _flattened(lists.content, name)}
            branches += [f"n{name}", *(key for key, _ in _flattened(lists.content, name))]
            fields = {key[len(name) + 1 :]: each for key, each in items.items()}
            if not fields:
                raise _cannot_hold(column, name)
            content = fields[""] if name in items else Record(NUMPY, fields, lists.content.length)
            columns.append((name, List(lists.segments, content)))
        else:
            is_text = isinstance(column, List) and column.parameters["__array__"] == "string"
            columns.append((name, column if is_text else _numbers(column, name)))
            branches.append(name)
    for name in branches:
        if not name or re.search(r"[][/:]", name):
            raise ValueError(
                f"a branch cannot be named {name!r}, since [, ], / and : mean something to ROOT\n"
                "Rename the field, or use sr.to_parquet."
            )
    for names in (branches, [name for name, _ in columns]):
        name, times = Counter(names).most_common(1)[0]
        if times > 1:
            raise ValueError(
                f"two fields would make a branch named {name!r}\n"
                "Rename one or leave it out. Each list gets a counter, such as nJet for Jet."
            )
    return dict(columns)


def _flattened(layout: Layout, name: str) -> Iterator[tuple[str, Layout]]:
    layout = _present(layout, name)
    if not isinstance(layout, Record):
        yield name, layout
        return
    for field in layout.fields:
        yield from _flattened(layout.field(field), f"{name}_{field}" if name else field)


def _present(layout: Layout, name: str) -> Layout:
    if not isinstance(layout, Option):
        return layout
    if not layout.valid.all():
        raise ValueError(
            f"{f'branch {name!r}' if name else 'the array'} has missing values, "
            "which a TTree cannot hold\nUse sr.fill_none or sr.drop_none first."
        )
    return layout.content


def _numbers(layout: Layout, name: str) -> Layout:
    layout = _present(layout, name)
    if isinstance(layout, Regular) and layout.size and not layout.is_string:
        return Regular(_numbers(layout.content, name), layout.size, layout.length)
    if isinstance(layout, Leaf) and layout.dtype in _DTYPES:
        return Leaf(NUMPY, layout.data)
    raise _cannot_hold(layout, name)


def _cannot_hold(layout: Layout, name: str) -> TypeError:
    return TypeError(
        f"a flat TTree cannot hold {layout.type} in branch {name!r}\n"
        "Leave that field out, or use sr.to_parquet."
    )
