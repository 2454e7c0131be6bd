"""What ran where, and how long it took."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple


@dataclass(frozen=True)
class PartitionReport:
    """Where one stage ran on one partition, and how long it took.

    Attributes:
        stage: The stage's number, as `serrate.explain` shows it.
        partition: The partition's position in its source.
        file: The file that its first rows came from, if any.
        worker: The worker's address; without a cluster, the process.
        reason: Why that worker chose its backend.
        rows: How many rows the task went through. That includes its ``skipped_rows``, which a
            cut was known to reject, and which were not read in full.
        seconds: The task's wall time: the sum of its read, compile and compute times.
    """

    stage: int
    partition: int
    file: str | None
    worker: str
    backend: str
    device: str
    reason: str
    rows: int
    seconds: float
    read_seconds: float
    compile_seconds: float
    compute_seconds: float
    skipped_rows: int = 0


@dataclass(frozen=True, repr=False)
class Report:
    """An account of one computation: its partitions, in order, stage after stage."""

    partitions: tuple[PartitionReport, ...] = ()

    def __repr__(self) -> str:
        rows = sum(partition.rows for partition in self.partitions)
        seconds = sum(partition.seconds for partition in self.partitions)
        return f"<Report: {len(self.partitions):,} partitions, {rows:,} rows, {seconds:.3g} s>"


class Unread(NamedTuple):
    """Rows of a file that could not be read. Their range is None if the file would not open."""

    file: str
    start: int | None
    stop: int | None
    reason: str


class Outcome(NamedTuple):
    """What a `TaskWrapper` did with a partition, other than simply running it.

    Attributes:
        reused: Whether its result came from a checkpoint.
        unread: The rows that could not be read, if it was skipped.
        unsaved: Why its result is not in the checkpoint.
    """

    partition: int
    reused: bool = False
    unread: Unread | None = None
    unsaved: str | None = None
