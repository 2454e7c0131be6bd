"""Python's rules for indexes and slices, over many lists at once."""

from __future__ import annotations

from typing import NamedTuple

from serrate.algorithms.broadcast.broadcast import or_absent
from serrate.algorithms.broadcast.descend import Present
from serrate.backends.nplike import Buffer, NumpyLike, Value
from serrate.ir.failure import Failure
from serrate.ir.functions import INDEX
from serrate.layouts.layout import Layout, Leaf, unmask

OUT_OF_RANGE = Failure(
    IndexError,
    "index {} is out of range for a list of length {}",
    "Select longer lists first, or pad them with sr.pad_none.",
)
NO_SUCH_ROW = Failure(
    IndexError,
    "index {} is out of range for an array of {} rows",
    "Count the rows with sr.num(array, axis=0).",
)
MASK_DIFFERS = Failure(
    IndexError,
    "cannot index {} items with an index made for {}",
    "Build the index from the array that it selects from, after the same cuts.",
)


class Span(NamedTuple):
    """A slice. Its bounds are None or scalars; its step is a non-zero Python int."""

    start: Value | None
    stop: Value | None
    step: int


def checked_position(
    xp: NumpyLike, index: Value, count: Value, present: Present, failure: Failure = OUT_OF_RANGE
) -> Value:
    """Return an index counted from the front, after checking that it is in range."""
    position = _from_front(xp, index, count)
    inside = xp.logical_and(xp.greater_equal(position, 0), xp.less(position, count))
    return xp.check(position, or_absent(xp, inside, present), failure, index, count)


def _from_front(xp: NumpyLike, index: Value, count: Value) -> Value:
    return xp.where(xp.less(index, 0), xp.add(index, count), index)


def first_and_count(xp: NumpyLike, span: Span, count: Value) -> tuple[Value, Value]:
    """Return the first position that a slice takes from a list, and how many it takes."""
    low, high = (0, count) if span.step > 0 else (-1, xp.subtract(count, 1))

    def bound(index: Value | None, default: Value) -> Value:
        if index is None:
            return default
        return xp.minimum(xp.maximum(_from_front(xp, index, count), low), high)

    if span.step > 0:
        first = bound(span.start, low)
        distance = xp.subtract(bound(span.stop, high), first)
    else:
        first = bound(span.start, high)
        distance = xp.subtract(first, bound(span.stop, low))
    return first, steps_within(xp, distance, abs(span.step))


def steps_within(xp: NumpyLike, distance: Value, step: int) -> Value:
    """Return ``len(range(0, distance, step))``."""
    distance = xp.maximum(distance, 0)
    return distance if step == 1 else xp.floor_divide(xp.add(distance, step - 1), step)


def flat_index(index: Layout) -> tuple[Buffer | None, Buffer, bool]:
    """Return a flat index's validity, its booleans or int64s, and whether it is a mask."""
    xp = index.xp
    valid, leaf = unmask(index)
    if not isinstance(leaf, Leaf) or not (leaf.unknown or leaf.dtype.kind in "biu"):
        raise TypeError(
            f"cannot index with items of type {leaf.type}\nAn index holds integers or booleans."
        )
    if leaf.dtype.kind == "b":
        # A missing item of a mask is kept, as a missing item of the result.
        return valid, or_absent(xp, leaf.data, valid), True
    positions = leaf.data
    if leaf.dtype.name == "uint64":
        positions = xp.minimum(positions, 2**63 - 1)
    return valid, xp.astype(positions, INDEX), False
