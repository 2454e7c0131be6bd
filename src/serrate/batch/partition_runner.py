"""What a batch run does around each partition's task: checkpoints, retries and skipped files.

If the checkpoint has the partition's result, that is returned. Otherwise the stage is run, and its
result is saved. A read that fails with a transient error is tried again. If it still fails and bad
files are being skipped, the partition gives an empty result, and the failure is reported.
"""

from __future__ import annotations

import contextlib
import dataclasses
import hashlib
from collections.abc import Hashable, Iterator, Mapping
from typing import Any

import numpy as np

from serrate.batch.checkpoint.hashing import digest
from serrate.batch.checkpoint.reach import Reach
from serrate.batch.checkpoint.reuse import StageEntries
from serrate.batch.checkpoint.store import Checkpoint
from serrate.batch.partitions import DatasetPartition, RowRange, read_partition
from serrate.batch.retry import retrying
from serrate.batch.versions import require_version
from serrate.execution.plan.plan import Stage
from serrate.execution.report import Outcome, Unread
from serrate.execution.source import Bulk, Chunk, Reader
from serrate.execution.worker.errors import interpret_once
from serrate.execution.worker.partial import Partial
from serrate.execution.worker.task_wrapper import RunStage
from serrate.io.errors import MissingTreeError, UnreadableFileError, is_transient, reading
from serrate.io.files.versions import version_of
from serrate.io.stored import Open
from serrate.io.writing.source_partition import working_on
from serrate.ir.drain import Drain
from serrate.ir.exchange import Exchange
from serrate.ir.functions import INDEX
from serrate.ir.program import Program


class _ReadError(Exception):
    """Sets the reader's errors apart from any that the user's own code raises."""

    def __init__(self, error: UnreadableFileError | MissingTreeError) -> None:
        self.error = error


@dataclasses.dataclass(frozen=True)
class PartitionRunner:
    """The `TaskWrapper` for one stage of one dataset. A partition that is None has no rows.

    Attributes:
        version: The client's version of Serrate, which the worker must have too.
        skips: Whether to skip a partition that cannot be read, instead of raising.
        digest: A digest of the stage and the reader, which is part of each checkpoint key.
        reach: What the stage's functions hold that leads outside the program.
        left_out: The partitions that an earlier round could not read.
    """

    version: str
    reader: Reader
    open: Open
    skips: bool
    retries: int
    checkpoint: Checkpoint | None
    digest: bytes
    reach: Reach
    left_out: frozenset[int]

    def __call__(
        self,
        stage: Stage,
        arguments: Mapping[Hashable, Any],
        index: int,
        partition: DatasetPartition | None,
        run: RunStage,
    ) -> Partial:
        require_version(self.version)
        if partition is None:
            return run(lambda _: iter(()))
        if index in self.left_out:
            return _nothing(stage, arguments)
        return self._retry_or_skip(stage, arguments, index, partition, run)

    def _retry_or_skip(
        self,
        stage: Stage,
        arguments: Mapping[Hashable, Any],
        index: int,
        partition: DatasetPartition,
        run: RunStage,
    ) -> Partial:
        def attempt() -> Partial:
            try:
                with working_on(self.open, partition):
                    return self._attempt(stage, arguments, index, partition, run)
            except UnreadableFileError as error:
                # A writer reads the partition's file too, for its titles and its other trees.
                if error.file != partition.file.name:
                    raise
                raise _ReadError(error) from None

        try:
            return retrying(
                attempt,
                self.retries,
                lambda error: isinstance(error, _ReadError) and is_transient(error.error),
            )
        except _ReadError as failed:
            error = failed.error
        # Raise outside the except block. Inside it, the error and its wrapper would refer to each
        # other, and could not be sent to the client.
        if not self.skips:
            raise error
        unread = Unread(partition.file.name, *self._rows(partition), error.reason)
        return _with(_nothing(stage, arguments), Outcome(index, unread=unread))

    def _attempt(
        self,
        stage: Stage,
        arguments: Mapping[Hashable, Any],
        index: int,
        partition: DatasetPartition,
        run: RunStage,
    ) -> Partial:
        """Return the partition's result from the checkpoint, or else compute it and save it."""

        if self.checkpoint is None:
            return run(lambda bulk: self._read(partition, bulk))
        entries = StageEntries(self.checkpoint, self.digest, self.reach)

        def compute() -> Partial:
            with entries.watching():
                return run(lambda bulk: self._read(partition, bulk))

        file = partition.file
        with _blaming_the_file(), reading(file.name):
            version = version_of(file.system, file.path)
            file.require_unchanged()
        if version.tag is None:
            reason = "the file system tells neither when a file changed nor its version"
            return _with(compute(), Outcome(index, unsaved=reason))
        own = [x[index] if key in stage.carries else x for key, x in arguments.items()]
        values = sorted(
            (repr(k), digest(np.asarray(x))) for k, x in zip(arguments, own, strict=True)
        )
        is_placed = any(x.params[-1] is Exchange.PARTITION for x in stage.program.select("input"))
        place = (
            file.name,
            file.tree,
            type(partition).__name__,
            partition[1:],
            is_placed and (index,),
        )

        key = hashlib.sha256(
            ascii((self.version, self.digest, values, place, version)).encode()
        ).hexdigest()
        with contextlib.suppress(OSError):
            if (saved := entries.load(key)) is not None and _stands(stage, saved):
                return _with(saved, Outcome(index, reused=True))
        partial = compute()
        if (untracked := entries.untracked()) is not None:
            return _with(partial, Outcome(index, unsaved=untracked))

        def save() -> None:
            if version_of(file.system, file.path) == version:
                entries.save(key, partial)

        try:
            retrying(save, self.retries, lambda error: True)
        except Exception as error:  # The result is sound, so the run goes on.
            return _with(partial, Outcome(index, unsaved=f"{type(error).__name__}: {error}"))
        return partial

    def _read(self, partition: DatasetPartition, bulk: Bulk) -> Iterator[Chunk]:
        with _blaming_the_file():
            yield from read_partition(self.reader, partition, bulk)

    def _rows(self, partition: DatasetPartition) -> tuple[int | None, int | None]:
        if isinstance(partition, RowRange):
            return partition.start, partition.stop
        try:
            with (
                contextlib.closing(self.open(partition.file)) as stored,
                reading(partition.file.name),
            ):
                return partition.rows(stored)
        except (UnreadableFileError, MissingTreeError):
            return None, None


@contextlib.contextmanager
def _blaming_the_file() -> Iterator[None]:
    try:
        yield
    except (UnreadableFileError, MissingTreeError) as error:
        raise _ReadError(error) from None


def _stands(stage: Stage, saved: Partial) -> bool:
    """Return whether the files that a saved partition wrote are still there, as it wrote them."""
    drains = [fold.drain and fold.drain.function for fold in stage.folds]
    pairs = zip(drains, saved.folds, strict=True)
    return all(drain.stands(result) for drain, (result,) in pairs if isinstance(drain, Drain))


def _with(partial: Partial, outcome: Outcome) -> Partial:
    return dataclasses.replace(partial, outcomes=[outcome])


def _nothing(stage: Stage, arguments: Mapping[Hashable, Any]) -> Partial:
    """Return the result of a skipped partition: sums of zero, and empty folds.

    It is built directly, because running the stage on no rows would call users' functions.
    """
    outputs = stage.program.outputs
    sums, kept = outputs[: len(stage.sums)], outputs[len(stage.sums) :]
    lengths = interpret_once(Program(x.length for x in sums if x.length is not None), arguments)
    return Partial(
        [np.zeros(int(length), x.dtype) for x, length in zip(sums, lengths, strict=True)],
        [[[np.empty(0, kept[k].dtype) for k in fold.positions]] for fold in stage.folds],
        np.zeros((1, len(stage.counts)), INDEX),
    )
