"""Looking keys up in a table whose rows may lie in any partitions.

A small table is sent to every partition of the keys. Otherwise keys and table are exchanged, so
that equal keys meet, and a second exchange takes each key's matches back to its own partition.
"""

from __future__ import annotations

from serrate.algorithms.rows.arrangements import Matched, Sorted
from serrate.algorithms.rows.exchange import Side, arranged_here, prefers_exchange, transport
from serrate.algorithms.rows.gather import gather_rows, row_numbers
from serrate.algorithms.rows.keys import comparable
from serrate.backends.nplike import Buffer
from serrate.layouts.buffers import BufferKey, map_buffers, to_buffers
from serrate.layouts.layout import Layout, Leaf, List, Record


def matches(keys: Layout, table: Side) -> List:
    """Return, for each of some flat keys, the list of the table's rows that have that key."""
    xp, (keys, on) = keys.xp, comparable(keys, table.keys)
    table = Side(on, table.rows)
    if not xp.partitioned(keys.length) and xp.partitioned(on.length):
        # The keys are the small side, so only the rows that they want leave their partitions.
        wanted = _here(on, Side(keys, Record(xp, {}, keys.length)))
        table = _only(table, xp.greater(wanted.counts, 0))
    elif transport().can_move([table]) and transport().can_return(keys):
        return _by_exchange(keys, _only(table, on.valid))
    return _here(keys, Side(*map(gather_rows, table)))


def rows_numbered(layout: Layout, numbers: Buffer) -> Layout:
    """Return the rows with some numbers, in the partitions of those. Each must exist."""
    xp = layout.xp
    table = Side(Leaf(xp, row_numbers(xp, layout.length)), layout)
    wanted = Leaf(xp, numbers)
    if not (xp.partitioned(wanted.length) and prefers_exchange(table, Side(wanted, wanted))):
        return gather_rows(layout).take(numbers)
    found = matches(wanted, table)
    return found.content.take(found.segments.starts)


def _only(side: Side, is_kept: Buffer) -> Side:
    kept = side.keys.xp.positions(is_kept)
    return Side(side.keys.take(kept), side.rows.take(kept))


def _here(keys: Layout, table: Side) -> List:
    found = arranged_here(Matched(), [keys, table.keys], table.rows)
    assert isinstance(found, List)
    return found


def _by_exchange(keys: Layout, table: Side) -> List:
    xp, length = keys.xp, keys.length
    numbers = row_numbers(xp, length)
    origin = {"partition": xp.full(length, xp.partition(length)), "number": numbers}
    requests = Record(xp, {name: Leaf(xp, x) for name, x in origin.items()}, length)
    met = transport().exchange([Side(keys, requests), table], Matched())
    returning = Side(met.field("requests"), met)
    back = transport().exchange([returning], Sorted(is_routed=True), like=keys).field("rows")
    # Each partition of the keys now has a counterpart with the same rows, which its tiles borrow
    # from.
    assert isinstance(back, Record)
    borrowed = xp.borrow(to_buffers(back)[BufferKey(("requests", "number"), "data")], length)
    found = map_buffers(back.field("rows"), xp, xp.length(borrowed), lambda x: xp.borrow(x, length))
    assert isinstance(found, List)
    return found.take(xp.subtract(numbers, xp.item(borrowed, 0)))
