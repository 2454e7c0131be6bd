"""`sr.str.is_in`."""

from __future__ import annotations

from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.operations.registration import operation
from serrate.operations.strings._shared import look_up


@operation
def is_in(array: ArrayLike, value_set: ArrayLike, *, skip_nones: bool = False) -> Array:
    """Return whether each string is in a set.

    None matches a None in the set, unless ``skip_nones`` is true. A lazy set is brought into one
    task.

    >>> sr.str.is_in(sr.Array(["mu", "tau", None]), ["e", "mu"]).to_list()
    [True, False, False]
    """
    return look_up(array, "is_in", value_set, skip_nones)
