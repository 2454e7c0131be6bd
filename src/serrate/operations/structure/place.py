"""`sr.place`."""

from __future__ import annotations

from serrate.algorithms.broadcast.descend import map_values
from serrate.algorithms.indexing.place import place_items
from serrate.array.array import Array
from serrate.array.operands import ArrayLike, as_operand, to_layout
from serrate.layouts.move import on_one_nplike


def place(array: ArrayLike, mask: ArrayLike, values: ArrayLike) -> Array:
    """Return the array as ``array[mask] = values`` would leave it.

    ``values`` has an item for each that the mask selects, or is a single value. Use this for a
    function that must see only the selected items; otherwise `where` is simpler.

    >>> x = sr.Array([[4, -1], [], [9]])
    >>> sr.place(x, x > 0, np.sqrt(x[x > 0])).to_list()
    [[2.0, -1.0], [], [3.0]]
    """
    given, is_single = as_operand(values)
    layout, flags, given = on_one_nplike([to_layout(array), to_layout(mask), given])
    if is_single:
        selected = to_layout(Array(flags)[Array(flags)])
        given = map_values(selected, lambda leaf: given.take(leaf.xp.zeros(leaf.length)))
    return Array(place_items(layout, flags, given))
