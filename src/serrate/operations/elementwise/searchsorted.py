"""`sr.searchsorted`."""

from __future__ import annotations

import numpy as np

from serrate.array.array import Array
from serrate.array.dispatch import implements
from serrate.array.operands import ArrayLike
from serrate.operations.elementwise._tables import as_table, look_up, places_in
from serrate.operations.registration import operation


@implements(np.searchsorted)
@operation
def searchsorted(a: ArrayLike, v: ArrayLike, side: str = "left", sorter: ArrayLike = None) -> Array:
    """Return where each value of ``v``, at any depth, would go in the flat, sorted array ``a``.

    ``side`` says whether a value goes before or after its equals. ``sorter`` holds the positions
    that sort ``a``, if it is not sorted. A lazy ``a`` passes through one task.

    >>> sr.searchsorted([10, 20, 30], sr.Array([[5, 20], [], [25, None]])).to_list()
    [[0, 1], [], [2, None]]
    """
    if side not in ("left", "right"):
        raise ValueError(f"there is no side {side!r}\nPass 'left' or 'right'.")
    table = as_table("a", a)
    if sorter is not None:
        table = as_table("a", Array(table)[Array(sorter)])
    return look_up("searchsorted", v, [table], lambda xp, x, t: places_in(xp, t, x, side))
