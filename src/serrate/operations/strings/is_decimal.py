"""`sr.str.is_decimal`."""

from __future__ import annotations

from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.operations.registration import operation
from serrate.operations.strings._shared import map_strings


@operation
def is_decimal(array: ArrayLike) -> Array:
    """Return whether each string is not empty and has only decimal digits.

    >>> sr.str.is_decimal(sr.Array(["42", "4.2", "²"])).to_list()
    [True, False, False]
    """
    return map_strings(array, "utf8_is_decimal")
