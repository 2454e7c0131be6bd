"""Links: records that remember which row they came from, and their place in that row's list.

A field such as ``Muon.jetIdx`` is an index into the ``Jet`` list of the same row. To follow it
after the muons have been filtered, sorted or combined, each muon must still know its row. And if
the jets have been rearranged, each must know its original place. ``sr.follow`` uses links for both.

A link is no part of a type and has no buffer key, so it is never computed, written or sent. That is
deliberate, since its row numbers count from the start of one tile and mean nothing outside it.
Whatever moves records by way of their buffers, as an exchange between partitions does, drops it.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from serrate.backends.nplike import MISSING, Buffer, Scalar
from serrate.ir.functions import INDEX
from serrate.layouts.layout import (
    Layout,
    Leaf,
    List,
    Lists,
    Option,
    Record,
    Union,
    masked,
    unmask,
)
from serrate.layouts.segments import Segments

ORIGINAL_INDEX = "originalIndex"
"""The field that keeps each record's old place, once its list has been rearranged."""

_PLACES = 2**32
"""More than any list holds, so that a row and a place make one integer."""


class Link(Record):
    """The ``row`` and the ``place`` of each of some records.

    Attributes:
        owner: The object that holds the rows. Its fields are read each time a link is followed.
        rows: The number of those rows.
        name: The field whose lists the places are in; None if that differs between records.
        in_order: Whether each record is known to be still at its place.
        is_guest: Whether the records came from ``name`` but were then stored in another field, as
            a selection of ``Jet`` may be stored as ``GoodJet``.
    """

    is_guest = False

    def __init__(
        self,
        owner: object,
        rows: Scalar,
        name: str | None,
        row: Leaf,
        place: Layout,
        in_order: bool,
    ) -> None:
        super().__init__(row.xp, {"row": row, "place": place}, row.length)
        self.owner, self.rows, self.name, self.in_order = owner, rows, name, in_order

    def take(self, index: Buffer) -> Link:
        other = super().take(index)
        assert isinstance(other, Link)
        other.in_order = False
        return other

    def numbers(self, name: str) -> Buffer:
        """Return the field ``"row"`` or ``"place"`` as a buffer of indexes."""
        return _integers(self.field(name))


def _integers(layout: Layout) -> Buffer:
    valid, leaf = unmask(layout)
    if not (isinstance(leaf, Leaf) and (leaf.unknown or leaf.dtype.kind in "iu")):
        raise TypeError(f"cannot use items of type {layout.type} as indexes\nUse integers.")
    data = leaf.xp.astype(leaf.data, INDEX)
    return data if valid is None else leaf.xp.where(valid, data, MISSING)


def link_of(layout: Layout) -> Link | None:
    """Return the link of some records, which may be missing ones."""
    _, records = unmask(layout)
    link = records.link if isinstance(records, Record) else None
    return link if isinstance(link, Link) else None


def has_links(layout: Layout) -> bool:
    """Return whether any records, at any depth, have a link."""
    match layout:
        case Record():
            fields = map(layout.field, layout.fields)
            return link_of(layout) is not None or any(map(has_links, fields))
        case Lists() | Option():
            return has_links(layout.content)
        case Union():
            return any(map(has_links, layout.contents))
    return False


def _map_collection(layout: Layout, change: Callable[[List, Record], Record]) -> Layout:
    """Pack lists of records and apply ``change`` to the records. Leave other layouts alone."""
    if isinstance(layout, Option):
        content = _map_collection(layout.content, change)
        return layout if content is layout.content else layout.with_content(content)
    if not (isinstance(layout, List) and isinstance(unmask(layout.content)[1], Record)):
        return layout
    lists = layout.packed()
    valid, records = unmask(lists.content)
    assert isinstance(records, Record)
    return lists.with_content(masked(valid, change(lists, records)))


def anchored(rows: Record, owner: object) -> Record:
    """Return rows whose references lead into ``owner`` even from a selection or a changed copy."""
    row = Leaf(rows.xp, rows.xp.arange(rows.length))
    return rows.with_link(Link(owner, rows.length, None, row, row, in_order=True))


def linked(field: Layout, name: str, owner: object, anchor: Link | None) -> Layout:
    """Return the field ``name`` of ``owner``, with links added if it holds lists of records.

    ``anchor`` is the link of the owner's own rows, if they come from `anchored` ones.
    """
    xp = field.xp
    owner, rows = (owner, field.length) if anchor is None else (anchor.owner, anchor.rows)

    def link(lists: List, records: Record) -> Record:
        old, row = link_of(records), Leaf(xp, lists.segments.parents)
        if anchor is not None and not anchor.in_order:
            row = Leaf(xp, lists.segments.repeat(anchor.numbers("row")))
        if old is not None and old.name != name:
            new = Link(owner, rows, old.name, row, old.field("place"), old.in_order)
            new.is_guest = True
        elif ORIGINAL_INDEX in records:
            place = Leaf(xp, _integers(records.field(ORIGINAL_INDEX)))
            new = Link(owner, rows, name, row, place, in_order=False)
        else:
            place = Leaf(xp, lists.segments.local_index)
            new = Link(owner, rows, name, row, place, in_order=True)
        return records.with_link(new)

    return _map_collection(field, link)


def with_original_index(field: Layout, name: str) -> Layout:
    """Prepare rearranged lists to replace the field ``name`` that they came from.

    Each record's old place is stored in `ORIGINAL_INDEX`. Unlike the link, that survives a write or
    an exchange, so indexes into the field stay right.
    """

    def keep_places(_: List, records: Record) -> Record:
        link = link_of(records)
        if link is None or link.name != name or link.in_order or ORIGINAL_INDEX in records:
            return records
        return records.with_field(ORIGINAL_INDEX, link.field("place"))

    return _map_collection(field, keep_places)


def look_up(lists: List, row: Buffer, place: Layout, at_home: bool = False) -> Layout:
    """Return the item at each row and place of packed lists; a missing one if there is none.

    If the items have a link, a place means the one that an item had before any rearranging. Items
    that are guests (see `Link`) are found by their present places instead, unless ``at_home``.
    """
    xp, segments, wanted = lists.xp, lists.segments, _integers(place)
    link, fits = link_of(lists.content), xp.greater_equal(wanted, 0)
    if link is None or link.in_order or (link.is_guest and not at_home):
        fits = xp.logical_and(fits, xp.less(wanted, xp.take(segments.counts, row)))
        position = xp.add(xp.take(segments.starts, row), wanted)
    else:
        places, (valid, _) = link.numbers("place"), unmask(lists.content)
        places = places if valid is None else xp.where(valid, places, MISSING)
        keys, order = _sorted_keys(segments, places)
        key = xp.add(xp.multiply(row, _PLACES), wanted)
        rank = xp.searchsorted(keys, key)
        position = xp.take(order, rank, MISSING)
        fits = xp.logical_and(fits, xp.less(wanted, _PLACES - 1))
        fits = xp.logical_and(fits, xp.equal(xp.take(keys, rank, MISSING), key))
    return Option(fits, lists.content.take(position))


def pointing_at(lists: List, pointers: Layout, row: Buffer, place: Buffer) -> List:
    """Return, for each row and place, those items of packed lists whose pointer is that place."""
    xp, segments = lists.xp, lists.segments
    keys, order = _sorted_keys(segments, _integers(pointers))
    key = xp.add(xp.multiply(row, _PLACES), place)
    starts, stops = (xp.searchsorted(keys, key, side) for side in ("left", "right"))
    counts = xp.where(xp.greater_equal(place, 0), xp.subtract(stops, starts), 0)
    return List(Segments(xp, counts, starts), lists.content.take(order))


def _sorted_keys(segments: Segments, places: Buffer) -> tuple[Buffer, Buffer]:
    """Return each item's row and place as one integer, sorted, and the items in that order."""
    xp = segments.xp
    usable = xp.logical_and(xp.greater_equal(places, 0), xp.less(places, _PLACES))
    keys = xp.add(xp.multiply(segments.parents, _PLACES), xp.where(usable, places, _PLACES - 1))
    order = xp.argsort(keys, segments.offsets)
    return xp.take(keys, order), order


def merged_link(
    records: Sequence[Layout], merge: Callable[[Sequence[Buffer]], Buffer]
) -> Link | None:
    """Return the link of records merged from others, if all were linked to the same rows."""
    links = [link for link in map(link_of, records) if link is not None]
    if len(links) < len(records):
        return None
    first, xp = links[0], links[0].xp
    if not all(link.owner is first.owner and xp.same(link.rows, first.rows) for link in links):
        return None
    name = first.name if all(link.name == first.name for link in links) else None
    row, place = (Leaf(xp, merge([x.numbers(k) for x in links])) for k in ("row", "place"))
    return Link(first.owner, first.rows, name, row, place, in_order=False)


def with_joined_links(joined: Layout, parts: Sequence[Layout]) -> Layout:
    """Restore the links of records that were joined from ``parts`` by way of their buffers."""
    match joined:
        case Record():
            for name in joined.fields:
                if joined.field(name).type.fields:
                    inner = [part.field(name) for part in parts if isinstance(part, Record)]
                    joined = joined.with_field(name, with_joined_links(joined.field(name), inner))
            link = merged_link(parts, joined.xp.concat)
            return joined if link is None else joined.with_link(link)
        case Lists() if joined.type.fields:
            inner = [part.packed().content for part in parts if isinstance(part, Lists)]
            return joined.with_content(with_joined_links(joined.content, inner))
        case Option():
            inner = [unmask(part)[1] for part in parts]
            return joined.with_content(with_joined_links(joined.content, inner))
        case Union():
            variants = zip(*(x.contents for x in parts if isinstance(x, Union)), strict=True)
            contents = list(map(with_joined_links, joined.contents, variants))
            return Union(joined.tags, contents, joined.parameters)
    return joined
