"""`sr.angle`."""

from __future__ import annotations

import numpy as np

from serrate.array.array import Array
from serrate.array.dispatch import implements
from serrate.array.operands import ArrayLike
from serrate.backends.nplike import Buffer, NumpyLike
from serrate.operations.elementwise._numbers import map_numbers
from serrate.operations.registration import operation


@implements(np.angle)
@operation
def angle(val: ArrayLike, deg: bool = False) -> Array:
    """Return the angle of each number from the positive real axis, in radians or degrees.

    >>> sr.angle(sr.Array([[1j, -1], [], [2]]), deg=True).to_list()
    [[90.0, 180.0], [], [0.0]]
    """

    def argument(xp: NumpyLike, values: Buffer) -> Buffer:
        is_complex = xp.dtype(values).kind == "c"
        parts = (xp.map("imag", values), xp.map("real", values)) if is_complex else (0, values)
        radians = xp.map("arctan2", *parts)
        return xp.multiply(radians, 180 / np.pi) if deg else radians

    return map_numbers("angle", [val], argument, only_numbers=True)
