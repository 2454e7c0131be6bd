"""`sr.nan_to_num`."""

from __future__ import annotations

import numpy as np

from serrate.array.array import Array
from serrate.array.dispatch import implements
from serrate.array.operands import ArrayLike
from serrate.backends.nplike import Buffer, NumpyLike, Value
from serrate.operations.elementwise._numbers import by_parts, map_numbers
from serrate.operations.registration import operation


@implements(np.nan_to_num)
@operation
def nan_to_num(
    array: ArrayLike,
    copy: bool = True,
    nan: ArrayLike = 0.0,
    posinf: ArrayLike = None,
    neginf: ArrayLike = None,
) -> Array:
    """Replace NaN and infinities, by default with zero and the largest finite numbers.

    A replacement may be an array. ``copy`` has no effect: arrays never change.

    >>> sr.nan_to_num(sr.Array([[1.5, np.nan], [], [np.inf]]), posinf=99).to_list()
    [[1.5, 0.0], [], [99.0]]
    """
    given = {k: x for k, x in enumerate([nan, posinf, neginf]) if x is not None}

    def finite(xp: NumpyLike, values: Buffer, *replacements: Value) -> Buffer:
        if xp.dtype(values).kind not in "fc":
            return values
        limits = np.finfo(xp.dtype(values))
        chosen = {0: 0, 1: limits.max, 2: limits.min} | dict(zip(given, replacements, strict=True))

        def replaced(part: Buffer) -> Buffer:
            tests = xp.map("isnan", part), xp.equal(part, np.inf), xp.equal(part, -np.inf)
            for test, replacement in zip(tests, chosen.values(), strict=True):
                part = xp.where(test, xp.astype(replacement, limits.dtype), part)
            return part

        return by_parts(xp, values, replaced)

    return map_numbers("nan_to_num", [array, *given.values()], finite, only_numbers=True)
