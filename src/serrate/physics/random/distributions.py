"""From random words to distributions. The numbers that given keys produce never change."""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

import serrate.namespace as sr
from serrate.physics._search import rank
from serrate.physics._values import Value, as_value, converted, is_array, kind_of, where
from serrate.physics.random.philox import hashed

_UNIFORM, _NORMAL, _POISSON = range(3)
_LARGE_MEAN = 32.0
_MAX_SMALL_COUNT = 90  # A mean below the large ones exceeds this less often than once in 1e16.
_MAX_MEAN = 1e15


def uniform(*keys: Any, low: Any = 0.0, high: Any = 1.0, seed: int = 0) -> Any:
    """Return float64 numbers spread evenly from ``low`` to ``high``; by default, never 0 or 1.

    >>> print(sr.physics.random.uniform(sr.Array([[1, 2], [], [3]]), seed=7).type)
    3 * var * float64
    """
    fraction, _ = _fractions(_UNIFORM, keys, seed)
    low, high = _real(low), _real(high)
    return low + (high - low) * fraction


def normal(*keys: Any, loc: Any = 0.0, scale: Any = 1.0, seed: int = 0) -> Any:
    """Return float64 numbers from a Gaussian with mean ``loc`` and standard deviation ``scale``.

    >>> numbers = sr.physics.random.normal(sr.Array(np.arange(10_000)), loc=5)
    >>> round(float(sr.mean(numbers)), 1)
    5.0
    """
    return _real(loc) + _real(scale) * _gaussian(*_fractions(_NORMAL, keys, seed))


def poisson(*keys: Any, lam: Any = 1.0, seed: int = 0) -> Any:
    """Return int64 counts from a Poisson distribution with mean ``lam``, from 0 to 1e15.

    Below a mean of 32 the distribution is exact. From there on, an asymptotic series gives
    cumulative probabilities to within 1e-5.

    >>> numbers = sr.physics.random.poisson(sr.Array(np.arange(10_000)), lam=3)
    >>> round(float(sr.mean(numbers)), 1)
    3.0
    """
    fractions, mean = _fractions(_POISSON, keys, seed), _real(lam)
    valid = (mean >= 0) & (mean <= _MAX_MEAN)
    problem, remedy = "a Poisson distribution cannot have the mean {}", "Pass one from 0 to 1e15."
    if is_array(mean):
        mean = sr.require(mean, valid, problem, mean, remedy=remedy)
        small = sum(fractions[0] >= total for total in _cumulative(mean))
    elif valid:
        small = rank(np.array(list(_cumulative(mean))), fractions[0])
    else:
        raise ValueError(f"{problem.format(mean)}\n{remedy}")
    large = _large_count(np.maximum(mean, _LARGE_MEAN), _gaussian(*fractions))
    return where(mean < _LARGE_MEAN, small, large)


def _cumulative(mean: Value) -> Iterator[Value]:
    """Return the probabilities of at most 0, 1, 2, ... counts."""
    counts = range(1, _MAX_SMALL_COUNT)
    terms = itertools.accumulate(
        counts, lambda term, k: term * (mean * (1 / k)), initial=np.exp(-mean)
    )
    return itertools.accumulate(terms)


def _large_count(mean: Value, w: Value) -> Value:
    """The quantile for a Gaussian one, by the series of Giles, ACM TOMS 42, 7 (2016)."""
    root, square = np.sqrt(mean), w * w
    third = (-8 / 405 + square * (7 / 810 + square / 270)) / mean
    shift = root * w + (1 / 3 + square / 6) - w * (1 / 36 + square / 72) / root + third
    return converted(np.maximum(np.floor(mean + shift), 0), np.int64)


def _gaussian(first: Value, second: Value) -> Value:
    """The Box-Muller transform."""
    return np.sqrt(-2 * np.log(first)) * np.cos(math.tau * second)


def _fractions(distribution: int, keys: Sequence[Any], seed: int) -> tuple[Value, Value]:
    """Return two independent numbers strictly between 0 and 1, of 52 random bits each."""
    if not keys:
        raise TypeError("random numbers need keys\nPass some, such as events.run and events.event.")
    numbers = [distribution, len(keys), *map(_key, keys)]
    a, b, c, d = hashed(operator.index(seed), numbers)
    first, second = (a << 20) | (b >> 12), (c << 20) | (d >> 12)
    return (first + 0.5) * 2.0**-52, (second + 0.5) * 2.0**-52


def _key(given: Any) -> Value:
    key = as_value(given)
    if (kind := kind_of(key)) != "int":
        raise TypeError(
            f"a key for random numbers must be an integer, but got {kind}\n"
            "Use identifiers, such as events.event and sr.local_index(jets); name other arguments."
        )
    return converted(key, np.uint64) if is_array(key) else key


def _real(given: Any) -> Value:
    return converted(as_value(given), np.float64)
