"""Running one stage on one partition, which is the work of one dask task.

The task reads the partition chunk by chunk, so that it need not fit in memory. It chooses a
backend, cuts or joins the chunks into tiles of the size that the backend wants, and runs the
stage's program on each tile. What the tiles produce is collected in a `Partial`.

A tile that exceeds the memory limit is halved and tried again. A tile that fails a check is run
again in the interpreter, to find the row at fault.
"""

from __future__ import annotations

import dataclasses
import functools
import time
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from serrate.backends.base import Backend, Bindings, DeviceBackend, Run, RunOptions
from serrate.backends.interpreter import interpret
from serrate.execution.plan.plan import Stage
from serrate.execution.report import PartitionReport
from serrate.execution.settings import Settings
from serrate.execution.skipping.screen import Screen
from serrate.execution.skipping.stand_ins import StandIns, up_to_first_read
from serrate.execution.source import Bulk, Chunk, Dictionary
from serrate.execution.worker.dictionaries import coded_keys, dictionary_values, without_codes
from serrate.execution.worker.errors import bisect, failed_check, halves, place_of, too_large
from serrate.execution.worker.interruption import Interruption
from serrate.execution.worker.invariants import run_prelude
from serrate.execution.worker.memory import (
    BINS,
    PARTITION,
    Growing,
    require_room,
    require_room_to_reload,
)
from serrate.execution.worker.partial import Drainer, Folder, Partial, add_sums
from serrate.execution.worker.placement import Placer, tile_bytes, using
from serrate.execution.worker.read_ahead import read_ahead
from serrate.execution.worker.resources import memory_limit, own_settings, worker_name
from serrate.execution.worker.specialise import specialise
from serrate.execution.worker.tiles import Cutter, Gatherer, Nesting, join, with_masks
from serrate.ir.exchange import Exchange
from serrate.ir.failure import CheckFailedError, TooLargeError
from serrate.ir.functions import INDEX
from serrate.ir.node import Node
from serrate.ir.program import Program
from serrate.layouts.buffers import BufferKey, Path

_MOST_EXPECTED = 16
"""A process expects to run no more of a stage's partitions, since there may be many workers."""


class PartitionTask(NamedTuple):
    """One stage, to be run on one partition.

    Attributes:
        arguments: The values of the stage's parameters.
        stage_number: For the report.
        partition: The partition's position in its source, which has so many ``partitions``.
    """

    stage: Stage
    arguments: Mapping[Hashable, Any]
    settings: Settings
    stage_number: int
    partition: int
    partitions: int


def run_partition(task: PartitionTask, read: Callable[[Bulk], Iterator[Chunk]]) -> Partial:
    """Return a task's results.

    ``read`` yields the partition's chunks. It is called again if a GPU runs out of memory and the
    task starts afresh on the host.
    """
    task = task._replace(settings=own_settings(task.settings))
    placer = Placer(task.settings, task.stage, task.partitions)
    try:
        return _run(task, read, placer)
    except MemoryError:
        if not placer.fall_back():
            raise
    except RuntimeError as error:
        placer.explain_failure(error)
        raise
    return _run(task, read, placer)


def _run(task: PartitionTask, read: Callable[[Bulk], Iterator[Chunk]], placer: Placer) -> Partial:
    stage, arguments, settings, stage_number, partition, partitions = task
    began = time.perf_counter()
    own = {**arguments, Exchange.PARTITION: INDEX.type(partition)}
    for key in stage.carries:
        own[key] = arguments[key][partition]
    chunks = read(
        Screen(placer.bulk_bytes, stage, own) if settings.skips_rows else placer.bulk_bytes
    )
    reads_ahead = placer.placement is not None and placer.placement.backend.reads_ahead
    reading = _Reading(read_ahead(chunks) if reads_ahead else chunks)
    remaining = iter(reading)
    leading = up_to_first_read(remaining) or [_no_rows(stage)]
    first = leading[-1] if leading[-1].stand_in is None else _no_rows(stage)
    placement = placer.place(first, functools.partial(_sample, stage, first, own))
    backend, device, reason, number = placement
    with using(backend, number), ExitStack() as stack:
        loop = _TileLoop(stage, backend, settings, own, stack, partitions)
        del first  # So that its memory serves the next chunk.
        while leading:
            loop.add(leading.pop(0))
        while not loop.has_enough(settings.enough_rows) and (chunk := next(remaining, None)):
            loop.add(chunk)
        sums, folds = loop.totals(), [[folder.result()] for folder in loop.folders]
    require_room_to_reload(sum(buffer.nbytes for (part,) in folds for buffer in part))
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
        compile_seconds=loop.compile_seconds,
        compute_seconds=seconds - reading.seconds - loop.compile_seconds,
        skipped_rows=loop.stand_ins.rows,
    )
    return Partial(sums, folds, loop.counts[np.newaxis], [report] if settings.report else [])


def _no_rows(stage: Stage) -> Chunk:
    return Chunk(
        0, {k: np.empty(0, dtype) for k, dtype in stage.inputs.items() if k.role != "valid"}
    )


def _sample(
    stage: Stage, chunk: Chunk, arguments: Mapping[Hashable, Any], rows: int
) -> tuple[Program, list[Bindings]]:
    """Return the program for a chunk, and inputs for ``rows`` rows at its start, middle and end."""
    chunk = without_codes(chunk)
    all_valid = frozenset(key for key in stage.inputs if key not in chunk.buffers)
    cutter, last = Cutter(Nesting(stage.inputs), chunk), chunk.rows - rows
    bindings: list[Bindings] = [
        cutter.bindings(at, at + rows, arguments) for at in sorted({0, last // 2, last})
    ]
    return specialise(stage.program, all_valid, stage.rows).program, bindings


def _options(settings: Settings, backend: Backend, partitions: int) -> RunOptions:
    limit = on_host = memory_limit(settings)
    if isinstance(backend, DeviceBackend):
        limit = memory_limit(settings, device_memory=backend.memory())
    later = min(partitions, _MOST_EXPECTED) - 1 if settings.enough_rows is None else 0
    return RunOptions(settings.compile, limit, host_memory_limit=on_host, later_runs=later)


class _Reading:
    """Iterates over the chunks that are not empty, counting their rows and timing the reads."""

    def __init__(self, chunks: Iterator[Chunk]) -> None:
        self._chunks = chunks
        self.rows, self.seconds = 0, 0.0
        self.file: str | None = None

    def __iter__(self) -> Iterator[Chunk]:
        began = time.perf_counter()
        for chunk in self._chunks:
            self.seconds += time.perf_counter() - began
            self.rows, self.file = self.rows + chunk.rows, self.file or chunk.file
            if chunk.rows:
                yield chunk
            began = time.perf_counter()
        self.seconds += time.perf_counter() - began


class _TileLoop:
    """Runs a stage on one partition's tiles, in order, and collects what they produce.

    A CPU backend gets each chunk as it arrives. For a GPU, chunks wait until there are enough to
    fill a tile. For a stage that cannot be tiled, they all wait until `totals` is called.
    """

    def __init__(
        self,
        stage: Stage,
        backend: Backend,
        settings: Settings,
        arguments: dict[Hashable, Any],
        stack: ExitStack,
        partitions: int,
    ) -> None:
        self._stage, self._backend = stage, backend
        self._options = _options(settings, backend, partitions)
        self._arguments = arguments
        self._nesting = Nesting(stage.inputs)
        self._masks = frozenset(key for key in stage.inputs if key.role == "valid")
        self._all_valid = self._masks
        self._dictionaries: Mapping[Path, Dictionary] = {}
        self._hoisted: dict[Hashable, Any] | None = None
        self._run: Run | None = None
        self._waiting: list[Chunk] = []
        self._tile_bytes = tile_bytes(backend, settings)
        # Chunks with different dictionaries cannot be joined.
        self._keeps_codes = stage.is_tiled and not self._tile_bytes
        self._sums: list[list[NDArray[Any]]] = []
        # The backend's totals are copied when it ends, and again when they are added up.
        require_room(3 * stage.sum_bytes, BINS)
        self._interruption = Interruption()
        self._held, kept = Growing(PARTITION), Growing(PARTITION)
        self.folders = [
            Folder(fold, kept) if fold.drain is None else Drainer(fold, stack)
            for fold in stage.folds
        ]
        self.counts, self.stand_ins = np.zeros(len(stage.counts), INDEX), StandIns(stage)
        self.compile_seconds = 0.0

    def add(self, chunk: Chunk) -> None:
        """Take the next chunk. It may wait for later ones, to make a longer tile with them."""
        if chunk.stand_in is not None:
            self._flush()
            self._collect(self.stand_ins.run(chunk, self._arguments))
            return
        if not self._tile_bytes:
            chunk = chunk.on_host()
        if not self._keeps_codes:
            chunk = without_codes(chunk)
        if not self._stage.is_tiled:
            self._interruption.check()
            self._held.add(2 * chunk.nbytes)  # Once to join the chunks, and once to work on them.
            self._waiting.append(chunk)
            return
        if (
            chunk.device is not None
            or sum(x.nbytes for x in (*self._waiting, chunk)) > self._tile_bytes
        ):
            self._flush()
        self._waiting.append(chunk)
        if chunk.device is not None or not self._tile_bytes:
            self._flush()

    def has_enough(self, rows: int | None) -> bool:
        """Return whether the stage's only sum has reached a number of rows, if one is given."""
        if rows is None or not self._stage.is_tiled:
            return False
        return [x.sum() >= rows for x in self.totals()] == [True]

    def totals(self) -> list[NDArray[Any]]:
        """Run any chunks that are still waiting, and return the partition's sums."""
        self._flush()
        self._end_run()
        return add_sums([*self._sums, *self.stand_ins.sums])

    def _flush(self) -> None:
        chunks, self._waiting = self._waiting, []
        if chunks:
            self._feed(chunks if len(chunks) == 1 else [chunk.on_host() for chunk in chunks])

    def _feed(self, chunks: Sequence[Chunk]) -> None:
        """Treat some consecutive chunks as one range of rows, and run it tile by tile."""
        rows = most = sum(chunk.rows for chunk in chunks)
        # Once a mask has had a missing value it stays in the program, so that the program
        # changes at most once for each mask.
        all_valid = self._all_valid.difference(*(chunk.buffers for chunk in chunks))
        run = self._run_for(all_valid, chunks[0], rows + chunks[-1].rows_after)
        if self._dictionaries and not self._hoist_for_dictionaries():
            self._keeps_codes = False
            self._feed(list(map(without_codes, chunks)))
            return
        chunks = [with_masks(self._nesting, x, self._masks - self._all_valid) for x in chunks]
        # A device joins the chunks as it copies them.
        tiles = Gatherer(
            self._nesting, chunks if self._tile_bytes else [join(self._nesting, chunks)]
        )
        if not (self._stage.is_tiled and rows):
            self._feed_tile(run, tiles, chunks, 0, rows)
            return
        if self._tile_bytes and chunks[0].device is None:
            most = max(1, rows * self._tile_bytes // max(sum(x.nbytes for x in chunks), 1))
        start = 0
        while start < rows:
            stop = start + run.tile_rows(min(rows - start, most))
            self._feed_tile(run, tiles, chunks, start, stop)
            start = stop

    def _run_for(self, all_valid: frozenset[BufferKey], chunk: Chunk, rows: int) -> Run:
        """Return the backend's current run, or start another if a chunk needs another program."""
        stage, coded, before = self._stage, frozenset(chunk.dictionaries), self._dictionaries
        if any(before.get(path) is not x for path, x in chunk.dictionaries.items()):
            self._arguments.update(dictionary_values(chunk))
            self._hoisted = None
        self._dictionaries = chunk.dictionaries
        if self._run is None or all_valid != self._all_valid or coded != before.keys():
            self._end_run()
            self._all_valid, self._hoisted = all_valid, None
            self._nesting = Nesting(coded_keys(stage.inputs, coded))
            varying = frozenset(stage.carries)
            self._special = specialise(stage.program, all_valid, stage.rows, coded, varying)
            options = dataclasses.replace(
                self._options, least_rows=rows, may_split=self._stage.is_tiled
            )
            self._run = self._backend.start(self._special.program, options)
        return self._run

    def _hoist(self) -> dict[Hashable, Any]:
        """Return the results of the current program's prelude, and run it if they are not known."""
        if self._hoisted is None:
            limit = self._options.host_memory_limit
            self._hoisted = run_prelude(self._special.prelude, self._arguments, limit)
        return self._hoisted

    def _hoist_for_dictionaries(self) -> bool:
        """Return whether the work on whole dictionaries succeeds.

        It may fail where the work on the rows would not. It cannot be split to fit in memory, and
        it takes in entries that a cut rejects, such as text that is not UTF-8.
        """
        try:
            self._hoist()
        except (CheckFailedError, TooLargeError, ValueError):
            return False
        return True

    def _end_run(self) -> None:
        if self._run is not None:
            totals = self._run.totals()
            # Added now, since each chunk may start a run if only some of them have dictionaries.
            self._sums = [add_sums([*self._sums, [totals[k] for k in self._special.sums]])]
            self.compile_seconds += self._run.compile_seconds
            self._run = None

    def _feed_tile(
        self, run: Run, tiles: Gatherer, chunks: Sequence[Chunk], start: int, stop: int
    ) -> None:
        """Run one tile and collect its outputs, halving it for as long as it is too large."""
        pending = [(start, stop)]
        while pending:
            self._interruption.check()
            start, stop = pending.pop()
            try:
                bindings = tiles.bindings(start, stop, self._arguments | self._hoist())
                values = run.feed(bindings, stop - start)
            except CheckFailedError:
                raise self._diagnose(chunks, start, stop) from None
            except TooLargeError as error:
                if stop - start <= 1 or not self._stage.is_tiled:
                    what = "one row" if stop - start == 1 else "a whole partition"
                    raise too_large(error, what, place_of(chunks, start, stop)) from None
                pending += halves(start, stop)
                continue
            self._collect([values[position] for position in self._special.kept])

    def _collect(self, outputs: Sequence[Any]) -> None:
        for folder in self.folders:
            folder.add(outputs)
        if counts := self._stage.counts:
            # These wrap around, since a running sum of any 64-bit integers is a ``before`` too.
            self.counts += np.array([int(outputs[k]) for k in counts.values()], INDEX)
        self._carry([outputs[position] for position in self._stage.carries.values()])

    def _carry(self, counts: Sequence[Any]) -> None:
        """Add a tile's counts to the ``before`` parameters, ready for the next tile."""
        for key, count in zip(self._stage.carries, counts, strict=True):
            self._arguments[key] = np.add(self._arguments[key], INDEX.type(count))

    def _diagnose(self, chunks: Sequence[Chunk], start: int, stop: int) -> Exception:
        """Return the user's error for a tile in which some check failed."""
        # Bypass the cache, whose checks may carry the source lines of an earlier computation.
        special = specialise.__wrapped__(self._stage.program, self._all_valid, None)
        program = special.program
        limit = self._options.host_memory_limit
        nesting = Nesting(self._stage.inputs)
        cutter = Cutter(nesting, join(nesting, [without_codes(x.on_host()) for x in chunks]))
        whole = cutter.bindings(start, stop, self._arguments)
        kept = [output for output in program.outputs if output.op != "accumulate"]
        counts = [kept[special.kept[position]] for position in self._stage.carries.values()]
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
    """Return the calls that need a whole partition, and every node that depends on one."""
    found: set[Node] = set()
    for node in program.nodes:
        is_call = node.op == "call" and node.params[0].extent == "partition"
        if is_call or not found.isdisjoint(node.operands):
            found.add(node)
    return found
