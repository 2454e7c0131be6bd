"""`sr.follow`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from serrate.algorithms.broadcast.broadcast import is_list
from serrate.algorithms.merge import join
from serrate.algorithms.structure.fields import get_field, map_records
from serrate.array.array import Array, wrap
from serrate.array.operands import ArrayLike, HoldsLayout, as_operand
from serrate.backends.nplike import Buffer
from serrate.layouts.layout import Layout, List, Lists, Record, masked, unmask
from serrate.layouts.links import Link, link_of, look_up, pointing_at
from serrate.layouts.segments import Segments
from serrate.operations.registration import operation


@operation
def follow(
    records: ArrayLike,
    target: str | Callable[[Any], Any],
    index: str | Sequence[str] | Callable[[Any], Any] | None = None,
    *,
    back: str | None = None,
) -> Array:
    """Return, for each record, the item that it points to in another list of its own row.

    The rows need a behaviour with ``__links_fields__ = True``. Their lists of records then remember
    them through any selection, sorting, combination or inner concatenation, and see later
    assignments to their fields. The look-up is fused, and no row leaves its partition. Records
    forget their rows when they are computed, written or moved between partitions.

    If a field is replaced by a selection or a reordering of itself, it gains ``originalIndex``, by
    which indexes go on finding the same items.

    Args:
        records: Records, at any depth, that came from a field of the rows.
        target: The name of a field of lists, or a function from the rows to lists.
        index: The records' field that holds a position in those lists, or several such fields for
            a list of items, or a function from records to their positions. Lists of positions give
            lists of items. An item is None if the position is negative, or nothing is there.
            By default, each record's own position in the field that it came from.
        back: Instead of an index, the target's field that holds a position among the records. Each
            record then gets a list of all the items that point to it.

    >>> @sr.register_behavior("Order")
    ... class Order:
    ...     __links_fields__ = True
    >>> rows = [{"boxes": [{"kg": 2}, {"kg": 5}], "items": [{"box": 1}, {"box": -1}, {"box": 0}]}]
    >>> orders = sr.Array(rows, with_name="Order")
    >>> sr.follow(orders["items"][:, ::-1], "boxes", "box").kg.to_list()
    [[2, None, 5]]
    >>> sr.num(sr.follow(orders.boxes, "items", back="box"), axis=2).to_list()
    [[1, 1]]
    """
    layout, is_item = as_operand(records)
    if index is not None and back is not None:
        raise TypeError("cannot follow an index both ways\nGive either index or back.")
    if not layout.type.fields or (isinstance(index, Sequence) and not index):
        raise TypeError(
            f"cannot follow {index!r} from items of type {layout.type}\n"
            "Pass records, and the name of their field that holds an index."
        )

    def found(items: Record) -> Layout:
        link = link_of(items)
        if link is None:
            raise _lost_rows()
        lists, row = _lists_of(link, target), link.numbers("row")
        if back is not None:
            pointers = get_field(lists.content, back)
            return pointing_at(lists, pointers, row, link.numbers("place"))
        if index is None:
            _require_same_field(link, link_of(lists.content))
            return look_up(lists, row, link.field("place"), at_home=True)
        return _items_at(lists, row, _places(items, index))

    return wrap(map_records(layout, found), is_item)


def _places(items: Record, index: str | Sequence[str] | Callable[[Any], Any]) -> Layout:
    """Return the position, or the lists of positions, that each record holds."""
    xp = items.xp
    if isinstance(index, str):
        return get_field(items, index)
    if callable(index):
        places, is_item = as_operand(index(wrap(items)))
        if is_item or places.xp is not xp or not xp.same(places.length, items.length):
            raise TypeError(
                "the index did not give a position for each record\n"
                "Work the positions out from the fields of the records that it is given."
            )
        return places
    several = Segments(xp, xp.full(items.length, len(index)))
    order = xp.add(xp.multiply(several.local_index, items.length), several.parents)
    return List(several, join([get_field(items, name) for name in index]).take(order))


def _items_at(lists: List, row: Buffer, places: Layout) -> Layout:
    valid, inner = unmask(places)
    if not is_list(inner):
        return look_up(lists, row, places)
    assert isinstance(inner, Lists)
    inner = inner.packed()
    items = _items_at(lists, inner.segments.repeat(row), inner.content)
    return masked(valid, inner.with_content(items))


def _lists_of(link: Link, target: str | Callable[[Any], Any]) -> List:
    """Return the lists that an index points into, packed: one for each row that the link has."""
    rows, xp = link.owner, link.xp
    assert isinstance(rows, HoldsLayout)
    if rows._layout.xp is not xp or not xp.same(rows._layout.length, link.rows):
        raise _lost_rows()
    array: Any = wrap(rows._layout) if rows._is_item else rows
    layout, _ = as_operand(array[target] if isinstance(target, str) else target(array))
    valid, lists = unmask(layout)
    if not (isinstance(lists, List) and lists.xp is xp and xp.same(lists.length, link.rows)):
        raise TypeError(
            f"cannot point into items of type {layout.type}\n"
            "The target must have a list of any length for each of the rows."
        )
    return (lists if valid is None else List(lists.segments.only(valid), lists.content)).packed()


def _require_same_field(own: Link, theirs: Link | None) -> None:
    if theirs is not None and (own.name is None or own.name != theirs.name):
        raise ValueError(
            f"these records have no known place in {theirs.name!r}\n"
            f"Take them from the field {theirs.name!r} itself."
        )


def _lost_rows() -> ValueError:
    return ValueError(
        "these records no longer know their rows, so their references cannot be followed\n"
        "Records forget them when rebuilt, computed, written, or moved between partitions.\n"
        "Follow the reference first; or move whole rows, and then take the records from those."
    )
