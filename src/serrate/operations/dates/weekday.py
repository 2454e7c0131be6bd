"""`sr.dt.weekday`."""

from __future__ import annotations

from serrate.algorithms.times.calendar import weekday_of
from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.operations.dates._shared import date_part
from serrate.operations.registration import operation


@operation
def weekday(array: ArrayLike) -> Array:
    """Return each time's day of the week, from 0 for Monday to 6 for Sunday.

    >>> sr.dt.weekday(np.array(["2024-02-29T13:50:07.250", "NaT"], "datetime64[ms]")).to_list()
    [3, None]
    """
    return date_part("weekday", array, lambda clock: weekday_of(clock.xp, clock.days))
