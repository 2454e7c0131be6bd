"""Calling an analysis once, to get a plan that many datasets can share.

Tracing is slow for a large analysis, and a fileset may have hundreds of datasets. So the analysis
is called on placeholder rows, `AnyDataset`, while a note is kept of which metadata it reads. The
plan then serves every dataset that has the same type of rows, and the same values for that
metadata.
"""

from __future__ import annotations

import contextlib
import copy
import functools
import uuid
from collections.abc import Callable, Hashable, Mapping, Sequence, Set
from typing import Any, NoReturn

import cloudpickle
import numpy as np

from serrate.adapters.hist import lazy_fills
from serrate.adapters.patching import adapted_libraries
from serrate.array import foreign
from serrate.array.array import Array
from serrate.array.attrs import add_attributes
from serrate.array.field_access import anchor_references
from serrate.array.value_requests import note_request
from serrate.backends.tracer import TYPETRACER, as_node
from serrate.batch import metadata as meta
from serrate.batch.analysis import entry_point
from serrate.batch.checkpoint.hashing import UnhashableError, digest, stage_digest
from serrate.batch.checkpoint.reach import Reach
from serrate.batch.fileset.datasets import Dataset
from serrate.batch.merge import Origin, with_origins
from serrate.batch.merge_rules import MergeRules
from serrate.batch.per_partition import one_trace
from serrate.batch.per_partition.try_blocks import checking_in_try_blocks
from serrate.batch.skeleton import Skeleton
from serrate.execution.collection import lines_of_all
from serrate.execution.lazy_pickle import LazyPickle
from serrate.execution.plan.plan import Stage
from serrate.execution.plan.planner import make_plan
from serrate.execution.source import Source
from serrate.io.files.paths import File
from serrate.io.reading.source import FileSource, StoredName
from serrate.io.writing.dataset_folders import DATASET_FOLDERS, DatasetFolders
from serrate.ir.node import Node
from serrate.layouts.buffers import BufferKey, Path
from serrate.layouts.coded import with_codes
from serrate.layouts.layout import Layout

_FOLDER = "folder"


class AnyDataset(Source):
    """The rows of whichever dataset a plan is later bound to."""

    npartitions, is_bound_later, may_have_unseen = 1, True, True

    def __init__(self, like: FileSource, first: File) -> None:
        self.type, self.left_out, self.token = like.type, like.left_out, uuid.uuid4().hex
        self._like, self._first, self.titles_were_read = like, first, False

    def descriptions(self) -> dict[str, str]:
        """Return the titles in the first file of the dataset that is being traced."""
        self.titles_were_read = True
        return self._like.descriptions(self._first)

    def title(self, path: Path) -> str | None:
        self.titles_were_read = True
        return self._like.title(path, self._first)

    def stored_name(self, path: Path) -> StoredName | None:
        """Return the column at a path, for a writer to look up in each partition's own file."""
        return self._like.stored_name(path)

    def trace(self, like: Layout | None = None) -> Layout:
        rows = super().trace(like)
        return with_codes(rows) if self._like.has_dictionaries else rows

    def reader(self, keys: Sequence[BufferKey]) -> NoReturn:
        note_request("compute the events", "lazy results as outputs")
        raise TypeError(
            "the events of a batch run cannot be computed, cut into other partitions or kept "
            "between calls by the analysis\n"
            "Return lazy results that are made within the call, and pass rows_per_partition= "
            "to sr.run. To have values, pass per_partition=True."
        )

    def describe(self) -> str:
        return "the events of a dataset"


class Trace:
    """What an analysis returned for some rows and metadata, and the plan that computes it.

    Attributes:
        sources: The source of each slot of the plan. One of them is ``events``.
        stages: The stages that read ``events``.
        writes: The folder of each write that was returned, by the position of its parts' output.

    With ``is_coffeas``, it raises `NotOneTraceError` unless a call for each chunk would give the
    same outputs.
    """

    def __init__(
        self,
        analysis: Any,
        source: FileSource,
        first: File,
        finish: Callable[[Array], Array] | None,
        dataset: Dataset,
        floats: Set[str],
        behavior: Mapping[Any, Any] | None,
        is_coffeas: bool,
    ) -> None:
        self.events, self._dataset, self._floats = AnyDataset(source, first), dataset, floats
        self._metadata = meta.Metadata(dataset.metadata)
        self._parameters = meta.Parameters(dataset.metadata, floats, self._metadata)
        rows = self.events.trace()
        folder = meta.parameter_buffer(_FOLDER, np.dtype(np.uint8))
        token = DATASET_FOLDERS.set(folders := DatasetFolders(folder, []))
        try:
            attrs = {"@describe": self.events.descriptions}
            events = Array(rows) if finish is None else finish(Array(rows, attrs=attrs))
            add_attributes(events, metadata=self._metadata, parameters=self._parameters)
            if behavior is not None:
                anchor_references(events)
            checks = checking_in_try_blocks(TYPETRACER) if is_coffeas else contextlib.nullcontext()
            with adapted_libraries(), lazy_fills(), checks:
                returned = entry_point(copy.deepcopy(analysis))(foreign.carry(events, behavior))
                if is_coffeas:
                    one_trace.require_additive(returned, as_awkward=behavior is not None)
                self._skeleton = Skeleton(returned)
        finally:
            DATASET_FOLDERS.reset(token)
        outputs = [node for request in self._skeleton.requests for node in request.outputs]
        outputs.insert(0, as_node(TYPETRACER.total(rows.length)))
        self._merging = MergeRules(self._skeleton.lazy, self._skeleton.requests, self._is_events)
        outputs += self._merging.states
        self.writes = {outputs.index(x): place for place, x in folders.writes if x in outputs}
        if is_coffeas:
            one_trace.require_local(outputs, self.events, self._merging.rules)
            one_trace.require_all_written(len(folders.writes) - len(self.writes))
        self.plan, self.sources = make_plan(outputs, lines_of_all(self._skeleton.requests))
        self.stages = [x for x in self.plan.stages if self.sources[x.slot] is self.events]
        self.pickled: Callable[[Any], LazyPickle[Any]] = functools.cache(LazyPickle)
        self.digest: Callable[[Stage], tuple[bytes, Reach]] = functools.cache(stage_digest)
        self._note_captured_metadata()
        if is_coffeas:
            one_trace.require_dataset_metadata(self._metadata)

    def _is_events(self, node: Node) -> bool:
        return node.op == "input" and bool(node.params[0] == self.events)

    def _note_captured_metadata(self) -> None:
        """Count as read any metadata that a function holds, and so may read when it is called."""
        calls = [node for phase in self.plan.phases for node in phase.program.select("call")]
        try:
            cloudpickle.dump([*{node.params[0] for node in calls}], _Nowhere())
        except Exception:  # It may still run on threads, but there is no seeing what it holds.
            self._metadata.all_read = True

    def serves(self, dataset: Dataset) -> bool:
        """Return whether another dataset, with the same type of rows, can use this trace."""
        ours, theirs = self._dataset.metadata, dataset.metadata
        if self._metadata.all_read:
            return False  # The datasets' names differ, if nothing else.
        if self.events.titles_were_read:
            return False  # A title may say how a sample was made, as that of PSWeight does.
        for key in self._metadata.read:
            if (key in ours) != (key in theirs) or not _same(ours.get(key), theirs.get(key)):
                return False
        for name, own in self._parameters.types.items():
            is_alike = meta.parameter_type(theirs, name, self._floats) == own
            if not is_alike or (name in ours) != (name in theirs):
                return False
        return True

    def parameters(self, dataset: Dataset) -> dict[Hashable, Any]:
        """Return the values to bind for a dataset."""
        folder = meta.buffer_values(_FOLDER, np.frombuffer(dataset.folder.encode(), np.uint8))
        return folder | meta.parameter_values(dataset.metadata, self._parameters.types)

    def assemble(self, values: Sequence[Any]) -> tuple[int, Any, Any]:
        """Return the number of rows, the outputs, and an outline of their origins."""
        remaining = iter(values)
        rows, skeleton = int(next(remaining)), self._skeleton
        results = [x.assemble([next(remaining) for _ in x.outputs]) for x in skeleton.requests]
        states = list(remaining)
        origins = [Origin(*each, states) for each in zip(results, self._merging.rules, strict=True)]
        return rows, skeleton.filled(results), with_origins(skeleton.outline, origins)


def _same(first: Any, second: Any) -> bool:
    if type(first) is type(second) and isinstance(first, str | int | None):
        return bool(first == second)
    try:
        return digest(first) == digest(second)
    except UnhashableError:
        return first is second


class _Nowhere:
    def write(self, data: Any) -> None:
        pass
