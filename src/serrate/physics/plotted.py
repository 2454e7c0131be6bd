"""The variables that a cutflow plots, each with its axis."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from dask.base import is_dask_collection

import serrate.namespace as sr
from serrate.physics._per_event import known_length, require_length

_BINS = 20
_MARGIN = 1e-6
"""How far coffea's default range reaches beyond the values."""


class Variable(NamedTuple):
    """Values, or lists of them, for each event, and the axis to histogram them on."""

    values: Any
    axis: Any


def variables(
    named: Mapping[str, Any], events: Any, axes: Sequence[Any] | None, *binning: Any
) -> list[Variable]:
    """Return variables on the given axes, or on those that `Cutflow.plot_vars`'s lists describe."""
    lists = [[None] * len(named) if x is None else list(x) for x in (axes, *binning)]
    if any(len(options) != len(named) for options in lists):
        raise ValueError(
            f"there are {len(named)} variables, but a list of options has another length\n"
            "Give axes, bins, start, stop, edges and transform an item, or None, for each."
        )
    found = []
    for (name, given), axis, *options in zip(named.items(), *lists, strict=True):
        values = sr.Array(given)
        require_length(values, known_length(events), f"the variable {name!r}")
        found.append(Variable(values, _axis(name, values, *options) if axis is None else axis))
    return found


def _axis(
    name: str, values: Any, bins: int | None, start: Any, stop: Any, edges: Any, transform: Any
) -> Any:
    from serrate import hist  # Slow to import, and most cutflows are only printed.

    if edges is not None:
        return hist.axis.Variable(edges, name=name)
    if start is None or stop is None:
        low, high = _range(name, values)
        start, stop = low if start is None else start, high if stop is None else stop
    bins = _BINS if bins is None else bins
    return hist.axis.Regular(bins, start, stop, name=name, transform=transform)


def _range(name: str, values: Any) -> tuple[float, float]:
    """Return limits that hold all the finite values."""
    if is_dask_collection(values):
        raise ValueError(
            f"the range of {name!r} is not known until it is computed\n"
            "Pass start= and stop=, edges= or axes=."
        )
    numbers = np.asarray(sr.flatten(values, axis=None), np.float64)
    numbers = numbers[np.isfinite(numbers)]
    if not numbers.size:
        return 0.0, 1.0
    low, high = float(numbers.min()), float(numbers.max())
    # The upper edge is not in the last bin, and a large value would absorb the margin.
    return low - _MARGIN, high + max(_MARGIN, 1e-12 * max(abs(low), abs(high)))
