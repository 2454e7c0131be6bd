"""`sr.pad_none`."""

from __future__ import annotations

from serrate.algorithms.broadcast.descend import descend, resolve_axis
from serrate.algorithms.indexing.row_index import pad_rows
from serrate.array.array import Array
from serrate.array.operands import ArrayLike, to_layout
from serrate.array.subscript import with_integer
from serrate.backends.nplike import NumpyLike, Scalar
from serrate.ir.failure import Failure
from serrate.layouts.layout import Layout, Leaf, Lists, Option, lists_of
from serrate.layouts.segments import Segments
from serrate.operations.registration import operation

_NO_TARGET = Failure(ValueError, "cannot pad lists to {} items", "Pass a target of zero or more.")


@operation
def pad_none(array: ArrayLike, target: int | Array, axis: int = 1, *, clip: bool = False) -> Array:
    """Lengthen lists to ``target`` items with None; with ``clip``, shorten longer ones too.

    The target may be a lazy integer, such as ``sr.max(sr.num(array))``.

    >>> sr.pad_none(sr.Array([[1, 2, 3], [4]]), 2, clip=True).to_list()
    [[1, 2], [4, None]]
    """
    layout, wanted = with_integer(to_layout(array), target)
    xp = layout.xp
    wanted = xp.check(wanted, xp.greater_equal(wanted, 0), _NO_TARGET, wanted)
    if resolve_axis(layout.type, axis) != 0:
        return Array(descend(layout, axis, lambda lists, _: _padded(lists, wanted, clip)))
    if not clip and isinstance(layout, Leaf) and _exceeds(xp, layout.length, wanted):
        return Array(layout)
    return Array(pad_rows(layout, wanted, clip))


def _exceeds(xp: NumpyLike, size: Scalar, target: Scalar) -> bool:
    """Return whether a size is known to be above the target. Awkward then adds no option type."""
    found, wanted = xp.known(size), xp.known(target)
    return found is not None and wanted is not None and found > wanted


def _padded(lists: Lists, target: Scalar, clip: bool) -> Layout:
    xp, starts, size = lists.xp, lists.segments.starts, None
    if not clip and lists.size is not None and _exceeds(xp, lists.size, target):
        return lists
    if clip or lists.size is not None:
        common = target if clip else xp.maximum(lists.size, target)
        padded, size = Segments.repeated(xp, lists.length, common, starts), xp.known(common)
    else:
        padded = Segments(xp, xp.maximum(lists.counts, target), starts, lists.segments.same_size)
    valid = xp.less(padded.local_index, padded.repeat(lists.counts))
    content = Option(valid, lists.content.take(padded.positions))
    return lists_of(padded.packed, content, size, lists.parameters)
