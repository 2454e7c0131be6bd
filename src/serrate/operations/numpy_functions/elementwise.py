"""NumPy's elementwise functions that are not ufuncs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from serrate.array.dispatch import implements
from serrate.array.operands import ArrayLike, HoldsLayout
from serrate.backends.nplike import Buffer, NumpyLike, Value
from serrate.ir.functions import BOOL
from serrate.operations.elementwise._numbers import common_dtype, map_numbers
from serrate.operations.elementwise.clip import clip
from serrate.operations.elementwise.isclose import isclose
from serrate.operations.elementwise.isin import isin
from serrate.operations.elementwise.round import round
from serrate.operations.numpy_functions._arguments import refuse
from serrate.operations.reducers.all import all


@implements(np.clip)
def _clip(
    a: ArrayLike,
    a_min: ArrayLike = None,
    a_max: ArrayLike = None,
    out: None = None,
    *,
    min: ArrayLike = None,
    max: ArrayLike = None,
    **others: Any,
) -> Any:
    refuse("clip", out=out, **others)
    if (a_min is not None or a_max is not None) and (min is not None or max is not None):
        raise ValueError("the bounds are given twice\nPass a_min and a_max, or min and max.")
    return clip(a, min if a_min is None else a_min, max if a_max is None else a_max)


@implements(np.round, np.around)
def _round(a: ArrayLike, decimals: int = 0, out: None = None) -> Any:
    refuse("round", out=out)
    return round(a, decimals)


@implements(np.isin)
def _isin(
    element: ArrayLike,
    test_elements: ArrayLike,
    assume_unique: bool = False,
    invert: bool = False,
    *,
    kind: str | None = None,
) -> Any:
    return isin(element, test_elements, invert=invert)


@implements(np.allclose)
def _allclose(*args: Any, **kwargs: Any) -> Any:
    return all(isclose(*args, **kwargs))


@implements(np.select)
def _select(
    condlist: Sequence[ArrayLike], choicelist: Sequence[ArrayLike], default: ArrayLike = 0
) -> Any:
    count = len(condlist)
    if count == 0 or count != len(choicelist):
        raise ValueError(
            f"select got {count} conditions and {len(choicelist)} choices\n"
            "Pass one choice for each condition, and at least one."
        )

    def first_true(xp: NumpyLike, *values: Value) -> Buffer:
        conditions, choices = values[:count], values[count:]
        result = xp.astype(choices[-1], common_dtype(xp, *choices))
        for condition, choice in zip(conditions[::-1], choices[-2::-1], strict=True):
            if xp.dtype(condition) != BOOL:
                raise TypeError(f"a condition holds {xp.dtype(condition)}\nUse a comparison.")
            result = xp.where(condition, choice, result)
        return result

    return map_numbers("select", [*condlist, *choicelist, default], first_true)


@implements(np.polyval)
def _polyval(p: ArrayLike, x: ArrayLike) -> Any:
    if isinstance(p, HoldsLayout) and p._layout.xp.known(p._layout.length) is None:
        return NotImplemented  # The number of terms decides the program.
    if isinstance(x, np.poly1d) or (coefficients := np.asarray(p)).ndim != 1:
        return NotImplemented

    def horner(xp: NumpyLike, values: Buffer) -> Buffer:
        result = xp.zeros(xp.length(values), xp.dtype(values))
        for coefficient in coefficients:
            result = xp.add(xp.multiply(result, values), coefficient)
        return result

    return map_numbers("polyval", [x], horner)
