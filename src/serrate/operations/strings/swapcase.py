"""`sr.str.swapcase`."""

from __future__ import annotations

from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.operations.registration import operation
from serrate.operations.strings._shared import map_strings


@operation
def swapcase(array: ArrayLike) -> Array:
    """Return each string with upper and lower case exchanged.

    In bytes, only ASCII letters change.

    >>> sr.str.swapcase(sr.Array([["top Quark"], []])).to_list()
    [['TOP qUARK'], []]
    """
    return map_strings(array, "utf8_swapcase")
