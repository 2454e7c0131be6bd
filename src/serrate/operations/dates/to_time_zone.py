"""`sr.dt.to_time_zone`."""

from __future__ import annotations

from serrate.algorithms.broadcast.descend import Present
from serrate.array.array import Array
from serrate.array.operands import ArrayLike
from serrate.layouts.layout import Leaf
from serrate.layouts.time_zones import rules_of, with_zone, zone_of
from serrate.operations.dates._shared import map_times
from serrate.operations.registration import operation


@operation
def to_time_zone(array: ArrayLike, zone: str | None) -> Array:
    """Return the same instants in another zone, or with None in none. Times with none are UTC.

    >>> noon = np.array(["2024-07-01T12:00"], "datetime64[s]")
    >>> sr.dt.hour(sr.dt.to_time_zone(noon, "Europe/Paris")).to_list()
    [14]
    """
    if not isinstance(zone, str | None):
        raise TypeError(f'the zone {zone!r} is not a name\nPass one such as "Europe/Paris".')
    if zone is not None:
        rules_of(zone)

    def moved(times: Leaf, _: Present) -> Leaf:
        parameters = with_zone(times.parameters, times.dtype, zone)
        if zone_of(parameters) != zone:
            raise TypeError(
                f"dates of {times.dtype} have no time of day, and so no zone\n"
                'Convert them first, with sr.values_astype(array, "datetime64[s]").'
            )
        return times.with_parameters(parameters)

    return map_times("to_time_zone", array, moved)
