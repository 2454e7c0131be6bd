"""The functions of strings that need no Arrow kernel, and so fuse with the work around them."""

from __future__ import annotations

import functools

import numpy as np

from serrate.backends.nplike import Buffer
from serrate.layouts.layout import Layout, Leaf, Lists
from serrate.layouts.segments import Segments

_MOST_UNROLLED = 24
"""Up to this many bytes of a pattern are compared in one loop over the strings."""


def lengths(strings: Layout) -> Leaf:
    """Return the number of characters in each text, or of bytes in bytes."""
    assert isinstance(strings, Lists)
    xp = strings.xp
    if strings.parameters.get("__array__") == "bytestring":
        return Leaf(xp, strings.counts)
    # In UTF-8, all bytes but a character's first begin with the bits 10.
    packed = strings.packed()
    is_first = xp.not_equal(xp.map("bitwise_and", _bytes(packed), 0xC0), 0x80)
    return Leaf(xp, packed.segments.reduce("sum", is_first))


def has_pattern(where: str, pattern: str | bytes, strings: Layout) -> Leaf:
    """Return which strings have a pattern at their ``"start"`` or ``"end"``, or as ``"whole"``."""
    assert isinstance(strings, Lists)
    xp, data, starts = strings.xp, _bytes(strings), strings.segments.starts
    wanted = np.frombuffer(pattern.encode() if isinstance(pattern, str) else pattern, np.uint8)
    spare = xp.subtract(strings.counts, len(wanted))
    fits = xp.equal(spare, 0) if where == "whole" else xp.greater_equal(spare, 0)
    if where == "end":
        starts = xp.add(starts, spare)
    if len(wanted) <= _MOST_UNROLLED:
        found = [xp.equal(xp.take(data, xp.add(starts, k)), x) for k, x in enumerate(wanted)]
    else:
        parts = Segments(xp, xp.where(fits, len(wanted), 0), starts)
        expected = xp.take(xp.constant(wanted), parts.local_index)
        found = [parts.reduce("min", xp.equal(xp.take(data, parts.positions), expected))]
    return Leaf(xp, functools.reduce(xp.logical_and, found, fits))


def _bytes(strings: Lists) -> Buffer:
    assert isinstance(strings.content, Leaf)
    return strings.content.data
