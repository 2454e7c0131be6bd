"""`sr.map_rows`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from serrate.algorithms.host_call import call_on_host
from serrate.algorithms.rows.align import align_rows
from serrate.array.array import Array
from serrate.array.attrs import inherit
from serrate.array.operands import ArrayLike, to_layouts
from serrate.backends.cpu.nplike import NUMPY
from serrate.interop.numpy import to_ndarray
from serrate.layouts.buffers import blank
from serrate.layouts.layout import Layout
from serrate.layouts.types import LeafType, RegularType, Type
from serrate.operations.partitioning._declared import admit, bound, declared_type, name_of


def map_rows(
    function: Callable[..., Any], /, *arrays: ArrayLike, type: Any, **kwargs: Any
) -> Array:
    """Apply a function of rectangular NumPy arrays, such as a model of padded inputs, to each row.

    ``function`` gets a NumPy array for each argument, whose first axis is some of the rows, and
    never none. It is called on any run of rows, in any thread, so each row of its result must
    depend on that row alone. The stage still streams in tiles.

    Args:
        function: Returns an array with a row for each row, or a dict of them for records.
        *arrays: Arrays of numbers with equally many rows, whose lists are all of a fixed size.
        type: The type of a row of the result, or its text: ``"float32"``, or
            ``"## * 3 * float32"`` for three numbers a row. Every result is checked against it.
        **kwargs: Passed to every call as they are.

    >>> x = sr.Array([[1.0, 2.0, 3.0], [], [4.0]])
    >>> padded = sr.fill_none(sr.pad_none(x, 2, clip=True), 0.0)
    >>> sr.map_rows(lambda rows: rows @ [1, 10], padded, type="float64")
    <Array [21, 0, 4] type='3 * float64'>
    """
    name, row = name_of(function), declared_type(type)
    if not arrays:
        raise TypeError(f"there is no array to pass to {name}\nPass one or more after it.")
    layouts = align_rows(to_layouts(arrays), stretch=False)
    for layout in layouts:
        _require_rectangular(layout.type, name)
    call = _Call(bound(function, kwargs, layouts), name, row)
    result = call_on_host(name, call, layouts, row, layouts[0].length, is_users=True)
    return inherit(Array(result), arrays)


def _require_rectangular(row: Type, name: str) -> None:
    items = row
    while isinstance(items, RegularType) and items.size:
        items = items.content
    if not isinstance(items, LeafType):
        raise TypeError(
            f"cannot pass rows of type {row} to {name}, which takes numbers in lists of one size\n"
            "Pass each field as sr.fill_none(sr.pad_none(field, size, clip=True), 0)."
        )


@dataclass(frozen=True)
class _Call:
    """A user's function, whose result is checked."""

    function: Callable[..., Any]
    name: str
    type: Type

    def __call__(self, *layouts: Layout) -> Layout:
        count = layouts[0].length
        if not count:
            return blank(NUMPY, self.type, 0)
        # Copies, since the buffers are shared, and a function may write to its arguments.
        result = self.function(*[to_ndarray(layout).copy() for layout in layouts])
        layout = admit(result, self.type, self.name)
        if layout.length != count:
            raise ValueError(
                f"{self.name} returned {layout.length} rows for {count}\n"
                "Return a row for each row, or use sr.map_partitions."
            )
        return layout
