"""`sr.median`."""

from __future__ import annotations

from serrate.algorithms.reduce.quantiles import Quantiles
from serrate.algorithms.reduce.several_axes import Axes
from serrate.algorithms.structure.fields import get_field
from serrate.array.array import Array, wrap
from serrate.array.operands import ArrayLike
from serrate.operations.reducers._reduction import reduced, reducer


@reducer
def median(
    array: ArrayLike, axis: Axes = None, *, keepdims: bool = False, mask_identity: bool = False
) -> Array:
    """Return the exact median, along some axes or over the whole array.

    Missing values are skipped, and any NaN or NaT is the result. No values give NaN, or None with
    ``mask_identity``.

    >>> sr.median(sr.Array([[3, 1, 2], [], [4, None, 7]]), axis=1).to_list()
    [2.0, nan, 5.5]
    """
    how = Quantiles("median", (0.5,), "mean", mask_identity)
    tuples, is_item = reduced(array, how, axis, keepdims)
    return wrap(get_field(tuples, "0"), is_item)
