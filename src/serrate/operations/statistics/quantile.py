"""`sr.quantile`."""

from __future__ import annotations

from typing import Any

import numpy as np

from serrate.algorithms.merge import join
from serrate.algorithms.reduce.quantiles import METHODS, Quantiles
from serrate.algorithms.reduce.several_axes import Axes
from serrate.algorithms.rows.gather import gather_rows
from serrate.algorithms.structure.fields import get_field
from serrate.array.array import Array, wrap
from serrate.array.operands import ArrayLike
from serrate.layouts.layout import lists_of, with_shape
from serrate.layouts.segments import Segments
from serrate.operations.reducers._reduction import reduced, reducer


@reducer
def quantile(
    array: ArrayLike,
    q: Any,
    axis: Axes = None,
    *,
    method: str = "linear",
    keepdims: bool = False,
    mask_identity: bool = False,
) -> Array:
    """Return the exact quantile, along some axes or over the whole array.

    Missing values are skipped, and any NaN or NaT is the result. No values give NaN, or None with
    ``mask_identity`` or if the result is an integer. Lazy quantiles of one array that are computed
    together share one sort.

    Args:
        array: Real numbers, times or durations.
        q: A fraction from 0 to 1. A list of them adds a first axis, as in NumPy, and so the result
            is one partition.
        axis: The axes to reduce; by default, all.
        method: What to give between two values, as in NumPy: ``"linear"``, ``"midpoint"``,
            ``"lower"``, ``"higher"`` or ``"nearest"``.
        keepdims: Whether the reduced axes stay, with one item each.
        mask_identity: Whether no values give None.

    >>> sr.quantile(sr.Array([[4, 1, 2, None, 3], [], [7]]), 0.25, axis=1).to_list()
    [1.75, nan, 7.0]
    """
    if method not in METHODS:
        known = ", ".join(map(repr, METHODS))
        raise ValueError(f"there is no quantile method {method!r}\nUse one of: {known}.")
    fractions = np.asarray(q, float)
    if not (fractions.size and np.all((fractions >= 0) & (fractions <= 1))):
        raise ValueError(
            f"cannot take the quantile {fractions.tolist()}\n"
            "Pass fractions from 0 to 1, or to np.percentile numbers from 0 to 100."
        )
    how = Quantiles("quantile", tuple(fractions.ravel().tolist()), method, mask_identity)
    tuples, is_item = reduced(array, how, axis, keepdims)
    results = [get_field(tuples, str(k)) for k in range(fractions.size)]
    if not fractions.ndim:
        return wrap(results[0], is_item)
    rows = join([*map(gather_rows, results)])
    if not is_item:
        xp, size = rows.xp, tuples.xp.total(tuples.length)
        rows = lists_of(Segments.repeated(xp, fractions.size, size), rows, xp.known(size))
    return wrap(with_shape(rows, fractions.shape))
