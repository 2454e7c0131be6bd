"""Nested records as the flat branches of a TTree. Importing this module imports uproot."""

from __future__ import annotations

import hashlib
import uuid
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any

import awkward
import numpy as np
import uproot

from serrate.backends.cpu.nplike import NUMPY
from serrate.interop.awkward import layout_to_awkward
from serrate.io.writing.write import FormatWriter
from serrate.layouts.buffers import blank, to_buffers
from serrate.layouts.layout import Layout, Leaf, List, Option, Record, Regular
from serrate.layouts.types import Type

_BASKET_ROWS = 100_000
_DTYPES = {np.dtype(code) for code in "? i1 i2 i4 i8 u1 u2 u4 u8 f4 f8".split()}  # noqa: SIM905


@dataclass(frozen=True)
class RootFormat(FormatWriter):
    """Writes a TTree.

    A ROOT file records when it was written, so two files of the same rows differ in their bytes.
    The file's UUID is therefore set to a hash of the rows, and serves as its signature.
    """

    tree: str

    name = "to_root"
    suffixes = (".root",)

    def require(self, type: Type) -> None:
        _columns(blank(NUMPY, type, 0))

    def write(self, layout: Layout, path: str) -> None:
        columns = _columns(layout)
        digest = hashlib.blake2b(f"{self.tree} {layout.type}".encode(), digest_size=16)
        for buffer in to_buffers(layout).values():
            digest.update(np.ascontiguousarray(buffer).data)
        identity = uuid.UUID(bytes=digest.digest())
        arrays = {name: awkward.Array(layout_to_awkward(each)) for name, each in columns.items()}
        types = {name: each.type.content for name, each in arrays.items()}
        starts = range(0, layout.length, _BASKET_ROWS)
        # Given a name, uproot would take it for a URL, and a colon in it for a tree.
        with open(path, "w+b") as sink, uproot.recreate(sink, uuid_function=lambda: identity) as f:
            # With room for every basket, uproot builds the tree's costly header only once.
            tree = f.mktree(self.tree, types, initial_basket_capacity=len(starts) + 10)
            for start in starts:
                tree.extend({k: each[start : start + _BASKET_ROWS] for k, each in arrays.items()})

    def signature(self, file: IO[bytes]) -> Any:
        return uproot.open(file, use_threads=False).file.uuid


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
