"""One partition's task: a checkpoint, retries and skipped files, around a call of the analysis."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import hashlib
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

from serrate.batch.checkpoint.hashing import digest
from serrate.batch.checkpoint.reach import Reach
from serrate.batch.checkpoint.reuse import StageEntries
from serrate.batch.checkpoint.store import Checkpoint
from serrate.batch.fileset.datasets import Dataset
from serrate.batch.options import Options
from serrate.batch.partitions import DatasetPartition, RowRange
from serrate.batch.per_partition.call import Caller, OpenPartition
from serrate.batch.per_partition.cutting import file_uuid
from serrate.batch.per_partition.one_trace import described
from serrate.batch.per_partition.stored_output import UnstorableError, from_entry, to_entry
from serrate.batch.per_partition.tally import Tally
from serrate.batch.result import Failure
from serrate.batch.retry import retrying
from serrate.batch.scan import Columns
from serrate.batch.versions import require_version
from serrate.execution.lazy_pickle import LazyPickle
from serrate.execution.progress import partition_ended
from serrate.execution.settings import Settings
from serrate.execution.worker.resources import own_settings
from serrate.io.errors import MissingTreeError, UnreadableFileError, is_transient, reading
from serrate.io.files.paths import File
from serrate.io.files.versions import version_of
from serrate.io.reading.source import FileSource
from serrate.io.reading.survey import survey
from serrate.io.root.format import ROOT
from serrate.io.stored import StoredFile
from serrate.io.writing.source_partition import working_on


class Saving(NamedTuple):
    """A checkpoint, a digest of the analysis and the reader's options, and what those hold."""

    checkpoint: Checkpoint
    digest: bytes
    reach: Reach


@dataclasses.dataclass(frozen=True)
class Work:
    """What all the tasks of a run share.

    Attributes:
        analysis: Its pickle.
        types_files_apart: Whether each file's events have that file's own columns, as in coffea.
        skipped_errors: The errors of the analysis for which a partition is skipped, if any.
    """

    version: str
    analysis: bytes
    options: Options
    settings: Settings
    saving: Saving | None
    types_files_apart: bool
    skipped_errors: tuple[type[BaseException], ...]

    @functools.cached_property
    def caller(self) -> Caller:
        return Caller(self.analysis, self.options, own_settings(self.settings))

    @functools.cached_property
    def source_of(self) -> Callable[[LazyPickle[Columns], File | None], FileSource]:
        """Gives the source of a dataset, or else of one of its files alone."""

        @functools.lru_cache(maxsize=8)
        def source_of(columns: LazyPickle[Columns], file: File | None) -> FileSource:
            format, open, found = columns.open()
            if file is not None:
                found = survey(format, open, [file], dataclasses.replace(self.options, scan="auto"))
            return FileSource(format, open, found, self.options)

        return source_of


class DatasetWork(NamedTuple):
    """What the tasks of a dataset share."""

    dataset: Dataset
    columns: LazyPickle[Columns]
    schema: str


def run_task(
    shared: LazyPickle[Work], own: LazyPickle[DatasetWork], number: int, partition: DatasetPartition
) -> Tally:
    """Return what one partition gives."""
    work = shared.open()
    require_version(work.version)
    tally = _Task(work, own.open(), number, partition).run()
    tally.counts["partitions"] += 1
    if work.settings.progress_topic is not None:
        partition_ended(work.settings.progress_topic)
    return tally


class _Task:
    def __init__(
        self, work: Work, own: DatasetWork, number: int, partition: DatasetPartition
    ) -> None:
        self._work, self._own, self._number, self._partition = work, own, number, partition
        self._file = partition.file
        self._rows = partition if isinstance(partition, RowRange) else None

    def run(self) -> Tally:
        options, rows = self._work.options, self._rows
        try:
            return retrying(
                self._attempt, options.retries, lambda x: self._is_unread(x) and is_transient(x)
            )
        except Exception as error:
            rows, name = self._rows, self._own.dataset.name
            if self._is_unread(error):
                reason = getattr(error, "reason", "") if options.skips else None
            else:
                where = self._file.name + (
                    f", rows {rows.start} to {rows.stop - 1}" if rows else ""
                )
                error.add_note(f"This was for the dataset {name!r}, in {where}.")
                reason = described(error) if isinstance(error, self._work.skipped_errors) else None
            if reason is None:
                raise
        start, stop = (rows.start, rows.stop) if rows else (None, None)
        return Tally(failures=[Failure(name, self._file.name, start, stop, reason)])

    def _is_unread(self, error: Exception) -> bool:
        """Return whether an error is this file's, and not that of one that the analysis reads."""
        if isinstance(error, UnreadableFileError):
            return error.file == self._file.name
        return isinstance(error, MissingTreeError) and self._rows in (None, self._partition)

    def _attempt(self) -> Tally:
        file, columns = self._file, self._own.columns.open()
        with (
            contextlib.closing(columns.open(file)) as stored,
            working_on(columns.open, self._partition),
        ):
            with reading(file.name):
                covered = self._partition.rows(stored)
            rows = self._rows = self._rows or RowRange(file, *covered)
            source = functools.partial(
                self._work.source_of,
                self._own.columns,
                file if self._work.types_files_apart else None,
            )
            metadata, folder = self._metadata(stored, rows), self._own.dataset.folder
            is_root = columns.format.name == ROOT.name
            partition = OpenPartition(source, stored, rows, is_root, metadata, folder, self._number)
            if (saving := self._work.saving) is None:
                tally = self._work.caller(partition)
            else:
                tally = self._saved_or_new(partition, saving)
        tally.counts["rows"] += rows.stop - rows.start
        return tally

    def _metadata(self, stored: StoredFile, rows: RowRange) -> dict[str, Any]:
        name = self._own.dataset.names.get(self._file.name, self._file.name)
        return {
            "dataset": self._own.dataset.name,
            "filename": name,
            "treename": self._file.tree,
            "entrystart": rows.start,
            "entrystop": rows.stop,
            "fileuuid": str(file_uuid(stored.uuid, name)),
            **self._own.dataset.metadata,
        }

    def _saved_or_new(self, partition: OpenPartition, saving: Saving) -> Tally:
        file, reach = self._file, saving.reach
        with reading(file.name):
            version = version_of(file.system, file.path)
            file.require_unchanged()
        columns = None if self._work.types_files_apart else self._own.schema
        place = file.name, file.tree, partition.rows[1:], version, digest(partition.metadata)
        facts = self._work.version, saving.digest, columns, place
        key = hashlib.sha256(ascii(facts).encode()).hexdigest()
        entries = StageEntries(saving.checkpoint, saving.digest, reach)
        with contextlib.suppress(OSError):
            if version.tag is not None and (entry := entries.load(key)) is not None:
                return Tally(from_entry(entry), Counter(reused=1))
        with entries.watching():
            tally = self._work.caller(partition)

        def save() -> None:
            if version_of(file.system, file.path) == version:
                entries.save(key, to_entry(tally.output))

        unsaved = entries.untracked()
        if version.tag is None:
            unsaved = "the file system tells neither when a file changed nor its version"
        elif tally.staged:
            unsaved = "a partition that writes into a folder is written again"
        try:
            if unsaved is None:
                retrying(save, self._work.options.retries, lambda x: isinstance(x, OSError))
        except Exception as error:  # The result is sound, so the run goes on.
            unsaved = str(error) if isinstance(error, UnstorableError) else described(error)
        tally.unsaved.update([unsaved] if unsaved else [])
        return tally
