"""`sr.clip`."""

from __future__ import annotations

import numpy as np

from serrate.algorithms.times.units import map_exactly
from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.backends.nplike import Buffer, NumpyLike, Value
from serrate.operations.elementwise._numbers import map_numbers
from serrate.operations.registration import operation


@operation
def clip(array: ArrayLike, min: ArrayLike = None, max: ArrayLike = None) -> Array:
    """Limit each number to a range. Either bound may be an array, or None for no limit.

    >>> sr.clip(sr.Array([[1, 5], [], [9, None]]), 2, 6).to_list()
    [[2, 5], [], [6, None]]
    """
    bounds = {k: x for k, x in (("maximum", min), ("minimum", max)) if x is not None}

    def clipped(xp: NumpyLike, values: Value, *limits: Value) -> Buffer:
        for function, limit in zip(bounds, limits, strict=True):
            if not _out_of_reach(xp, values, function, limit):
                values = map_exactly(xp, function, [values, limit], None)
        return values

    return map_numbers("clip", [array, *bounds.values()], clipped)


def _out_of_reach(xp: NumpyLike, values: Value, function: str, limit: Value) -> bool:
    """A Python int beyond an integer dtype limits nothing, as in NumPy, rather than overflowing."""
    if type(limit) is not int or xp.dtype(values).kind not in "iu":
        return False
    held = np.iinfo(xp.dtype(values))
    return limit < held.min if function == "maximum" else limit > held.max
