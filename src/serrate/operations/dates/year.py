"""`sr.dt.year`."""

from __future__ import annotations

from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.operations.dates._shared import date_part
from serrate.operations.registration import operation


@operation
def year(array: ArrayLike) -> Array:
    """Return each time's year.

    >>> sr.dt.year(np.array(["2024-02-29T13:50:07.250", "NaT"], "datetime64[ms]")).to_list()
    [2024, None]
    """
    return date_part("year", array, lambda clock: clock.date.year)
