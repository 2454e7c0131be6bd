"""Finding the bins of real numbers, with the same rounding at every edge as boost-histogram.

A `Rule` maps float64 values to bins. It gives -1 for underflow, and the number of bins for overflow
and for NaN.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from hist.axis import Regular, Variable
from numpy.typing import NDArray

from serrate.backends.cpu.nplike import NUMPY
from serrate.backends.nplike import Buffer, NumpyLike
from serrate.ir.functions import FLOAT, INDEX

Rule: TypeAlias = Callable[[NumpyLike, Buffer], Buffer]

_UNIT_SPACED = 2.0**52
"""From here to twice as much, consecutive floats are consecutive integers, as are their bits."""
_UNIT_SPACED_BITS = int(np.float64(_UNIT_SPACED).view(INDEX))


def regular_rule(axis: Regular) -> Rule:
    """Return the rule of a regular axis."""
    if axis.transform is not None:
        return functools.partial(_by_table, *_bin_table(axis), axis.size)
    start, traits = float(axis.value(0)), axis.traits
    width = float(axis.value(axis.size)) - start

    def rule(width: float) -> Rule:
        if traits.circular:
            return functools.partial(_circular, start, width, axis.size)
        return functools.partial(_linear, start, width, axis.size, not traits.overflow)

    # The axis holds its width but reports start + width. Subtracting gives the width back, except
    # that a power of two may come out one float short. The axis's own answers settle that.
    wider = math.nextafter(width, 2 * width)
    if abs(math.frexp(wider)[0]) == 0.5:
        probes = np.concatenate([np.nextafter(axis.edges, to) for to in (-np.inf, np.inf)])
        probes = np.concatenate([axis.edges, probes])
        if np.array_equal(rule(wider)(NUMPY, probes), _bins(axis, probes)):
            return rule(wider)
    return rule(width)


def variable_rule(axis: Variable) -> Rule:
    """Return the rule of an axis with listed edges."""
    edges = np.array(axis.edges, FLOAT)
    if not axis.traits.overflow:
        # With no overflow bin, the last bin includes its upper edge.
        edges[-1] = np.nextafter(edges[-1], np.inf)
    return functools.partial(_between_edges, edges, axis.traits.circular)


def _linear(
    start: float, width: float, size: int, closed: bool, xp: NumpyLike, x: Buffer
) -> Buffer:
    z = xp.divide(xp.subtract(x, start), width)
    inside = xp.where(xp.less(z, 0), -1, _whole_part(xp, xp.multiply(z, size)))
    index = xp.where(xp.less(z, 1), inside, size)
    return xp.where(xp.equal(z, 1), size - 1, index) if closed else index


def _circular(start: float, width: float, size: int, xp: NumpyLike, x: Buffer) -> Buffer:
    z = xp.divide(xp.subtract(x, start), width)
    inside = _whole_part(xp, xp.multiply(xp.subtract(z, xp.map("floor", z)), size))
    return xp.where(xp.map("isfinite", z), inside, size)


def _whole_part(xp: NumpyLike, x: Buffer) -> Buffer:
    """Cast floats from 0 to 2**52 to integers. Before AVX-512, a plain cast does not vectorise."""
    bits = xp.bitcast(xp.add(xp.map("floor", x), _UNIT_SPACED), INDEX)
    return xp.subtract(bits, _UNIT_SPACED_BITS)


def _between_edges(edges: NDArray[Any], circular: bool, xp: NumpyLike, x: Buffer) -> Buffer:
    if circular:
        start, width = edges[0], edges[-1] - edges[0]
        turns = xp.map("floor", xp.divide(xp.subtract(x, start), width))
        x = xp.subtract(x, xp.multiply(turns, width))
    return xp.subtract(xp.searchsorted(xp.constant(edges), x, "right"), 1)


def _by_table(
    starts: NDArray[Any], bins: NDArray[Any], size: int, xp: NumpyLike, x: Buffer
) -> Buffer:
    index = xp.take(xp.constant(bins), _between_edges(starts, False, xp, x))
    return xp.where(xp.map("isnan", x), size, index)


def _bin_table(axis: Regular) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return the smallest float of each range of floats that share a bin, and that range's bin.

    Applying the transform to the values would put some on the wrong side of an edge, since no two
    maths libraries round a logarithm alike. So the axis itself is bisected, to the last bit.
    """

    def bin_of(ranks: NDArray[Any]) -> NDArray[Any]:
        return _bins(axis, _unrank(ranks))

    limits = np.array([np.finfo(FLOAT).smallest_subnormal, np.finfo(FLOAT).max, np.inf])
    inner = np.concatenate([axis.edges, axis.centers, limits, [0.0]])
    seeds = np.unique(_rank(np.concatenate([inner, -inner])))
    low, high, found = seeds[:-1], seeds[1:], [seeds[:1]]
    while len(low):
        changes = bin_of(low) != bin_of(high)
        adjacent = low + 1 == high
        found.append(high[changes & adjacent])
        low, high = low[changes & ~adjacent], high[changes & ~adjacent]
        middle = low + (high - low) // 2
        low, high = np.concatenate([low, middle]), np.concatenate([middle, high])
    starts = np.sort(np.concatenate(found))
    return _unrank(starts), bin_of(starts)


def _bins(axis: Any, x: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(axis.index(x), INDEX)


def _rank(x: NDArray[Any]) -> NDArray[Any]:
    """Number floats in order, so that neighbours differ by one."""
    magnitude = np.abs(x).view(INDEX)
    return np.asarray(np.where(x < 0, -magnitude, magnitude))


def _unrank(ranks: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(np.copysign(np.abs(ranks).view(FLOAT), ranks))
