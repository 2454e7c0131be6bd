"""The sums behind `Mean` and `WeightedMean` storage.

A bin keeps the sums of its weights, of their squares and of its weighted samples, and its *spread*:
the weighted sum of squared distances from its own mean. The raw sum of squares would be simpler,
since it just adds up, but it loses the variance of samples that lie far from zero, such as times.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from serrate.backends.nplike import Buffer, NumpyLike, Scalar


class Moments(NamedTuple):
    """The four sums of each bin."""

    weights: Buffer
    squared_weights: Buffer
    samples: Buffer
    spread: Buffer

    def means(self, xp: NumpyLike) -> Buffer:
        """Return each bin's mean, which is zero if it has no weight."""
        is_empty = xp.equal(self.weights, 0)
        return xp.where(
            is_empty, 0.0, xp.divide(self.samples, xp.where(is_empty, 1.0, self.weights))
        )

    def variances_of_means(self, xp: NumpyLike, keeps_squares: bool) -> Buffer:
        """Return hist's ``variances``, which are NaN without more than one effective entry."""
        squares = self.squared_weights if keeps_squares else self.weights
        excess = xp.subtract(xp.multiply(self.weights, self.weights), squares)
        is_known = xp.greater(excess, 0) if keeps_squares else xp.greater(self.weights, 1)
        return xp.where(is_known, xp.divide(self.spread, xp.where(is_known, excess, 1.0)), np.nan)


def aligned(xp: NumpyLike, sums: Sequence[Buffer]) -> Moments:
    """Return the results of a fold, each of which has a length of its own, with one length."""
    return Moments(*(xp.slice(x, 0, xp.length(sums[0])) for x in sums))


def of_entries(xp: NumpyLike, weights: Buffer, samples: Buffer) -> Moments:
    """Return the moments that each entry would have in a bin of its own."""
    spread = xp.zeros(xp.length(weights), float)
    return Moments(weights, xp.multiply(weights, weights), xp.multiply(weights, samples), spread)


def merged(xp: NumpyLike, index: Buffer, parts: Sequence[Buffer], length: Scalar) -> Moments:
    """Return the moments of ``length`` bins, from those of parts and the bin of each part."""
    own = Moments(*parts)
    whole = Moments(*(xp.bincount(index, x, length) for x in own))
    mean = xp.take(whole.means(xp), index)
    shift = xp.subtract(own.means(xp), mean)
    # Where weights cancel, a part has no mean, and its spread was taken about zero.
    moved = xp.where(
        xp.equal(own.weights, 0),
        xp.multiply(xp.multiply(own.samples, mean), -2.0),
        xp.multiply(own.weights, xp.multiply(shift, shift)),
    )
    return whole._replace(spread=xp.add(whole.spread, xp.bincount(index, moved, length)))
