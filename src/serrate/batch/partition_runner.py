"""A partition's task in a batch run: reuse its result, or retry its read, or go without it."""

from __future__ import annotations

import contextlib
import dataclasses
import hashlib
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from serrate.batch.checkpoint.hashing import digest
from serrate.batch.checkpoint.store import Checkpoint, identity
from serrate.batch.partitions import DatasetPartition, RowRange, read_partition
from serrate.batch.retry import is_passing, retrying
from serrate.batch.versions import require_version
from serrate.execution.plan.plan import Stage
from serrate.execution.report import Outcome, Unread
from serrate.execution.source import Bulk, Chunk, Reader
from serrate.execution.worker.errors import interpret_once
from serrate.execution.worker.partial import Partial
from serrate.execution.worker.task_wrapper import RunStage
from serrate.io.errors import MissingTreeError, UnreadableFileError, reading
from serrate.io.reading.source import Open
from serrate.io.writing.destination import Destination
from serrate.ir.exchange import Exchange
from serrate.ir.functions import INDEX
from serrate.ir.program import Program


class _ReadError(Exception):
    """Sets the reader's errors apart from any that the user's own code raises."""

    def __init__(self, error: UnreadableFileError | MissingTreeError) -> None:
        self.error = error


@dataclasses.dataclass(frozen=True)
class PartitionRunner:
    """Supervises one stage over one dataset. A piece that is None has no rows.

    Attributes:
        digest: Of the stage and the reader, if there is a checkpoint.
        written: The folders in which the stage writes a file for each partition.
        left_out: The partitions that an earlier round could not read.
    """

    version: str
    reader: Reader
    open: Open
    skips: bool
    retries: int
    checkpoint: Checkpoint | None
    digest: bytes
    written: Sequence[Destination]
    left_out: frozenset[int]

    def __call__(
        self,
        stage: Stage,
        arguments: Mapping[Hashable, Any],
        index: int,
        partition: Any,
        run: RunStage,
    ) -> Partial:
        require_version(self.version)
        piece: DatasetPartition | None = partition
        if piece is None:
            return run(lambda _: iter(()))
        if index in self.left_out:
            return _nothing(stage, arguments)
        return self._persevere(stage, arguments, index, piece, run)

    def _persevere(
        self,
        stage: Stage,
        arguments: Mapping[Hashable, Any],
        index: int,
        piece: DatasetPartition,
        run: RunStage,
    ) -> Partial:
        try:
            return retrying(
                lambda: self._attempt(stage, arguments, index, piece, run),
                self.retries,
                lambda error: isinstance(error, _ReadError) and is_passing(error.error),
            )
        except _ReadError as failed:
            error = failed.error
        # Out here, or the error and its wrapper would hold each other, and could not be sent.
        if not self.skips:
            raise error
        unread = Unread(piece.file.name, *self._rows(piece), error.reason)
        return _with(_nothing(stage, arguments), Outcome(index, unread=unread))

    def _attempt(
        self,
        stage: Stage,
        arguments: Mapping[Hashable, Any],
        index: int,
        piece: DatasetPartition,
        run: RunStage,
    ) -> Partial:
        def compute() -> Partial:
            return run(lambda bulk: self._read(piece, bulk))

        if (checkpoint := self.checkpoint) is None:
            return compute()
        file = piece.file
        with _blaming_the_file(), reading(file.name):
            version = identity(file.system, file.path)
        if version is None:
            reason = "the file system tells neither when a file changed nor its version"
            return _with(compute(), Outcome(index, unsaved=reason))
        own = [x[index] if key in stage.carries else x for key, x in arguments.items()]
        values = sorted(
            (repr(k), digest(np.asarray(x))) for k, x in zip(arguments, own, strict=True)
        )
        is_placed = any(x.params[-1] is Exchange.PARTITION for x in stage.program.select("input"))
        place = (file.name, file.tree, type(piece).__name__, piece[1:], is_placed and (index,))

        def key() -> str:
            # With the files that the stage wrote, so that any that is gone is written again.
            written = [identity(each.system, each.path_of(index)) for each in self.written]
            parts = (self.version, self.digest, values, place, version, written)
            return hashlib.sha256(ascii(parts).encode()).hexdigest()

        with contextlib.suppress(OSError):
            if (saved := checkpoint.load(key())) is not None:
                return _with(saved, Outcome(index, reused=True))
        partial = compute()

        def save() -> None:
            if identity(file.system, file.path) == version:
                checkpoint.save(key(), partial)

        try:
            retrying(save, self.retries, lambda error: True)
        except Exception as error:  # The result is sound, so the run goes on.
            return _with(partial, Outcome(index, unsaved=f"{type(error).__name__}: {error}"))
        return partial

    def _read(self, piece: DatasetPartition, bulk: Bulk) -> Iterator[Chunk]:
        with _blaming_the_file():
            yield from read_partition(self.reader, piece, bulk)

    def _rows(self, piece: DatasetPartition) -> tuple[int | None, int | None]:
        if isinstance(piece, RowRange):
            return piece.start, piece.stop
        try:
            with contextlib.closing(self.open(piece.file)) as stored, reading(piece.file.name):
                return piece.rows(stored)
        except (UnreadableFileError, MissingTreeError):
            return None, None


@contextlib.contextmanager
def _blaming_the_file() -> Iterator[None]:
    try:
        yield
    except (UnreadableFileError, MissingTreeError) as error:
        raise _ReadError(error) from None


def _with(partial: Partial, outcome: Outcome) -> Partial:
    return dataclasses.replace(partial, outcomes=[outcome])


def _nothing(stage: Stage, arguments: Mapping[Hashable, Any]) -> Partial:
    """Return the result that changes no other. Running on no rows would call users' functions."""
    outputs = stage.program.outputs
    sums, kept = outputs[: len(stage.sums)], outputs[len(stage.sums) :]
    lengths = interpret_once(Program(x.length for x in sums if x.length is not None), arguments)
    return Partial(
        [np.zeros(int(length), x.dtype) for x, length in zip(sums, lengths, strict=True)],
        [[[np.empty(0, kept[k].dtype) for k in fold.positions]] for fold in stage.folds],
        np.zeros((1, len(stage.counts)), INDEX),
    )
