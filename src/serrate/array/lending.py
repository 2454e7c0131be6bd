"""Letting the user write into the NumPy array that a deferred array has given.

In Awkward, writing into ``np.asarray(x)`` changes ``x``, but not what was computed from ``x``
before. A deferred ``x * 2`` may not have run yet, so the buffer that it will read must stay as it
is. The user therefore gets a copy, and ``x`` looks at that copy for changes each time it is used.
"""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from serrate.array.operands import HoldsLayout
from serrate.backends.cpu.nplike import NUMPY
from serrate.backends.deferred import Deferred
from serrate.backends.tracer import as_node
from serrate.layouts.layout import Layout, Leaf

_LAYOUT: Any = vars(HoldsLayout)["_layout"]


def lend(array: Any, host: Leaf) -> Leaf:
    """Return the values to hand out for a flat array, given a copy. Its class needs ``_lent``."""
    if (lent := getattr(array, "_lent", None)) is not None:
        return Leaf(NUMPY, lent, host.parameters)
    object.__setattr__(array, "_lent", host.data)
    object.__setattr__(array, "__class__", _lending(array.__class__))
    return host


@functools.cache
def _lending(plain: Any) -> type:
    """Return a subclass, so that other arrays do not pay for the looking."""

    def current(array: Any) -> Layout:
        leaf: Leaf = _LAYOUT.__get__(array)
        xp = leaf.xp
        assert isinstance(xp, Deferred)
        if not np.array_equal(_bytes(array._lent), _bytes(xp.values([leaf.data])[0])):
            leaf = Leaf(xp, xp.holding(array._lent.copy(), as_node(leaf.length)), leaf.parameters)
            _LAYOUT.__set__(array, leaf)
        return leaf

    def replace(array: Any, layout: Layout) -> None:
        if layout is not _LAYOUT.__get__(array):
            object.__setattr__(array, "__class__", plain)
            object.__setattr__(array, "_lent", None)
            _LAYOUT.__set__(array, layout)

    members = {"__slots__": (), "__doc__": vars(plain)["__doc__"], "__module__": plain.__module__}
    members |= {"_of": plain._of, "_layout": property(current, replace)}
    return type(plain)(plain.__name__, (plain,), members)  # type: ignore[no-any-return]


def _bytes(values: NDArray[Any]) -> NDArray[np.uint8]:
    return np.ascontiguousarray(values).view(np.uint8)
