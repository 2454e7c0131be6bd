"""`sr.imag`."""

from __future__ import annotations

import numpy as np

from serrate.array.array import Array
from serrate.array.dispatch import implements
from serrate.array.operands import ArrayLike
from serrate.backends.nplike import Buffer, NumpyLike
from serrate.operations.elementwise._numbers import map_numbers
from serrate.operations.registration import operation


@implements(np.imag)
@operation
def imag(val: ArrayLike) -> Array:
    """Return the imaginary part of each number: zero, unless it is complex.

    >>> sr.imag(sr.Array([[1 + 2j], [], [3j]])).to_list()
    [[2.0], [], [3.0]]
    """
    return map_numbers("imag", [val], _imag, only_numbers=True)


def _imag(xp: NumpyLike, values: Buffer) -> Buffer:
    dtype = xp.dtype(values)
    return xp.map("imag", values) if dtype.kind == "c" else xp.zeros(xp.length(values), dtype)
