"""Choosing *capacities*: how much room to set aside for lengths that only the device will know.

The number of jets that pass a cut is unknown until a kernel has counted them, but their buffer is
allocated before any kernel runs. So each tile reports its true lengths, and later tiles get the
same room for each row, plus a margin. A tile that overflows stops there, reports the length that
did not fit, and runs again.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import NamedTuple

from serrate.backends.cuda.launch_plan import LaunchPlan
from serrate.backends.cuda.submission import Submission
from serrate.ir.failure import TooLargeError
from serrate.ir.node import Node

_HEADROOM = 1.25
_UNSEEN = 4
"""Before any tile has run, a length gets this many times the longest that is known."""
_FULL_ENOUGH = 0.7
"""The share of the memory limit that tiles grow to."""
_WASTE, _LEAST_WASTED = 4, 1 << 20


class _Sample(NamedTuple):
    rows: int
    lengths: Mapping[Node, int]


class Capacities:
    """The lengths seen so far in one section's tiles, and the submissions made for them.

    Threads share it without a lock, since a lost update costs only time.
    """

    def __init__(self, plan: LaunchPlan) -> None:
        self._plan = plan
        self._sample: _Sample | None = None
        # Tiles whose numbers of rows have equally many bits share a submission.
        self._submissions: dict[int, Submission] = {}
        self._rows_within: dict[int, int] = {}

    def tile_rows(self, available: int, limit: int) -> int:
        """Return how many rows are likely to fit in a memory limit."""
        return min(available, self._rows_within.get(limit, available))

    def submission(self, rows: int, exact: Mapping[Node, int], limit: int) -> Submission:
        """Return a submission for a tile of which some lengths are known.

        Raises:
            TooLargeError: If the known lengths alone need more than the limit.
        """
        plan = self._plan
        for length in plan.unstored.intersection(exact):
            # Items that are never stored still count a byte each, so that an absurd loop fails.
            if exact[length] > limit:
                raise TooLargeError(exact[length], limit, length.source)
        last = self._submissions.get(rows.bit_length())
        if last is not None and self._admits(last, exact, limit):
            return last
        if (sample := self._sample) is None:
            unseen = _UNSEEN * max([rows, *exact.values()]) + 1024
            expected = {length: exact.get(length, unseen) for length in plan.lengths}
        else:
            expected = {x: exact.get(x, _scaled(sample, x, rows)) for x in plan.lengths}
        if sample is not None:
            roomy = {x: n if x.op == "constant" else _roomy(n) for x, n in expected.items()}
            if last is not None:
                roomy = {x: max(n, last.capacities[x]) for x, n in roomy.items()}
            if (found := self._built(roomy, expected, limit)).buffer_bytes <= limit:
                self._submissions[rows.bit_length()] = found
                return found
        while (found := self._built(expected, expected, limit)).buffer_bytes > limit:
            if not any(n for length, n in expected.items() if length not in exact):
                largest = max(plan.buffers, key=found.bytes_of)
                raise TooLargeError(found.buffer_bytes, limit, plan.source_of(largest))
            expected = {x: n if x in exact else n // 2 for x, n in expected.items()}
        return found

    def _admits(self, submission: Submission, exact: Mapping[Node, int], limit: int) -> bool:
        capacities = submission.capacities
        is_bounded = all(capacities[length] <= limit for length in self._plan.unstored)
        fits = all(n <= capacities[length] for length, n in exact.items())
        return fits and is_bounded and submission.buffer_bytes <= limit

    def _built(
        self, capacities: Mapping[Node, int], expected: Mapping[Node, int], limit: int
    ) -> Submission:
        unbounded = dict.fromkeys(self._plan.unstored, limit)
        return Submission(self._plan, {**capacities, **unbounded}, expected)

    def learn(self, rows: int, lengths: Mapping[Node, int], used: Submission, limit: int) -> None:
        """Take note of a tile that has succeeded."""
        if rows:
            self._sample = _Sample(rows, lengths)
        weights = self._plan.bytes_an_item
        room = sum(size * used.capacities[length] for length, size in weights.items())
        share = sum(size * lengths[length] for length, size in weights.items()) / max(room, 1)
        if _WASTE * share < 1 and used.buffer_bytes > _LEAST_WASTED:
            self._submissions.pop(rows.bit_length(), None)
        if (most := self._rows_within.get(limit)) is not None and 2 * rows >= most:
            fitting = rows * _FULL_ENOUGH * limit / max(share * used.buffer_bytes, 1)
            self._rows_within[limit] = max(most, math.ceil(fitting))

    def refuse(self, rows: int, limit: int) -> None:
        """Take note of a tile that did not fit, so that other tasks need not find that out too."""
        self._rows_within[limit] = max(1, rows // 2)


def _scaled(sample: _Sample, length: Node, rows: int) -> int:
    """Return a sample's length, scaled to ``rows`` unless it is fixed, as a table's is."""
    found = sample.lengths[length]
    return found if length.domain is None else found * rows // sample.rows


def _roomy(length: int) -> int:
    # A short length says little about the next tile's, so it gets more room.
    return math.ceil(_HEADROOM * (length + 4 * math.sqrt(length + 4)))
