"""`sr.str.to_categorical`."""

from __future__ import annotations

from serrate.array.array import Array, wrap
from serrate.array.operands import ArrayLike, as_operand
from serrate.operations.registration import operation


@operation
def to_categorical(array: ArrayLike) -> Array:
    """Return the same strings. Serrate holds categorical data decoded, so its type is unchanged.

    `sr.categories` gives the distinct strings, and `sr.str.index_in` gives their codes.

    >>> sr.categories(sr.str.to_categorical(sr.Array(["mu", "e", "mu"]))).to_list()
    ['mu', 'e']
    """
    return wrap(*as_operand(array))
