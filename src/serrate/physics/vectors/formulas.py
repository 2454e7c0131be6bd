"""Long elementwise formulas, on buffers: their arrays are matched once, and not at each step."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from serrate.array.array import Array
from serrate.array.attrs import inherit
from serrate.backends.cpu.nplike import NUMPY
from serrate.ir.source_line import at_one_line
from serrate.layouts.layout import Leaf
from serrate.operations.elementwise._numbers import combine_same_nesting, map_numbers


def formula(function: Callable[..., Any]) -> Callable[..., Any]:
    """Turn a function of an nplike and some buffers into one of arrays or numbers."""

    def at_leaves(first: Leaf, operands: list[Any], _: object) -> Leaf:
        values = [x.data if isinstance(x, Leaf) else x for x in operands]
        return Leaf(first.xp, function(first.xp, *values))

    @at_one_line
    @functools.wraps(function)
    def wrapper(*values: Any) -> Any:
        if not any(isinstance(x, Array) for x in values):
            return function(NUMPY, *values)
        result = combine_same_nesting(values, at_leaves)
        if result is None:
            result = map_numbers(function.__name__, values, function)
        return inherit(result, values)

    return wrapper
