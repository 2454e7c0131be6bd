"""`sr.softmax`."""

from __future__ import annotations

from typing import Any

import numpy as np

from serrate.algorithms.broadcast.descend import resolve_axis
from serrate.array.array import Array
from serrate.array.operands import ArrayLike, to_layout
from serrate.backends.nplike import Buffer, NumpyLike
from serrate.ir.functions import signature
from serrate.operations.elementwise._numbers import map_numbers
from serrate.operations.reducers.max import max
from serrate.operations.reducers.sum import sum
from serrate.operations.registration import operation


@operation
def softmax(
    x: ArrayLike, axis: int | None = -1, *, keepdims: bool = False, mask_identity: bool = False
) -> Array:
    """Return ``exp(x)`` divided by its sum in each innermost list. Large values do not overflow.

    With ``mask_identity``, and without ``keepdims``, a list with no values becomes None.

    >>> sr.softmax(sr.Array([[1000, 1000], [], [3]])).to_list()
    [[0.5, 0.5], [], [1.0]]
    """
    layout = to_layout(x)
    if axis is None:
        raise ValueError("softmax needs an axis\nPass axis=-1.")
    if resolve_axis(layout.type, axis) != resolve_axis(layout.type, -1):
        raise NotImplementedError(f"softmax is not defined at axis={axis}\nPass axis=-1.")
    values = map_numbers("softmax", [Array(layout)], _inexact)
    peak = max(values, -1, keepdims=True, mask_identity=False)
    powers: Any = np.exp(values - map_numbers("softmax", [peak], _finite))
    mask_identity = mask_identity and (keepdims or layout.type.ndim > 1)
    # Arrays with no ragged axis broadcast from their last axis, so their sums must keep that axis.
    keepdims = keepdims or not mask_identity or None not in layout.type.shape
    result: Array = powers / sum(powers, -1, keepdims=keepdims, mask_identity=mask_identity)
    return result


def _inexact(xp: NumpyLike, values: Buffer) -> Buffer:
    return xp.astype(values, signature("exp", (xp.dtype(values),))[-1])


def _finite(xp: NumpyLike, values: Buffer) -> Buffer:
    return xp.where(xp.map("isfinite", values), values, 0)
