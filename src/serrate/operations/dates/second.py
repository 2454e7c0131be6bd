"""`sr.dt.second`."""

from __future__ import annotations

from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.operations.dates._shared import date_part
from serrate.operations.registration import operation


@operation
def second(array: ArrayLike) -> Array:
    """Return each time's second, from 0 to 59.

    >>> sr.dt.second(np.array(["2024-02-29T13:50:07.250", "NaT"], "datetime64[ms]")).to_list()
    [7, None]
    """
    return date_part("second", array, lambda clock: clock.count("s", within="m"))
