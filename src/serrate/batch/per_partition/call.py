"""Calling an analysis on the rows of one partition.

It is given deferred arrays. If it was written for one of coffea's schemas and fails on those, it
has met something that Serrate lacks, or else a mistake of its own. So it is called again on
coffea's own events, where the first will work and the second will fail as it does in coffea.
"""

from __future__ import annotations

import contextlib
import copy
import functools
import pickle
import time
import traceback
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import CancelledError
from contextvars import ContextVar
from typing import Any, NamedTuple

from serrate.adapters.numpy_random import own_random_state
from serrate.adapters.patching import adapted_libraries
from serrate.array import foreign
from serrate.array.array import Array
from serrate.array.attrs import add_attributes
from serrate.array.field_access import anchor_references, release_references
from serrate.array.value_requests import ValueRequests
from serrate.batch.analysis import entry_point
from serrate.batch.checkpoint.watcher import unwatched
from serrate.batch.options import Options
from serrate.batch.partitions import RowRange
from serrate.batch.per_partition.coffea_events import CoffeaEvents, FactoryStandIn
from serrate.batch.per_partition.events import Columns
from serrate.batch.per_partition.one_trace import described
from serrate.batch.per_partition.output import computed_output
from serrate.batch.per_partition.tally import Tally
from serrate.batch.per_partition.try_blocks import checking_in_try_blocks
from serrate.execution.deferred.evaluator import EVALUATOR, Evaluator
from serrate.execution.settings import Settings
from serrate.execution.user_code.origin import Origin, origin_of
from serrate.execution.worker.interruption import Interruption
from serrate.io.reading.source import FileSource
from serrate.io.schema.registry import find_schema
from serrate.io.stored import StoredFile
from serrate.io.writing.dataset_folders import PARTITION_PARTS, PartitionParts
from serrate.ir.opaque import WATCHER
from serrate.ir.source_line import SourceLine


class OpenPartition(NamedTuple):
    """Some rows of an open file, and what the analysis and its writers are told about them."""

    source: Callable[[], FileSource]
    stored: StoredFile
    rows: RowRange
    is_root: bool
    metadata: Mapping[str, Any]
    folder: str
    number: int


class Caller:
    """Calls a new copy of an analysis for each partition, so that no call affects another."""

    def __init__(self, analysis: bytes, options: Options, settings: Settings) -> None:
        self._analysis, self._options, self._settings = analysis, options, settings
        self._coffea = CoffeaEvents()
        self._failed: dict[str, str] = {}
        """By dataset, why deferred arrays did not serve. They are not tried again."""

    def __call__(self, partition: OpenPartition) -> Tally:
        began, schema = time.perf_counter(), self._options.coffea_schema
        if self._options.lacks_twin:
            tally = self._on_coffeas_events(partition, f"the schema {schema.__name__} has no twin")
        elif partition.folder in self._failed:
            tally = self._on_coffeas_events(partition, self._failed[partition.folder])
        else:
            tally = self._on_either(partition)
        tally.counts.update(calls=1, seconds=time.perf_counter() - began)  # type: ignore[call-overload]
        return tally

    def _on_either(self, partition: OpenPartition) -> Tally:
        interruption = Interruption()
        xp = Evaluator(self._settings, partition.rows.stop - partition.rows.start, unwatched)
        columns = Columns(partition.source(), partition.stored, partition.rows, xp)
        try:
            tally = self._on_deferred(partition, xp, columns)
        except Exception as error:
            interruption.check()
            is_final = isinstance(error, MemoryError | CancelledError)
            if columns.error is None and (is_final or self._options.coffea_schema is None):
                raise
            if columns.error is None:
                reason = f"on Serrate's arrays it raised {described(error)}{_line_of(error)}"
                tally = self._on_coffeas_events(partition, reason)
                self._failed[partition.folder] = reason
        # The analysis may have caught either of these, and gone on without the values.
        interruption.check()
        if columns.error is not None:
            raise columns.error
        return tally

    def _on_deferred(self, partition: OpenPartition, xp: Evaluator, columns: Columns) -> Tally:
        options, requests = self._options, ValueRequests()
        finish = None if options.schema is None else find_schema(options.schema).finish
        events = Array(columns.layout(), attrs={"@describe": partition.stored.descriptions})
        events = foreign.carry(events if finish is None else finish(events), self._behavior)
        metadata = copy.deepcopy(dict(partition.metadata))
        add_attributes(events, metadata=metadata, parameters=partition.metadata)
        if self._behavior is not None:
            anchor_references(events)
            if partition.is_root:
                events.attrs["@events_factory"] = FactoryStandIn(self._coffea, partition.rows)
        with _setting(EVALUATOR, xp), adapted_libraries():
            with requests.noting(), checking_in_try_blocks(xp):
                returned, staged = self._call(partition, events)
            output = computed_output(returned, xp, as_awkward=options.coffea_schema is not None)
        release_references(events)
        rows, (backend, _, reason, _) = partition.rows.stop - partition.rows.start, xp.placement
        size = (
            columns.source.stored_bytes([*columns.read], partition.rows.file) if columns.read else 0
        )
        return Tally(
            output,
            Counter(bytes=size * rows // max(partition.stored.rows, 1)),
            Counter({(backend.name, "partitions"): 1, (backend.name, "rows"): rows}),
            {backend.name: reason},
            requests.calls,
            Counter(requests.seconds),
            columns={key.column for key in columns.read},
            staged=staged,
        )

    def _on_coffeas_events(self, partition: OpenPartition, reason: str) -> Tally:
        log: list[Any] = []
        schema, metadata = self._options.coffea_schema, copy.deepcopy(dict(partition.metadata))
        with self._coffea.of(partition.rows, schema, partition.is_root, metadata, log) as events:
            with adapted_libraries():
                returned, staged = self._call(partition, events)
            # A copy holds no virtual array, and nothing that a later call could change.
            output = computed_output(returned, Evaluator(self._settings, 0), as_awkward=True)
        read = {access.branch for access in log}
        return Tally(output, reasons={"awkward": reason}, columns=read, staged=staged)

    def _call(self, partition: OpenPartition, events: Any) -> tuple[Any, list[Any]]:
        parts, watching = PartitionParts(partition.folder, partition.number, []), WATCHER.get()
        watched = contextlib.nullcontext() if watching is None else watching()
        with _setting(PARTITION_PARTS, parts), own_random_state(), watched:
            return entry_point(pickle.loads(self._analysis))(events), parts.staged

    @functools.cached_property
    def _behavior(self) -> Any:
        return self._options.behavior()


@contextlib.contextmanager
def _setting(variable: ContextVar[Any], value: Any) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


def _line_of(error: Exception) -> str:
    """Return the last of the user's lines that an error passed through, as a line of a message."""
    frames = [x for x, _ in traceback.walk_tb(error.__traceback__)]
    own = [
        f"\n  {SourceLine(at.filename, at.lineno or 0, at.line or '')}"
        for frame, at in zip(frames, traceback.extract_tb(error.__traceback__), strict=True)
        if origin_of(frame.f_globals.get("__name__", "")) is Origin.USER
    ]
    return own[-1] if own else ""
