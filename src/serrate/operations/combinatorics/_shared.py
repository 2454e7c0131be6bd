"""What the operations on items share with those on their positions."""

from __future__ import annotations

from typing import Any

from serrate.algorithms.broadcast.descend import Present, apply_at_axis
from serrate.algorithms.structure.combinatorics import Slots, cartesian_product, combine
from serrate.array.array import Array
from serrate.array.operands import ArrayLike, to_layout, to_layouts
from serrate.layouts.layout import Layout, Lists
from serrate.layouts.types import Parameters
from serrate.operations._records import named_arrays


def combinations_of(array: ArrayLike, n: int, replacement: bool, axis: int, slots: Slots) -> Array:
    """Return the combinations of an array's items, or of their positions."""
    if n < 1:
        raise ValueError(f"cannot make combinations of {n} items\nPass n of 1 or more.")
    if slots.names is not None and len(slots.names) != n:
        raise ValueError(f"there are {len(slots.names)} fields for {n} items\nName each item.")

    def at_axis(lists: Lists, present: Present) -> Layout:
        return combine(lists, n, replacement, slots, present)

    return Array(apply_at_axis(to_layout(array), axis, at_axis))


def product_of(
    arrays: Any, axis: int, nested: Any, parameters: Parameters, positions: bool
) -> Array:
    """Return the Cartesian product of arrays' items, or of their positions."""
    names, values = named_arrays(arrays)
    labels: list[Any] = list(names or range(len(values)))[:-1]
    chosen = labels if nested is True else list(nested or ())
    if any(label not in labels for label in chosen):
        raise ValueError(f"cannot nest by {chosen}\nPass True, False, or some of {labels}.")
    after = {labels.index(label) for label in chosen}
    slots = Slots(names, parameters, positions)
    return Array(cartesian_product(to_layouts(values), axis, after, slots))
