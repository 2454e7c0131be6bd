"""`sr.group_by`."""

from __future__ import annotations

from typing import Any

from serrate.algorithms.rows.arrangements import Grouped
from serrate.algorithms.rows.exchange import rearranged
from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.operations.registration import operation
from serrate.operations.tables._keys import keyed


@operation
def group_by(array: ArrayLike, by: Any) -> Array:
    """Return a list of rows for each distinct key, in the order of the keys.

    The rows in a list keep their order. Missing keys are one group, the last. ``by`` is as for
    `sort_by`. Aggregate the lists as any others, with ``axis=1``.

    >>> sales = sr.Array({"shop": ["b", "a", "b"], "price": [2.0, 3.0, 4.0]})
    >>> shops = sr.group_by(sales, sales.shop)
    >>> shops.shop[:, 0].to_list(), sr.sum(shops.price, axis=1).to_list()
    (['a', 'b'], [3.0, 6.0])
    """
    return Array(rearranged(keyed(array, by, "by"), Grouped()))
