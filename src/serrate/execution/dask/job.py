"""Turning a plan into dask tasks, given its sources and the values of its parameters.

`bind` makes a `Job`, which is small enough to send to a scheduler, and `Job.tasks` expands it. The
tasks of one stage, by the prefixes of their keys, are:

    serrate-program      the stage and its reader, shared by all of its tasks
    serrate-arguments    the parameters and earlier results that the stage needs, if any
    serrate-partition    one task for each partition, which gives a `Partial`
    serrate-partitions   or, in a large job, one for each group of them: see `grouping`
    serrate-combine      a tree of tasks, each of which merges the results of up to `FAN_IN`
    serrate-stage        the root of that tree, which gives the stage's `Results`

A finish has a single ``serrate-finish`` task in place of the last four. If a stage's results may
be large, ``serrate-size`` and ``serrate-admit`` tasks guard its tree: see `admission`.

A stage that keeps the results of a user's function for later stages splits each partition's
`Partial` in two:

    serrate-kept         the results of one call, for the same partition of the later stages
    serrate-checksums    the rest, which goes on to be combined
"""

from __future__ import annotations

import functools
import itertools
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

from dask.task_spec import Alias, DataNode, List, Task, TaskRef
from dask.typing import Key

from serrate.execution.dask.admission import guarded
from serrate.execution.dask.grouping import FAN_IN, Branch, Branches, Load, task_seconds
from serrate.execution.dask.partitioned_output import Delivery, PartitionedOutput
from serrate.execution.lazy_pickle import LazyPickle
from serrate.execution.plan.plan import Finish, Plan, Stage
from serrate.execution.progress import partition_ended
from serrate.execution.report import Outcome, Report
from serrate.execution.settings import Settings
from serrate.execution.source import Feed, Reader, Source
from serrate.execution.worker.errors import interpret_once
from serrate.execution.worker.interruption import Interruption
from serrate.execution.worker.kept import kept_results, with_checksums, with_kept
from serrate.execution.worker.memory import ALL_ROWS, BINS, SMALL, Purpose
from serrate.execution.worker.partial import FoldBuffers, Partial, Results, conclude, merge
from serrate.execution.worker.resources import memory_limit
from serrate.execution.worker.task import PartitionTask, run_partition
from serrate.execution.worker.task_wrapper import TaskWrapper

GraphNode: TypeAlias = Task | DataNode | Alias
_Wanted: TypeAlias = Mapping[int, Mapping[Hashable, int]]
"""Values to take from phases, as ``{phase's position: {name to give it: value's number}}``."""


class Delivered(NamedTuple):
    """What a job's output computes to."""

    values: list[Any]
    report: Report
    outcomes: list[Outcome]


class _Work(NamedTuple):
    """What all the tasks of a stage share. It is one key of the graph, not a part of each task.

    Attributes:
        number: The stage's number in reports, counted from 1.
        partitions: How many partitions its source has.
    """

    stage: LazyPickle[Stage]
    reader: LazyPickle[Reader]
    settings: Settings
    number: int
    partitions: int
    wrapper: LazyPickle[TaskWrapper] | None = None


class _BoundPhase(NamedTuple):
    """A phase, with all that is needed to make its tasks.

    Attributes:
        keeps: Whether it keeps results that later stages replay.
        replays: The phase and the fold that keep each of the results that it replays.
        large: What a stage's results are, if they may be too large to combine.
        load: What its partitions take, if they may yet be put in groups.
        groups: If they have been, the first partition's number and the partitions of each.
            Unpickling those would take a third of a scheduler's time.
    """

    work: _Work | LazyPickle[Finish]
    wanted: _Wanted
    parameters: Mapping[Hashable, Any]
    feed: Feed = Feed((), {})
    lenders: Sequence[_BoundPhase] = ()
    keeps: bool = False
    replays: Sequence[tuple[int, int]] = ()
    large: Purpose | None = None
    load: Load | None = None
    groups: Sequence[tuple[int, LazyPickle[Sequence[Any]]]] = ()

    def in_groups(self, seconds: float) -> _BoundPhase:
        """Return the phase with tasks of about so many seconds, if it can have them."""
        partitions = self.feed.partitions
        if self.load is None or len(edges := self.load.edges(seconds)) > len(partitions):
            return self._replace(load=None)
        groups = [(a, LazyPickle(partitions[a:b])) for a, b in itertools.pairwise(edges)]
        return self._replace(feed=Feed(range(len(partitions)), {}), load=None, groups=groups)


@dataclass(frozen=True)
class Job:
    """A plan with its sources and parameter values, from which the dask graph is made.

    Programs and users' functions are held as `LazyPickle` objects, so a scheduler can expand a job
    without unpickling them.
    """

    token: str
    settings: Settings
    phases: Sequence[_BoundPhase]
    outputs: Mapping[str, _Wanted | Delivery]

    @property
    def partitions(self) -> int:
        """How many times a stage is run on a partition."""
        return sum(len(phase.feed.partitions) for phase in self.phases)

    def tasks(self) -> dict[Key, GraphNode]:
        """Return the dask graph.

        An ordinary output has one key, which computes to a `Delivered`. An output that stays
        partitioned has a key for each partition, which computes to a `Chunk`.
        """
        graph: dict[Key, GraphNode] = {}
        ends: list[TaskRef] = []

        def add(task: GraphNode) -> TaskRef:
            graph[task.key] = task
            return TaskRef(task.key)

        def inputs(phase: _BoundPhase, suffix: str) -> tuple[TaskRef, Any]:
            graph.update(phase.feed.graph)
            shared = add(DataNode(f"serrate-program-{suffix}", phase.work))
            if not (phase.wanted or phase.parameters):
                return shared, {}
            # Only what a stage needs of earlier results is sent to every worker.
            wanted, earlier = list(phase.wanted.values()), [ends[maker] for maker in phase.wanted]
            key = f"serrate-arguments-{suffix}"
            return shared, add(Task(key, _select, phase.parameters, wanted, *earlier))

        def kept(phase: int, fold: int, partition: int) -> TaskRef:
            key = (f"serrate-kept-{self._suffix(phase)}", fold, partition)
            return add(Task(key, kept_results, self._partition_ref(phase, partition), fold))

        def partitions(phase: _BoundPhase) -> list[tuple[Any, Any]]:
            """Return each partition's description, and the results that its task replays."""
            return [
                (each, List(*[kept(*x, k) for x in phase.replays]) if phase.replays else ())
                for k, each in enumerate(phase.feed.partitions)
            ]

        for position, phase in enumerate(self.phases):
            suffix = self._suffix(position)
            if phase.groups:
                *_, end = map(add, _group_tasks(suffix, inputs(phase, suffix), phase))
            elif isinstance(phase.work, _Work):
                stages = [
                    (*inputs(each, f"{suffix}{k:04x}"), partitions(each))
                    for k, each in enumerate([*phase.lenders, phase])
                ]
                *_, end = map(add, _stage_tasks(suffix, stages, phase))
            else:
                key = f"serrate-finish-{suffix}"
                end = add(Task(key, _finish, *inputs(phase, suffix), self.settings))
            ends.append(end)
        for name, own in self.outputs.items():
            aliases = self.own_keys(name)
            if isinstance(own, Delivery):
                for task in own.tasks(aliases.values(), self._partition_ref, ends):
                    add(task)
            else:
                makers = range(len(ends)) if self.settings.report else own
                wanted = [own.get(maker, {}) for maker in makers]
                add(Task(aliases[name], _deliver, wanted, *[ends[maker] for maker in makers]))
            graph.update({key: Alias(key, target) for key, target in aliases.items()})
        return graph

    def own_keys(self, name: str) -> dict[Key, Key]:
        """Map each public key of an output to the key that computes it, which no other job has.

        An output has the same name whatever is computed with it, but its dependencies differ from
        job to job. A cluster objects when a key that it still knows comes back with other
        dependencies, so the public key is only an alias.
        """
        output, own = self.outputs[name], f"{name}{self.token}"
        if isinstance(output, Delivery):
            return {(name, k): (own, k) for k in range(output.npartitions)}
        return {name: own}

    def _suffix(self, phase: int) -> str:
        return f"{self.token}{phase:x}"

    def _partition_ref(self, phase: int, partition: int) -> TaskRef:
        return TaskRef((f"serrate-partition-{self._suffix(phase)}", partition))


def bind(
    plan: Plan,
    sources: Sequence[Source],
    parameters: Mapping[Hashable, Any],
    outputs: Mapping[str, int | PartitionedOutput],
    settings: Settings,
    token: str,
    wrappers: Mapping[Stage, TaskWrapper] | None = None,
    wrap: Callable[[Any], LazyPickle[Any]] = LazyPickle,
) -> Job:
    """Return the job that runs a plan.

    Args:
        plan: What to compute.
        sources: The source for each slot.
        parameters: A NumPy scalar or buffer for each of the user's parameters.
        outputs: The names to define in the graph, which use up the plan's outputs in order. Each
            maps to how many of them it takes, or to a `PartitionedOutput`, which stays partitioned.
        settings: How to run.
        token: Sets this job's other keys apart from those of every different job.
        wrappers: A `TaskWrapper` for each stage whose tasks should go through one.
        wrap: Makes the `LazyPickle` of a phase. Jobs that share a plan can give a caching function
            here, so that each phase is pickled once.
    """

    def bind_phase(phase: Stage | Finish, number: int) -> _BoundPhase:
        wanted = _by_maker(plan, dict(phase.needs.items()))
        own = {key: _parameter(parameters, key) for key in phase.parameters}
        if isinstance(phase, Finish):
            return _BoundPhase(wrap(phase), wanted, own)
        source, keys = sources[phase.slot], phase.keys
        reader = source.reader_for_writing(keys) if phase.writes else source.reader(keys)
        work = _Work(wrap(phase), LazyPickle(reader), settings, number, source.npartitions)
        if wrappers and phase in wrappers:
            work = work._replace(wrapper=LazyPickle(wrappers[phase]))
        lenders = [bind_phase(lender, number) for lender in phase.lenders]
        keeps = any(fold.is_kept for fold in phase.folds)
        replays = [(x.phase, x.fold) for x in phase.replays]
        feed, sizes = source.feed(keys, settings), source.sizes()
        load = None if sizes is None else Load.of(phase, sizes)
        return _BoundPhase(work, wanted, own, feed, lenders, keeps, replays, _large(phase), load)

    sources = _shared_between_stages(plan, sources)
    stage_numbers = itertools.accumulate(int(isinstance(phase, Stage)) for phase in plan.phases)
    phases = list(map(bind_phase, plan.phases, stage_numbers))
    numbers = iter(plan.outputs)
    delivered = {
        name: output.delivery(plan, numbers)
        if isinstance(output, PartitionedOutput)
        else _by_maker(plan, {k: next(numbers) for k in range(output)})
        for name, output in outputs.items()
    }
    # Other tasks take the results of these stages partition by partition.
    apart = {k for x in delivered.values() if isinstance(x, Delivery) for k in x.phases}
    phases = [x._replace(load=None) if k in apart or x.keeps else x for k, x in enumerate(phases)]
    return Job(token, settings, phases, delivered)


def with_groups(jobs: Sequence[Job]) -> list[Job]:
    """Return jobs that will run together, with tasks of the size that suits them all."""
    seconds = task_seconds([x.load for x in job.phases if x.load is not None] for job in jobs)
    return [replace(job, phases=[x.in_groups(seconds) for x in job.phases]) for job in jobs]


def _large(stage: Stage) -> Purpose | None:
    if stage.result_bytes is None:
        return ALL_ROWS
    return BINS if stage.result_bytes > SMALL else None


def _shared_between_stages(plan: Plan, sources: Sequence[Source]) -> list[Source]:
    """Return the sources, with each that is read several times made to give the same rows."""
    reads: defaultdict[int, list[Stage]] = defaultdict(list)
    for stage in (x for phase in plan.stages for x in (phase, *phase.lenders)):
        reads[stage.slot].append(stage)
    return [
        source.repeatable([*{key: None for stage in reads[slot] for key in stage.inputs}])
        if len(reads[slot]) > 1
        else source
        for slot, source in enumerate(sources)
    ]


def _parameter(parameters: Mapping[Hashable, Any], key: Hashable) -> Any:
    if key not in parameters:
        raise ValueError(
            f"the parameter {key!r} has no value\nCompute this through the call that made it."
        )
    return parameters[key]


def _by_maker(plan: Plan, numbers: Mapping[Hashable, int]) -> _Wanted:
    """Group some named values by the phase that computes each."""
    wanted: defaultdict[int, dict[Hashable, int]] = defaultdict(dict)
    for name, number in numbers.items():
        wanted[plan.makers[number]][name] = number
    return dict(wanted)


def combining_tasks(tasks: int) -> int:
    """Return the number of tasks in the tree that combines the results of so many."""
    total = 1
    while tasks > FAN_IN:
        tasks = -(-tasks // FAN_IN)
        total += tasks
    return total


def _stage_tasks(
    suffix: str, stages: Sequence[tuple[TaskRef, Any, Sequence[Any]]], phase: _BoundPhase
) -> Iterator[Task]:
    """Yield a task for each partition, then the tree that combines them, with its root last.

    ``stages`` has a triple of work, arguments and partitions for each lender, and then one for the
    stage itself.
    """
    name, (work, _, partitions) = f"serrate-partition-{suffix}", stages[-1]
    row = [
        Task((name, k), _run, k, *[x for *shared, own in stages for x in (*shared, *own[k])])
        for k in range(len(partitions))
    ]
    if phase.keeps:
        yield from row
        name = f"serrate-checksums-{suffix}"
        row = [Task((name, k), _checksums, work, TaskRef(x.key)) for k, x in enumerate(row)]
    yield from row
    yield from _tree(suffix, work, row, _merge, _conclude, phase.large)


def _group_tasks(suffix: str, inputs: tuple[TaskRef, Any], phase: _BoundPhase) -> Iterator[Task]:
    """Yield a task for each group of partitions, then the tree that combines them."""
    name = f"serrate-partitions-{suffix}"
    row = [Task((name, k), _run_group, *inputs, *group) for k, group in enumerate(phase.groups)]
    yield from row
    yield from _tree(suffix, inputs[0], row, _merge_groups, _conclude_groups, phase.large)


def _tree(
    suffix: str,
    work: TaskRef,
    row: Sequence[Task],
    merging: Callable[..., Any],
    concluding: Callable[..., Results],
    large: Purpose | None,
) -> Iterator[Task]:
    def combining(key: Key, function: Callable[..., Any], below: Sequence[Key]) -> list[Task]:
        task = Task(key, function, work, *map(TaskRef, below))
        return [task] if large is None else guarded(task, below, large)

    name, height, keys = f"serrate-combine-{suffix}", 0, [task.key for task in row]
    while len(keys) > FAN_IN:
        groups = {
            (name, height, k // FAN_IN): keys[k : k + FAN_IN] for k in range(0, len(keys), FAN_IN)
        }
        for key, below in groups.items():
            yield from combining(key, merging, below)
        height, keys = height + 1, list(groups)
    yield from combining(f"serrate-stage-{suffix}", concluding, keys)


def _run(index: int, *stages: Any) -> Partial:
    """Run one partition's lenders and then its stage.

    ``stages`` is flat: for each of them in turn, it has the work, the arguments, the partition and
    the results to replay.
    """
    lent: dict[int, Any] = {}

    def run(
        work: _Work,
        arguments: Mapping[Hashable, Any],
        partition: Any,
        kept: Sequence[FoldBuffers | None],
    ) -> Partial:
        stage, read = work.stage.open(), functools.partial(work.reader.open(), partition)
        own = with_kept(stage, arguments, index, kept)
        if any(buffers is None for buffers in kept):
            partition = None  # The wrapper skipped it in an earlier stage, so it has no rows.
        for key, number in stage.borrows.items():
            own[key] = lent[number]
        task = PartitionTask(stage, own, work.settings, work.number, index, work.partitions)
        run_on = functools.partial(run_partition, task)
        if work.wrapper is None:
            return run_on(read)
        return work.wrapper.open()(stage, own, index, partition, run_on)

    *lenders, last = zip(*[stages[k::4] for k in range(4)], strict=True)
    for lender in lenders:
        lent.update(conclude(lender[0].stage.open(), run(*lender)).values)
    partial, topic = run(*last), last[0].settings.progress_topic
    if topic is not None:
        partition_ended(topic)
    return partial


def _run_group(
    work: _Work,
    arguments: Mapping[Hashable, Any],
    first: int,
    partitions: LazyPickle[Sequence[Any]],
) -> Branches:
    # A partition that is skipped, saved or unreadable has no tile to stop at.
    interruption = Interruption()

    def branches() -> Iterator[Branch]:
        for k, partition in enumerate(partitions.open(), first):
            interruption.check()
            yield Branch(k, 1, _run(k, work, arguments, partition, ()))

    return _merged(work, branches())


def _merge_groups(work: _Work, *groups: Branches) -> Branches:
    return _merged(work, (branch for group in groups for branch in group.items))


def _merged(work: _Work, branches: Iterator[Branch]) -> Branches:
    return Branches.merged(branches, work.partitions, functools.partial(merge, work.stage.open()))


def _conclude_groups(work: _Work, *groups: Branches) -> Results:
    (whole,) = _merge_groups(work, *groups).items
    return _conclude(work, whole.partial)


def _checksums(work: _Work, partial: Partial) -> Partial:
    return with_checksums(work.stage.open(), partial)


def _merge(work: _Work, *partials: Partial) -> Partial:
    return merge(work.stage.open(), partials)


def _conclude(work: _Work, *partials: Partial) -> Results:
    whole = partials[0] if len(partials) == 1 else _merge(work, *partials)
    return conclude(work.stage.open(), whole)


def _finish(
    pickled: LazyPickle[Finish], arguments: Mapping[Hashable, Any], settings: Settings
) -> Results:
    phase = pickled.open()
    values = interpret_once(phase.program, arguments, memory_limit(settings, alone=True))
    return Results(dict(zip(phase.results, values, strict=True)))


def _select(
    given: Mapping[Hashable, Any], wanted: Sequence[Mapping[Hashable, int]], *earlier: Results
) -> dict[Hashable, Any]:
    """Return the ``given`` values, and those that are ``wanted`` from each earlier phase."""
    chosen = dict(given)
    for numbers, results in zip(wanted, earlier, strict=True):
        chosen.update({name: results.values[number] for name, number in numbers.items()})
    return chosen


def _deliver(wanted: Sequence[Mapping[Hashable, int]], *earlier: Results) -> Delivered:
    chosen = _select({}, wanted, *earlier)
    reports = tuple(report for results in earlier for report in results.reports)
    outcomes = [outcome for results in earlier for outcome in results.outcomes]
    return Delivered([chosen[k] for k in range(len(chosen))], Report(reports), outcomes)
