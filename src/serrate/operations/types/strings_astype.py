"""`sr.strings_astype`."""

from __future__ import annotations

import numpy as np
from numpy.typing import DTypeLike

from serrate.algorithms.strings.values import change_strings
from serrate.array.array import Array
from serrate.array.operands import ArrayLike, to_layout
from serrate.interop.arrow.string_kernels import parse_strings
from serrate.operations.registration import operation


@operation
def strings_astype(array: ArrayLike, to: DTypeLike) -> Array:
    """Read each string as a number or a time, on the host, and leave all else as it is.

    >>> sr.strings_astype(sr.Array([["1.5", None], ["-2e3"]]), np.float64).to_list()
    [[1.5, None], [-2000.0]]
    """
    dtype = np.dtype(to)
    if dtype.kind not in "biufcMm" or dtype.name in ("datetime64", "timedelta64"):
        raise TypeError(
            f"cannot read strings as {dtype}\n"
            "Pass the dtype of a number, or of a time with its unit, such as 'datetime64[s]'."
        )
    return Array(
        change_strings(to_layout(array), lambda text, present: parse_strings(text, dtype, present))
    )
