"""A batch run that calls its analysis for each partition: the tasks, and their result."""

from __future__ import annotations

import dataclasses
import io
import itertools
import marshal
import types
import uuid
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import cloudpickle
from dask.task_spec import DataNode, Task

from serrate.batch.checkpoint.hashing import UnhashableError, digest
from serrate.batch.checkpoint.reach import Reach
from serrate.batch.checkpoint.store import Checkpoint
from serrate.batch.fileset.datasets import Dataset
from serrate.batch.options import Options
from serrate.batch.per_partition.accumulate import accumulate, finished, with_shares
from serrate.batch.per_partition.tally import Tally, account_of, combined
from serrate.batch.per_partition.task import DatasetWork, Saving, Work, run_task
from serrate.batch.result import Result, RunReport, SlowLine
from serrate.batch.scan import Scan
from serrate.batch.versions import installed
from serrate.execution.dask.grouping import FAN_IN
from serrate.execution.dask.job import combining_tasks
from serrate.execution.dask.submit import Tasks
from serrate.execution.lazy_pickle import LazyPickle
from serrate.execution.progress import expect_partitions
from serrate.execution.settings import Settings
from serrate.io.schema.registry import find_schema


class PerPartitionResult(Result):
    """The result of a call for each partition. ``account`` has the sums behind its report."""

    def __init__(self, tallies: Mapping[str, Tally], report: RunReport) -> None:
        unfinished = {name: tally.output for name, tally in tallies.items()}
        super().__init__({name: finished(x) for name, x in unfinished.items()}, report, unfinished)
        self.account = account_of(*tallies.values())

    def merged(self) -> Any:
        outputs = [with_shares(x, self._origins.get(name)) for name, x in self.outputs.items()]
        return finished(accumulate(outputs))


@dataclasses.dataclass(frozen=True)
class PerPartitionRun:
    """Datasets that have been scanned, and why their analysis is called for each partition.

    ``is_coffeas`` and ``skipped_errors`` are as `Work` has them.
    """

    analysis: Any
    datasets: Sequence[Dataset]
    scans: Sequence[Scan]
    options: Options
    reason: str
    is_coffeas: bool
    skipped_errors: tuple[type[BaseException], ...]

    def tallies(
        self, checkpoint: Checkpoint | None, settings: Settings, scheduler: Any
    ) -> list[Tally]:
        """Compute every dataset. Outputs are added in a fixed order, whichever task ends first."""
        token, options = uuid.uuid4().hex, self.options
        if options.schema is not None:
            # The workers may not have registered it.
            options = dataclasses.replace(options, schema=find_schema(options.schema))
        saving = None if checkpoint is None else self._saving(checkpoint, options)
        analysis = _pickled(self.analysis)
        work = Work(
            installed(), analysis, options, settings, saving, self.is_coffeas, self.skipped_errors
        )
        shared = DataNode(f"serrate-analysis-{token}", LazyPickle(work))
        graph: dict[Any, Any] = {shared.key: shared}
        ends = []
        for k, (dataset, scan) in enumerate(zip(self.datasets, self.scans, strict=True)):
            graph |= {
                task.key: (end := task) for task in _tasks(shared, dataset, scan, f"{token}{k:04x}")
            }
            ends.append(end.key)
        expect_partitions(settings.progress_topic, sum(len(x.partitions()) for x in self.scans))
        return Tasks(graph, ends).compute(scheduler=scheduler)

    def _saving(self, checkpoint: Checkpoint, options: Options) -> Saving | None:
        reach = Reach(has_functions=True)
        reading = [getattr(options, name) for name in _WHAT_IS_READ]
        try:
            # The metadata may name files that the analysis reads.
            digest([dataset.metadata for dataset in self.datasets], reach)
            return Saving(checkpoint, digest((self.analysis, reading), reach), reach)
        except UnhashableError as error:
            warnings.warn(
                f"the checkpoint is not used: {error}\n"
                "Let the analysis hold only code and values that can be pickled.",
                RuntimeWarning,
                stacklevel=1,
            )
            return None

    def result(self, tallies: Sequence[Tally]) -> PerPartitionResult:
        """Return the outputs and the report."""
        by_name = {x.name: tally for x, tally in zip(self.datasets, tallies, strict=True)}
        total = account_of(*tallies)
        failures = [
            x
            for scan, own in zip(self.scans, tallies, strict=True)
            for x in (*scan.failures, *own.failures)
        ]
        backends = {
            name: {**{x: total.backends[name, x] for x in ("partitions", "rows")}, "reason": reason}
            for name, reason in total.reasons.items()
            if name != "awkward"
        }
        lines = [
            SlowLine(str(x.line or ""), x.what, x.instead, total.request_calls[x], seconds)
            for x, seconds in total.request_seconds.most_common()
        ]
        report = RunReport(
            {name: tally.counts["rows"] for name, tally in by_name.items()},
            # A file that cannot be opened is listed only once.
            list({dataclasses.replace(x, reason=""): x for x in failures}.values()),
            total.counts["reused"],
            total.counts["partitions"],
            total.counts["calls"],
            backends,
            "awkward" if "awkward" in total.reasons else "deferred",
            total.reasons.get("awkward", self.reason),
            lines,
        )
        return PerPartitionResult(by_name, report)

    def describe(self) -> Iterator[str]:
        """Yield the lines of a dry run."""
        yield f"The analysis will be called for each partition, because {self.reason}"
        for dataset, scan in zip(self.datasets, self.scans, strict=True):
            count = len(scan.partitions())
            yield f"dataset {dataset.name!r}"
            yield f"  files: {len(scan.files):,}"
            yield "  columns: those that each call asks for"
            yield f"  tasks: {count:,} for partitions, {combining_tasks(count):,} to combine them"


_WHAT_IS_READ = ("columns", "schema", "coffea_schema", "defaults", "type", "line_delimited")


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Keeps the file names in code, which cloudpickle drops, for errors and the report to show."""

    def reducer_override(self, value: object) -> Any:
        if isinstance(value, types.CodeType):
            return marshal.loads, (marshal.dumps(value),)
        return super().reducer_override(value)


def _pickled(analysis: Any) -> bytes:
    _Pickler(stream := io.BytesIO()).dump(analysis)
    return stream.getvalue()


def _tasks(shared: DataNode, dataset: Dataset, scan: Scan, suffix: str) -> Iterator[Any]:
    """Yield a dataset's tasks, with the one that has its whole tally last."""
    row: list[Task] = []
    if scan.columns is not None:
        work = DatasetWork(dataset._replace(entries=()), scan.columns, scan.schema)
        yield (own := DataNode(f"serrate-dataset-{suffix}", LazyPickle(work)))
        row = [
            Task(
                (f"serrate-partition-{suffix}", k), run_task, shared.ref(), own.ref(), k, partition
            )
            for k, partition in enumerate(scan.partitions())
        ]
    yield from row
    for height in itertools.count():
        if len(row) == 1:
            return
        groups = [row[k : k + FAN_IN] for k in range(0, len(row) or 1, FAN_IN)]
        row = [
            Task((f"serrate-combine-{suffix}", height, k), combined, *(x.ref() for x in group))
            for k, group in enumerate(groups)
        ]
        yield from row
