"""`sr.isclose`."""

from __future__ import annotations

import numpy as np

from serrate.array.array import Array
from serrate.array.dispatch import implements
from serrate.array.operands import ArrayLike
from serrate.backends.nplike import Buffer, NumpyLike, Value
from serrate.ir.functions import FLOAT
from serrate.operations.elementwise._numbers import map_numbers
from serrate.operations.registration import operation


@implements(np.isclose)
@operation
def isclose(
    a: ArrayLike, b: ArrayLike, rtol: float = 1e-05, atol: float = 1e-08, equal_nan: bool = False
) -> Array:
    """Return where ``abs(a - b) <= atol + rtol * abs(b)``. Infinities are close only if equal.

    >>> sr.isclose(sr.Array([[1.0, 2.0], [], [None]]), 1 + 1e-9).to_list()
    [[True, False], [], [None]]
    """

    def close(xp: NumpyLike, x: Value, y: Value, relative: Value, absolute: Value) -> Buffer:
        if xp.dtype(y).kind in "biu":
            y = float(y) if isinstance(y, int) else xp.astype(y, FLOAT)
        within = xp.less_equal(
            xp.map("absolute", xp.subtract(x, y)),
            xp.add(absolute, xp.multiply(relative, xp.map("absolute", y))),
        )
        result = xp.logical_or(xp.logical_and(within, xp.map("isfinite", y)), xp.equal(x, y))
        if equal_nan:
            return xp.logical_or(result, xp.logical_and(xp.map("isnan", x), xp.map("isnan", y)))
        return result

    return map_numbers("isclose", [a, b, rtol, atol], close)
