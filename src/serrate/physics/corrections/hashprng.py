"""correctionlib's ``hashprng`` numbers: PCG32, seeded with the XXH64 hash of some inputs.

They depend on the bits of floats and on a loop without a bound, so this runs on the host.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Words: TypeAlias = NDArray[Any]
"""Of uint64, whose arithmetic wraps."""
Reals: TypeAlias = NDArray[np.float64]

DISTRIBUTIONS = ("stdflat", "stdnormal", "normal")

_P1, _P2, _P3 = 0x9E3779B185EBCA87, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9
_P4, _P5 = 0x85EBCA77C2B2AE63, 0x27D4EB2F165667C5
_MULTIPLIER, _INCREMENT = 6364136223846793005, 1442695040888963407


def hashprng(*inputs: NDArray[Any], distribution: str) -> Reals:
    """Return one number for each item of some float64 or int64 arrays."""
    state = (_xxh64([x.view(np.uint64) for x in inputs]) + _INCREMENT) * _MULTIPLIER + _INCREMENT
    if distribution == "stdflat":
        return _canonical(state)
    if distribution == "stdnormal":  # As GNU's C++ library draws it.
        return _polar(state, lambda state: 2 * _canonical(state) - 1, kept=1)
    return _polar(state, lambda state: _advance(state) * 2.0**-31 - 1, kept=0)


def _advance(state: Words) -> Reals:
    """Step the generators in place, and return 32 bits from each."""
    bits, turn = (((state >> 18) ^ state) >> 27) & 0xFFFFFFFF, state >> 59
    state[:] = state * _MULTIPLIER + _INCREMENT
    return np.asarray(((bits >> turn) | (bits << (32 - turn))) & 0xFFFFFFFF, np.float64)


def _canonical(state: Words) -> Reals:
    low, high = _advance(state), _advance(state)
    fraction: Reals = np.minimum((low + high * 2.0**32) * 2.0**-64, 1 - 2.0**-53)
    return fraction


def _polar(state: Words, coordinate: Callable[[Words], Reals], kept: int) -> Reals:
    """Marsaglia's method: draw points until one falls in the unit circle."""
    result, waiting = np.empty(len(state)), np.arange(len(state))
    while len(waiting):
        point = coordinate(state), coordinate(state)
        square = point[0] ** 2 + point[1] ** 2
        inside = (square > 0) & (square < 1)
        scale = np.sqrt(-2 * np.log(square[inside]) / square[inside])
        result[waiting[inside]] = point[kept][inside] * scale
        state, waiting = state[~inside], waiting[~inside]
    return result


def _rotated(words: Words, bits: int) -> Words:
    return (words << bits) | (words >> (64 - bits))


def _mixed(word: Words, lane: Words | int = 0) -> Words:
    return _rotated(word * _P2 + lane, 31) * _P1


def _xxh64(words: Sequence[Words]) -> Words:
    striped = len(words) // 4 * 4
    digest = np.full_like(words[0], 0 if striped else _P5)
    if striped:
        lanes = [np.full_like(digest, start % 2**64) for start in (_P1 + _P2, _P2, 0, -_P1)]
        for position, word in enumerate(words[:striped]):
            lanes[position % 4] = _mixed(word, lanes[position % 4])
        for lane, bits in zip(lanes, (1, 7, 12, 18), strict=True):
            digest += _rotated(lane, bits)
        for lane in lanes:
            digest = (digest ^ _mixed(lane)) * _P1 + _P4
    digest += 8 * len(words)
    for word in words[striped:]:
        digest = _rotated(digest ^ _mixed(word), 27) * _P1 + _P4
    for shift, prime in ((33, _P2), (29, _P3), (32, 1)):
        digest = (digest ^ (digest >> shift)) * prime
    return digest
