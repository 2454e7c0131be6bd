"""`sr.smooth_cut`."""

from __future__ import annotations

import numbers

from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.backends.nplike import Buffer, NumpyLike, Value
from serrate.operations.elementwise._numbers import map_numbers


def smooth_cut(array: ArrayLike, threshold: ArrayLike, width: ArrayLike) -> Array:
    """Return a weight that stands for ``array > threshold``, and has a slope.

    It is the logistic function of ``(array - threshold) / width``: one half at the threshold, and
    0.95 three widths above it. For ``array < threshold``, swap the two. Multiply weights to join
    cuts. Any argument may depend on parameters.

    >>> sr.smooth_cut(sr.Array([[0.0, 30.0], [], [1000.0]]), 30, width=0.01).to_list()
    [[0.0, 0.5], [], [1.0]]
    """
    if isinstance(width, numbers.Real) and not float(width) > 0:
        raise ValueError(f"the width of a cut cannot be {width}\nPass a positive number.")
    return map_numbers("smooth_cut", [array, threshold, width], _logistic)


def _logistic(xp: NumpyLike, values: Value, threshold: Value, width: Value) -> Buffer:
    # In floating point first, since unsigned integers would wrap.
    below = xp.subtract(threshold, xp.multiply(values, 1.0))
    return xp.divide(1, xp.add(1, xp.map("exp", xp.divide(below, width))))
