"""`sr.dt.nanosecond`."""

from __future__ import annotations

from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.operations.dates._shared import date_part
from serrate.operations.registration import operation


@operation
def nanosecond(array: ArrayLike) -> Array:
    """Return each time's fraction of a second, in whole nanoseconds.

    >>> sr.dt.nanosecond(np.array(["2024-02-29T13:50:07.250", "NaT"], "datetime64[ms]")).to_list()
    [250000000, None]
    """
    return date_part("nanosecond", array, lambda clock: clock.count("ns", within="s"))
