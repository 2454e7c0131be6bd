"""`sr.dt.hour`."""

from __future__ import annotations

from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.operations.dates._shared import date_part
from serrate.operations.registration import operation


@operation
def hour(array: ArrayLike) -> Array:
    """Return each time's hour, from 0 to 23.

    >>> sr.dt.hour(np.array(["2024-02-29T13:50:07.250", "NaT"], "datetime64[ms]")).to_list()
    [13, None]
    """
    return date_part("hour", array, lambda clock: clock.count("h", within="D"))
