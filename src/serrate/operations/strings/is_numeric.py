"""`sr.str.is_numeric`."""

from __future__ import annotations

from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.operations.registration import operation
from serrate.operations.strings._shared import map_strings


@operation
def is_numeric(array: ArrayLike) -> Array:
    """Return whether each string is not empty and has only numeric characters, such as 2 or ½.

    >>> sr.str.is_numeric(sr.Array(["42", "4.2", "½"])).to_list()
    [True, False, True]
    """
    return map_strings(array, "utf8_is_numeric", "utf8_is_numeric")
