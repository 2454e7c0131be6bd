"""Binding a plan to sources and parameter values, and spelling the result out as dask tasks."""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from dask.task_spec import Alias, DataNode, Task, TaskRef
from dask.typing import Key

from serrate.partitions.errors import interpret_once
from serrate.partitions.partial import Partial, Results, conclude, merge
from serrate.partitions.plan import Finish, Plan, Stage
from serrate.partitions.report import Report
from serrate.partitions.settings import Settings
from serrate.partitions.shipment import Shipment
from serrate.partitions.source import Reader, Source
from serrate.partitions.task import run_partition
from serrate.partitions.worker import memory_limit

FAN_IN = 8
"""How many partial results one task combines. It fixes the order of sums, and so their rounding."""

GraphNode: TypeAlias = Task | DataNode | Alias
_Wanted: TypeAlias = Mapping[int, Mapping[Hashable, int]]
"""For some steps, the number of each value to take from it, by the name to give that value."""


class _Work(NamedTuple):
    """What all the tasks of a stage share. It travels as one key."""

    stage: Shipment[Stage]
    reader: Shipment[Reader]
    settings: Settings
    number: int


class _BoundStep(NamedTuple):
    work: _Work | Shipment[Finish]
    wanted: _Wanted
    parameters: Mapping[Hashable, Any]
    partitions: Sequence[Any]


@dataclass(frozen=True)
class Job:
    """A bound plan. A scheduler can expand it without decoding a program or a user's function."""

    token: str
    settings: Settings
    steps: Sequence[_BoundStep]
    outputs: Mapping[str, _Wanted]

    def tasks(self) -> dict[Key, GraphNode]:
        """Return the graph. Each output's key gives a list of its values, and the report."""
        tasks: list[GraphNode] = []
        ends: list[TaskRef] = []
        for position, step in enumerate(self.steps):
            suffix = f"{self.token}{position:x}"
            shared = DataNode(f"serrate-program-{suffix}", step.work)
            tasks.append(shared)
            arguments: Any = {}
            if step.wanted or step.parameters:
                # Only what a stage needs of earlier results is sent to every worker.
                wanted = list(step.wanted.values())
                earlier = [ends[maker] for maker in step.wanted]
                key = f"serrate-arguments-{suffix}"
                tasks.append(Task(key, _select, step.parameters, wanted, *earlier))
                arguments = TaskRef(key)
            if isinstance(step.work, _Work):
                tasks += _stage_tasks(suffix, TaskRef(shared.key), arguments, step.partitions)
            else:
                key = f"serrate-finish-{suffix}"
                tasks.append(Task(key, _finish, TaskRef(shared.key), arguments, self.settings))
            ends.append(TaskRef(tasks[-1].key))
        for name, own in self.outputs.items():
            makers = range(len(ends)) if self.settings.report else own
            wanted = [own.get(maker, {}) for maker in makers]
            key = self.own_key(name)
            tasks.append(Task(key, _deliver, wanted, *[ends[maker] for maker in makers]))
            tasks.append(Alias(name, key))
        return {task.key: task for task in tasks}

    def own_key(self, name: str) -> str:
        """Return a key for an output that no other job has.

        An output's name does not tell what else is computed with it, and a cluster objects when a
        key that it still knows comes back with other dependencies.
        """
        return f"{name}{self.token}"


def bind(
    plan: Plan,
    sources: Sequence[Source],
    parameters: Mapping[Hashable, Any],
    outputs: Mapping[str, int],
    settings: Settings,
    token: str,
) -> Job:
    """Return the job that runs a plan.

    Args:
        plan: What to compute.
        sources: The source for each slot.
        parameters: A NumPy scalar or buffer for each of the user's parameters.
        outputs: The keys to define, each with how many of the plan's outputs it takes, in order.
        settings: How to run.
        token: Sets this job's other keys apart from those of every different job.
    """
    steps, stages = [], 0
    for step in plan.steps:
        wanted = _by_maker(plan, dict(step.needs.items()))
        own = {key: _parameter(parameters, key) for key in step.parameters}
        if isinstance(step, Finish):
            steps.append(_BoundStep(Shipment(step), wanted, own, ()))
            continue
        stages += 1
        source, keys = sources[step.slot], list(step.inputs)
        work = _Work(Shipment(step), Shipment(source.reader(keys)), settings, stages)
        steps.append(_BoundStep(work, wanted, own, source.partitions(keys)))
    numbers = iter(plan.outputs)
    delivered = {
        name: _by_maker(plan, {k: next(numbers) for k in range(count)})
        for name, count in outputs.items()
    }
    return Job(token, settings, steps, delivered)


def _parameter(parameters: Mapping[Hashable, Any], key: Hashable) -> Any:
    if key not in parameters:
        raise ValueError(
            f"the parameter {key!r} has no value\nCompute this through the call that made it."
        )
    return parameters[key]


def _by_maker(plan: Plan, numbers: Mapping[Hashable, int]) -> _Wanted:
    wanted: defaultdict[int, dict[Hashable, int]] = defaultdict(dict)
    for name, number in numbers.items():
        wanted[plan.makers[number]][name] = number
    return dict(wanted)


def combining_tasks(npartitions: int) -> int:
    """Return the number of tasks in the tree that combines a stage's partitions."""
    total = 1
    while npartitions > FAN_IN:
        npartitions = -(-npartitions // FAN_IN)
        total += npartitions
    return total


def _stage_tasks(
    suffix: str, work: TaskRef, arguments: Any, partitions: Sequence[Any]
) -> Iterator[Task]:
    """Yield a task for each partition, then the tree that combines them, with its root last."""
    name = f"serrate-partition-{suffix}"
    row = [Task((name, k), _run, work, arguments, k, each) for k, each in enumerate(partitions)]
    name, height = f"serrate-combine-{suffix}", 0
    while True:
        yield from row
        below = [TaskRef(task.key) for task in row]
        if len(below) <= FAN_IN:
            yield Task(f"serrate-stage-{suffix}", _conclude, work, *below)
            return
        row = [
            Task((name, height, k // FAN_IN), _merge, work, *below[k : k + FAN_IN])
            for k in range(0, len(below), FAN_IN)
        ]
        height += 1


def _run(work: _Work, arguments: Mapping[Hashable, Any], index: int, partition: Any) -> Partial:
    read = functools.partial(work.reader.open(), partition)
    return run_partition(work.stage.open(), read, arguments, work.settings, work.number, index)


def _merge(work: _Work, *partials: Partial) -> Partial:
    return merge(work.stage.open(), partials)


def _conclude(work: _Work, *partials: Partial) -> Results:
    whole = partials[0] if len(partials) == 1 else _merge(work, *partials)
    return conclude(work.stage.open(), whole)


def _finish(
    shipment: Shipment[Finish], arguments: Mapping[Hashable, Any], settings: Settings
) -> Results:
    step = shipment.open()
    values = interpret_once(step.program, arguments, memory_limit(settings, alone=True))
    return Results(dict(zip(step.results, values, strict=True)))


def _select(
    given: Mapping[Hashable, Any], wanted: Sequence[Mapping[Hashable, int]], *earlier: Results
) -> dict[Hashable, Any]:
    chosen = dict(given)
    for numbers, results in zip(wanted, earlier, strict=True):
        chosen.update({name: results.values[number] for name, number in numbers.items()})
    return chosen


def _deliver(
    wanted: Sequence[Mapping[Hashable, int]], *earlier: Results
) -> tuple[list[Any], Report]:
    chosen = _select({}, wanted, *earlier)
    reports = tuple(report for results in earlier for report in results.reports)
    return [chosen[position] for position in range(len(chosen))], Report(reports)
