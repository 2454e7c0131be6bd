"""The Gregorian calendar, extended to all years, as arithmetic on days since 1970.

The arithmetic takes years to begin in March. The leap day is then the last of a year, of four
years, of a century and of 400 years, and the months fall into runs of five that have 153 days.
"""

from __future__ import annotations

from typing import NamedTuple

from serrate.backends.nplike import Buffer, NumpyLike, Value

DAYS_IN_400_YEARS = 146_097
_DAYS_IN_4_YEARS = 1461
_DAYS_IN_5_MONTHS = 153
_DAYS_BEFORE_1970 = 719_468
"""Counted from the first of March of the year 0."""
_THURSDAY = 3


class Date(NamedTuple):
    """A year, and a month and a day that count from one."""

    year: Buffer
    month: Buffer
    day: Buffer


def date_of(xp: NumpyLike, days: Buffer) -> Date:
    """Return the date of each day."""

    def split(days: Buffer, length_of_four: int) -> tuple[Buffer, Buffer]:
        """Return whole periods and days left, if every fourth period is one day longer."""
        quarters = xp.add(xp.multiply(days, 4), 3)
        left = xp.floor_divide(xp.remainder(quarters, length_of_four), 4)
        return xp.floor_divide(quarters, length_of_four), left

    century, in_century = split(xp.add(days, _DAYS_BEFORE_1970), DAYS_IN_400_YEARS)
    year, in_year = split(in_century, _DAYS_IN_4_YEARS)
    since_march = xp.floor_divide(xp.add(xp.multiply(in_year, 5), 2), _DAYS_IN_5_MONTHS)
    is_next_year = xp.greater(since_march, 9)
    return Date(
        xp.add(xp.add(xp.multiply(century, 100), year), is_next_year),
        xp.add(since_march, xp.where(is_next_year, -9, 3)),
        xp.add(xp.subtract(in_year, _days_before(xp, since_march)), 1),
    )


def _days_before(xp: NumpyLike, since_march: Value) -> Value:
    return xp.floor_divide(xp.add(xp.multiply(since_march, _DAYS_IN_5_MONTHS), 2), 5)


def first_day(xp: NumpyLike, months: Buffer) -> Buffer:
    """Return the first day of each month, given as months since January of the year 0."""
    months = xp.subtract(months, 2)
    year = xp.floor_divide(months, 12)
    fourth, hundredth, four_hundredth = (xp.floor_divide(year, n) for n in (4, 100, 400))
    leap_days = xp.add(xp.subtract(fourth, hundredth), four_hundredth)
    days = xp.add(xp.multiply(year, 365), leap_days)
    return xp.subtract(xp.add(days, _days_before(xp, xp.remainder(months, 12))), _DAYS_BEFORE_1970)


def weekday_of(xp: NumpyLike, days: Buffer) -> Buffer:
    """Return each day's place in its week. Monday is 0."""
    return xp.remainder(xp.add(days, _THURSDAY), 7)


def day_of_year_of(xp: NumpyLike, days: Buffer) -> Buffer:
    """Return each day's place in its year, from one."""
    new_year = first_day(xp, xp.multiply(date_of(xp, days).year, 12))
    return xp.add(xp.subtract(days, new_year), 1)


def week_of(xp: NumpyLike, days: Buffer) -> Buffer:
    """Return each day's ISO week, which belongs to the year of its Thursday."""
    thursday = xp.add(xp.subtract(days, weekday_of(xp, days)), _THURSDAY)
    return xp.floor_divide(xp.add(day_of_year_of(xp, thursday), 6), 7)
