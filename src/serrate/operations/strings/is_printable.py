"""`sr.str.is_printable`."""

from __future__ import annotations

from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.operations.registration import operation
from serrate.operations.strings._shared import map_strings


@operation
def is_printable(array: ArrayLike) -> Array:
    """Return whether each string has only printable characters.

    >>> sr.str.is_printable(sr.Array(["a b", chr(7), ""])).to_list()
    [True, False, True]
    """
    return map_strings(array, "utf8_is_printable")
