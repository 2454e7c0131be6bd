"""`sr.dt.day_of_year`."""

from __future__ import annotations

from serrate.algorithms.times.calendar import day_of_year_of
from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.operations.dates._shared import date_part
from serrate.operations.registration import operation


@operation
def day_of_year(array: ArrayLike) -> Array:
    """Return each time's day of the year, from 1.

    >>> sr.dt.day_of_year(np.array(["2024-02-29T13:50:07.250", "NaT"], "datetime64[ms]")).to_list()
    [60, None]
    """
    return date_part("day_of_year", array, lambda clock: day_of_year_of(clock.xp, clock.days))
