"""`sr.dt.day`."""

from __future__ import annotations

from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.operations.dates._shared import date_part
from serrate.operations.registration import operation


@operation
def day(array: ArrayLike) -> Array:
    """Return each time's day of the month, from 1.

    >>> sr.dt.day(np.array(["2024-02-29T13:50:07.250", "NaT"], "datetime64[ms]")).to_list()
    [29, None]
    """
    return date_part("day", array, lambda clock: clock.date.day)
