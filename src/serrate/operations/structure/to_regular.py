"""`sr.to_regular`."""

from __future__ import annotations

from collections.abc import Sequence

from serrate.algorithms.broadcast.broadcast import or_absent
from serrate.algorithms.broadcast.descend import Present, descend, resolve_axis
from serrate.array.array import Array
from serrate.array.operands import ArrayLike, to_layout
from serrate.backends.nplike import Buffer, NumpyLike, Scalar
from serrate.ir.failure import Failure
from serrate.layouts.layout import Layout, Lists, lists_of
from serrate.layouts.segments import Segments
from serrate.operations.registration import operation

_LENGTHS_DIFFER = Failure(
    ValueError,
    "cannot make a list of {} items regular at size {}",
    "Give the lists one length with sr.pad_none(array, n, clip=True).",
)


@operation
def to_regular(array: ArrayLike, axis: int | None = 1, *, size: int | None = None) -> Array:
    """Make the lists along an axis, or along all, regular. They must all have one length.

    A lazy array's type shows that length only once it is computed, unless you give it as ``size``.

    >>> print(sr.to_regular(sr.Array([[1, 2], [3, 4]])).type)
    2 * 2 * int64
    """

    def regular(lists: Lists, present: Present) -> Layout:
        if lists.size is not None and size in (None, lists.size):
            return lists
        xp = lists.xp
        common = _longest(lists, present) if size is None else size
        fits = or_absent(xp, xp.equal(lists.counts, common), present)
        starts = xp.check(lists.segments.starts, fits, _LENGTHS_DIFFER, lists.counts, common)
        segments = Segments.repeated(xp, lists.length, common, starts)
        content = lists.content.take(segments.positions)
        return lists_of(segments.packed, content, xp.known(common), lists.parameters)

    layout = to_layout(array)
    for each in range(1, layout.type.depths[0]) if axis is None else [axis]:
        if resolve_axis(layout.type, each) != 0:
            layout = descend(layout, each, regular)
    return Array(layout)


def _longest(lists: Lists, present: Present) -> Scalar:
    """Return the length of the longest list in any partition, or zero."""

    def largest(xp: NumpyLike, buffers: Sequence[Buffer]) -> Sequence[Buffer]:
        return [Segments.whole(xp, xp.length(buffers[0])).reduce("max", buffers[0])]

    xp = lists.xp
    (longest,) = xp.fold(largest(xp, [lists.segments.only(present).counts]), largest)
    return xp.maximum(xp.item(longest, 0), 0)
