"""Reading times off the clock of their zone, and rounding them down on it."""

from __future__ import annotations

from serrate.algorithms.broadcast.broadcast import or_absent
from serrate.algorithms.broadcast.descend import Present
from serrate.algorithms.times.calendar import Date, date_of, first_day
from serrate.algorithms.times.units import (
    DAY,
    LAST_TICK,
    LENGTHS,
    NAT,
    SECOND,
    from_ticks,
    ticks_of,
)
from serrate.algorithms.times.zones import first_reaching, offset_at
from serrate.backends.nplike import Buffer
from serrate.ir.failure import Failure
from serrate.layouts.layout import Leaf
from serrate.layouts.time_zones import zone_of

_SECONDS_A_DAY = DAY // SECOND
_FIRST_MONDAY = 4 * _SECONDS_A_DAY
_TOO_EARLY = Failure(
    OverflowError,
    "a truncated time is before the earliest that its unit can hold",
    'Give the times a coarser unit first, with sr.values_astype(array, "datetime64[us]").',
)


class Clock:
    """Some times, as their zone shows them. Where one is NaT, all that follows is arbitrary.

    Attributes:
        is_time: Which are not NaT.
        seconds: The whole seconds since the zone's clock showed the start of 1970.
    """

    def __init__(self, times: Leaf) -> None:
        self.xp = xp = times.xp
        self._times, self._zone = times, zone_of(times.parameters)
        self._ticks, self._tick = ticks_of(xp, times.data)
        if SECOND % self._tick and self._tick % SECOND:
            raise TypeError(
                f"ticks of {times.dtype} do not make whole seconds\n"
                "Convert them to a plain unit first, with sr.values_astype."
            )
        self._per_second = max(SECOND // self._tick, 1)
        self._per_tick = max(self._tick // SECOND, 1)
        self.is_time = xp.not_equal(self._ticks, NAT)
        self._utc = xp.multiply(xp.floor_divide(self._ticks, self._per_second), self._per_tick)
        self._offset = offset_at(xp, self._zone, self._utc)
        self.seconds = xp.add(self._utc, self._offset)

    @property
    def days(self) -> Buffer:
        """The whole days since 1970."""
        return self.xp.floor_divide(self.seconds, _SECONDS_A_DAY)

    @property
    def date(self) -> Date:
        """The year, the month and the day."""
        return date_of(self.xp, self.days)

    def count(self, unit: str, within: str) -> Buffer:
        """Return the whole units, by NumPy's code for them, since a larger one began."""
        xp, length = self.xp, LENGTHS[unit]
        if length >= SECOND:
            rest = xp.remainder(self.seconds, LENGTHS[within] // SECOND)
            return xp.floor_divide(rest, length // SECOND)
        rest = xp.remainder(self._ticks, self._per_second)
        attoseconds = xp.multiply(rest, min(self._tick, SECOND))
        return xp.floor_divide(attoseconds, length)

    def truncated(self, unit: str, count: int, present: Present) -> Leaf:
        """Return the start of each time's period of some months (``"M"``), or of other units."""
        xp, times = self.xp, self._times
        if unit != "M" and count * LENGTHS[unit] % SECOND:
            back = self._ticks_into(count * LENGTHS[unit])
        else:
            seconds = xp.subtract(self._utc, self._start(unit, count))
            whole = xp.floor_divide(xp.add(seconds, self._per_tick - 1), self._per_tick)
            rest = xp.remainder(self._ticks, self._per_second)
            back = xp.add(xp.multiply(whole, self._per_second), rest)
        ticks = xp.where(self.is_time, xp.subtract(self._ticks, back), NAT)
        fits = xp.logical_and(xp.less_equal(ticks, self._ticks), xp.not_equal(ticks, NAT))
        allowed = or_absent(xp, xp.logical_or(fits, xp.logical_not(self.is_time)), present)
        ticks = xp.check(ticks, allowed, _TOO_EARLY)
        return Leaf(xp, from_ticks(xp, ticks, times.dtype), times.parameters)

    def _ticks_into(self, length: int) -> Buffer:
        """Return the ticks since a period began that is no whole number of seconds."""
        if length % self._tick and self._tick % length:
            raise ValueError(
                f"the period is no whole number of ticks of {self._times.dtype}\n"
                "Convert the times to a finer unit first, with sr.values_astype."
            )
        return self.xp.remainder(self._ticks, min(max(length // self._tick, 1), LAST_TICK))

    def _start(self, unit: str, count: int) -> Buffer:
        """Return the second of UTC at which each time's period began."""
        xp = self.xp
        if unit == "M":
            year, month, _ = self.date
            months = xp.add(xp.multiply(year, 12), xp.subtract(month, 1))
            first = first_day(xp, xp.subtract(months, xp.remainder(months, count)))
            return first_reaching(xp, self._zone, xp.multiply(first, _SECONDS_A_DAY))
        length = count * LENGTHS[unit] // SECOND
        since = xp.subtract(self.seconds, _FIRST_MONDAY if unit == "W" else 0)
        shown = xp.subtract(self.seconds, xp.remainder(since, length))
        earliest = first_reaching(xp, self._zone, shown)
        if length >= _SECONDS_A_DAY:
            return earliest
        # When clocks go back, the hour that comes twice is two periods.
        own = xp.subtract(shown, self._offset)
        return xp.where(xp.equal(offset_at(xp, self._zone, own), self._offset), own, earliest)
