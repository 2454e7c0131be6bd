"""`sr.real`."""

from __future__ import annotations

import numpy as np

from serrate.array.array import Array
from serrate.array.dispatch import implements
from serrate.array.operands import ArrayLike
from serrate.backends.nplike import Buffer, NumpyLike
from serrate.operations.elementwise._numbers import map_numbers
from serrate.operations.registration import operation


@implements(np.real)
@operation
def real(array: ArrayLike) -> Array:
    """Return the real part of each number.

    >>> sr.real(sr.Array([[1 + 2j], [], [3j]])).to_list()
    [[1.0], [], [0.0]]
    """
    return map_numbers("real", [array], _real, only_numbers=True)


def _real(xp: NumpyLike, values: Buffer) -> Buffer:
    return xp.map("real", values) if xp.dtype(values).kind == "c" else values
