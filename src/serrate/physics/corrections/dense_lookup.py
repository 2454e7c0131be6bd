"""`sr.physics.dense_lookup`."""

from __future__ import annotations

from typing import Any

import numpy as np

from serrate.physics._search import rank
from serrate.physics._values import Value, as_value, broadcast, column, kind_of, shaped_like


class dense_lookup:  # noqa: N801  coffea's name.
    """A table of values in bins. Call it with an array for each axis, at any depth.

    A bin includes its lower edge. A value outside an axis counts as in its nearest bin, and NaN as
    in the last. Along an axis with one value more than it has bins, the last value is the overflow
    bin. With two more, the first is the underflow bin.

    Args:
        values: An array with a dimension for each axis; or a ``hist.Hist``, or a ROOT histogram
            from uproot, which has its own edges.
        dims: The rising edges of the one axis, or a sequence of them for each axis.

    >>> lookup = sr.physics.dense_lookup([[1.0, 2.0], [3.0, 4.0]], ([0, 1.5, 2.5], [20, 50, 200]))
    >>> lookup(sr.Array([[0.3, 2.0], []]), sr.Array([[60.0, 10.0], []])).to_list()
    [[2.0, 3.0], []]
    """

    def __init__(self, values: Any, dims: Any = None) -> None:
        if dims is None:
            values, *dims = _table_of(values)
        elif len(dims) and np.ndim(dims[0]) == 0:
            dims = [dims]
        self._values = np.array(values)
        self._edges = [np.array(edges) for edges in dims]
        bins = tuple(len(edges) - 1 for edges in self._edges)
        if self._values.dtype.kind not in "biuf":
            raise TypeError(f"cannot look up values of dtype {self._values.dtype}\nPass numbers.")
        extra = [size - count for size, count in zip(self._values.shape, bins, strict=False)]
        if self._values.ndim != len(bins) or not bins or min(bins) < 1 or {*extra} - {0, 1, 2}:
            raise ValueError(
                f"the values have shape {self._values.shape}, but the edges make {bins} bins\n"
                "Give each axis at least one bin and a value for each, with or without flow bins."
            )
        for axis, edges in enumerate(self._edges):
            if not (edges[:-1] < edges[1:]).all():
                raise ValueError(f"the edges of axis {axis} do not rise\nSort them and the values.")
        # An outer edge parts two values only if a flow bin lies beyond it.
        self._edges = [
            edges[int(more < 2) : len(edges) - int(more < 1)]
            for edges, more in zip(self._edges, extra, strict=True)
        ]

    def __call__(self, *args: Any) -> Any:
        """Return the value of each item's bin."""
        values = [as_value(argument) for argument in args]
        kinds = [kind_of(value) for value in values]
        if len(values) != len(self._edges) or not set(kinds) <= {"real", "int"}:
            raise TypeError(
                f"the lookup takes {len(self._edges)} numbers, but got ({', '.join(kinds)})\n"
                "Pass a number, or an array of them, for each axis."
            )
        values = broadcast(values)
        cell: Value = 0
        for edges, value in zip(self._edges, values, strict=True):
            cell = cell * (len(edges) + 1) + rank(edges, value)
        return shaped_like(column(self._values.ravel(), cell), values)

    def __repr__(self) -> str:
        return f"<dense_lookup of {' x '.join(map(str, self._values.shape))} bins>"


def _table_of(histogram: Any) -> Any:
    if not hasattr(histogram, "axes") or not hasattr(histogram, "to_numpy"):
        raise TypeError("the lookup has values, but no edges\nPass edges too, or a histogram.")
    _, *dims = histogram.to_numpy()
    for position, (axis, edges) in enumerate(zip(histogram.axes, dims, strict=True)):
        if axis.traits.discrete and list(axis) != edges[:-1].tolist():
            raise TypeError(
                f"axis {position} of the histogram holds categories, not bins\n"
                "Select one category first, as in histogram[{'name': 'category'}]."
            )
    return histogram.values(), *dims
