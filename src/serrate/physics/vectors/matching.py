"""Distances between the vectors of two lists."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

import serrate.namespace as sr
from serrate.physics.vectors.algebra import require
from serrate.physics.vectors.stored import Vectors

Metric: TypeAlias = Callable[[Vectors, Vectors], Any]


def delta_r(first: Vectors, second: Vectors) -> Any:
    """The usual metric."""
    return first.deltaR(second)


def metric_table(
    self: Vectors,
    other: Vectors,
    axis: int | None = 1,
    metric: Metric = delta_r,
    return_combinations: bool = False,
) -> Any:
    """Return, for each vector, a list of its distances to the ``other`` vectors along an axis.

    A side with no lists along that axis, such as one muon an event, adds no level to the table.
    With ``axis=None`` the two are broadcast instead. ``return_combinations`` adds the pairs.
    """
    pairs: tuple[Any, ...] = (self, other)
    if axis is not None:
        axis = _from_the_top(axis, self, other)
        if axis < min(map(_ndim, pairs)):
            pairs = sr.unzip(sr.cartesian([self, other], axis=axis, nested=True))
        elif return_combinations:
            pairs = _broadcast(self, other)
    distances = metric(*pairs)
    return (distances, pairs) if return_combinations else distances


def nearest(
    self: Vectors,
    other: Vectors,
    axis: int | None = 1,
    metric: Metric = delta_r,
    return_metric: bool = False,
    threshold: float | None = None,
) -> Any:
    """Return the closest of the ``other`` vectors to each, or None if none is within ``threshold``.

    ``return_metric`` adds the distance to the closest, whether or not it is within the threshold.
    """
    distances, (_, candidates) = metric_table(self, other, axis, metric, return_combinations=True)
    if axis is not None:
        axis = _from_the_top(axis, self, other)
    if axis is not None and axis >= _ndim(other) and _ndim(other) <= _ndim(self):
        closest, distance = candidates, distances  # Each has only one to choose from.
    else:
        inner = _ndim(other) - 1
        if axis is not None and axis < _ndim(other):
            inner = axis + (axis < _ndim(self))
        best = sr.argmin(distances, axis=inner, keepdims=True)
        closest, distance = (sr.firsts(x[best], axis=inner) for x in (candidates, distances))
    if threshold is not None:
        closest = sr.mask(closest, distance <= threshold)
    return (closest, distance) if return_metric else closest


def _ndim(vectors: Vectors) -> int:
    return vectors.ndim if isinstance(vectors, sr.Array) else 0


def _from_the_top(axis: int, self: Vectors, other: Vectors) -> int:
    """Return an axis as counted from the rows. Axis 1 is allowed for one object an event."""
    require(other, 2, "matching")
    ndim = max(_ndim(self), _ndim(other))
    if not -ndim <= axis < max(ndim, 2):
        raise np.exceptions.AxisError(
            f"axis {axis} is out of range for vectors of {ndim} levels\n"
            "Pass axis=1 to match within each event."
        )
    return axis + ndim if axis < 0 else axis


def _broadcast(self: Vectors, other: Vectors) -> tuple[Any, ...]:
    """Return both sides at the depth of the deeper, without looking into their fields."""
    depth = max(_ndim(self), _ndim(other))
    return sr.unzip(sr.zip([self, other], depth_limit=depth)) if depth else (self, other)
