"""Running tiles through a compiled program: the part that all compiling backends share.

The driver simplifies a program and cuts it into sections (see `serrate.compiler.sections`). For
each tile it checks the inputs, runs the host's sections in NumPy, and hands the others to the
backend. It asks for shorter tiles when one does not fit in memory.

A backend supplies two classes. An `Executable` is a compiled section, which threads share. An
`Engine` holds what one thread needs in order to run it.
"""

from __future__ import annotations

import abc
import functools
import os
import threading
import time
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from serrate.backends.base import Bindings, Run, RunOptions
from serrate.backends.cpu.nplike import NUMPY
from serrate.backends.interpreter import interpret
from serrate.compiler.sections import Result, Section, split
from serrate.ir import build
from serrate.ir.failure import TooLargeError
from serrate.ir.node import Node
from serrate.ir.passes.simplify import simplify
from serrate.ir.program import Program

_TILES_BEFORE_DOUBLING = 8
"""After a tile has been too large, this many must fit before longer ones are tried again."""


class Engine(abc.ABC):
    """Runs one section for one thread, and keeps the totals of its ``accumulate`` outputs."""

    compile_seconds = 0.0

    def __init__(self) -> None:
        self.totals: dict[Node, NDArray[Any]] = {}

    def tile_rows(self, available: int) -> int:
        """Return how many of the rows at hand it would like in the next tile."""
        return available

    @abc.abstractmethod
    def run(self, bindings: Bindings, rows: int) -> list[Any]:
        """Like `Run.feed`, for bindings that are known to have the right dtypes."""

    def add(self, node: Node, sums: NDArray[Any]) -> None:
        """Add to the total of an ``accumulate``."""
        with np.errstate(all="ignore"):
            self.totals[node] = self.totals[node] + sums if node in self.totals else sums


class Executable(abc.ABC):
    """A section, prepared once in a process.

    Attributes:
        most_rows: The longest tile that the backend wants.
    """

    most_rows: ClassVar[int]

    @staticmethod
    @abc.abstractmethod
    def needs_host(node: Node) -> bool:
        """Return whether the backend leaves a node to NumPy."""

    @staticmethod
    def to_host(value: Any) -> Any:
        """Return a binding in NumPy. It may be a buffer that the backend holds."""
        return value

    @abc.abstractmethod
    def __init__(self, section: Section) -> None: ...

    @abc.abstractmethod
    def start(self, options: RunOptions) -> Engine:
        """Return an engine for this thread."""


class _Compiled(NamedTuple):
    section: Section
    executable: Executable | None
    bound: list[Node]


class Prepared:
    """What a process remembers of a program, for one backend.

    Attributes:
        rows_elsewhere: How many rows were run on another backend, because compiling did
            not yet seem worth its time.
        payoff: What a backend has worked out of that choice.
    """

    def __init__(self, kind: type[Executable], program: Program) -> None:
        self.kind, self.program = kind, program
        self.rows_elsewhere = 0
        self.payoff: Any = None
        self.sections: list[_Compiled] | None = None
        self.outputs: list[Result] = []
        self._locks: dict[int, threading.Lock] = {}

    def compile(self) -> list[_Compiled]:
        """Return the sections. Of threads that start together, one compiles and the rest wait."""
        # A lock for each process: a forked child must not wait for a thread that it lacks.
        with self._locks.setdefault(os.getpid(), threading.Lock()):
            if self.sections is None:
                sections, self.outputs = split(simplify(self.program), self.kind.needs_host)
                self.sections = [self._compiled(section) for section in sections]
            return self.sections

    def _compiled(self, section: Section) -> _Compiled:
        bound = [x for x in section.program.nodes if x.op in ("input", "parameter")]
        return _Compiled(section, None if section.on_host else self.kind(section), bound)


_cached = functools.lru_cache(maxsize=64)(Prepared)


def prepared(kind: type[Executable], program: Program) -> Prepared:
    """Return the one `Prepared` for a program."""
    if kind not in program.prepared:
        # Threads that miss the cache together each make one, but only the first is kept.
        _cached(kind, program)
        program.prepared[kind] = _cached(kind, program)
    found: Prepared = program.prepared[kind]
    return found


class CompiledRun(Run):
    """Runs the sections of each tile in turn."""

    def __init__(
        self, prepared: Prepared, options: RunOptions, totals: Sequence[NDArray[Any]] = ()
    ) -> None:
        """Begin a run, or continue one that has reached some ``totals``."""
        began = time.perf_counter()
        self._sections, self._options = prepared.compile(), options
        options = replace(options, has_host_work=len(self._sections) > 1)
        self._engines = [None if x is None else x.start(options) for _, x, _ in self._sections]
        self.compile_seconds = self._preparing_seconds = time.perf_counter() - began
        self._most_rows = self._rows = prepared.kind.most_rows
        self._to_host = prepared.kind.to_host
        self._tiles_that_fitted = 0
        outputs = list(zip(prepared.outputs, prepared.program.outputs, strict=True))
        self._kept = [key for key, node in outputs if node.op != "accumulate"]
        self._summed = [key for key, node in outputs if node.op == "accumulate"]
        self._host_totals: dict[Result, NDArray[Any]] = {}
        self._summed_by: dict[Result, tuple[Engine, Node]] = {}
        self._results: list[list[Result]] = []
        for (section, _, _), engine in zip(self._sections, self._engines, strict=True):
            self._results.append([])
            for key, node in zip(section.results, section.program.outputs, strict=True):
                if engine is not None and node.op == "accumulate":
                    self._summed_by[key] = engine, node
                else:
                    self._results[-1].append(key)
        for key, total in dict(zip(self._summed, totals, strict=False)).items():
            if key in self._summed_by:
                engine, node = self._summed_by[key]
                engine.add(node, total)
            else:
                self._host_totals[key] = total

    def tile_rows(self, available: int) -> int:
        rows = min(available, self._rows)
        for engine in filter(None, self._engines):
            rows = engine.tile_rows(rows)
        return rows

    def feed(self, bindings: Bindings, rows: int) -> list[Any]:
        try:
            values = self._run_sections(dict(bindings), rows)
        except TooLargeError:
            self._rows, self._tiles_that_fitted = max(1, rows // 2), 0
            raise
        finally:
            compiling = sum(engine.compile_seconds for engine in self._engines if engine)
            self.compile_seconds = self._preparing_seconds + compiling
        self._tiles_that_fitted += 1
        if self._tiles_that_fitted % _TILES_BEFORE_DOUBLING == 0:
            self._rows = min(2 * self._rows, self._most_rows)
        # Only now that the tile has succeeded may the host's own totals change.
        if len(self._summed_by) < len(self._summed):
            for key in dict.fromkeys(self._summed).keys() & values.keys():
                index, weights, bins = values[key]
                if key not in self._host_totals:
                    self._host_totals[key] = NUMPY.bincount(index, weights, bins)
                else:
                    NUMPY.add_at(self._host_totals[key], index, weights)
        return [values[key] for key in self._kept]

    def totals(self) -> list[NDArray[Any]]:
        found = {key: engine.totals[node] for key, (engine, node) in self._summed_by.items()}
        found |= self._host_totals
        return [found[key].copy() for key in self._summed]

    def _run_sections(self, values: dict[Hashable, Any], rows: int) -> dict[Hashable, Any]:
        turns = zip(self._sections, self._engines, self._results, strict=True)
        for (section, _, bound), engine, keys in turns:
            _require_types(bound, values)
            if engine is None:
                results = self._run_on_host(section.program, bound, values)
            else:
                results = engine.run(values, rows)
            values.update(zip(keys, results, strict=True))
            for key in section.spent:
                del values[key]
        return values

    def _run_on_host(self, program: Program, bound: list[Node], values: Bindings) -> list[Any]:
        own = {x.params[-1]: self._to_host(values[x.params[-1]]) for x in bound}
        for node in bound:
            length = node.length
            if length is not None and length.op in ("input", "parameter", "constant"):
                known = build.scalar_value(length)
                require_length(node, own, own[length.params[-1]] if known is None else known)
        limit = min(self._options.memory_limit, self._options.host_memory_limit)
        return interpret(program, own, limit)


def _require_types(bound: Sequence[Node], bindings: Bindings) -> None:
    for node in bound:
        value = bindings[node.params[-1]]
        if value.dtype != node.dtype or value.ndim != (node.length is not None):
            raise TypeError(
                f"{node} was given {value.dtype} of shape {value.shape}\n"
                "Every partition must have the type that the program was traced with."
            )


def require_length(node: Node, bindings: Bindings, promised: int) -> None:
    """Refuse an input that is not as long as its counts say."""
    if (found := len(bindings[node.params[-1]])) != promised:
        raise ValueError(
            f"{node.op} {node.params[-1]!r} has {found} items where its counts promise {promised}\n"
            "The data is damaged, or its columns do not belong together."
        )
