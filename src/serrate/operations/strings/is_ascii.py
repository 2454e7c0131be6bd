"""`sr.str.is_ascii`."""

from __future__ import annotations

from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.operations.registration import operation
from serrate.operations.strings._shared import map_strings


@operation
def is_ascii(array: ArrayLike) -> Array:
    """Return whether each string has only ASCII characters.

    >>> sr.str.is_ascii(sr.Array(["mu", "μ", ""])).to_list()
    [True, False, True]
    """
    return map_strings(array, "string_is_ascii")
