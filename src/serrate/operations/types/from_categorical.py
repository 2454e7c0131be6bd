"""`sr.from_categorical`."""

from __future__ import annotations

from serrate.array.array import Array, wrap
from serrate.array.operands import ArrayLike, as_operand
from serrate.operations.registration import operation


@operation
def from_categorical(array: ArrayLike) -> Array:
    """Return an array's plain values. Serrate decodes categorical data as it comes in.

    >>> import awkward as ak
    >>> print(sr.from_categorical(ak.str.to_categorical(["mu", "e", "mu"])).type)
    3 * string
    """
    return wrap(*as_operand(array))
