"""`sr.mask`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from serrate.algorithms.broadcast.broadcast import broadcast
from serrate.algorithms.broadcast.descend import Present
from serrate.array.array import wrap
from serrate.array.operands import ArrayLike, to_operands
from serrate.layouts.layout import Layout, Leaf, Option
from serrate.operations.registration import operation


@operation
def mask(array: ArrayLike, mask: ArrayLike, *, valid_when: bool = True) -> Any:
    """Return the array with None where the mask is not ``valid_when``, keeping every length.

    >>> values = sr.Array([[1, 2], [3]])
    >>> sr.mask(values, values > 1).to_list()
    [[None, 2], [3]]
    """

    def at_mask(inner: Sequence[Layout], axis: int, _: Present) -> Sequence[Layout] | None:
        items, flags = inner
        if flags.type.ndim != 1 or isinstance(flags, Option):
            return None
        if not isinstance(flags, Leaf) or not (flags.unknown or flags.dtype == bool):
            raise ValueError(f"the mask holds {flags.type}, not booleans\nUse a comparison.")
        return [Option(flags.xp.equal(flags.data, valid_when), items)]

    layouts, is_item = to_operands([array, mask])
    return wrap(broadcast(layouts, at_mask, right=False)[0], is_item)
