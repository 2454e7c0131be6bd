"""The results of a stage for some of its partitions, and how they are combined into the whole.

Each partition's task returns a `Partial`. `merge` combines those of consecutive partitions, by
adding their sums and concatenating their folds. When one `Partial` covers every partition,
`conclude` turns it into the `Results` that later phases use.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from dask.sizeof import sizeof
from numpy.typing import NDArray

from serrate.execution.plan.plan import Fold, Stage
from serrate.execution.report import Outcome, PartitionReport
from serrate.execution.worker.errors import interpret_once
from serrate.execution.worker.memory import ALL_ROWS, BINS, PARTITION, Growing, Purpose, room_for
from serrate.ir.drain import Drain
from serrate.ir.functions import INDEX
from serrate.ir.program import Program

FoldBuffers: TypeAlias = Sequence[NDArray[Any]]
"""A fold's buffers for some consecutive rows."""

_TILE_OVERHEAD = 64
"""Each tile counts as this many extra items, so that very small results get combined too."""
_SMALLEST_BATCH = 4096
"""A fold's buffers are not combined until they have more than this many items."""


@dataclass(frozen=True)
class Partial:
    """A stage's results for one or more consecutive partitions, as NumPy buffers.

    Attributes:
        sums: A buffer for each of the stage's ``sums``.
        folds: For each of the stage's ``folds``, the parts that have yet to be concatenated.
        counts: A row for each partition, with a column for each of the stage's ``counts``.
    """

    sums: Sequence[NDArray[Any]]
    folds: Sequence[Sequence[FoldBuffers]]
    counts: NDArray[Any]
    reports: Sequence[PartitionReport] = ()
    outcomes: Sequence[Outcome] = ()


@dataclass(frozen=True)
class Results:
    """The values that a phase computed, by their numbers in the plan."""

    values: dict[int, Any]
    reports: Sequence[PartitionReport] = ()
    outcomes: Sequence[Outcome] = ()


class Folder:
    """Collects one fold's buffers from each tile, and combines them early to bound their size."""

    def __init__(self, fold: Fold, held: Growing) -> None:
        self._fold, self._held = fold, held
        self._parts: list[FoldBuffers] = []
        self._items, self._threshold = 0, _SMALLEST_BATCH

    def add(self, outputs: Sequence[Any]) -> None:
        """Take this fold's buffers from a tile's outputs."""
        part = [outputs[position] for position in self._fold.positions]
        self._parts.append(part)
        self._items += _TILE_OVERHEAD + sum(map(len, part))
        if self._fold.combine is None:
            self._held.add(sum(buffer.nbytes for buffer in part))
        elif self._items > self._threshold:
            self._parts = [self.result()]
            self._items = sum(map(len, self._parts[0]))
            # Doubling keeps the work linear when combining does not shrink the buffers.
            self._threshold = max(_SMALLEST_BATCH, 2 * self._items)

    def result(self) -> FoldBuffers:
        """Hand over the buffers of all the tiles so far. They share no memory with a chunk."""
        parts, self._parts = self._parts, []
        return combined(self._fold.combine, parts, PARTITION)


class Drainer:
    """Hands one fold's buffers from each tile to its drain, which ``stack`` closes."""

    def __init__(self, fold: Fold, stack: ExitStack) -> None:
        assert fold.drain is not None
        assert isinstance(fold.drain.function, Drain)
        self._positions = fold.positions
        self._drain = stack.enter_context(fold.drain.function.open())

    def add(self, outputs: Sequence[Any]) -> None:
        """Take this fold's buffers from a tile's outputs."""
        self._drain.add([outputs[position] for position in self._positions])

    def result(self) -> FoldBuffers:
        """Return what the drain makes of the partition."""
        return list(self._drain.result())


def combined(
    combine: Program | None, parts: Sequence[FoldBuffers], purpose: Purpose = ALL_ROWS
) -> FoldBuffers:
    """Return the parts of a fold as one: concatenated, and then given to any ``combine``."""
    with room_for(sum(buffer.nbytes for part in parts for buffer in part), purpose):
        buffers = [np.concatenate(column) for column in zip(*parts, strict=True)]
    if combine is None or len(parts) == 1:
        return buffers
    bindings: dict[Hashable, Any] = dict(enumerate(buffers))
    bindings.update({("length", k): INDEX.type(len(buffer)) for k, buffer in enumerate(buffers)})
    return interpret_once(combine, bindings)


def add_sums(groups: Sequence[Sequence[NDArray[Any]]]) -> list[NDArray[Any]]:
    """Return each sum added over the groups, from left to right. The groups are not changed."""
    size = sum(buffer.nbytes for group in groups[1:3] for buffer in group)
    with room_for(size, BINS), np.errstate(all="ignore"):
        return [sum(others, first) for first, *others in zip(*groups, strict=True)]


def merge(stage: Stage, partials: Sequence[Partial]) -> Partial:
    """Return the partial results of consecutive runs of partitions as one."""
    folds = []
    for position, fold in enumerate(stage.folds):
        parts = [part for partial in partials for part in partial.folds[position]]
        # Buffers that are only joined wait until the end, so that they are copied once.
        folds.append(parts if fold.combine is None else [combined(fold.combine, parts)])
    return Partial(
        add_sums([partial.sums for partial in partials]),
        folds,
        np.concatenate([partial.counts for partial in partials]),
        [report for partial in partials for report in partial.reports],
        [outcome for partial in partials for outcome in partial.outcomes],
    )


def conclude(stage: Stage, whole: Partial) -> Results:
    """Return a stage's results, given the partial result of all its partitions."""
    values: dict[int, Any] = dict(zip(stage.sums, whole.sums, strict=True))
    for fold, parts in zip(stage.folds, whole.folds, strict=True):
        buffers = parts[0] if len(parts) == 1 else combined(fold.combine, parts)
        for number, length, buffer in zip(fold.buffers, fold.lengths, buffers, strict=True):
            values[number], values[length] = buffer, INDEX.type(len(buffer))
    for number, counts in zip(stage.counts, whole.counts.T, strict=True):
        values[number] = np.cumsum(counts) - counts
    return Results(values, whole.reports, whole.outcomes)


def _size_of_partial(partial: Partial) -> int:
    folded = [buffer for parts in partial.folds for part in parts for buffer in part]
    buffers = sum(buffer.nbytes for buffer in (*partial.sums, *folded, partial.counts))
    return buffers + int(sizeof(partial.reports))


def _size_of_results(results: Results) -> int:
    return sum(int(value.nbytes) for value in results.values.values()) + int(
        sizeof(results.reports)
    )


sizeof.register(Partial, _size_of_partial)
sizeof.register(Results, _size_of_results)
