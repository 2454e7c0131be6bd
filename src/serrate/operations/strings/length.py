"""`sr.str.length`."""

from __future__ import annotations

from serrate.algorithms.strings.patterns import lengths
from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.layouts.coded import by_dictionary
from serrate.operations.registration import operation
from serrate.operations.strings._shared import on_strings


@operation
def length(array: ArrayLike) -> Array:
    """Return the number of characters in each string, or of bytes in bytes.

    >>> sr.str.length(sr.Array([["mu", "μ"], []])).to_list()
    [[2, 1], []]
    """
    return on_strings(array, lambda strings, _: by_dictionary(strings, lengths))
