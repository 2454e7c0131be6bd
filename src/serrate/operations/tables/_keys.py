"""The ``by=`` and ``on=`` arguments."""

from __future__ import annotations

from typing import Any

import numpy as np

from serrate.algorithms.rows.align import align_rows
from serrate.algorithms.rows.exchange import Side
from serrate.algorithms.rows.keys import require_keys
from serrate.array.array import Array
from serrate.array.operands import ArrayLike, HoldsLayout, is_awkward_array, to_layouts
from serrate.ir.failure import Failure
from serrate.layouts.layout import Record

_DIFFER = Failure(
    ValueError, "there are {} rows, but {} keys", "Give one key for each row, such as a field."
)


def keyed(array: ArrayLike, by: Any, argument: str) -> Side:
    """Return rows with their keys: an array, a field's name, or a list of either."""
    rows, is_several = Array(array), _is_several(by)
    parts = [rows[x] if isinstance(x, str) else x for x in (by if is_several else [by])]
    layout, *columns = align_rows(to_layouts([rows, *parts]), _DIFFER, stretch=False)
    keys = columns[0]
    if is_several:
        are_names = all(isinstance(x, str) for x in by)
        names = by if are_names and len(set(by)) == len(by) else map(str, range(len(by)))
        keys = Record(layout.xp, dict(zip(names, columns, strict=True)), layout.length)
    require_keys(keys, f"{argument}=")
    return Side(keys, layout)


def _is_several(by: Any) -> bool:
    def is_column(part: Any) -> bool:
        return isinstance(part, str | HoldsLayout | np.ndarray) or is_awkward_array(part)

    return isinstance(by, list | tuple) and bool(by) and all(map(is_column, by))
