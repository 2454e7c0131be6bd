"""`sr.smooth_fill`."""

from __future__ import annotations

import math
import numbers
from typing import TYPE_CHECKING, Any

import numpy as np

from serrate.array.array import Array
from serrate.array.operands import ArrayLike, as_operand
from serrate.operations.elementwise.clip import clip
from serrate.operations.elementwise.searchsorted import searchsorted
from serrate.operations.elementwise.take import take
from serrate.operations.elementwise.where import where
from serrate.operations.structure.broadcast_arrays import broadcast_arrays
from serrate.operations.structure.values_astype import values_astype

if TYPE_CHECKING:
    from serrate.hist import Hist

_REACH = 3
"""The half-width of the triweight kernel, in standard deviations."""


def smooth_fill(
    histogram: Hist,
    values: ArrayLike,
    /,
    *,
    bandwidth: float,
    weight: ArrayLike | None = None,
    **others: ArrayLike,
) -> Hist:
    """Fill a histogram with entries that are spread over nearby bins, and return it.

    The contents then have a slope with respect to the values. Each bin gets the part of a
    triweight kernel that lies in it, so the flow bins complete each entry's weight. The work
    grows with the number of bins that one kernel covers.

    Args:
        histogram: An ``sr.hist.Hist`` with `Double` or `Weight` storage.
        values: An array for the axis to smooth, which is a `Regular` or `Variable` one.
        bandwidth: The kernel's standard deviation, a plain number. It ends at three of these.
        weight: An array or a number, as for `Hist.fill`.
        **others: The values of every other axis, by name. These are not smoothed.

    >>> h = sr.hist.Hist.new.Reg(3, 0, 3).Double()
    >>> sr.smooth_fill(h, sr.Array([[1.0], [], [2.5]]), bandwidth=0.1).values().to_list()
    [0.5, 0.5, 1.0]
    """
    if not (isinstance(bandwidth, numbers.Real) and 0 < bandwidth < math.inf):
        raise ValueError(f"the bandwidth cannot be {bandwidth!r}\nPass a plain positive number.")
    position = _smoothed_axis(histogram, others)
    edges, reach = histogram.axes[position].edges, _REACH * bandwidth
    centres = np.concatenate([[-np.inf], (edges[:-1] + edges[1:]) / 2, [np.inf]])
    covered = np.searchsorted(edges, edges + 2 * reach, side="right") - np.arange(len(edges))

    values = values_astype(Array(values), np.float64)
    if weight is not None and not as_operand(weight)[1]:
        values, weight = broadcast_arrays(values, weight, right_broadcast=False)
    first, below = searchsorted(edges, values - reach, side="right"), 0.0
    for step in range(covered.max() + 1):
        place = first + step
        upper = take(edges, place, mode="clip")
        so_far = where(place < len(edges), _kernel_below((upper - values) / reach), 1.0)
        fraction, below = so_far - below, so_far
        columns = [others.get(axis.name) for axis in histogram.axes]
        columns[position] = take(centres, place, mode="clip")
        histogram.fill(*columns, weight=fraction if weight is None else fraction * weight)
    return histogram


def _kernel_below(distance: Any) -> Any:
    """Return the integral of 35/32 (1 - u²)³ from -1 to a distance."""
    u = clip(distance, -1.0, 1.0)
    square = u * u
    return 0.5 + u * (35 + square * (square * (21 - 5 * square) - 35)) / 32


def _smoothed_axis(histogram: Hist, others: dict[str, Any]) -> int:
    from serrate.hist import Hist, axis

    if not isinstance(histogram, Hist):
        raise TypeError(
            f"expected a histogram of Serrate's, but got {type(histogram).__name__}\n"
            "Make one with sr.hist.Hist."
        )
    names = [each.name for each in histogram.axes]
    left = [position for position, name in enumerate(names) if name not in others]
    if len(left) != 1 or len(others) != len(names) - 1:
        raise TypeError(
            f"cannot fill the axes {names} with one smoothed array and {list(others)} by name\n"
            "Name every axis but the one to smooth."
        )
    chosen = histogram.axes[left[0]]
    is_plain = isinstance(chosen, axis.Regular | axis.Variable) and not chosen.traits.circular
    if not is_plain or histogram._storage.is_vector:
        raise TypeError(
            f"cannot smooth along {chosen!r} of {histogram!r}\n"
            "Use a Regular or Variable axis that is not circular, and Double or Weight storage."
        )
    return left[0]
