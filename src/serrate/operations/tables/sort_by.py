"""`sr.sort_by`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from serrate.algorithms.rows.arrangements import Sorted
from serrate.algorithms.rows.exchange import rearranged
from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.operations.registration import operation
from serrate.operations.tables._keys import keyed


@operation
def sort_by(array: ArrayLike, by: Any, ascending: bool | Sequence[bool] = True) -> Array:
    """Return the rows in the order of their keys. Rows with equal keys keep their order.

    Args:
        array: The rows.
        by: A key for each row: a number, a string, a time, or a record of those, which is compared
            field by field. Give an array, a field's name, or a list of either. NaN is above every
            number, and missing keys come last in either direction.
        ascending: The direction, or one for each field of the keys.

    >>> shops = sr.Array({"name": ["a", "b", "c"], "sales": [3, None, 7]})
    >>> sr.sort_by(shops, shops.sales, ascending=False).name.to_list()
    ['c', 'a', 'b']
    """
    side = keyed(array, by, "by")
    flags, fields = np.atleast_1d(ascending), len(side.keys.type.fields) or 1
    if flags.dtype != bool or flags.shape != (fields if np.ndim(ascending) else 1,):
        raise ValueError(
            f"ascending cannot be {ascending!r} for keys of type {side.keys.type}\n"
            f"Pass True or False, or a list of {fields}."
        )
    return Array(rearranged(side, Sorted(tuple((~flags).tolist()))))
