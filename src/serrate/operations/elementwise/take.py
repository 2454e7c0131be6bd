"""`sr.take`."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from serrate.algorithms.broadcast.broadcast import broadcast, or_absent
from serrate.algorithms.broadcast.descend import Present
from serrate.algorithms.reduce.method import numbers_of
from serrate.array.array import Array, wrap
from serrate.array.dispatch import implements
from serrate.array.operands import ArrayLike, as_operand
from serrate.ir.failure import Failure
from serrate.ir.functions import INDEX
from serrate.layouts.layout import Layout, Leaf
from serrate.layouts.move import on_one_nplike
from serrate.operations.elementwise._tables import as_table
from serrate.operations.registration import operation

_OUT_OF_RANGE = Failure(
    IndexError,
    "index {} is out of range for a table of {} items",
    "Mask such indexes first, or pass mode='clip' with a table that is not empty.",
)


@implements(np.take)
@operation
def take(a: ArrayLike, indices: ArrayLike, *, mode: str = "raise") -> Array:
    """Look integers, at any depth, up in the flat array of numbers ``a``, and keep their lists.

    With ``mode="raise"``, a negative index counts from the end, and one out of range is an error.
    ``"clip"`` takes the nearest end instead, and ``"wrap"`` goes round. A lazy ``a`` passes through
    one task.

    >>> sr.take([0.5, 1.0, 2.0], sr.Array([[2, 0], [], [-1, None]])).to_list()
    [[2.0, 0.5], [], [2.0, None]]
    """
    if mode not in ("raise", "clip", "wrap"):
        raise ValueError(f"there is no mode {mode!r}\nPass 'raise', 'clip' or 'wrap'.")
    layout, is_item = as_operand(indices)
    layout, table = on_one_nplike([layout, as_table("a", a)])
    xp, size = table.xp, table.length

    def at_values(inner: Sequence[Layout], _: int, present: Present) -> Sequence[Layout] | None:
        (items,) = inner
        if not (isinstance(items, Leaf) or items.is_string):
            return None
        if not isinstance(items, Leaf) or not (items.unknown or items.dtype.kind in "iu"):
            raise TypeError(
                f"cannot take at indexes of type {items.type}\n"
                "Convert them to integers with sr.values_astype."
            )
        given = xp.astype(items.data, INDEX)
        if mode == "raise":
            index = xp.where(xp.less(items.data, 0), xp.add(given, size), given)
            fits = xp.logical_and(xp.greater_equal(index, 0), xp.less(index, size))
        elif mode == "clip":
            index = xp.minimum(xp.maximum(given, 0), xp.subtract(size, 1))
        else:
            index = xp.remainder(given, size)
        if mode == "raise":
            index = xp.check(index, or_absent(xp, fits, present), _OUT_OF_RANGE, items.data, size)
        elif not xp.known(size):
            fits = xp.full(items.length, xp.greater(size, 0))
            index = xp.check(index, or_absent(xp, fits, present), _OUT_OF_RANGE, items.data, size)
        return [Leaf(xp, xp.take(numbers_of(table), index), table.parameters)]

    return wrap(broadcast([layout], at_values)[0], is_item)
