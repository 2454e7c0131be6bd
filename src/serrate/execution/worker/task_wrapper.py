"""Standing between a partition's task and its work."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import Any, Protocol, TypeAlias

from serrate.execution.plan.plan import Stage
from serrate.execution.source import Bulk, Chunk
from serrate.execution.worker.partial import Partial

RunStage: TypeAlias = Callable[[Callable[[Bulk], Iterator[Chunk]]], Partial]
"""Runs a stage on the chunks that a function yields."""


class TaskWrapper(Protocol):
    """Gives a partition's result. It may run the stage again, or not at all."""

    def __call__(
        self,
        stage: Stage,
        arguments: Mapping[Hashable, Any],
        index: int,
        partition: Any,
        run: RunStage,
    ) -> Partial: ...
