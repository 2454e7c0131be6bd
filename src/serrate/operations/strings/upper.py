"""`sr.str.upper`."""

from __future__ import annotations

from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.operations.registration import operation
from serrate.operations.strings._shared import map_strings


@operation
def upper(array: ArrayLike) -> Array:
    """Return each string in upper case.

    In bytes, only ASCII letters change.

    >>> sr.str.upper(sr.Array([["top Quark"], []])).to_list()
    [['TOP QUARK'], []]
    """
    return map_strings(array, "utf8_upper")
