"""`sr.dt.quarter`."""

from __future__ import annotations

from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.operations.dates._shared import date_part
from serrate.operations.registration import operation


@operation
def quarter(array: ArrayLike) -> Array:
    """Return each time's quarter of the year, from 1 to 4.

    >>> sr.dt.quarter(np.array(["2024-02-29T13:50:07.250", "NaT"], "datetime64[ms]")).to_list()
    [1, None]
    """
    return date_part(
        "quarter", array, lambda clock: clock.xp.floor_divide(clock.xp.add(clock.date.month, 2), 3)
    )
