"""`sr.isin`."""

from __future__ import annotations

import numpy as np

from serrate.algorithms.reduce.along_axis import all_values, without_nan
from serrate.algorithms.reduce.method import number_dtype
from serrate.algorithms.structure.flatten import drop_missing
from serrate.algorithms.times.units import compare
from serrate.array.array import Array
from serrate.array.operands import ArrayLike, as_operand
from serrate.backends.nplike import Buffer, NumpyLike
from serrate.ir.functions import FLOAT
from serrate.operations.elementwise._tables import as_table, look_up, places_in, sorted_order
from serrate.operations.registration import operation
from serrate.operations.strings.is_in import is_in


@operation
def isin(element: ArrayLike, test_elements: ArrayLike, *, invert: bool = False) -> Array:
    """Return whether each number or string, at any depth, is among all those of ``test_elements``.

    NaN is among nothing. A lazy ``test_elements`` passes through one task.

    >>> sr.isin(sr.Array([[11, 22], [], [13, None]]), [11, 13]).to_list()
    [[True, False], [], [True, None]]
    """
    candidates = drop_missing(without_nan(all_values(as_operand(test_elements)[0])))
    if candidates.is_string:
        strings = Array(element)
        # The comparison is true for every string, and keeps a missing one missing.
        return (is_in(strings, Array(candidates)) != invert) & (strings == strings)
    if number_dtype("isin", candidates.type).kind == "c":
        raise TypeError("cannot search among complex numbers\nCompare with == instead.")
    table = as_table("test_elements", candidates)

    def found(xp: NumpyLike, values: Buffer, table: Buffer) -> Buffer:
        result = _among(xp, values, table)
        return xp.logical_not(result) if invert else result

    return look_up("isin", element, [table.take(sorted_order(table.xp, table.data))], found)


def _among(xp: NumpyLike, values: Buffer, table: Buffer) -> Buffer:
    dtypes = xp.dtype(values), xp.dtype(table)
    if {dtype.kind for dtype in dtypes} == {"i", "u"} and np.result_type(*dtypes) == FLOAT:
        # As float64, large identifiers would collide. No negative number can match.
        table = xp.take(table, xp.positions(xp.greater_equal(table, 0)))
        found = _among(xp, xp.astype(values, np.uint64), xp.astype(table, np.uint64))
        return xp.logical_and(found, xp.greater_equal(values, 0))
    place = places_in(xp, table, values, "left")
    is_there = compare(xp, "equal", xp.take(table, place), values)
    return xp.logical_and(xp.less(place, xp.length(table)), is_there)
