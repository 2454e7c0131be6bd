"""`sr.dt.week`."""

from __future__ import annotations

from serrate.algorithms.times.calendar import week_of
from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.operations.dates._shared import date_part
from serrate.operations.registration import operation


@operation
def week(array: ArrayLike) -> Array:
    """Return each time's ISO week, from 1 to 53. Week 1 is the one with the year's first Thursday.

    >>> sr.dt.week(np.array(["2024-02-29T13:50:07.250", "NaT"], "datetime64[ms]")).to_list()
    [9, None]
    """
    return date_part("week", array, lambda clock: week_of(clock.xp, clock.days))
