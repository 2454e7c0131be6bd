"""Times and durations of different units, used together.

NumPy first converts both to the finer unit, in which they may overflow: in nanoseconds, the year
9999 becomes 1816. Here, a comparison is exact, and any other use checks that the values fit.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from serrate.backends.nplike import Buffer, NumpyLike, Value
from serrate.ir.failure import Failure
from serrate.ir.functions import COMPARISONS, INDEX, DType, signature

NAT = int(np.iinfo(INDEX).min)
"""NaT ("not a time"), as the int64 count of ticks that NumPy stores for it."""
LAST_TICK = int(np.iinfo(INDEX).max)

SECOND = 10**18
DAY = 86_400 * SECOND
LENGTHS = {
    "W": 7 * DAY,
    "D": DAY,
    "h": 3600 * SECOND,
    "m": 60 * SECOND,
    **{unit: 1000**k for k, unit in enumerate(["as", "fs", "ps", "ns", "us", "ms", "s"])},
}
"""The units that have one length, in attoseconds."""

_MONTHS = {"Y": 12, "M": 1}
_DAYS: DType = np.dtype("M8[D]")


def tick_length(dtype: DType) -> int:
    """Return the length of a tick, in attoseconds or else in months."""
    unit, count = np.datetime_data(dtype)
    return count * (LENGTHS | _MONTHS)[unit]


def ticks_of(xp: NumpyLike, times: Value) -> tuple[Value, int]:
    """Return times as integers, and their `tick_length`. Years and months become days."""
    dtype = _countable(xp.dtype(times))
    return xp.bitcast(xp.astype(times, dtype), INDEX), tick_length(dtype)


def from_ticks(xp: NumpyLike, ticks: Buffer, dtype: DType) -> Buffer:
    """Undo `ticks_of`."""
    return xp.astype(xp.bitcast(ticks, _countable(dtype)), dtype)


def _countable(dtype: DType) -> DType:
    return _DAYS if dtype.kind == "M" and np.datetime_data(dtype)[0] not in LENGTHS else dtype


def are_mixed_times(first: Value, second: Value) -> bool:
    """Return whether two values are times or durations, and one's unit divides the other's."""
    return hasattr(first, "dtype") and hasattr(second, "dtype") and _mix(first.dtype, second.dtype)


def _mix(first: DType, second: DType) -> bool:
    if first == second or first.kind not in "mM" or first.kind != second.kind:
        return False
    units = {np.datetime_data(x)[0] for x in (first, second)}
    # A duration in months has no length in days, and NumPy says so.
    if "generic" in units or (first.kind == "m" and len({x in _MONTHS for x in units}) > 1):
        return False
    fine, coarse = sorted(tick_length(_countable(x)) for x in (first, second))
    return coarse % fine == 0


def compare(xp: NumpyLike, function: str, first: Value, second: Value) -> Value:
    """Apply one of the six comparisons to any values, exactly if they are times."""
    if not are_mixed_times(first, second):
        return xp.map(function, first, second)
    sides = [ticks_of(xp, first), ticks_of(xp, second)]
    finest = min(length for _, length in sides)
    scaled, fits = zip(*[_scaled(xp, x, length // finest) for x, length in sides], strict=True)
    # What does not fit is beyond all that does, so its sign decides.
    beyond = [xp.where(fit, 0, x) for (x, _), fit in zip(sides, fits, strict=True)]
    found = xp.where(xp.logical_and(*fits), xp.map(function, *scaled), xp.map(function, *beyond))
    are_times = xp.logical_and(*[xp.not_equal(x, NAT) for x, _ in sides])
    return xp.where(are_times, found, function == "not_equal")


def _scaled(xp: NumpyLike, ticks: Value, factor: int) -> tuple[Value, Value]:
    """Return ticks times a factor, and where that has not overflowed."""
    most = LAST_TICK // factor
    fits = xp.logical_and(xp.less_equal(ticks, most), xp.greater_equal(ticks, -most))
    return xp.multiply(xp.where(fits, ticks, 0), min(factor, LAST_TICK)), fits


def exact_ticks(xp: NumpyLike, times: Buffer, like: DType) -> tuple[Buffer, Buffer]:
    """Return what `ticks_of` would give for times in another dtype, and where it can hold them."""
    (ticks, length), step = ticks_of(xp, times), tick_length(_countable(like))
    shared, is_nat = math.gcd(length, step), xp.equal(ticks, NAT)
    divisor = min(step // shared, LAST_TICK)
    scaled, fits = _scaled(xp, xp.floor_divide(ticks, divisor), length // shared)
    is_exact = xp.logical_and(fits, xp.equal(xp.remainder(ticks, divisor), 0))
    return xp.where(is_nat, NAT, scaled), xp.logical_or(is_exact, is_nat)


def convert(xp: NumpyLike, values: Value, dtype: DType, present: Buffer | None) -> Value:
    """Return any values in a wider dtype. A time that is present and does not fit is an error."""
    old = xp.dtype(values)
    if not (_mix(old, dtype) and np.can_cast(old, dtype) and _countable(dtype) == dtype):
        return xp.astype(values, dtype)
    ticks, length = ticks_of(xp, values)
    scaled, fits = _scaled(xp, ticks, length // tick_length(dtype))
    is_nat = xp.equal(ticks, NAT)
    allowed = xp.logical_or(fits, is_nat)
    if present is not None:
        allowed = xp.logical_or(allowed, xp.logical_not(present))
    failure = Failure(
        OverflowError,
        f"a value of {old} is beyond the range of {dtype}",
        f'Give all of them the coarser unit first, with sr.values_astype(array, "{old}").',
    )
    return xp.bitcast(xp.check(xp.where(is_nat, NAT, scaled), allowed, failure), dtype)


def map_exactly(
    xp: NumpyLike, function: str, values: Sequence[Value], present: Buffer | None
) -> Value:
    """Like ``xp.map``, but no time overflows on its way to another's unit."""
    dtypes = tuple([getattr(x, "dtype", INDEX) for x in values])
    if len(values) != 2 or dtypes[0].kind not in "mM" or dtypes[1].kind not in "mM":
        return xp.map(function, *values)
    if function in COMPARISONS:
        return compare(xp, function, *values)
    needed = signature(function, dtypes)
    return xp.map(function, *[convert(xp, x, needed[k], present) for k, x in enumerate(values)])


def search_times(xp: NumpyLike, table: Buffer, values: Buffer, side: str) -> Buffer:
    """Return where times would go in a sorted table of another unit. NaT sorts last."""
    (known, step), (ticks, length) = ticks_of(xp, table), ticks_of(xp, values)
    # One less than NaT is the greatest integer, and all other ticks keep their order.
    keys = xp.subtract(known, 1)

    def places(wanted: Buffer, side: str) -> Buffer:
        return xp.searchsorted(keys, xp.subtract(wanted, 1), side)

    is_nat = xp.equal(ticks, NAT)
    if length % step == 0:
        wanted, fits = _scaled(xp, ticks, length // step)
        end = places(xp.full(xp.length(ticks), NAT), "left")
        found = places(xp.where(is_nat, NAT, wanted), side)
        return xp.where(xp.logical_or(fits, is_nat), found, xp.where(xp.less(ticks, 0), 0, end))
    factor = min(step // length, LAST_TICK)
    wanted = xp.floor_divide(ticks, factor)
    if side == "left":
        wanted = xp.add(wanted, xp.not_equal(xp.remainder(ticks, factor), 0))
    return places(xp.where(is_nat, NAT, wanted), side)
