"""A hook that lets other code control how a partition's task runs its stage.

Batch runs use it to retry a read, to skip a bad file, or to load a result from a checkpoint,
without this package having to know about any of those.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import Any, Protocol, TypeAlias

from serrate.execution.plan.plan import Stage
from serrate.execution.source import Bulk, Chunk
from serrate.execution.worker.partial import Partial

RunStage: TypeAlias = Callable[[Callable[[Bulk], Iterator[Chunk]]], Partial]
"""Runs a stage on the chunks that a function yields."""


class TaskWrapper(Protocol):
    """Called in place of running a stage on a partition, and returns the partition's result.

    It gets the stage, the values of its parameters, the partition's position and description, and
    ``run``. It does its own reading, and may call ``run`` once, several times or not at all.
    """

    def __call__(
        self,
        stage: Stage,
        arguments: Mapping[Hashable, Any],
        index: int,
        partition: Any,
        run: RunStage,
    ) -> Partial: ...
