"""What happens to rows before they move, so that fewer do, and after they have arrived."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from serrate.algorithms.grouping.buckets import Buckets
from serrate.algorithms.grouping.key_order import codes_of
from serrate.algorithms.reduce.in_pieces import InPieces
from serrate.algorithms.reduce.method import Additive
from serrate.algorithms.rows.arrangements import Arrangement, Matched, Sorted
from serrate.backends.cpu.nplike import NUMPY
from serrate.execution.exchange.abridged import keys_at, keys_to_order
from serrate.execution.exchange.tables import (
    KEYS,
    REQUESTS,
    ROWS,
    SIZES,
    layout_in,
    require_room_to_order,
    taken,
    under,
    within,
)
from serrate.execution.source import Chunk
from serrate.execution.worker.tiles import Nesting, join
from serrate.ir.functions import INDEX
from serrate.layouts.buffers import BufferKey, Buffers, Items, to_buffers
from serrate.layouts.layout import Leaf, List, unmask
from serrate.layouts.segments import Segments
from serrate.layouts.types import Type

_COUNTS, _SIZES = BufferKey((ROWS,), "counts"), BufferKey((SIZES,), "data")


class Aggregate(NamedTuple):
    """Something that each group has one of: a reduction's state, or else its first item."""

    pieces: InPieces | None
    items: Type
    states: Type


@dataclass(frozen=True)
class Arranger:
    """The steps of one exchange that depend on its arrangement.

    Attributes:
        keys: The type of the keys.
        aggregates: Those that are needed of each group, by name.
        moves_rows: Whether the groups' rows themselves are needed. If not, each partition sends
            only a row for each of its groups, with that piece's size and its aggregates.
        copies: The buffers of first items that are those of the keys, and so are not given twice.
    """

    arrangement: Arrangement
    keys: Type
    aggregates: Mapping[str, Aggregate]
    moves_rows: bool
    copies: Mapping[BufferKey, BufferKey]

    @property
    def reduces_first(self) -> bool:
        """Whether `before_moving` has anything to do."""
        return not self.moves_rows or getattr(self.arrangement, "limit", None) is not None

    def before_moving(self, chunk: Chunk) -> Chunk:
        """Return what a partition has to send."""
        require_room_to_order(chunk.rows)
        keys = keys_to_order(chunk, self.keys)
        if isinstance(self.arrangement, Sorted):
            best = self.arrangement(keys)
            return Chunk(best.length, taken(chunk, None, best.data))
        groups = Buckets(codes_of(keys))
        buffers = keys_at(chunk, self.keys, groups.firsts) | {_SIZES: groups.counts}
        for name, (pieces, items, _) in self.aggregates.items():
            if pieces is None:
                buffers |= taken(chunk, [name], groups.firsts)
                continue
            valid, values = unmask(layout := layout_in(chunk, name, items))
            layout = values if valid is not None and valid.all() else layout
            if isinstance(values, Leaf) and isinstance(pieces.method, Additive):
                states = pieces.start(layout, groups)
            else:
                states = pieces.start(layout.take(groups.order), Segments(NUMPY, groups.counts))
            buffers |= under((name,), to_buffers(states))
        return Chunk(len(groups.counts), buffers)

    def after_moving(self, counts: Sequence[int], pieces: Sequence[Chunk]) -> Chunk:
        """Return a new partition, given each old one's piece. ``counts`` has each side's number."""
        edges = itertools.pairwise([0, *itertools.accumulate(counts)])
        sides = [_joined(pieces[start:stop]) for start, stop in edges]
        chunk, keys = sides[-1], [layout_in(each, KEYS, self.keys) for each in sides]
        require_room_to_order(sum(each.rows for each in sides))
        if len(pieces) == 1 and not self.moves_rows:  # Its keys are distinct, and in order.
            found: Leaf | List = List.from_counts(
                np.ones(chunk.rows, INDEX), Leaf(NUMPY, np.arange(chunk.rows))
            )
        else:
            found = self.arrangement(*keys)
        if isinstance(found, Leaf):
            return Chunk(found.length, taken(chunk, [ROWS], found.data))
        found = found.packed()
        assert isinstance(found.content, Leaf)
        buffers: Buffers = {_COUNTS: found.counts}
        if self.moves_rows:
            rows = within((ROWS,), taken(chunk, [ROWS], found.content.data))
            buffers |= under((ROWS, Items()), rows)
        else:
            sizes = chunk.buffers[_SIZES].take(found.content.data)
            buffers[_COUNTS] = found.segments.reduce("sum", sizes)
        if isinstance(self.arrangement, Matched):
            buffers |= under((REQUESTS,), within((ROWS,), sides[0].buffers))
        if self.copies:
            firsts = taken(chunk, [KEYS], _firsts(found))
            buffers |= {key: firsts[original] for key, original in self.copies.items()}
        return Chunk(found.length, buffers | self._aggregated(chunk, found, not self.moves_rows))

    def _aggregated(self, chunk: Chunk, groups: List, are_states: bool) -> Buffers:
        assert isinstance(groups.content, Leaf)
        buffers: Buffers = {}
        for name, (pieces, items, states) in self.aggregates.items():
            if pieces is None:
                buffers |= taken(chunk, [name], _firsts(groups))
                continue
            ordered = Chunk(chunk.rows, taken(chunk, [name], groups.content.data))
            if are_states:
                reduced = pieces.combine(layout_in(ordered, name, states), groups.segments)
            else:
                reduced = pieces.start(layout_in(ordered, name, items), groups.segments)
            buffers |= under((name,), to_buffers(reduced))
        return buffers


def _firsts(groups: List) -> Any:
    assert isinstance(groups.content, Leaf)
    return groups.content.data.take(groups.segments.starts)


def _joined(chunks: Sequence[Chunk]) -> Chunk:
    return join(Nesting(chunks[0].buffers), chunks)
