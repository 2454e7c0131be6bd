"""`sr.is_categorical`."""

from __future__ import annotations

from serrate.array.operands import ArrayLike, as_operand
from serrate.operations.registration import operation


@operation
def is_categorical(array: ArrayLike) -> bool:
    """Return False for any array, since Serrate decodes categorical data as it comes in.

    >>> sr.is_categorical(sr.str.to_categorical(sr.Array(["mu", "e", "mu"])))
    False
    """
    as_operand(array)  # Refuses what is not an array.
    return False
