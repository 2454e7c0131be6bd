"""Functions of times, exported as `sr.dt`.

Each applies at any depth, and reads a time on the clock of its zone, if it has one. They are made
of integer primitives, and so fuse with what surrounds them.
"""

from serrate.operations.dates.day import day
from serrate.operations.dates.day_of_year import day_of_year
from serrate.operations.dates.hour import hour
from serrate.operations.dates.microsecond import microsecond
from serrate.operations.dates.millisecond import millisecond
from serrate.operations.dates.minute import minute
from serrate.operations.dates.month import month
from serrate.operations.dates.nanosecond import nanosecond
from serrate.operations.dates.quarter import quarter
from serrate.operations.dates.second import second
from serrate.operations.dates.to_time_zone import to_time_zone
from serrate.operations.dates.truncate import truncate
from serrate.operations.dates.week import week
from serrate.operations.dates.weekday import weekday
from serrate.operations.dates.year import year

__all__ = [
    "day",
    "day_of_year",
    "hour",
    "microsecond",
    "millisecond",
    "minute",
    "month",
    "nanosecond",
    "quarter",
    "second",
    "to_time_zone",
    "truncate",
    "week",
    "weekday",
    "year",
]
