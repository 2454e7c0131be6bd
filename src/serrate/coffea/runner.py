"""`serrate.coffea.Runner`."""

from __future__ import annotations

import os
import types
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from coffea import processor
from coffea.processor.executor import WorkItem

from serrate.batch.analysis import is_processor
from serrate.batch.batch import AsCoffea, Batch
from serrate.batch.checkpoint.store import Checkpoint
from serrate.batch.fileset.datasets import absolute
from serrate.batch.options import Options
from serrate.batch.per_partition.cutting import Cutting, file_uuid
from serrate.batch.per_partition.run import PerPartitionResult
from serrate.batch.result import RunReport
from serrate.coffea.executors import scheduler_for
from serrate.execution.settings import Settings, at_least
from serrate.io.errors import UnreadableFileError

_OF_UPROOT_ALONE = frozenset(
    {"timeout", "handler", "use_threads", "num_workers", "num_fallback_workers"}
    | {"begin_chunk_size", "minimal_ttree_metadata", "max_num_elements", "object_cache"}
    | {"array_cache", "custom_classes", "decompression_executor", "interpretation_executor"}
)
"""uproot's options that tune its own reading. It passes all others to the file system."""


class Runner(processor.Runner):  # type: ignore[misc]
    """Runs a processor as coffea's ``Runner`` does, with the same arguments and results.

    The arguments that only tune coffea's own machinery have no effect: ``pre_executor``,
    ``metadata_cache``, ``xrootdtimeout``, ``processor_compression``, ``cachestrategy``, ``trace``
    and ``iteritems_options``. Of a ``SimpleCheckpointer``, only the folder is used.

    Attributes:
        report: The `RunReport` of the last run. Its ``advice()`` says how to make that faster.
    """

    report: RunReport | None = None

    def run(
        self,
        fileset: Any,
        processor_instance: Any,
        *,
        treename: str | None = None,
        uproot_options: Mapping[str, Any] | None = None,
        iteritems_options: object = None,
        trace: object = None,
    ) -> Any:
        """Return the ``out`` of a fileset or of ``preprocess``'s chunks, and any ``metrics``."""
        reported = self._skipped_errors if self.use_result_type else ()
        try:
            result = self._wrapped_out(fileset, processor_instance, treename, uproot_options or {})
        except reported as error:
            return processor.Err(error)
        return processor.Ok(result) if self.use_result_type else result

    @property
    def _skipped_errors(self) -> tuple[type[BaseException], ...]:
        return (OSError,) if self.skipbadfiles is True else tuple(self.skipbadfiles or ())

    def _wrapped_out(
        self, fileset: Any, analysis: Any, tree: str | None, uproot_options: Mapping[str, Any]
    ) -> dict[str, Any]:
        # With use_result_type, coffea reports a bad file instead of skipping it.
        skipped = () if self.use_result_type else self._skipped_errors
        options = Options.of(
            tree=tree,
            schema=self.schema,
            on_bad_file="skip" if issubclass(UnreadableFileError, skipped) else "raise",
            retries=self.retries,
            per_partition=self.savemetrics,
            storage_options={k: x for k, x in uproot_options.items() if k not in _OF_UPROOT_ALONE},
        )
        cutting = Cutting(
            at_least(1, "chunksize", self.chunksize), self.maxchunks, self.align_clusters
        )
        chunks = None if isinstance(fileset, Mapping | str | os.PathLike) else list(fileset)
        if chunks is not None:
            fileset, cutting = _fileset_of(chunks), Cutting()
        # coffea calls anything else, even if it has a process method.
        called = analysis if is_processor(analysis) else types.SimpleNamespace(process=analysis)
        with scheduler_for(self.executor) as scheduler:
            batch = Batch(called, fileset, options, scheduler, AsCoffea(cutting, skipped))
            result = batch.run(self._checkpoint(), Settings.capture(), self.executor.status)
        self.report = result.report
        if (out := result.merged()) is None:
            raise ValueError(
                "no chunk gave an output\n"
                "Return one from process. If bad files are skipped, see that some are sound."
            )
        if callable(postprocess := getattr(analysis, "postprocess", None)):
            out = out if (changed := postprocess(out)) is None else changed
        wrapped = {
            "out": out,
            "processed": _processed(chunks or _chunks_of(batch), result.report),
            "exception": 0,
        }
        if self.savemetrics:
            assert isinstance(result, PerPartitionResult)
            counts = result.account.counts
            wrapped["metrics"] = {
                "bytesread": counts["bytes"],
                "columns": sorted(result.account.columns),
                "entries": counts["rows"],
                "processtime": counts["seconds"],
                "chunks": counts["partitions"],
            }
        return wrapped

    def _checkpoint(self) -> Checkpoint | None:
        if (given := self.checkpointer) is None:
            return None
        if not isinstance(given, processor.SimpleCheckpointer):
            raise NotImplementedError(
                f"Serrate has its own checkpoints, so cannot use a {type(given).__name__}\n"
                "Pass a SimpleCheckpointer, to name the folder."
            )
        return Checkpoint.at(
            given.fs.unstrip_protocol(given.checkpoint_dir), given.fs.storage_options
        )


def _fileset_of(chunks: Iterable[WorkItem]) -> dict[str, Any]:
    fileset: dict[str, Any] = {}
    for chunk in chunks:
        files = fileset.setdefault(chunk.dataset, {"files": {}, "metadata": chunk.usermeta})[
            "files"
        ]
        own = files.setdefault(chunk.filename, {"object_path": chunk.treename, "steps": []})
        own["steps"].append((chunk.entrystart, chunk.entrystop))
    return fileset


def _chunks_of(batch: Batch) -> Iterator[WorkItem]:
    for dataset, scan in zip(batch.datasets, batch.scans, strict=True):
        for file, start, stop in scan.partitions():
            name = dataset.names.get(file.name, file.name)
            uuid = file_uuid(scan.uuids.get(file.name), name)
            yield WorkItem(dataset.name, name, file.tree, start, stop, uuid.bytes)


def _processed(chunks: Iterable[WorkItem], report: RunReport) -> set[WorkItem]:
    failed = {(x.dataset, x.file, x.start) for x in report.failures}

    def has_failed(chunk: WorkItem) -> bool:
        file = chunk.dataset, absolute(chunk.filename)
        return (*file, None) in failed or (*file, chunk.entrystart) in failed

    return {chunk for chunk in chunks if not has_failed(chunk)}
