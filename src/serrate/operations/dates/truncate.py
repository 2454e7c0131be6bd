"""`sr.dt.truncate`."""

from __future__ import annotations

import re

from serrate.algorithms.times.clock import Clock
from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.operations.dates._shared import map_times
from serrate.operations.registration import operation

_CODES = {
    "year": "Y",
    "quarter": "Q",
    "month": "M",
    "week": "W",
    "day": "D",
    "hour": "h",
    "minute": "m",
    "second": "s",
    "millisecond": "ms",
    "microsecond": "us",
    "nanosecond": "ns",
}
_MONTHS = {"Y": 12, "Q": 3, "M": 1}


@operation
def truncate(array: ArrayLike, every: str) -> Array:
    """Return the start of the period that each time lies in, on the clock of its zone.

    The result has the same unit and zone. Weeks begin on Monday. Multiples of months and years
    count from the year 0, and others from 1970.

    Args:
        array: Times, at any depth.
        every: ``"year"``, ``"quarter"``, ``"month"``, ``"week"``, ``"day"``, ``"hour"``,
            ``"minute"``, ``"second"``, ``"millisecond"``, ``"microsecond"`` or ``"nanosecond"``,
            or NumPy's code for one. A count may come first, as in ``"15 minutes"`` or ``"6h"``.

    >>> sr.dt.truncate(np.array(["2024-02-29T13:50"], "datetime64[s]"), "15 minutes").to_list()
    [datetime.datetime(2024, 2, 29, 13, 45)]
    """
    found = re.fullmatch(r"([1-9]\d{0,8})? ?(\w+)", every) if isinstance(every, str) else None
    unit = _CODES.get(found[2].removesuffix("s"), found[2]) if found else None
    if found is None or unit is None or unit not in _CODES.values():
        raise ValueError(
            f"cannot truncate times to {every!r}\n"
            f'Use one of {", ".join(_CODES)}, with or without a count, as in "15 minutes".'
        )
    count = int(found[1] or 1) * _MONTHS.get(unit, 1)
    code = "M" if unit in _MONTHS else unit
    return map_times(
        "truncate", array, lambda times, present: Clock(times).truncated(code, count, present)
    )
