"""Time zones, which are a parameter of the type of a time.

The ticks of such a time count from 1970 in UTC, as in Arrow. So the zone changes no comparison or
difference. It only says which clock to read the time on.
"""

from __future__ import annotations

import datetime
import re
import zoneinfo
from collections.abc import Iterable

import numpy as np

from serrate.ir.functions import DType
from serrate.layouts.types import Parameters

TIME_ZONE = "__time_zone__"
CALENDAR_UNITS = ("Y", "M", "W", "D")
"""The units of dates, which have no clock, and so no zone."""

_OFFSET = re.compile(r"([+-])([01]\d|2[0-3]):?([0-5]\d)?")


def zone_of(parameters: Parameters) -> str | None:
    """Return the name of the zone among a leaf's parameters."""
    return parameters.get(TIME_ZONE)


def with_zone(parameters: Parameters, dtype: DType, zone: str | None) -> Parameters:
    """Return a leaf's parameters with another zone, or with none if its dtype can have none."""
    if zone is not None and dtype.kind == "M" and np.datetime_data(dtype)[0] not in CALENDAR_UNITS:
        return {**parameters, TIME_ZONE: zone}
    if TIME_ZONE not in parameters:
        return parameters
    return {key: value for key, value in parameters.items() if key != TIME_ZONE}


def common_zone(every: Iterable[Parameters]) -> str | None:
    """Return the zone for times that come together: the only one among them, or else UTC."""
    zones = set(filter(None, map(zone_of, every)))
    return "UTC" if len(zones) > 1 else next(iter(zones), None)


def with_common_zone(
    parameters: Parameters, dtype: DType, every: Iterable[Parameters]
) -> Parameters:
    """Return the parameters of a result, with the zone of its operands if it is a time."""
    return with_zone(parameters, dtype, common_zone(every)) if dtype.kind == "M" else parameters


def rules_of(zone: str) -> datetime.tzinfo:
    """Return Python's object for a name such as ``"Europe/Paris"`` or ``"+05:30"``."""
    if zone == "UTC":
        return datetime.UTC
    if found := _OFFSET.fullmatch(zone):
        offset = datetime.timedelta(hours=int(found[2]), minutes=int(found[3] or 0))
        return datetime.timezone(-offset if found[1] == "-" else offset)
    try:
        return zoneinfo.ZoneInfo(zone)
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(
            f"there is no time zone {zone!r} on this machine\n"
            'Use a name such as "Europe/Paris", or an offset such as "+05:30". '
            "If the name is right, install the tzdata package."
        ) from None


def name_of(rules: datetime.tzinfo) -> str:
    """Return the name for one of Python's zones, or UTC if it has none that `rules_of` knows."""
    if isinstance(rules, datetime.timezone):
        offset = str(datetime.timezone(rules.utcoffset(None))).removeprefix("UTC")
        return offset if _OFFSET.fullmatch(offset) else "UTC"
    # pytz has its own word for the name.
    return getattr(rules, "key", None) or getattr(rules, "zone", None) or "UTC"
