"""A batch run, from a fileset to a result.

1. Workers *scan* the datasets: they list the files, and look at them for their types.
2. The client *traces* the analysis, once for each group of datasets that can share a plan.
3. Each dataset becomes a `DatasetSource`, and is bound to its plan as a job.
4. All the jobs are computed together, in a *round*.

A dataset with several stages may have a partition that one stage read and another could not. Its
outputs would then disagree about which rows they cover, so the dataset is run again in another
round, with that partition left out of every stage.

If one trace cannot give the analysis's answer, `serrate.batch.per_partition` takes over after the
scan.
"""

from __future__ import annotations

import dataclasses
import uuid
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from dask.task_spec import Task
from dask.utils import format_bytes

from serrate.batch.analysis import entry_point, is_processor
from serrate.batch.checkpoint.store import Checkpoint
from serrate.batch.dataset_source import DatasetSource, SharedReaders
from serrate.batch.fileset.datasets import Dataset, Fileset, read_fileset
from serrate.batch.options import Options
from serrate.batch.per_partition import cutting
from serrate.batch.per_partition.cutting import Cutting
from serrate.batch.per_partition.one_trace import NotOneTraceError, asking_for_no_value
from serrate.batch.per_partition.run import PerPartitionRun
from serrate.batch.per_partition.tally import Tally
from serrate.batch.result import Failure, Result, RunReport
from serrate.batch.scan import Scan, scan
from serrate.batch.sums import Sums
from serrate.batch.trace import Trace
from serrate.batch.versions import installed, require_on_cluster
from serrate.execution.dask.grouping import task_seconds
from serrate.execution.dask.submit import Tasks
from serrate.execution.explain import describe_tasks
from serrate.execution.lazy_pickle import LazyPickle
from serrate.execution.progress import with_progress
from serrate.execution.report import PartitionReport
from serrate.execution.settings import Settings
from serrate.io.reading.source import FileSource
from serrate.io.schema.registry import find_schema
from serrate.io.writing.collisions import require_apart, require_distinct, require_unread
from serrate.io.writing.destination import Destination, Part

_FAILURES_SHOWN = 3


class AsCoffea(NamedTuple):
    """What `serrate.coffea.Runner` adds to a run: its chunks, and the errors that skip one."""

    cutting: Cutting
    skipped_errors: tuple[type[BaseException], ...] = ()


class Batch:
    """Datasets that workers have scanned, each with a trace of the analysis."""

    def __init__(
        self,
        analysis: Any,
        fileset: Fileset,
        options: Options,
        scheduler: Any,
        as_coffea: AsCoffea | None = None,
    ) -> None:
        entry_point(analysis)
        self._analysis, self._options, self._scheduler = analysis, options, scheduler
        self._is_coffeas = as_coffea is not None or is_processor(analysis)
        if options.lacks_twin and not (self._is_coffeas or options.per_partition):
            raise ValueError(
                f"the schema {options.coffea_schema.__name__} has no twin, so it cannot be traced\n"
                "Pass per_partition=True, to be called for each partition on coffea's own events."
            )
        self._cutting, skipped_errors = as_coffea or AsCoffea(
            Cutting(options.rows_per_partition or cutting.COFFEA_ROWS)
        )
        self.datasets = read_fileset(fileset, options.tree)
        self._sums = Sums(options)
        require_on_cluster(scheduler)
        work = [(each._replace(metadata={}), options) for each in self.datasets]
        self.scans: Sequence[Scan] = self._on_workers(scan, work, installed())
        if options.scan == "all":
            self._look_at_all_files()
        if as_coffea is not None:
            self._cut_as_coffea()
        self.datasets, self.scans = self._sums.read(self.datasets, self.scans, self._on_workers)
        self._floats = {
            key for each in self.datasets for key, x in each.metadata.items() if type(x) is float
        }
        self._schemas: dict[str, SharedReaders] = {}
        self._traces: defaultdict[str, list[Trace]] = defaultdict(list)
        self._sources: list[DatasetSource] = []
        self._per_partition: PerPartitionRun | None = None
        try:
            self._trace_all()
        except NotOneTraceError as reason:
            self._sources = []
            if self._is_coffeas:
                self._cut_as_coffea()
            else:
                self._look_at_all_files()
            found = analysis, self.datasets, self.scans, options, str(reason)
            self._per_partition = PerPartitionRun(*found, self._is_coffeas, skipped_errors)
        self._require_no_collision(
            [(each.dataset.name, x) for each in self._sources for x in each.destinations]
        )

    def _trace_all(self) -> None:
        """Give each dataset a trace, or raise `NotOneTraceError`."""
        if self._options.per_partition:
            raise NotOneTraceError("it was asked to be")
        if self._options.lacks_twin:
            raise NotOneTraceError("its schema has no twin")
        self._bind_all()
        if not self._is_coffeas:
            return
        # In coffea, ``"x" in events.fields`` has an answer for each file.
        self._look_at_all_files()
        for found in self.scans:
            in_some = found.columns and found.columns.open().survey.in_some
            if in_some and not self._options.defaults:
                raise NotOneTraceError(f"only some of a dataset's files have {min(in_some)}")
        if any(not stage.is_tiled for each in self._sources for stage in each.traced.stages):
            self._cut_as_coffea()
        self._bind_all()

    def _bind_all(self) -> None:
        pairs = zip(self.datasets, self.scans, strict=True)
        self._sources = [self._bind(dataset, found) for dataset, found in pairs if found.columns]

    def _look_at_all_files(self) -> None:
        if self._options.type is None:
            options = dataclasses.replace(self._options, scan="all")
            self.scans = [each.of_all_files(options, self._scheduler) for each in self.scans]

    def _cut_as_coffea(self) -> None:
        groups = [cutting.files_to_count(each) for each in self.scans]
        work = [
            (scan.columns.open().open, files, self._options, self._cutting)
            for scan, own in zip(self.scans, groups, strict=True)
            if scan.columns is not None
            for files in own
        ]
        counted = iter(self._on_workers(cutting.count, work) if work else ())
        cut = [
            self._sums.matched(
                dataset,
                cutting.with_steps(
                    scan, dataset.name, [x for _ in own for x in next(counted)], self._cutting
                ),
            )
            for dataset, scan, own in zip(self.datasets, self.scans, groups, strict=True)
        ]
        self.datasets, self.scans = [x for x, _ in cut], [x for _, x in cut]

    def _require_no_collision(self, written: Sequence[tuple[str, Destination]]) -> None:
        require_apart(written)
        require_distinct(x for _, x in written)
        require_unread([x for _, x in written], [x for each in self.scans for x in each.files])

    def _on_workers(
        self, function: Callable[..., Any], items: Sequence[Any], *more: Any
    ) -> list[Any]:
        """Return what a function gives for each item, which it gets as a `LazyPickle`."""
        name = f"serrate-{function.__name__.strip('_')}-{uuid.uuid4().hex}"
        tasks = {
            (name, k): Task((name, k), function, LazyPickle(x), *more) for k, x in enumerate(items)
        }
        return Tasks(tasks, list(tasks)).compute(scheduler=self._scheduler)

    def _bind(self, dataset: Dataset, found: Scan) -> DatasetSource:
        """Return a dataset's source, reusing an earlier dataset's readers and trace if possible."""
        assert found.columns is not None
        options = self._options
        finish = None if options.schema is None else find_schema(options.schema).finish
        try:
            if found.schema not in self._schemas:
                self._schemas[found.schema] = SharedReaders(
                    FileSource(*found.columns.open(), options)
                )
            schema = self._schemas[found.schema]
            type = schema.source.type
            traces = self._traces[str(type)]
            trace = next((x for x in traces if x.events.type == type and x.serves(dataset)), None)
            if trace is None:
                with asking_for_no_value(self._is_coffeas):
                    trace = Trace(
                        self._analysis,
                        schema.source,
                        found.columns.open().survey.files[0],
                        finish,
                        dataset,
                        self._floats,
                        options.behavior(),
                        self._is_coffeas,
                    )
                traces.append(trace)
        except Exception as error:
            first = (found.files or found.columns.open().survey.files)[0].name
            error.add_note(f"This was for the dataset {dataset.name!r}, which begins with {first}.")
            raise
        return DatasetSource(dataset, found, schema, trace)

    def jobs(
        self,
        checkpoint: Checkpoint | None = None,
        settings: Settings | None = None,
        sources: Sequence[DatasetSource] | None = None,
    ) -> Tasks:
        """Return the dask collection that computes some datasets: by default, all."""
        settings = dataclasses.replace(settings or Settings.capture(), report=True)
        chosen = self._sources if sources is None else sources
        return Tasks.of_jobs([each.job(self._options, checkpoint, settings) for each in chosen])

    def run(self, checkpoint: Checkpoint | None, settings: Settings, progress: bool) -> Result:
        """Compute every dataset."""
        if self._per_partition is not None:
            return self._run_per_partition(self._per_partition, checkpoint, settings, progress)
        values: dict[str, Sequence[Any]] = {}
        reused: dict[str, int] = {}
        unsaved: list[str] = []
        backends: dict[str, dict[str, Any]] = {}
        pending = self._sources
        # So that a folder above them all cannot be read while some datasets have yet to begin.
        if destinations := [x for each in pending for x in each.destinations]:
            self._on_workers(_begin, destinations)
        with with_progress(settings, progress, self._scheduler) as settings:
            while pending:
                computed = self.jobs(checkpoint, settings, pending).compute(
                    scheduler=self._scheduler
                )
                again = []
                for each, (own, report, outcomes) in zip(pending, computed, strict=True):
                    # Count only the first round: a later one reuses what the first has just saved.
                    reused.setdefault(each.dataset.name, sum(x.reused for x in outcomes))
                    unsaved += [x.unsaved for x in outcomes if x.unsaved is not None]
                    _tally(backends, report.partitions)
                    is_final = each.settle(outcomes)
                    if self._leave_out_files(each.dataset, each.failures(), each.destinations):
                        again.append(self._bind_again(each))
                    elif is_final:
                        values[each.dataset.name] = own
                    else:
                        again.append(each)
                pending = again
        # Only now is it known that no dataset has failed, and that no round will be done again.
        self._publish([x for each in self._sources for x in each.staged(values[each.dataset.name])])
        if unsaved:
            _warn(f"{len(unsaved):,} partitions are not in the checkpoint: {unsaved[0]}")
        return self._result(values, sum(reused.values()), backends)

    def _leave_out_files(
        self, dataset: Dataset, failures: Sequence[Failure], written: Sequence[Destination]
    ) -> bool:
        """Return whether a dataset must be run again, now without the files that have failed."""
        if not failures:
            return False
        k = [each.name for each in self.datasets].index(dataset.name)
        carries_trees = any(each.needs_whole_files for each in written)
        if (rest := self._sums.after(dataset, self.scans[k], failures, carries_trees)) is None:
            return False
        self.datasets[k], self.scans = rest[0], [*self.scans[:k], rest[1], *self.scans[k + 1 :]]
        return True

    def _bind_again(self, old: DatasetSource) -> DatasetSource:
        k = [each.name for each in self.datasets].index(old.dataset.name)
        new = self._bind(self.datasets[k], self.scans[k])
        self._sources = [new if each is old else each for each in self._sources]
        return new

    def _run_per_partition(
        self,
        run: PerPartitionRun,
        checkpoint: Checkpoint | None,
        settings: Settings,
        progress: bool,
    ) -> Result:
        with with_progress(settings, progress, self._scheduler) as settings:
            done: dict[int, Tally] = {}
            while pending := [k for k in range(len(self.datasets)) if k not in done]:
                datasets, scans = ([x[k] for k in pending] for x in (self.datasets, self.scans))
                some = dataclasses.replace(run, datasets=datasets, scans=scans)  # type: ignore[arg-type]
                computed = some.tallies(checkpoint, settings, self._scheduler)
                for k, tally in zip(pending, computed, strict=True):
                    written = [destination for destination, _ in tally.staged]
                    if not self._leave_out_files(self.datasets[k], tally.failures, written):
                        done[k] = tally
        tallies = [done[k] for k in sorted(done)]
        result = dataclasses.replace(run, scans=self.scans).result(tallies)
        result.report.sums.update(self._sums.totals)
        # Which folders are written is known only now. Nothing in them has changed yet.
        folders: defaultdict[tuple[str, Destination], list[Part]] = defaultdict(list)
        # By name, since each thread has a file system object of its own, and no two are equal.
        named: dict[tuple[str, str], Destination] = {}
        for dataset, tally in zip(self.datasets, tallies, strict=True):
            for each, part in tally.staged:
                destination = named.setdefault((each.name, each.suffix), each)
                folders[dataset.name, destination].append(part)
        self._require_no_collision(list(folders))
        for (_, destination), parts in folders.items():
            require_distinct([destination] * max(Counter(x.number for x in parts).values()))
        self._publish([(destination, parts) for (_, destination), parts in folders.items()])
        if unsaved := result.account.unsaved:
            _warn(
                f"{unsaved.total():,} partitions are not in the checkpoint: {next(iter(unsaved))}"
            )
        if result.report.failures:
            _warn(_skipped(result.report.failures))
        return result

    def _publish(self, staged: Sequence[tuple[Destination, list[Part]]]) -> None:
        for step in (
            (Destination.check, Destination.announce, Destination.publish) if staged else ()
        ):
            self._on_workers(_commit, staged, step)

    def _result(
        self, values: dict[str, Sequence[Any]], reused: int, backends: dict[str, dict[str, Any]]
    ) -> Result:
        rows = {dataset.name: 0 for dataset in self.datasets}
        outputs: dict[str, Any] = dict.fromkeys(rows)
        origins: dict[str, Any] = {}
        failed = {x.name: list(y.failures) for x, y in zip(self.datasets, self.scans, strict=True)}
        for each in self._sources:
            name = each.dataset.name
            rows[name], outputs[name], origins[name] = each.traced.assemble(values.pop(name))
            failed[name] = each.failures()
        failures = [failure for own in failed.values() for failure in own]
        if failures:
            _warn(_skipped(failures))
        partitions = sum(map(_partitions, self._sources))
        traces = sum(map(len, self._traces.values()))
        report = RunReport(rows, failures, reused, partitions, traces, backends)
        report.sums.update(self._sums.totals)
        return Result(outputs, report, origins)

    def describe(self) -> Iterator[str]:
        """Yield the lines of a dry run. Bytes are estimated from each dataset's first file."""
        if self._per_partition is not None:
            yield from self._per_partition.describe()
        work = [(x.schema.source, x.scan.files[0], _keys(x)) for x in self._sources]
        sizes = self._on_workers(_bytes_in_file, work)
        loads = [each.loads() for each in self._sources]
        seconds = task_seconds(loads)
        for each, size, own in zip(self._sources, sizes, loads, strict=True):
            read = {key.column for keys in _keys(each) for key in keys if key.role == "data"}
            structure = map(each.schema.source.structure_columns, _keys(each))
            files = len(each.scan.files)
            tasks = [len(x.edges(seconds)) - 1 for x in own] or [1] * len(each.traced.stages)
            yield each.describe()
            yield f"  files: {files:,}"
            yield f"  columns: {', '.join(sorted(read.union(*structure))) or 'none'}"
            yield f"  bytes: about {format_bytes(size * files)}"
            yield f"  {describe_tasks(tasks, each.npartitions)}"
        yield from (f"skipped: {x}" for found in self.scans for x in found.failures)


def _tally(backends: dict[str, dict[str, Any]], partitions: Sequence[PartitionReport]) -> None:
    for ran in partitions:
        tally = backends.setdefault(ran.backend, {"partitions": 0, "rows": 0, "reason": ran.reason})
        tally["partitions"] += 1
        tally["rows"] += ran.rows


def _partitions(source: DatasetSource) -> int:
    return source.npartitions * len(source.traced.stages)


def _keys(source: DatasetSource) -> list[list[Any]]:
    return [list(stage.inputs) for stage in source.traced.stages]


def _bytes_in_file(pickled: LazyPickle[Any]) -> int:
    source, file, stages = pickled.open()
    return sum(source.stored_bytes(keys, file) for keys in stages)


def _skipped(failures: Sequence[Failure]) -> str:
    files = len({failure.file for failure in failures})
    return "\n".join(
        [
            f"skipped all or part of {files:,} file{'s' * (files > 1)} that could not be read",
            *(f"  {failure}" for failure in failures[:_FAILURES_SHOWN]),
            "The report's failures list them all.",
        ]
    )


def _warn(message: str) -> None:
    warnings.warn(message, RuntimeWarning, stacklevel=4)


def _begin(destination: LazyPickle[Destination]) -> None:
    destination.open().begin()


def _commit(staged: LazyPickle[tuple[Destination, list[Part]]], step: Callable[..., Any]) -> None:
    step(*staged.open())
