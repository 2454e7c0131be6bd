"""`sr.categories`."""

from __future__ import annotations

from serrate.algorithms.grouping.codes import distinct_in_all_rows
from serrate.algorithms.structure.flatten import flat_values
from serrate.array.array import Array
from serrate.array.operands import ArrayLike, to_layout
from serrate.operations.registration import operation


@operation
def categories(array: ArrayLike) -> Array:
    """Return the distinct strings or numbers of an array, in order of first appearance.

    Serrate holds categorical data decoded, so a category that no item uses is not among them.

    >>> sr.categories(sr.Array([["mu", "e"], [], ["mu", None]])).to_list()
    ['mu', 'e']
    """
    layout = to_layout(array)
    columns = list(flat_values(layout))
    if len(columns) != 1 or layout.type.fields:
        raise ValueError(
            f"cannot find the categories of items of type {layout.type}\n"
            "Select one field, or one type, first."
        )
    return Array(distinct_in_all_rows(columns[0]))
