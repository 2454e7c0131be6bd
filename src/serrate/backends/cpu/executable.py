"""From a schedule to a table of native steps over a frame of slots."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from serrate.backends.cpu.llvm import driver, frame, jit, routines, segments
from serrate.backends.cpu.llvm.kernel import Kernel, Routine
from serrate.backends.cpu.ufunc_loops import inner_loop
from serrate.compiler.inlining import NATIVE_DTYPES, is_native
from serrate.compiler.schedule import Step, schedule
from serrate.ir import build
from serrate.ir.functions import BOOL, INDEX
from serrate.ir.node import Node
from serrate.ir.passes.simplify import simplify
from serrate.ir.program import Program

_SMALL_TOTAL = 4096
_SCRATCH = (0, 1)
"""The slots that hold no node, for a routine to work in."""
_STEP = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p)


def small_total_bins(node: Node) -> int | None:
    """Return the size of an ``accumulate`` that is cheap to copy before every tile, else None.

    Those are filled as soon as their values exist. The others wait until the tile cannot fail.
    """
    bins = build.scalar_value(node.operands[-1])
    fits = bins is not None and 0 <= bins <= _SMALL_TOTAL and is_native(node)
    return int(bins) if fits else None


class Executable:
    """A compiled program. It never changes, so threads share it; each run has its own frame.

    Attributes:
        table: For each native step its address, its size in words, and its arguments.
        steps: The step of the schedule that each position in the table belongs to.
        slots: Where in the frame each value is.
        template: A frame that holds the scalar constants.
        constants: The other constants.
        bound: The inputs and parameters.
        expiry: For a value that Python computes, the position after which nothing needs it.
    """

    def __init__(self, program: Program) -> None:
        plan = schedule(simplify(program), defers=lambda node: small_total_bins(node) is None)
        self.outputs = plan.outputs
        self.slots: dict[Node, int] = {}
        self.steps: dict[int, Step] = {}
        self.bound: list[Node] = []
        self.expiry: dict[Node, int] = {}
        self._words: list[int] = []
        self._kernels: dict[Kernel, list[int]] = {}
        self._in_arena: set[Node] = set()
        for step in plan.steps:
            self._assemble(step)
        self.end = len(self._words)
        self._add(Routine(driver.pause))

        addresses = jit.addresses([Routine(driver.drive), *self._kernels])
        self.drive = _STEP(addresses[Routine(driver.drive)])
        self.table = np.array(self._words, np.int64)
        for kernel, positions in self._kernels.items():
            self.table[positions] = addresses[kernel]
        self._lay_out_constants(plan.constants)

    def _lay_out_constants(self, constants: list[Node]) -> None:
        slots = [self._slot(node) for node in constants]
        self.template = np.zeros((len(_SCRATCH) + len(self.slots), frame.SLOT_WORDS), np.int64)
        self.template[:, frame.LENGTH] = 1
        self.constants: dict[Node, Any] = {}
        for node, slot in zip(constants, slots, strict=True):
            value = node.params[0].value
            if node.length is None and node.dtype in NATIVE_DTYPES:
                self.template[slot, frame.VALUE :].view(node.dtype)[0] = value
            else:
                self.constants[node] = value

    def _slot(self, node: Node) -> int:
        return self.slots.setdefault(node, len(_SCRATCH) + len(self.slots))

    def _add(self, kernel: Kernel, *arguments: Node | int) -> None:
        self._kernels.setdefault(kernel, []).append(len(self._words))
        self._words += [0, 2 + len(arguments)]
        self._words += [x if isinstance(x, int) else self._slot(x) for x in arguments]

    def _assemble(self, step: Step) -> None:
        start = len(self._words)
        node = step.nodes[-1]
        self._limit_unstored(step)
        if step.loop is not None:
            self._allocate(step)
            lengths = () if step.length is None else (step.length,)
            self._add(step.loop, *step.reads, *step.writes, *lengths)
        elif node.op in ("input", "parameter"):
            self.bound.append(node)
            self._verify(step)
        elif not (is_native(node) and self._add_routine(step)):
            self._add(Routine(driver.pause), node)
            if node.op != "accumulate":
                self._verify(step)
        for dead in step.frees:
            self.expiry[dead] = len(self._words)
            if dead in self._in_arena:
                self._add(Routine(driver.release), dead)
        while start < len(self._words):
            self.steps[start] = step
            start += self._words[start + 1]

    def _limit_unstored(self, step: Step) -> None:
        """Charge a byte an item to a loop that touches no buffer, so that an absurd one fails."""
        node, length = step.nodes[-1], step.length
        if node.op in ("bincount", "accumulate"):
            touched, length = step.reads[:2], step.reads[2]
        elif node.op == "check":
            touched = tuple(read for read in step.reads if read.length is node.args[1].length)
        else:
            return
        if length is not None and all(read.length is None for read in touched):
            self._add(Routine(driver.allocate), _SCRATCH[0], length, 1)
            self._add(Routine(driver.release), _SCRATCH[0])

    def _allocate(self, step: Step) -> None:
        for node in step.writes:
            if step.length is not None:
                self._in_arena.add(node)
                self._add(Routine(driver.allocate), node, step.length, node.dtype.itemsize)

    def _verify(self, step: Step) -> None:
        self._slot(step.nodes[-1])
        if step.length is not None:
            self._add(Routine(driver.verify), step.nodes[-1], step.length)

    def _add_routine(self, step: Step) -> bool:
        """Add the native steps for one node, if there are any."""
        (node,), reads = step.nodes, step.reads
        dtype = reads[0].dtype
        scalars = tuple(read.length is None for read in reads[:2])

        def call(
            write: Callable[..., None], *options: Hashable, extra: tuple[int, ...] = ()
        ) -> None:
            self._allocate(step)
            self._add(Routine(write, options), node, *reads, *extra)

        match node.op:
            case "cumulative_sum":
                call(routines.cumulative_sum, dtype, node.dtype)
            case "expand":
                call(segments.expand)
            case "nonzero" if dtype == BOOL:
                call(routines.nonzero)
            case "concat":
                call(routines.concat, dtype, len(reads))
            case "scatter":
                call(routines.scatter, dtype)
            case "searchsorted" if reads[1].dtype == dtype:
                call(routines.searchsorted, dtype, *node.params)
            case "reduce" if node.params[0] in ("sum", "min", "max") and dtype == BOOL:
                call(segments.reduce_booleans, node.params[0], node.dtype)
            case "reduce":
                call(segments.reduce, node.params[0], dtype, node.dtype)
            case "argsort":
                self._add_argsort(step)
            case "bincount" | "accumulate":
                if node.op == "bincount":
                    self._allocate(step)
                    self._add(Routine(routines.clear, (node.dtype,)), node)
                else:
                    self._verify(step)
                options = (reads[1].dtype, node.dtype, scalars)
                self._add(Routine(routines.add_at, options), node, *reads)
            case "map" if node.params[0] == "remainder" and dtype.kind == "f":
                call(routines.float_remainder, dtype, scalars)
            case "map":
                loop = inner_loop(node.params[0], tuple(x.dtype for x in (*reads, node)))
                if loop is None:
                    return False
                strides = [0 if x.length is None else x.dtype.itemsize for x in (*reads, node)]
                call(routines.ufunc, len(strides), extra=(*strides, *loop))
            case _:
                return False
        return True

    def _allocate_like(self, slot: int, buffer: Node) -> None:
        length = buffer.operands[-1]
        while length.op == "check":
            length = length.args[0]
        self._add(Routine(driver.allocate), slot, length, INDEX.itemsize)

    def _add_argsort(self, step: Step) -> None:
        (node,), (values, offsets) = step.nodes, step.reads
        keys, merged = _SCRATCH
        self._allocate(step)
        for slot in _SCRATCH:
            self._allocate_like(slot, node)
        self._add(Routine(segments.sort_keys, (values.dtype, bool(node.params[0]))), keys, values)
        self._add(Routine(segments.argsort), node, keys, offsets, merged)
        for slot in _SCRATCH:
            self._add(Routine(driver.release), slot)
