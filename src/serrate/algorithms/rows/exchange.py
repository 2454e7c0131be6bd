"""Moving rows between partitions by their keys. Sorts, groups and joins all do it this way.

An *exchange* gives each new partition a range of the keys, sends every row to its range, and there
applies an `Arrangement`. That takes a graph of tasks, which `serrate.execution` provides as the
`Transport`. Rows that are eager, or lie in one partition, need none: they are arranged where they
are.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from serrate.algorithms.host_call import call_on_host
from serrate.algorithms.rows.arrangements import Arrangement, Grouped, Sorted
from serrate.algorithms.rows.gather import gather_rows
from serrate.ir.functions import INDEX
from serrate.layouts.layout import Layout, Leaf, List, Record
from serrate.layouts.types import LeafType, ListType

GROUPING = "grouping by key"
"""The name of the call that finds groups within one partition."""


class Side(NamedTuple):
    """Some rows, and a key for each."""

    keys: Layout
    rows: Layout


class Transport(Protocol):
    """What carries out exchanges of lazy rows."""

    def can_move(self, sides: Sequence[Side], least: int = 2) -> bool:
        """Return whether some rows lie in at ``least`` so many partitions, and it can move them."""

    def needs_users_function(self, side: Side) -> bool:
        """Return whether lazy rows or their keys are computed by a user's function."""

    def can_return(self, layout: Layout) -> bool:
        """Return whether rows can be sent to the partitions of a layout, by their numbers."""

    def exchange(
        self, sides: Sequence[Side], arrangement: Arrangement, like: Layout | None = None
    ) -> Record:
        """Return the last side's ``rows`` arranged, and beside them the ``requests`` of any other.

        They have as many partitions as ``like``, or else as the largest side.
        """

    def first_rows(self, layout: Layout, count: int) -> Layout:
        """Return a layout with the same first rows. If they come from a sort, it has no others."""


_transports: list[Transport] = []


def use_transport(transport: Transport) -> None:
    """Say what carries out exchanges."""
    _transports[:] = [transport]


def transport() -> Transport:
    """Return what carries out exchanges."""
    return _transports[0]


def prefers_exchange(side: Side, *others: Side) -> bool:
    """Return whether to exchange rows, for an operation that could gather them instead.

    An exchange has a plan of its own, so it would call a user's function again. If that draws
    random numbers, ``y[::-1]`` would not be the reverse of ``y``.
    """
    own = transport()
    return own.can_move([side]) and not any(map(own.needs_users_function, (side, *others)))


def rearranged(side: Side, arrangement: Arrangement) -> Layout:
    """Return the rows of all partitions, sorted or grouped."""
    # Even in one partition, groups gain from being reduced before their rows are put in order.
    if transport().can_move([side], least=1 if isinstance(arrangement, Grouped) else 2):
        return transport().exchange([side], arrangement).field("rows")
    return arranged_here(arrangement, [gather_rows(side.keys)], gather_rows(side.rows))


def arranged_here(arrangement: Arrangement, keys: Sequence[Layout], rows: Layout) -> Layout:
    """Apply an arrangement within each partition. The last ``keys`` are those of the ``rows``."""
    type = LeafType(INDEX) if isinstance(arrangement, Sorted) else ListType(LeafType(INDEX))
    length = None if isinstance(arrangement, Grouped) else keys[0].length
    found = call_on_host(
        GROUPING if isinstance(arrangement, Grouped) else "arranging by key",
        arrangement,
        keys,
        type,
        length,
        identity=arrangement,
        extent="partition",
    )
    if isinstance(found, Leaf):
        return rows.take(found.data)
    assert isinstance(found, List)
    assert isinstance(found.content, Leaf)
    return found.with_content(rows.take(found.content.data))
