"""Distances between the vectors of two lists."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

import serrate.namespace as sr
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

    With ``axis=None`` the two are broadcast instead. ``return_combinations`` adds the pairs.
    """
    pairs: tuple[Any, ...] = (self, other)
    if axis is not None:
        pairs = sr.unzip(sr.cartesian([self, other], axis=axis, nested=True))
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
    inner = other.ndim - 1 if axis is None else axis % self.ndim + 1
    best = sr.argmin(distances, axis=inner, keepdims=True)
    closest, distance = (sr.firsts(x[best], axis=inner) for x in (candidates, distances))
    if threshold is not None:
        closest = sr.mask(closest, distance <= threshold)
    return (closest, distance) if return_metric else closest
