"""`sr.str.index_in`."""

from __future__ import annotations

from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.operations.registration import operation
from serrate.operations.strings._shared import look_up


@operation
def index_in(array: ArrayLike, value_set: ArrayLike, *, skip_nones: bool = False) -> Array:
    """Return the position of each string in a set, or None.

    None matches a None in the set, unless ``skip_nones`` is true. A lazy set is brought into one
    task.

    >>> sr.str.index_in(sr.Array(["mu", "tau", None]), ["e", "mu"]).to_list()
    [1, None, None]
    """
    return look_up(array, "index_in", value_set, skip_nones, optional=True)
