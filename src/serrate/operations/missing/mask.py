"""`sr.mask`."""

from __future__ import annotations

from serrate.algorithms.structure.mask import mask_items
from serrate.array.array import Array, wrap
from serrate.array.operands import ArrayLike, to_operands
from serrate.operations.registration import operation


@operation
def mask(array: ArrayLike, mask: ArrayLike, *, valid_when: bool = True) -> Array:
    """Return the array with None where the mask is not ``valid_when``, keeping every length.

    >>> values = sr.Array([[1, 2], [3]])
    >>> sr.mask(values, values > 1).to_list()
    [[None, 2], [3]]
    """
    (items, flags), is_item = to_operands([array, mask])
    return wrap(mask_items(items, flags, valid_when), is_item)
