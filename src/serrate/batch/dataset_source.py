"""One dataset of a batch run, as the source that takes the place of a trace's placeholder rows."""

from __future__ import annotations

import dataclasses
import functools
import hashlib
import uuid
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

from serrate.batch.checkpoint.hashing import UnhashableError, digest
from serrate.batch.checkpoint.reach import Reach
from serrate.batch.checkpoint.store import Checkpoint
from serrate.batch.fileset.datasets import Dataset
from serrate.batch.options import Options
from serrate.batch.partition_runner import PartitionRunner
from serrate.batch.partitions import DatasetPartition, RowRange
from serrate.batch.result import Failure
from serrate.batch.scan import Scan
from serrate.batch.trace import Trace
from serrate.batch.versions import installed
from serrate.execution.dask.grouping import Load
from serrate.execution.dask.job import Job, bind
from serrate.execution.lazy_pickle import LazyPickle
from serrate.execution.plan.plan import Stage
from serrate.execution.report import Outcome
from serrate.execution.settings import Settings
from serrate.execution.source import Bulk, Chunk, Reader, Sizes, Source
from serrate.io.reading.source import FileSource
from serrate.io.writing.destination import Destination, Part
from serrate.io.writing.write import parts_in
from serrate.layouts.buffers import BufferKey


class SharedReaders:
    """A cache of readers, which all the datasets with the same columns share."""

    def __init__(self, source: FileSource) -> None:
        self.source = source
        self._readers: dict[object, LazyPickle[Reader]] = {}
        self._digests: dict[object, bytes] = {}

    def reader(self, keys: Sequence[BufferKey], is_written: bool) -> Reader:
        """Return the reader of some buffers."""
        return functools.partial(_read, self._pickled(keys, is_written))

    def _pickled(self, keys: Sequence[BufferKey], is_written: bool) -> LazyPickle[Reader]:
        if (wanted := (*keys, is_written)) not in self._readers:
            self._readers[wanted] = LazyPickle(self.source.reader(keys, is_written))
        return self._readers[wanted]

    def digest(self, keys: Sequence[BufferKey], is_written: bool) -> bytes:
        """Return a digest of a reader's options, for checkpoint keys."""
        if (wanted := (*keys, is_written)) not in self._digests:
            self._digests[wanted] = digest(self._pickled(keys, is_written).open())
        return self._digests[wanted]


class DatasetSource(Source):
    """A dataset's partitions, as the source of a plan.

    Attributes:
        failed: Why each of the partitions that are left out could not be read.
    """

    def __init__(self, dataset: Dataset, scan: Scan, schema: SharedReaders, trace: Trace) -> None:
        self.dataset, self.scan, self.schema, self.traced = dataset, scan, schema, trace
        self.type, self.token = trace.events.type, uuid.uuid4().hex
        self._partitions: Sequence[DatasetPartition | None] = scan.partitions() or [None]
        self.npartitions = len(self._partitions)
        self.failed: dict[int, Failure] = {}

    @property
    def destinations(self) -> list[Destination]:
        """The folders that the analysis writes for this dataset."""
        return [each.within(self.dataset.folder) for each in self.traced.writes.values()]

    def staged(self, values: Sequence[Any]) -> list[tuple[Destination, list[Part]]]:
        """Return each of those folders with its parts, given the values of the plan's outputs."""
        parts = [parts_in(values[position]) for position in self.traced.writes]
        return list(zip(self.destinations, parts, strict=True))

    def reader(self, keys: Sequence[BufferKey]) -> Reader:
        return self.schema.reader(keys, False)

    def reader_for_writing(self, keys: Sequence[BufferKey]) -> Reader:
        return self.schema.reader(keys, True)

    def partitions(self, keys: Sequence[BufferKey]) -> Sequence[Any]:
        return [None] if self._is_all_bad else self._partitions

    def sizes(self) -> Sizes | None:
        partitions = [x for x in self.partitions(()) if x is not None]
        rows = [
            x.stop - x.start if isinstance(x, RowRange) else self.scan.rows[x.file.name] / x.parts
            for x in partitions
        ]
        return Sizes(rows, not partitions[0].file.is_local) if partitions else None

    def loads(self) -> list[Load]:
        """Return the load of each stage that reads the dataset, unless it has no rows."""
        sizes = self.sizes()
        return [] if sizes is None else [Load.of(stage, sizes) for stage in self.traced.stages]

    @property
    def _is_all_bad(self) -> bool:
        return len(self.failed) == self.npartitions

    def describe(self) -> str:
        return f"dataset {self.dataset.name!r}"

    def job(self, options: Options, checkpoint: Checkpoint | None, settings: Settings) -> Job:
        """Return the job that computes the dataset, without the partitions that have failed."""
        trace, token = self.traced, uuid.uuid4().hex
        return bind(
            trace.plan,
            [self if source is trace.events else source for source in trace.sources],
            trace.parameters(self.dataset),
            {f"serrate-dataset-{token}": len(trace.plan.outputs)},
            settings,
            token,
            {stage: self._runner(stage, options, checkpoint, settings) for stage in trace.stages},
            trace.pickled,
        )

    def _runner(
        self, stage: Stage, options: Options, checkpoint: Checkpoint | None, settings: Settings
    ) -> PartitionRunner:
        reader = self.schema.reader(stage.keys, stage.writes)
        reading = b"" if checkpoint is None else self.schema.digest(stage.keys, stage.writes)
        # Turning skipping off is the remedy for wrong statistics, so it must compute afresh.
        reading += bytes([settings.skips_rows])
        computing, reach = b"", Reach()
        try:
            if checkpoint is not None:
                computing, reach = self.traced.digest(stage)
        except UnhashableError as error:
            checkpoint = None
            warnings.warn(
                f"the checkpoint is not used for one stage: {error}\n"
                "Let the function hold only code and values that can be pickled.",
                RuntimeWarning,
                stacklevel=1,
            )
        return PartitionRunner(
            version=installed(),
            reader=reader,
            open=self.schema.source.opener,
            skips=options.skips,
            retries=options.retries,
            checkpoint=checkpoint,
            digest=hashlib.sha256(reading + computing).digest(),
            reach=reach,
            left_out=frozenset(self.failed),
        )

    def settle(self, outcomes: Sequence[Outcome]) -> bool:
        """Record a round's failures, and return whether its outputs are final.

        Another round is needed if one stage read a partition that another could not. It is also
        needed if every partition failed, so that the outputs are computed from no rows.
        """
        failures = [
            (x.partition, Failure(self.dataset.name, *x.unread)) for x in outcomes if x.unread
        ]
        new = dict(failures)
        self.failed |= new
        is_consistent = len(failures) == len(new) * len(self.traced.stages)
        return not new or (is_consistent and not self._is_all_bad)

    def failures(self) -> list[Failure]:
        """Return what was skipped. A file that could not be opened is listed only once."""
        found = [self.failed[k] for k in sorted(self.failed)]
        distinct = {dataclasses.replace(x, reason=""): x for x in [*self.scan.failures, *found]}
        return list(distinct.values())


def _read(reader: LazyPickle[Reader], partition: DatasetPartition, bulk: Bulk) -> Iterator[Chunk]:
    return reader.open()(partition, bulk)
