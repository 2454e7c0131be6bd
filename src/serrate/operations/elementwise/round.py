"""`sr.round`."""

from __future__ import annotations

import numpy as np

from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.backends.nplike import Buffer, NumpyLike
from serrate.operations.elementwise._numbers import by_parts, map_numbers
from serrate.operations.registration import operation


@operation
def round(array: ArrayLike, decimals: int = 0) -> Array:
    """Round each number to some decimal places, or before the point if those are negative.

    Halves go to the even neighbour.

    >>> sr.round(sr.Array([[0.25, 1.77], [], [None]]), 1).to_list()
    [[0.2, 1.8], [], [None]]
    """

    def rounded(xp: NumpyLike, values: Buffer) -> Buffer:
        dtype = np.round(np.empty(0, xp.dtype(values)), decimals).dtype
        if dtype.kind in "biu" and decimals >= 0:
            return values
        return xp.astype(by_parts(xp, values, lambda part: _to_places(xp, part, decimals)), dtype)

    return map_numbers("round", [array], rounded, only_numbers=True)


def _to_places(xp: NumpyLike, values: Buffer, decimals: int) -> Buffer:
    if decimals == 0:
        return xp.map("rint", values)
    scale = float(f"1e{abs(decimals)}")
    there, back = (xp.multiply, xp.divide) if decimals > 0 else (xp.divide, xp.multiply)
    return back(xp.map("rint", there(values, scale)), scale)
