"""Reading a partition without the row groups, clusters or baskets that a stage's cuts reject.

The rows between two of a file's boundaries are a *unit*. Statistics reject units for nothing. To
reject one by value, the cut's own columns are read ahead of the rest, which is a *probe*, and they
are read again if any row passes. So probing starts only when a unit that was read in full has had
no passing row, or if it costs next to nothing, and it stops when it fails to pay.

All this depends only on the partition, so a task skips the same rows on every scheduler.
"""

from __future__ import annotations

import itertools
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Generator, Iterator, Sequence
from contextlib import closing
from typing import Protocol

from serrate.execution.skipping.screen import Screen, Statistics
from serrate.execution.source import Chunk
from serrate.ir.program import Program
from serrate.layouts.buffers import BufferKey

_SAMPLE = 1024
"""So many rows are tested before the rest of a unit. Under most cuts, one of them passes."""
_FEWEST_PROBED = 256
"""A test takes as long as reading about so many rows, so shorter units are tested together."""


class Rows(Protocol):
    """Some buffers of an open file."""

    def only(self, keys: Collection[BufferKey]) -> Rows | None: ...

    def statistics(
        self, keys: Collection[BufferKey], starts: Sequence[int]
    ) -> list[Statistics]: ...

    def read(
        self, start: int, stop: int, bulk_bytes: int, end: int
    ) -> Generator[Chunk, None, None]: ...


class Skipper:
    """Reads the units between some ``edges``, which are boundaries of a file."""

    def __init__(self, screen: Screen, rows: Rows, file: str, edges: Sequence[int]) -> None:
        assert screen.tests is not None
        self._screen, self._tests, self._rows, self._file = screen, screen.tests, rows, file
        self._edges = edges
        self._stand_ins: list[Program | None] = [None] * (len(edges) - 1)
        if self._tests.statistics_keys:
            found = rows.statistics(self._tests.statistics_keys, edges[:-1])
            self._stand_ins = [screen.by_statistics(each) if each else None for each in found]
        is_needed = self._tests.tested_keys and None in self._stand_ins
        self._probes = rows.only(self._tests.tested_keys) if is_needed else None
        self._probed = 0  # Units before this one are not probed again.
        self._tried = 0

    def chunks(self) -> Iterator[Chunk]:
        """Yield the chunks that are read, and one with a stand-in for each run of skipped units."""
        edges, unit = self._edges, 0
        if self._probes is not None and self._tests.is_nearly_free:
            self._probe(self._stand_ins.index(None))
        bulk_bytes = self._screen(max(self._rows_to_read(0), 1))
        while unit < len(self._stand_ins):
            end = self._end_of_run(unit)
            if (stand_in := self._stand_ins[unit]) is None:
                unit = yield from self._read(unit, end, bulk_bytes)
            else:
                yield Chunk(
                    edges[end] - edges[unit], {}, self._file, edges[unit], stand_in=stand_in
                )
                unit = end

    def _end_of_run(self, unit: int) -> int:
        """Return the first unit after one that is not treated as it is."""
        stand_ins = self._stand_ins
        others = (k for k in range(unit, len(stand_ins)) if stand_ins[k] is not stand_ins[unit])
        return next(others, len(stand_ins))

    def _rows_to_read(self, unit: int) -> int:
        sizes = (high - low for low, high in itertools.pairwise(self._edges[unit:]))
        return sum(n for n, x in zip(sizes, self._stand_ins[unit:], strict=True) if x is None)

    def _read(self, unit: int, end: int, bulk_bytes: int) -> Generator[Chunk, None, int]:
        """Yield units in full, until a probe may have found more to skip. Return the next one."""
        edges = self._edges
        last = edges[end] + self._rows_to_read(end)
        with closing(self._rows.read(edges[unit], edges[end], bulk_bytes, last)) as chunks:
            for chunk in chunks:
                unit = bisect_left(edges, stop := chunk.first_row + chunk.rows)
                is_promising = (
                    self._probes is not None
                    and edges[unit] == stop
                    and self._probed <= unit < end
                    and self._is_due()
                    and self._has_no_passing_row(chunk, edges[unit - 1])
                )
                yield chunk
                del chunk  # So that its memory serves the next.
                if is_promising:
                    break
            else:
                return end
        self._probe(unit)
        return unit

    def _is_due(self) -> bool:
        """Return whether to test a chunk. The longer rows have kept passing, the fewer are."""
        self._tried += 1
        return self._tried.bit_count() == 1

    def _has_no_passing_row(self, chunk: Chunk, since: int) -> bool:
        start = max(since - chunk.first_row, 0)
        return chunk.rows > 0 and self._screen.suffice(self._false_cuts(chunk, start, chunk.rows))

    def _false_cuts(self, chunk: Chunk, start: int, stop: int) -> int:
        screen = self._screen
        if stop - start > 4 * _SAMPLE and not screen.suffice(
            screen.false_cuts(chunk, start, start + _SAMPLE)
        ):
            return 0
        return screen.false_cuts(chunk, start, stop)

    def _probe(self, unit: int) -> None:
        """Test units by their values, until more chunks have given none to skip than some."""
        assert self._probes is not None
        screen, end, self._tried = self._screen, self._end_of_run(unit), 0
        edges = [self._edges[unit]]
        for edge in self._edges[unit + 1 : end + 1]:
            if edge - edges[-1] >= _FEWEST_PROBED or edge == self._edges[end]:
                edges.append(edge)
        false, credit = -1, 0
        with closing(self._probes.read(edges[0], edges[-1], 0, edges[-1])) as chunks:
            for chunk in chunks:
                first, last = chunk.first_row, chunk.first_row + chunk.rows
                whole, has_paid = self._false_cuts(chunk, 0, chunk.rows), False
                reached = range(bisect_right(edges, first), bisect_left(edges, last) + 1)
                for k in reached:
                    low, high = max(edges[k - 1], first) - first, min(edges[k], last) - first
                    if screen.suffice(whole) or len(reached) == 1:
                        false &= whole
                    else:
                        false &= self._false_cuts(chunk, low, high)
                    has_paid |= screen.suffice(false)
                    units = range(*(bisect_left(self._edges, x) for x in edges[k - 1 : k + 1]))
                    self._probed = units.stop + 1
                    if edges[k] <= last:
                        self._stand_ins[units.start : units.stop] = [screen.by_cuts(false)] * len(
                            units
                        )
                        false = -1
                if (credit := credit + (1 if has_paid else -1)) < 0:
                    return
