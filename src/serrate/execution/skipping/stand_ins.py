"""Running the stand-ins of a partition's skipped rows."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from serrate.backends.cpu.nplike import NUMPY
from serrate.execution.plan.plan import Stage
from serrate.execution.source import ROWS, Chunk
from serrate.execution.worker.errors import interpret_once
from serrate.ir.functions import INDEX


def up_to_first_read(chunks: Iterator[Chunk]) -> list[Chunk]:
    """Take chunks until one has been read, which a backend can be chosen by."""
    taken = []
    for chunk in chunks:
        taken.append(chunk)
        if chunk.stand_in is None:
            break
    return taken


class StandIns:
    """Gives a stage's outputs for chunks that were not read.

    Attributes:
        sums: One group of the stage's sums for all such chunks, or no group if there was none.
        rows: How many rows they had.
    """

    def __init__(self, stage: Stage) -> None:
        self._stage, self.rows = stage, 0
        self.sums: list[list[NDArray[Any]]] = []

    def run(self, chunk: Chunk, arguments: Mapping[Hashable, Any]) -> list[Any]:
        """Add a chunk to the sums, and return its other outputs."""
        assert chunk.stand_in is not None
        self.rows += chunk.rows
        outputs, count = self._stage.program.outputs, len(self._stage.sums)
        values = interpret_once(chunk.stand_in, {**arguments, ROWS: INDEX.type(chunk.rows)})
        if not self.sums:
            self.sums.append([np.zeros(values[k][2], outputs[k].dtype) for k in range(count)])
        for total, (index, weights, _) in zip(self.sums[0], values, strict=False):
            if len(index):
                NUMPY.add_at(total, index, weights)
        return values[count : len(outputs)]
