"""`sr.join`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from serrate.algorithms.broadcast.broadcast import broadcast, is_list
from serrate.algorithms.broadcast.descend import Present
from serrate.algorithms.rows.exchange import Side
from serrate.algorithms.rows.join import matches
from serrate.algorithms.rows.keys import is_whole, require_keys
from serrate.array.array import Array
from serrate.array.operands import ArrayLike, to_layout
from serrate.layouts.layout import Layout, Option, masked
from serrate.layouts.move import on_one_nplike
from serrate.operations.registration import operation
from serrate.operations.tables._keys import keyed


@operation
def join(keys: ArrayLike, table: ArrayLike, on: Any) -> Array:
    """Return, in the place of each key, the list of the table's rows whose ``on`` equals it.

    The lists are in the table's order. A key that is missing, or has a missing field, gives None.
    The result lines up with ``keys``, so `firsts` makes it a left join.

    Args:
        keys: Numbers, strings, times or records of those, at any depth.
        table: The rows to look up.
        on: The key of each of those, as for `sort_by`. Numbers and times are compared by their
            exact values, whatever their types, and the fields of records by name.

    >>> stars = sr.Array({"id": [7, 8, 7], "name": ["Vega", "Deneb", "Alpha Lyrae"]})
    >>> sr.join(sr.Array([7, 9, None]), stars, on=stars.id).name.to_list()
    [['Vega', 'Alpha Lyrae'], [], None]
    """
    layout, *stored = on_one_nplike([to_layout(keys), *keyed(table, on, "on")])

    def at_keys(layouts: Sequence[Layout], _: int, present: Present) -> Sequence[Layout] | None:
        (items,) = layouts
        if isinstance(items, Option) or is_list(items):
            return None
        require_keys(items, "keys")
        return [masked(is_whole(items), matches(masked(present, items), Side(*stored)))]

    return Array(broadcast([layout], at_keys)[0])
