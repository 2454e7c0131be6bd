"""Finding the bins of values."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from serrate.physics._values import Value, column, converted, is_array, where
from serrate.physics.vectors.precision import dtype_of

_MAX_CELLS = 1 << 14


def rank(edges: NDArray[Any], value: Value) -> Value:
    """Return how many of some rising edges are at or below a value. NaN is above them all."""
    if is_array(value) and edges.dtype.kind == "f" and len(edges) > 1:
        wide = edges.astype(np.float64)
        with np.errstate(all="ignore"):
            scale = 2.0 ** np.ceil(-np.log2(np.diff(wide).min()))
            fits = (wide[-1] - wide[0]) * scale < _MAX_CELLS
        if fits and (np.diff(_cells(wide, scale, wide)) > 0).all():
            return _rank_by_cells(wide, scale, converted(value, np.float64))
    if is_array(value) and edges.dtype.kind == "i" and len(edges) and dtype_of(value).kind == "i":
        low, high = int(edges[0]) - 1, int(edges[-1])
        if high - low < _MAX_CELLS and low >= np.iinfo(np.int64).min:
            # Few integers lie between the edges, so a table can have the answer for each.
            numbers = np.arange(high - low + 1) + low
            inside = np.maximum(np.minimum(converted(value, np.int64), high), low)
            return column(np.searchsorted(edges, numbers, side="right"), inside - low)
    return np.searchsorted(edges, value, side="right")


def _rank_by_cells(edges: NDArray[np.float64], scale: float, value: Value) -> Value:
    """Find `rank` with no bisection, by cutting the range into equal cells of at most one edge.

    A table gives the number of edges before a value's cell, and one comparison settles the rest.
    """
    marked = _cells(edges, scale, edges)
    before = np.searchsorted(marked, np.arange(marked[-1] + 1)).astype(np.int16)
    inside = np.maximum(where(value < edges[-1], value, edges[-1]), edges[0])
    found = converted(column(before, _cells(edges, scale, inside)), np.int64)
    return found + ~(value < column(edges, found))


def _cells(edges: NDArray[np.float64], scale: float, value: Value) -> Value:
    """Return each value's cell. Rounding keeps order, so no value skips an edge's cell."""
    return converted((value - edges[0]) * scale, np.int64)
