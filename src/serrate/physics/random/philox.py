"""Philox4x32-10, from Salmon et al., "Parallel random numbers: as easy as 1, 2, 3" (2011).

A word is 32 bits, held in a uint64 array or a Python int, so that products keep their high half.
"""

from __future__ import annotations

from collections.abc import Sequence

from serrate.physics._values import Value

_WORD = 0xFFFFFFFF
_MULTIPLIERS = 0xD2511F53, 0xCD9E8D57
_KEY_STEPS = 0x9E3779B9, 0xBB67AE85
_ROUNDS = 10


def philox(counter: Sequence[Value], key: Sequence[Value]) -> list[Value]:
    """Return four random words for a counter of four words and a key of two."""
    a, b, c, d = counter
    for _ in range(_ROUNDS):
        first, second = a * _MULTIPLIERS[0], c * _MULTIPLIERS[1]
        a, b = (second >> 32) ^ b ^ key[0], second & _WORD
        c, d = (first >> 32) ^ d ^ key[1], first & _WORD
        key = [(word + step) & _WORD for word, step in zip(key, _KEY_STEPS, strict=True)]
    return [a, b, c, d]


def hashed(seed: int, numbers: Sequence[Value]) -> list[Value]:
    """Return four random words for 64-bit numbers, two of which make each counter.

    The seed is the first key, and the first half of each result is the key for the next counter.
    """
    state = _words(seed)
    padded = [*numbers, 0]
    for first, second in zip(padded[::2], padded[1::2], strict=False):
        state = philox([*_words(first), *_words(second)], state[:2])
    return state


def _words(number: Value) -> list[Value]:
    return [number & _WORD, (number >> 32) & _WORD]
