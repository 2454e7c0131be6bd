"""`sr.dt.minute`."""

from __future__ import annotations

from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.operations.dates._shared import date_part
from serrate.operations.registration import operation


@operation
def minute(array: ArrayLike) -> Array:
    """Return each time's minute, from 0 to 59.

    >>> sr.dt.minute(np.array(["2024-02-29T13:50:07.250", "NaT"], "datetime64[ms]")).to_list()
    [50, None]
    """
    return date_part("minute", array, lambda clock: clock.count("m", within="h"))
