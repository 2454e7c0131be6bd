"""From UTC to a zone's clock and back, by looking seconds up in a table of its changes.

The table is a constant of the program, so the lookups fuse, and workers need no zone database.
"""

from __future__ import annotations

import bisect
import datetime
import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from serrate.algorithms.times.calendar import DAYS_IN_400_YEARS
from serrate.backends.nplike import Buffer, NumpyLike, Value
from serrate.ir.functions import INDEX
from serrate.layouts.time_zones import rules_of

_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
# No zone changed before 1800. From 2100 on, each has only yearly rules, and so repeats with the
# calendar.
_FIRST, _REGULAR = (int(np.datetime64(year, "s").astype(INDEX)) for year in ("1800", "2100"))
_CYCLE = DAYS_IN_400_YEARS * 86_400
_STEP = 3 * 86_400
"""Less than the time between any two changes of a zone."""
_LONG_AGO = -(2**62)


class _Periods(NamedTuple):
    """The times at which a zone's offset from UTC changes, and the offsets, all in seconds."""

    starts: NDArray[np.int64]
    offsets: NDArray[np.int64]


@functools.cache
def _periods(zone: str) -> _Periods:
    """Python tells a zone's offset at any time but not its changes, so this searches for them."""
    rules = rules_of(zone)

    def probe(second: int) -> int:
        offset = (_EPOCH + datetime.timedelta(0, second)).astimezone(rules).utcoffset()
        assert offset is not None
        return int(offset.total_seconds())

    starts, offsets = [_LONG_AGO], [probe(_FIRST)]
    is_fixed = rules.utcoffset(None) is not None
    for end in () if is_fixed else range(_FIRST, _REGULAR + _CYCLE + 2 * _STEP, _STEP):
        if probe(end) != offsets[-1]:
            seconds = range(end - _STEP, end + 1)
            starts.append(
                seconds[bisect.bisect(seconds, False, key=lambda x: probe(x) != offsets[-1])]
            )
            offsets.append(probe(starts[-1]))
    return _Periods(np.array(starts, INDEX), np.array(offsets, INDEX))


def _later_cycles(xp: NumpyLike, seconds: Buffer) -> Buffer:
    """Return the seconds to take off a time, in whole cycles, to bring it within the table."""
    cycles = xp.floor_divide(xp.subtract(seconds, _REGULAR), _CYCLE)
    return xp.multiply(xp.maximum(cycles, 0), _CYCLE)


def offset_at(xp: NumpyLike, zone: str | None, seconds: Buffer) -> Value:
    """Return the seconds by which a zone's clock is ahead of UTC, at each time."""
    starts, offsets = _periods(zone or "UTC")
    if len(offsets) == 1:
        return int(offsets[0])
    within = xp.subtract(seconds, _later_cycles(xp, seconds))
    return xp.take(xp.constant(offsets), xp.searchsorted(xp.constant(starts[1:]), within, "right"))


def first_reaching(xp: NumpyLike, zone: str | None, clock: Buffer) -> Buffer:
    """Return the first second of UTC at which a zone's clock shows a time, or has passed it."""
    starts, offsets = _periods(zone or "UTC")
    if len(offsets) == 1:
        return xp.subtract(clock, int(offsets[0]))
    cycles = _later_cycles(xp, clock)
    within = xp.subtract(clock, cycles)
    period = xp.searchsorted(xp.constant(starts[1:] + offsets[:-1]), within, "right")
    found = xp.subtract(within, xp.take(xp.constant(offsets), period))
    return xp.add(xp.maximum(found, xp.take(xp.constant(starts), period)), cycles)
