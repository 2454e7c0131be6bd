"""A batch run, from a fileset to a result: scan, trace, bind, and run until every count agrees."""

from __future__ import annotations

import dataclasses
import uuid
import warnings
from collections.abc import Iterator, Sequence
from typing import Any, Protocol

import dask.base
from dask.delayed import Delayed
from dask.task_spec import Task
from dask.utils import format_bytes

from serrate.batch.checkpoint.store import Checkpoint
from serrate.batch.dataset_source import Bound, Schema
from serrate.batch.fileset.datasets import Dataset, Fileset, read_fileset
from serrate.batch.jobs import Jobs
from serrate.batch.options import Options
from serrate.batch.partition_runner import Outcome
from serrate.batch.result import Failure, Result, RunReport
from serrate.batch.scan import Scan, scan
from serrate.batch.trace import Trace, entry_point
from serrate.batch.versions import installed, require_on_cluster
from serrate.execution.dask.job import combining_tasks
from serrate.execution.lazy_pickle import Shipment
from serrate.execution.report import PartitionReport
from serrate.execution.settings import Settings
from serrate.io.reading.source import FileSource
from serrate.io.schema.registry import find_schema

_FAILURES_SHOWN = 3


class Progress(Protocol):
    """Follows a run on a cluster. Workers log an event under ``topic`` for each partition."""

    topic: str

    def expect(self, partitions: int) -> None:
        """Take note that so many more partitions are about to run."""


class Batch:
    """Datasets that workers have scanned, each with a trace of the analysis."""

    def __init__(self, analysis: Any, fileset: Fileset, options: Options, scheduler: Any) -> None:
        entry_point(analysis)
        self._analysis, self._options, self._scheduler = analysis, options, scheduler
        self.datasets = read_fileset(fileset, options.tree)
        require_on_cluster(scheduler)
        self._scans = self._scan()
        self._floats = {
            key for each in self.datasets for key, x in each.metadata.items() if type(x) is float
        }
        self._schemas: dict[str, Schema] = {}
        self._traces: list[Trace] = []
        pairs = zip(self.datasets, self._scans, strict=True)
        self._bound = [self._bind(dataset, found) for dataset, found in pairs if found.columns]

    def _compute(self, *collections: Any) -> tuple[Any, ...]:
        results: tuple[Any, ...] = dask.base.compute(*collections, scheduler=self._scheduler)
        return results

    def _scan(self) -> Sequence[Scan]:
        name = f"serrate-scan-{uuid.uuid4().hex}"
        tasks = [
            Task(
                (name, k), scan, Shipment((each._replace(metadata={}), self._options)), installed()
            )
            for k, each in enumerate(self.datasets)
        ]
        every = Task(name, _listed, *[task.ref() for task in tasks])
        (scans,) = self._compute(Delayed(name, {task.key: task for task in [*tasks, every]}))
        return list(scans)

    def _bind(self, dataset: Dataset, found: Scan) -> Bound:
        assert found.columns is not None
        options = self._options
        arrange, finish = (None, None) if options.schema is None else find_schema(options.schema)
        try:
            if found.schema not in self._schemas:
                format, open, file, survey = found.columns.open()
                choices = options.columns, arrange, None, options.defaults
                self._schemas[found.schema] = Schema(
                    FileSource(format, open, [file], *choices, survey=survey)
                )
            schema = self._schemas[found.schema]
            type = schema.source.type
            trace = next((x for x in self._traces if x.serves(dataset, found.schema, type)), None)
            if trace is None:
                trace = Trace(self._analysis, type, finish, dataset, self._floats)
                self._traces.append(trace)
        except Exception as error:
            first = found.columns.open().file.name
            error.add_note(
                f"This was for the dataset {dataset.name!r}, with the columns of {first}."
            )
            raise
        return Bound(dataset, found, schema, trace)

    def jobs(
        self,
        checkpoint: Checkpoint | None = None,
        settings: Settings | None = None,
        topic: str | None = None,
        bound: Sequence[Bound] | None = None,
    ) -> Jobs:
        """Return the dask collection that computes some datasets: by default, all."""
        settings = dataclasses.replace(settings or Settings.capture(), report=True)
        chosen = self._bound if bound is None else bound
        return Jobs([each.job(self._options, checkpoint, settings, topic) for each in chosen])

    def run(
        self, checkpoint: Checkpoint | None, settings: Settings, progress: Progress | None = None
    ) -> Result:
        """Compute every dataset."""
        topic = None if progress is None else progress.topic
        values: dict[str, Sequence[Any]] = {}
        reused: dict[str, int] = {}
        unsaved: list[str] = []
        backends: dict[str, dict[str, Any]] = {}
        pending = self._bound
        while pending:
            if progress is not None:
                progress.expect(sum(map(_partitions, pending)))
            (computed,) = self._compute(self.jobs(checkpoint, settings, topic, pending))
            again = []
            for each, (own, report) in zip(pending, computed, strict=True):
                outcomes = [x for x in report.partitions if isinstance(x, Outcome)]
                # A later round reuses what the first has just saved, which is no news.
                reused.setdefault(each.dataset.name, sum(x.reused for x in outcomes))
                unsaved += [x.unsaved for x in outcomes if x.unsaved is not None]
                for ran in (x for x in report.partitions if isinstance(x, PartitionReport)):
                    unused = {"partitions": 0, "rows": 0, "reason": ran.reason}
                    tally = backends.setdefault(ran.backend, unused)
                    tally["partitions"] += 1
                    tally["rows"] += ran.rows
                if each.settle(outcomes):
                    values[each.dataset.name] = own
                else:
                    again.append(each)
            pending = again
        if unsaved:
            _warn(f"{len(unsaved):,} partitions are not in the checkpoint: {unsaved[0]}")
        return self._result(values, sum(reused.values()), backends)

    def _result(
        self, values: dict[str, Sequence[Any]], reused: int, backends: dict[str, dict[str, Any]]
    ) -> Result:
        rows = {dataset.name: 0 for dataset in self.datasets}
        outputs: dict[str, Any] = dict.fromkeys(rows)
        per_row: list[Any] = []
        failed = {x.name: list(y.failures) for x, y in zip(self.datasets, self._scans, strict=True)}
        for each in self._bound:
            name = each.dataset.name
            rows[name], outputs[name], arrays = each.traced.assemble(values.pop(name))
            per_row += arrays
            failed[name] = each.failures()
        failures = [failure for own in failed.values() for failure in own]
        if failures:
            _warn(_skipped(failures))
        partitions = sum(map(_partitions, self._bound))
        report = RunReport(rows, failures, reused, partitions, len(self._traces), backends)
        return Result(outputs, report, per_row)

    def describe(self) -> Iterator[str]:
        """Yield lines on what a run would read, and its tasks. Sizes go by each first file."""
        name = f"serrate-size-{uuid.uuid4().hex}"
        tasks = [
            Task((name, k), _bytes_in_file, Shipment((x.schema.source, x.scan.files[0], _keys(x))))
            for k, x in enumerate(self._bound)
        ]
        every = Task(name, _listed, *[task.ref() for task in tasks])
        (sizes,) = self._compute(Delayed(name, {task.key: task for task in [*tasks, every]}))
        for each, size in zip(self._bound, sizes, strict=True):
            read = {key.column for keys in _keys(each) for key in keys if key.role == "data"}
            structure = map(each.schema.source.structure_columns, _keys(each))
            files, stages = len(each.scan.files), len(each.traced.stages)
            combining = stages * combining_tasks(each.npartitions)
            yield each.describe()
            yield f"  files: {files:,}"
            yield f"  columns: {', '.join(sorted(read.union(*structure))) or 'none'}"
            yield f"  bytes: about {format_bytes(size * files)}"
            yield f"  tasks: {_partitions(each):,} for partitions, {combining:,} to combine them"
        yield from (f"skipped: {x}" for found in self._scans for x in found.failures)


def _listed(*values: Any) -> list[Any]:
    return list(values)


def _partitions(bound: Bound) -> int:
    return bound.npartitions * len(bound.traced.stages)


def _keys(bound: Bound) -> list[list[Any]]:
    return [list(stage.inputs) for stage in bound.traced.stages]


def _bytes_in_file(shipment: Shipment[Any]) -> int:
    source, file, stages = shipment.open()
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
