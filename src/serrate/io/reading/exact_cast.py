"""Casting a file's numbers and times to the array's dtype, unless that would change one."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from serrate.execution.skipping.bounds import Bounds
from serrate.io.stored import widens
from serrate.ir.functions import INDEX, DType


def exact_cast(values: NDArray[Any], dtype: DType) -> tuple[NDArray[Any], Any]:
    """Return values in a dtype, and the first that it would round or overflow, or else None."""
    if widens(values.dtype, dtype):
        return np.ascontiguousarray(values, dtype), None
    if dtype.kind in "mM":
        cast, is_kept = _times(values, dtype)
    else:
        with np.errstate(all="ignore"):
            cast, is_kept = _numbers(values, dtype)
    return np.ascontiguousarray(cast), None if is_kept.all() else values[np.argmin(is_kept)]


def cast_bounds(bounds: Bounds, found: DType, dtype: DType) -> Bounds | None:
    """Return the bounds of some values after `exact_cast`, which keeps their order."""
    if found == dtype:
        return bounds
    are_numbers = found.kind in "iuf" and dtype.kind in ("f" if bounds.may_be_nan else "iuf")
    if not (are_numbers or found.kind == dtype.kind in "mM"):
        return None
    ends, changed = exact_cast(bounds.ends(found), dtype)
    cast = Bounds.of(ends) if changed is None else None
    return None if cast is None else cast._replace(may_be_nan=bounds.may_be_nan)


def _numbers(values: NDArray[Any], dtype: DType) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    cast = (values if dtype.kind == "c" else values.real).astype(dtype)
    back = (cast if values.dtype.kind == "c" else cast.real).astype(values.dtype)
    is_kept = (back == values) | ((values != values) & (cast != cast))
    # A cast beyond an integer's range may wrap or saturate, and then come back unchanged.
    for integers, others in (cast, values.real), (values, cast.real):
        if integers.dtype.kind in "iu":
            limits = np.iinfo(integers.dtype)
            wide = others.astype(np.float64) if others.dtype.kind == "f" else others
            is_kept &= (wide >= limits.min) & (wide < limits.max + 1)
    return cast, is_kept


def _times(values: NDArray[Any], dtype: DType) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    is_missing = np.isnat(values)
    fits = is_missing | True
    if np.can_cast(values.dtype, dtype):
        # To a finer unit. An overflow would wrap around, or raise, by NumPy's version.
        ticks = max(int(np.ones(1, INDEX).view(values.dtype).astype(dtype).view(INDEX)[0]), 1)
        fits = is_missing | (np.abs(values.view(INDEX)) <= np.iinfo(INDEX).max // ticks)
        values = values if fits.all() else np.where(fits, values, np.zeros(1, values.dtype))
    cast = values.astype(dtype)
    return cast, fits & (is_missing | (cast.astype(values.dtype) == values))
