"""`sr.str.lower`."""

from __future__ import annotations

from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.operations.registration import operation
from serrate.operations.strings._shared import map_strings


@operation
def lower(array: ArrayLike) -> Array:
    """Return each string in lower case.

    In bytes, only ASCII letters change.

    >>> sr.str.lower(sr.Array([["top Quark"], []])).to_list()
    [['top quark'], []]
    """
    return map_strings(array, "utf8_lower")
