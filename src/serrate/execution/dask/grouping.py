"""Giving one task several partitions, so that the scheduler does not hold back a large job.

A scheduler spends about `SCHEDULER_SECONDS` on a task, however small that is. Work of ``W`` seconds
in ``n`` tasks therefore takes at least ``n * SCHEDULER_SECONDS``, and also at least ``W / n``. The
two are equal, and the most cores are kept busy, when a task takes ``sqrt(W * SCHEDULER_SECONDS)``.

A group changes nothing but the graph. Its partitions are run one after another, each as if by a
task of its own, and results are still merged in one fixed tree, whatever the groups are. A task
merges those branches of the tree that it has whole, and passes the rest on.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from dask.sizeof import sizeof
from numpy.typing import NDArray

from serrate.execution.plan.plan import Stage
from serrate.execution.source import Sizes
from serrate.execution.worker.partial import Partial

FAN_IN = 8
"""How many results are merged at once. It fixes the order of sums, and so their rounding."""
SCHEDULER_SECONDS = 1.5e-3
FEWEST_TASKS = 512
"""So many tasks cost a scheduler under a second, and leave room for an estimate that is too low."""

# Measured on the ADL queries and ttbar. An error of a factor of four costs only a factor of two.
_SECONDS_A_COLUMN, _SECONDS_A_NODE = 15e-9, 0.3e-9
_SECONDS_TO_OPEN, _SECONDS_TO_FETCH = 2e-3, 0.2
_MOST_SUM_BYTES = 1 << 20
"""A task may hold dozens of results that it cannot merge yet."""
_MOST_KEPT_ROWS = 2_000_000
"""A task that keeps rows gets no more than the largest default partition has."""


class Load(NamedTuple):
    """What a stage's partitions are likely to take.

    Attributes:
        slot: The source that they are from.
        seconds: For each partition.
        most_seconds: For a group of them. It is 0 if each needs a task of its own.
    """

    slot: int
    seconds: NDArray[np.float64]
    most_seconds: float

    @classmethod
    def of(cls, stage: Stage, sizes: Sizes) -> Load:
        """Return a stage's load, on partitions of some sizes."""
        a_row = _SECONDS_A_COLUMN * len(stage.inputs) + _SECONDS_A_NODE * len(stage.program.nodes)
        fixed = _SECONDS_TO_FETCH if sizes.are_remote else _SECONDS_TO_OPEN
        # A user's function may take any time. Other tasks use its results, partition by partition.
        if stage.calls_users or stage.replays or stage.lenders or stage.sum_bytes > _MOST_SUM_BYTES:
            most = 0.0
        elif stage.result_bytes is None:
            most = _MOST_KEPT_ROWS * a_row
        else:
            most = math.inf if stage.result_bytes <= _MOST_SUM_BYTES else 0.0
        return cls(stage.slot, fixed + a_row * np.asarray(sizes.rows, np.float64), most)

    def edges(self, task_seconds: float) -> Sequence[int]:
        """Return the first partition of each task, and then the number of partitions."""
        most = min(task_seconds, self.most_seconds)
        if not most:
            return range(len(self.seconds) + 1)
        edges, total = [], math.inf
        for k, seconds in enumerate(self.seconds.tolist()):
            if total + seconds / 2 > most or total + seconds > self.most_seconds:
                edges.append(k)
                total = 0
            total += seconds
        return [*edges, len(self.seconds)]


def task_seconds(jobs: Iterable[Iterable[Load]]) -> float:
    """Return how long a task of some jobs should take, or 0 if they need no groups."""
    # Stages that read one source run one after another, so only one of them counts.
    loads = [x.seconds for job in jobs for x in {load.slot: load for load in job}.values()]
    if sum(map(len, loads)) <= FEWEST_TASKS:
        return 0.0
    whole = float(sum(x.sum() for x in loads))
    return min(math.sqrt(whole * SCHEDULER_SECONDS), whole / FEWEST_TASKS)


class Branch(NamedTuple):
    """The result of the ``width`` partitions from the ``first`` on, or of as many as there are."""

    first: int
    width: int
    partial: Partial


@dataclass(frozen=True)
class Branches:
    """The results of consecutive partitions, merged as far as the tree allows."""

    items: Sequence[Branch]

    @classmethod
    def merged(
        cls, branches: Iterable[Branch], count: int, merge: Callable[[list[Partial]], Partial]
    ) -> Branches:
        """Merge consecutive branches of a tree of ``count`` partitions, as early as possible."""
        stack: list[Branch] = []
        for branch in branches:
            stack.append(branch)
            while (width := stack[-1].width) < count:
                first = stack[-1].first
                start = first - first % (width * FAN_IN)
                siblings = (first - start) // width + 1
                is_last = siblings == FAN_IN or first + width >= count
                if not (is_last and siblings <= len(stack) and stack[-siblings].first == start):
                    break
                partial = merge([x.partial for x in stack[-siblings:]])
                stack[-siblings:] = [Branch(start, width * FAN_IN, partial)]
        return cls(stack)


sizeof.register(Branches, lambda branches: sum(sizeof(x.partial) for x in branches.items))
