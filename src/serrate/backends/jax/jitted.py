"""Running a program as a ``jit`` for each piece, compiled again when tiles outgrow it."""

from __future__ import annotations

import threading
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from serrate.backends.base import Bindings, RunOptions
from serrate.backends.driver import Engine, Executable, require_length
from serrate.backends.interpreter import interpret
from serrate.backends.jax.capacities import (
    TILE_ROWS,
    Lengths,
    Table,
    full_tile,
    levelled,
    with_headroom,
)
from serrate.backends.jax.pieces import counterparts, cut
from serrate.backends.jax.steps import lower
from serrate.backends.jax.support import has_kernel, library, needs_host
from serrate.compiler.sections import Section
from serrate.ir.failure import CheckFailedError, TooLargeError
from serrate.ir.node import Node
from serrate.ir.program import Program

# Each overflow shows that tiles vary more than was thought.
_HEADROOM = (1.15, 1.5, 2.0)


class _Compiled(NamedTuple):
    capacities: Table
    peak_bytes: int
    functions: list[Any]


class Jitted(Executable):
    """One program's table of capacities and its compiled pieces, which threads share."""

    most_rows = TILE_ROWS

    @staticmethod
    def needs_host(node: Node) -> bool:
        return needs_host(node) or not has_kernel(node.op)

    def __init__(self, section: Section) -> None:
        self.program = program = section.program
        steps = lower(program)
        self._lengths = Lengths(steps, program.outputs)
        self._bound = [*program.select("input"), *program.select("parameter")]
        ends = [x.length for x in (*self._bound, *program.outputs) if x.length is not None]
        self._reported = list(dict.fromkeys([*self._lengths.free, *ends]))
        wanted = {*program.outputs, *self._reported}
        self._pieces = cut(steps, wanted)
        self._counterparts = counterparts(self._pieces, self._lengths.free)
        read = wanted.union(*(piece.arguments for piece in self._pieces))
        self._constants = {node: node.params[0].value for node in read if node.op == "constant"}
        self._compiled: _Compiled | None = None
        self._overflows = 0
        self._lock = threading.Lock()

    def start(self, options: RunOptions) -> Engine:
        return _JaxEngine(self, options.memory_limit)

    def run(self, bindings: Bindings, rows: int, memory_limit: int) -> tuple[list[Any], float]:
        """Return a tile's outputs on the host, and the seconds spent on compiling for it."""
        values = {node: bindings[node.params[-1]] for node in self._bound}
        compiled, seconds = self._compiled, 0.0
        while True:
            overflow: Table = {}
            if compiled is not None and _admits(compiled, values, memory_limit):
                outputs, lengths, failed = self._call(compiled, values)
                overflow = _first_overflow(lengths, compiled.capacities)
                if not overflow:
                    self._require_lengths(bindings, lengths)
                    if failed:
                        raise CheckFailedError
                    pairs = zip(self.program.outputs, outputs, strict=True)
                    return [_trimmed(node, value, lengths) for node, value in pairs], seconds
            began = time.perf_counter()
            with self._lock:
                if self._compiled is compiled:
                    measured = self._measure(bindings, memory_limit)
                    self._require_lengths(bindings, measured)
                    self._compiled = self._grown({**measured, **overflow}, rows, memory_limit)
                compiled = self._compiled
            seconds += time.perf_counter() - began

    def _call(
        self, compiled: _Compiled, values: dict[Node, Any]
    ) -> tuple[Sequence[Any], Table, bool]:
        known = self._constants | {x: _padded(x, values[x], compiled.capacities) for x in values}
        any_failed = False
        with library().enable_x64(True):
            for piece, function in zip(self._pieces, compiled.functions, strict=True):
                results, failed = function([known[node] for node in piece.arguments])
                # This waits for the piece, so that the buffers of later ones do not pile up.
                any_failed |= bool(np.asarray(failed))
                known.update(zip(piece.results, results, strict=True))
                for node in piece.spent:
                    del known[node]
        lengths = {node: int(np.asarray(known[node])) for node in self._reported}
        return [known[node] for node in self.program.outputs], lengths, any_failed

    def _require_lengths(self, bindings: Bindings, lengths: Table) -> None:
        for node in self._bound:
            if node.length is not None:
                require_length(node, bindings, lengths[node.length])

    def _measure(self, bindings: Bindings, memory_limit: int) -> Table:
        """Find all lengths at once. A run in JAX tells only the first that overflows."""
        lengths = interpret(Program(self._reported), bindings, memory_limit)
        return dict(zip(self._reported, map(int, lengths), strict=True))

    def _grown(self, measured: Table, rows: int, memory_limit: int) -> _Compiled:
        free = {node: measured[node] for node in self._lengths.free}
        old = {} if self._compiled is None else self._compiled.capacities
        self._overflows += any(length > old.get(node, length) for node, length in free.items())
        headroom = _HEADROOM[min(self._overflows, len(_HEADROOM) - 1)]
        wanted = with_headroom(free, rows, full_tile(rows), headroom)
        grown = {node: max(capacity, old.get(node, 0)) for node, capacity in wanted.items()}
        if len(self._pieces) > 1:
            # Pieces whose lengths all still fit need not be compiled again.
            least = with_headroom(free, rows, full_tile(rows), 1)
            grown |= {node: old[node] for node in free if least[node] <= old.get(node, -1)}
        # Only the memory limit makes a table start afresh.
        for table in (grown, with_headroom(free, rows, rows, _HEADROOM[0])):
            capacities = self._lengths.capacities(levelled(table, self._counterparts))
            peak_bytes, largest = self._lengths.peak(capacities)
            if peak_bytes <= memory_limit:
                return _Compiled(capacities, peak_bytes, self._compile(capacities))
        raise TooLargeError(peak_bytes, memory_limit, None if largest is None else largest.source)

    def _compile(self, capacities: Table) -> list[Any]:
        library()
        from serrate.backends.jax.padded import compiled

        def sizes(nodes: Sequence[Node]) -> tuple[int, ...]:
            return tuple(0 if node.length is None else capacities[node.length] for node in nodes)

        return [compiled(piece.code, sizes(piece.nodes)) for piece in self._pieces]


class _JaxEngine(Engine):
    def __init__(self, jitted: Jitted, memory_limit: int) -> None:
        super().__init__()
        self._jitted, self._memory_limit = jitted, memory_limit

    def run(self, bindings: Bindings, rows: int) -> list[Any]:
        values, seconds = self._jitted.run(bindings, rows, self._memory_limit)
        self.compile_seconds += seconds
        kept = []
        for node, value in zip(self._jitted.program.outputs, values, strict=True):
            if node.op == "accumulate":
                self.add(node, value)
            else:
                kept.append(value)
        return kept


def _admits(compiled: _Compiled, values: dict[Node, Any], memory_limit: int) -> bool:
    return compiled.peak_bytes <= memory_limit and all(
        node.length is None or len(value) <= compiled.capacities[node.length]
        for node, value in values.items()
    )


def _first_overflow(lengths: Table, capacities: Table) -> Table:
    """Return the first length past its capacity. Later ones were computed from truncated data."""
    return next(({node: n} for node, n in lengths.items() if n > capacities[node]), {})


def _padded(node: Node, value: NDArray[Any], capacities: Table) -> NDArray[Any]:
    if node.length is None or len(value) == capacities[node.length]:
        return value
    return np.concatenate([value, np.zeros(capacities[node.length] - len(value), value.dtype)])


def _trimmed(node: Node, value: Any, lengths: Table) -> Any:
    array = np.asarray(value)
    # A copy, so that a short result does not keep its padding alive.
    return array[()] if node.length is None else array[: lengths[node.length]].copy()
