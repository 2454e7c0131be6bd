"""`sr.str.is_alnum`."""

from __future__ import annotations

from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.operations.registration import operation
from serrate.operations.strings._shared import map_strings


@operation
def is_alnum(array: ArrayLike) -> Array:
    """Return whether each string is not empty and has only letters and digits.

    >>> sr.str.is_alnum(sr.Array(["b2", "b 2", ""])).to_list()
    [True, False, False]
    """
    return map_strings(array, "utf8_is_alnum")
