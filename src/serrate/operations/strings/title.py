"""`sr.str.title`."""

from __future__ import annotations

from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.operations.registration import operation
from serrate.operations.strings._shared import map_strings


@operation
def title(array: ArrayLike) -> Array:
    """Return each string with every word capitalised.

    In bytes, only ASCII letters change.

    >>> sr.str.title(sr.Array([["top Quark"], []])).to_list()
    [['Top Quark'], []]
    """
    return map_strings(array, "utf8_title")
