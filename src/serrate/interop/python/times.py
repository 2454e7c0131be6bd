"""Python's times, and pandas's, as NumPy's and back."""

from __future__ import annotations

import datetime
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from serrate.layouts.layout import Leaf
from serrate.layouts.time_zones import TIME_ZONE, common_zone, name_of, rules_of, with_zone, zone_of
from serrate.layouts.types import LeafType

_TEXT_WITH_OFFSET = re.compile(r"(.*[T ][\d:.]+)(Z|[+-]\d\d(?::?\d\d)?)")


def type_of_times(items: Sequence[Any], kind: str) -> LeafType:
    """Return the type of some times or durations, whose ``kind`` is NumPy's name for them."""
    dtype = np.array([*map(for_numpy, items)], kind).dtype
    zones = (name_of(x.tzinfo) for x in items if getattr(x, "tzinfo", None) is not None)
    return LeafType(dtype, with_zone({}, dtype, common_zone({TIME_ZONE: x} for x in zones)))


def for_numpy(time: Any) -> Any:
    """Return a time or a duration in a form that NumPy converts exactly, and to UTC."""
    if isinstance(time, str):
        found = _TEXT_WITH_OFFSET.fullmatch(time)
        if found is None:
            return time
        rules = rules_of(found[2].replace("Z", "UTC"))
        return np.datetime64(found[1]) - _seconds(rules.utcoffset(None))
    # NumPy takes pandas's objects for Python's, which have no nanoseconds and no NaT.
    if getattr(time, "nanosecond", 0) or getattr(time, "nanoseconds", 0):
        return time.to_numpy() if time == time else np.datetime64("NaT")
    if isinstance(time, datetime.datetime) and time.tzinfo is not None:
        return np.datetime64(time.replace(tzinfo=None)) - _seconds(time.utcoffset())
    return time


def _seconds(offset: datetime.timedelta | None) -> np.timedelta64:
    return np.timedelta64(int(offset.total_seconds()) if offset else 0, "s")


def values_of(leaf: Leaf) -> list[Any]:
    """Return a NumPy leaf's values as NumPy gives them, but each datetime in its zone."""
    values, zone = list(leaf.data.tolist()), zone_of(leaf.parameters)
    if zone is None:
        return values
    rules = rules_of(zone)
    return [_in_zone(x, rules) if isinstance(x, datetime.datetime) else x for x in values]


def _in_zone(time: datetime.datetime, rules: datetime.tzinfo) -> datetime.datetime:
    utc = time.replace(tzinfo=datetime.UTC)
    try:
        return utc.astimezone(rules)
    except OverflowError:  # On that clock it is past the year 9999, or before the year 1.
        return utc
