"""Passing a partition's kept results from the task that made them to those that replay them.

`serrate.execution.plan.replay` says why results are kept. If a worker dies with some, dask makes
them again, and they may then differ from those that the stage has already added up. So a checksum
goes up the stage's tree in their place, and a task that replays them compares the two.
"""

from __future__ import annotations

import dataclasses
import zlib
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from serrate.execution.plan.plan import Stage
from serrate.execution.worker.partial import FoldBuffers, Partial
from serrate.ir.functions import INDEX


def with_checksums(stage: Stage, partial: Partial) -> Partial:
    """Return one partition's result with a checksum in place of each fold that is kept."""
    folds = [
        [[np.array([_checksum(parts[0])], INDEX)]] if fold.is_kept else parts
        for fold, parts in zip(stage.folds, partial.folds, strict=True)
    ]
    return dataclasses.replace(partial, folds=folds)


def kept_results(partial: Partial, fold: int) -> FoldBuffers | None:
    """Return the buffers of one partition's fold, or None if the partition could not be read."""
    return None if any(x.unread for x in partial.outcomes) else partial.folds[fold][0]


def with_kept(
    stage: Stage,
    arguments: Mapping[Hashable, Any],
    partition: int,
    kept: Sequence[FoldBuffers | None],
) -> dict[Hashable, Any]:
    """Return a task's arguments, together with the results that each of its replays needs."""
    own = dict(arguments)
    dtypes = {x.params[0]: x.dtype for x in stage.program.select("parameter")} if kept else {}
    for replay, buffers in zip(stage.replays, kept, strict=True):
        checksums = own.pop(replay.checksums)
        if buffers is None:
            buffers = [np.empty(0, dtypes[key]) for key, _ in replay.buffers]
        if _checksum(buffers) != checksums[partition]:
            raise RuntimeError(
                f"a function's results for partition {partition} were lost with a worker, and it "
                "gave other values when it was called again\n"
                "Compute again, or draw random numbers from sr.physics.random, which repeats them."
            )
        own[replay.start] = np.broadcast_to(INDEX.type(0), len(checksums))
        for (key, length), buffer in zip(replay.buffers, buffers, strict=True):
            own[key], own[length] = buffer, INDEX.type(len(buffer))
    return own


def _checksum(buffers: FoldBuffers) -> int:
    checksum = 0
    for buffer in buffers:
        checksum = zlib.crc32(np.ascontiguousarray(buffer).view(np.uint8).data, checksum)
    return checksum
