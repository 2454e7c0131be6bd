"""`sr.str.join_element_wise`."""

from __future__ import annotations

from collections.abc import Sequence

from serrate.algorithms.broadcast.broadcast import broadcast
from serrate.algorithms.broadcast.descend import Present
from serrate.array.array import Array, wrap
from serrate.array.operands import ArrayLike, to_operands
from serrate.interop.arrow.string_kernels import apply_kernel
from serrate.layouts.layout import Layout, Leaf
from serrate.operations.registration import operation


@operation
def join_element_wise(*arrays: ArrayLike) -> Array:
    """Broadcast arrays of strings and join them item by item. The last is the separator.

    >>> sr.str.join_element_wise(sr.Array([["a", "b"], ["c"]]), ["x", "y"], "-").to_list()
    [['a-x', 'b-x'], ['c-y']]
    """
    if not arrays:
        raise TypeError("there are no strings to join\nPass some arrays, and then a separator.")

    def at_strings(inner: Sequence[Layout], _: int, present: Present) -> Sequence[Layout] | None:
        if all(layout.is_string for layout in inner):
            return [apply_kernel("binary_join_element_wise", inner, present)]
        for layout in inner:
            if isinstance(layout, Leaf):
                raise ValueError(f"cannot join items of type {layout.type}\nPass only strings.")
        return None

    layouts, is_item = to_operands(arrays)
    return wrap(broadcast(layouts, at_strings, right=False)[0], is_item)
