"""`sr.str.capitalize`."""

from __future__ import annotations

from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.operations.registration import operation
from serrate.operations.strings._shared import map_strings


@operation
def capitalize(array: ArrayLike) -> Array:
    """Return each string with its first character in upper case and the rest in lower case.

    In bytes, only ASCII letters change.

    >>> sr.str.capitalize(sr.Array([["top Quark"], []])).to_list()
    [['Top quark'], []]
    """
    return map_strings(array, "utf8_capitalize")
