"""`sr.dt.month`."""

from __future__ import annotations

from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.operations.dates._shared import date_part
from serrate.operations.registration import operation


@operation
def month(array: ArrayLike) -> Array:
    """Return each time's month, from 1 to 12.

    >>> sr.dt.month(np.array(["2024-02-29T13:50:07.250", "NaT"], "datetime64[ms]")).to_list()
    [2, None]
    """
    return date_part("month", array, lambda clock: clock.date.month)
