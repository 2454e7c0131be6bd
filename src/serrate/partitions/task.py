"""Running one stage on one partition: read a chunk, cut it into tiles, feed those to a backend."""

from __future__ import annotations

import dataclasses
import time
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from serrate.backends.base import Backend, Run, RunOptions
from serrate.backends.interpreter import interpret
from serrate.ir.exchange import Exchange
from serrate.ir.failure import CheckFailedError, TooLargeError
from serrate.ir.functions import INDEX
from serrate.ir.node import Node
from serrate.ir.program import Program
from serrate.layouts.buffers import BufferKey
from serrate.partitions.errors import bisect, failed_check, halves, place_of, too_large
from serrate.partitions.partial import Folder, Partial, add_sums
from serrate.partitions.placement import resolve_backend
from serrate.partitions.plan import Stage
from serrate.partitions.read_ahead import read_ahead
from serrate.partitions.report import PartitionReport
from serrate.partitions.settings import Settings
from serrate.partitions.source import Chunk
from serrate.partitions.specialise import specialise
from serrate.partitions.tiles import Cutter, Nesting, join, with_masks
from serrate.partitions.worker import memory_limit, worker_name


def run_partition(
    stage: Stage,
    read: Callable[[], Iterator[Chunk]],
    arguments: Mapping[Hashable, Any],
    settings: Settings,
    stage_number: int,
    partition: int,
) -> Partial:
    """Return a stage's results for one partition, given the values of its parameters."""
    began = time.perf_counter()
    backend, device, reason = resolve_backend(settings.backend)
    own = {**arguments, Exchange.PARTITION: INDEX.type(partition)}
    for key in stage.carries:
        own[key] = arguments[key][partition]
    sweep = _Sweep(stage, backend, RunOptions(settings.compile, memory_limit(settings)), own)
    reading = _Reading((lambda: read_ahead(read())) if backend.reads_ahead else read)
    if stage.is_tiled:
        for chunk in reading:
            sweep.feed([chunk])
    elif chunks := list(reading):
        sweep.feed(chunks)
    if not reading.rows:
        empty = {k: np.empty(0, dtype) for k, dtype in stage.inputs.items() if k.role != "valid"}
        sweep.feed([Chunk(0, empty)])
    sums, folds = sweep.totals(), [[folder.result()] for folder in sweep.folders]
    seconds = time.perf_counter() - began
    report = PartitionReport(
        stage=stage_number,
        partition=partition,
        file=reading.file,
        worker=worker_name(),
        backend=backend.name,
        device=device,
        reason=reason,
        rows=reading.rows,
        seconds=seconds,
        read_seconds=reading.seconds,
        compile_seconds=sweep.compile_seconds,
        compute_seconds=seconds - reading.seconds - sweep.compile_seconds,
    )
    counts = np.array([sweep.counts], INDEX)
    return Partial(sums, folds, counts, [report] if settings.report else [])


class _Reading:
    """A partition's chunks that hold rows, and an account of reading them."""

    def __init__(self, read: Callable[[], Iterator[Chunk]]) -> None:
        self._read = read
        self.rows, self.seconds = 0, 0.0
        self.file: str | None = None

    def __iter__(self) -> Iterator[Chunk]:
        began = time.perf_counter()
        for chunk in self._read():
            self.seconds += time.perf_counter() - began
            self.rows, self.file = self.rows + chunk.rows, self.file or chunk.file
            if chunk.rows:
                yield chunk
            began = time.perf_counter()
        self.seconds += time.perf_counter() - began


class _Sweep:
    """The state that a stage carries through one partition's tiles."""

    def __init__(
        self, stage: Stage, backend: Backend, options: RunOptions, arguments: dict[Hashable, Any]
    ) -> None:
        self._stage, self._backend, self._options = stage, backend, options
        self._arguments = arguments
        self._nesting = Nesting(stage.inputs)
        self._masks = frozenset(key for key in stage.inputs if key.role == "valid")
        self._all_valid = self._masks
        self._run: Run | None = None
        self._sums: list[list[NDArray[Any]]] = []
        self.folders = [Folder(fold) for fold in stage.folds]
        self.counts = [0] * len(stage.counts)
        self.compile_seconds = 0.0

    def feed(self, chunks: Sequence[Chunk]) -> None:
        """Run some consecutive chunks as one."""
        chunk = join(self._nesting, chunks)
        # A mask that has once been needed stays, so the program changes at most once for each.
        all_valid = self._all_valid.difference(chunk.buffers)
        run = self._run_for(all_valid, chunk.rows + chunks[-1].rows_after)
        chunk = with_masks(self._nesting, chunk, self._masks - self._all_valid)
        cutter = Cutter(self._nesting, chunk)
        if not (self._stage.is_tiled and chunk.rows):
            self._feed_tile(run, cutter, chunks, 0, chunk.rows)
            return
        start = 0
        while start < chunk.rows:
            stop = start + run.tile_rows(chunk.rows - start)
            self._feed_tile(run, cutter, chunks, start, stop)
            start = stop

    def totals(self) -> list[NDArray[Any]]:
        """End the sweep, and return its sums."""
        self._end_run()
        return add_sums(self._sums)

    def _run_for(self, all_valid: frozenset[BufferKey], rows: int) -> Run:
        if self._run is None or all_valid != self._all_valid:
            self._end_run()
            self._all_valid = all_valid
            self._special = specialise(self._stage.program, all_valid, self._stage.rows)
            options = dataclasses.replace(self._options, least_rows=rows)
            self._run = self._backend.start(self._special.program, options)
        return self._run

    def _end_run(self) -> None:
        if self._run is not None:
            totals = self._run.totals()
            self._sums.append([totals[position] for position in self._special.sums])
            self.compile_seconds += self._run.compile_seconds

    def _feed_tile(
        self, run: Run, cutter: Cutter, chunks: Sequence[Chunk], start: int, stop: int
    ) -> None:
        pending = [(start, stop)]
        while pending:
            start, stop = pending.pop()
            try:
                values = run.feed(cutter.bindings(start, stop, self._arguments), stop - start)
            except CheckFailedError:
                raise self._diagnose(cutter, chunks, start, stop) from None
            except TooLargeError as error:
                if stop - start <= 1 or not self._stage.is_tiled:
                    what = "one row" if stop - start == 1 else "a whole partition"
                    raise too_large(error, what, place_of(chunks, start, stop)) from None
                pending += halves(start, stop)
                continue
            outputs = [values[position] for position in self._special.kept]
            for folder in self.folders:
                folder.add(outputs)
            for k, position in enumerate(self._stage.counts.values()):
                self.counts[k] += int(outputs[position])
            self._carry([outputs[position] for position in self._stage.carries.values()])

    def _carry(self, counts: Sequence[Any]) -> None:
        for key, count in zip(self._stage.carries, counts, strict=True):
            self._arguments[key] += INDEX.type(count)

    def _diagnose(
        self, cutter: Cutter, chunks: Sequence[Chunk], start: int, stop: int
    ) -> Exception:
        """Return the user's error for a tile in which some check failed."""
        # Not from the cache, whose checks may bear the source lines of an earlier computation.
        program = specialise.__wrapped__(self._stage.program, self._all_valid, None).program
        limit = self._options.memory_limit
        whole = cutter.bindings(start, stop, self._arguments)
        kept = [output for output in program.outputs if output.op != "accumulate"]
        counts = [kept[self._special.kept[position]] for position in self._stage.carries.values()]
        indivisible = _after_partition_calls(program)
        checks = [node for node in program.select("check") if node not in indivisible]
        probe = Program([*checks, *counts])

        def attempt(low: int, high: int) -> None:
            values = interpret(probe, cutter.bindings(low, high, self._arguments), limit)
            self._carry(values[len(checks) :])

        if indivisible.isdisjoint(counts) and (found := bisect(attempt, chunks, start, stop)):
            return found
        try:
            interpret(program, whole)
        except CheckFailedError as error:
            return failed_check(error, place_of(chunks, start, stop))
        return AssertionError("a check failed in the backend, but holds in the interpreter")


def _after_partition_calls(program: Program) -> set[Node]:
    """Return the nodes that cannot be computed from a part of a partition."""
    found: set[Node] = set()
    for node in program.nodes:
        is_call = node.op == "call" and node.params[0].extent == "partition"
        if is_call or not found.isdisjoint(node.operands):
            found.add(node)
    return found
