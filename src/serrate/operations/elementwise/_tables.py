"""Looking the numbers of an array up in flat tables, by primitives that fuse."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from serrate.algorithms.reduce.method import numbers_of
from serrate.algorithms.rows.gather import gather_rows
from serrate.algorithms.structure.flatten import without_options
from serrate.algorithms.times.units import are_mixed_times, search_times
from serrate.array.array import Array, wrap
from serrate.array.operands import ArrayLike, as_operand, to_layout
from serrate.backends.nplike import Buffer, NumpyLike
from serrate.ir.functions import INDEX
from serrate.layouts.layout import Leaf
from serrate.layouts.move import on_one_nplike
from serrate.layouts.segments import Segments
from serrate.operations.elementwise._numbers import map_numbers


def as_table(name: str, array: ArrayLike) -> Leaf:
    """Return a flat array of numbers, unpartitioned. An eager one stays so, to be prepared once."""
    table = gather_rows(without_options(to_layout(array), f"the table {name}"))
    if not isinstance(table, Leaf):
        raise ValueError(
            f"{name} holds items of type {table.type}, but must be a flat array of numbers\n"
            "Use sr.flatten, or select a field."
        )
    return table


def look_up(
    name: str, array: ArrayLike, tables: Sequence[Leaf], function: Callable[..., Buffer]
) -> Array:
    """Call ``function(xp, values, *tables)`` on the numbers of an array, or on a single one."""
    layout, is_item = as_operand(array)
    layout, *moved = on_one_nplike([layout, *tables])
    buffers = [numbers_of(table) for table in moved]
    result = map_numbers(name, [layout], lambda xp, values: function(xp, values, *buffers))
    return wrap(to_layout(result), is_item)


def places_in(xp: NumpyLike, table: Buffer, values: Buffer, side: str) -> Buffer:
    """Return where values would go in a sorted table, comparing them in their common dtype."""
    if are_mixed_times(table, values):
        return search_times(xp, table, values, side)
    dtype = np.result_type(xp.dtype(table), xp.dtype(values))
    if dtype.kind == "c":
        raise TypeError("complex numbers have no order to search by\nUse their real parts.")
    return xp.searchsorted(xp.astype(table, dtype), xp.astype(values, dtype), side)


def sorted_order(xp: NumpyLike, table: Buffer) -> Buffer:
    """Return the positions that sort a table with no NaN in it."""
    keys = xp.bitcast(table, INDEX) if xp.dtype(table).kind in "mM" else table
    return xp.argsort(keys, Segments.whole(xp, xp.length(table)).offsets)
