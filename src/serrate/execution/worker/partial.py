"""A stage's results for some consecutive partitions, and combining them."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from dask.sizeof import sizeof
from numpy.typing import NDArray

from serrate.execution.plan.plan import Fold, Stage
from serrate.execution.report import Outcome, PartitionReport
from serrate.execution.worker.errors import interpret_once
from serrate.ir.functions import INDEX

FoldBuffers: TypeAlias = Sequence[NDArray[Any]]
"""A fold's buffers for some consecutive rows."""

_SMALLEST_PIECE = 64
_SMALLEST_BATCH = 4096


@dataclass(frozen=True)
class Partial:
    """Plain host buffers, in the order of the stage's ``sums``, ``folds`` and ``counts``.

    Attributes:
        counts: A row for each partition.
    """

    sums: Sequence[NDArray[Any]]
    folds: Sequence[Sequence[FoldBuffers]]
    counts: NDArray[Any]
    reports: Sequence[PartitionReport] = ()
    outcomes: Sequence[Outcome] = ()


@dataclass(frozen=True)
class Results:
    """What a step computed, by number."""

    values: dict[int, Any]
    reports: Sequence[PartitionReport] = ()
    outcomes: Sequence[Outcome] = ()


class Folder:
    """Collects one fold's pieces from tile to tile, combining them as they pile up."""

    def __init__(self, fold: Fold) -> None:
        self._fold = fold
        self._pieces: list[FoldBuffers] = []
        self._items, self._threshold = 0, _SMALLEST_BATCH

    def add(self, outputs: Sequence[Any]) -> None:
        """Take this fold's buffers from a tile's outputs."""
        piece = [outputs[position] for position in self._fold.positions]
        self._pieces.append(piece)
        self._items += _SMALLEST_PIECE + sum(map(len, piece))
        if self._fold.combine is not None and self._items > self._threshold:
            self._pieces = [self.result()]
            self._items = sum(map(len, self._pieces[0]))
            # Doubling keeps the work linear when combining does not shrink the buffers.
            self._threshold = max(_SMALLEST_BATCH, 2 * self._items)

    def result(self) -> FoldBuffers:
        """Return all the pieces as one, which shares no memory with a chunk."""
        return _combined(self._fold, self._pieces)


def _combined(fold: Fold, pieces: Sequence[FoldBuffers]) -> FoldBuffers:
    buffers = [np.concatenate(column) for column in zip(*pieces, strict=True)]
    if fold.combine is None or len(pieces) == 1:
        return buffers
    bindings: dict[Hashable, Any] = dict(enumerate(buffers))
    bindings.update({("length", k): INDEX.type(len(buffer)) for k, buffer in enumerate(buffers)})
    return interpret_once(fold.combine, bindings)


def add_sums(groups: Sequence[Sequence[NDArray[Any]]]) -> list[NDArray[Any]]:
    """Return each sum added over the groups, from left to right. The groups are not changed."""
    with np.errstate(all="ignore"):
        return [sum(others, first) for first, *others in zip(*groups, strict=True)]


def merge(stage: Stage, partials: Sequence[Partial]) -> Partial:
    """Return the partial results of consecutive runs of partitions as one."""
    folds = []
    for position, fold in enumerate(stage.folds):
        pieces = [piece for partial in partials for piece in partial.folds[position]]
        # Buffers that are only joined wait until the end, so that they are copied once.
        folds.append(pieces if fold.combine is None else [_combined(fold, pieces)])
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
    for fold, pieces in zip(stage.folds, whole.folds, strict=True):
        buffers = pieces[0] if len(pieces) == 1 else _combined(fold, pieces)
        for number, length, buffer in zip(fold.buffers, fold.lengths, buffers, strict=True):
            values[number], values[length] = buffer, INDEX.type(len(buffer))
    for number, counts in zip(stage.counts, whole.counts.T, strict=True):
        values[number] = np.cumsum(counts) - counts
    return Results(values, whole.reports, whole.outcomes)


def _size_of_partial(partial: Partial) -> int:
    folded = [buffer for pieces in partial.folds for piece in pieces for buffer in piece]
    buffers = sum(buffer.nbytes for buffer in (*partial.sums, *folded, partial.counts))
    return buffers + int(sizeof(partial.reports))


def _size_of_results(results: Results) -> int:
    return sum(int(value.nbytes) for value in results.values.values()) + int(
        sizeof(results.reports)
    )


sizeof.register(Partial, _size_of_partial)
sizeof.register(Results, _size_of_results)
