"""From a schedule to a table of native steps over a frame of slots."""

from __future__ import annotations

import ctypes
from typing import Any

import numpy as np

from serrate.backends.base import RunOptions
from serrate.backends.cpu.engine import NativeEngine
from serrate.backends.cpu.llvm import driver, frame, jit, routines
from serrate.backends.cpu.llvm.kernel import ROUTINES, Kernel, Routine, Signature
from serrate.backends.cpu.ufunc_loops import inner_loop
from serrate.backends.driver import Engine, Executable
from serrate.compiler.inlining import is_exact, is_native
from serrate.compiler.schedule import ELEMENTWISE, Step, schedule
from serrate.compiler.sections import Section
from serrate.ir import build
from serrate.ir.functions import INDEX
from serrate.ir.node import Node

_SMALL_TOTAL = 4096
_SCRATCH = (0, 1)
"""The slots that hold no node, for a routine to work in."""
_WITHOUT_ROUTINES = ELEMENTWISE | {
    "input",
    "parameter",
    "constant",
    "check",
    "bincount",
    "accumulate",
}
_STEP = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p)


def _small_total_bins(node: Node) -> int | None:
    """Return the size of an ``accumulate`` that is cheap to copy before every tile, else None.

    Those are filled as soon as their values exist. The others wait until the tile cannot fail.
    """
    bins = build.scalar_value(node.operands[-1])
    fits = bins is not None and 0 <= bins <= _SMALL_TOTAL
    return int(bins) if fits else None


class NativeCode(Executable):
    """A compiled program. It never changes, so threads share it; each run has its own frame.

    Attributes:
        table: For each native step its address, its size in words, and its arguments.
        subjects: The node that each position in the table works on.
        lengths: For each value whose length is verified, the scalar that it must equal.
        slots: Where in the frame each value is.
        template: A frame that holds the scalar constants.
        constants: The other constants.
        bound: The inputs and parameters.
        small_totals: The size of each ``accumulate`` that `_small_total_bins` accepts.
    """

    most_rows = 1 << 17

    @staticmethod
    def needs_host(node: Node) -> bool:
        if not is_native(node):
            return True
        if node.op == "map":
            return not (is_exact(node) or _is_float_remainder(node) or _numpy_loop(node))
        return node.op not in _WITHOUT_ROUTINES and node.op not in ROUTINES

    def __init__(self, section: Section) -> None:
        plan = schedule(section.program, defers=lambda node: _small_total_bins(node) is None)
        self.outputs = plan.outputs
        self.slots: dict[Node, int] = {}
        self.subjects: dict[int, Node] = {}
        self.lengths: dict[Node, Node] = {}
        self.bound: list[Node] = []
        sizes = {x: _small_total_bins(x) for x in plan.outputs if x.op == "accumulate"}
        self.small_totals = {node: size for node, size in sizes.items() if size is not None}
        self._words: list[int] = []
        self._kernels: dict[Kernel, list[int]] = {}
        self._in_arena: set[Node] = set()
        for step in plan.steps:
            self._assemble(step)
        self._add(Routine(driver.finish))

        addresses = jit.addresses([Routine(driver.drive), *self._kernels])
        self.drive = _STEP(addresses[Routine(driver.drive)])
        self.table = np.array(self._words, np.int64)
        for kernel, positions in self._kernels.items():
            self.table[positions] = addresses[kernel]
        self._lay_out_constants(plan.constants)

    def start(self, options: RunOptions) -> Engine:
        return NativeEngine(self, options.memory_limit)

    def _lay_out_constants(self, constants: list[Node]) -> None:
        slots = [self._slot(node) for node in constants]
        self.template = np.zeros((len(_SCRATCH) + len(self.slots), frame.SLOT_WORDS), np.int64)
        self.template[:, frame.LENGTH] = 1
        self.constants: dict[Node, Any] = {}
        for node, slot in zip(constants, slots, strict=True):
            value = node.params[0].value
            if node.length is None:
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
        else:
            self._add_routine(step)
        for dead in step.frees:
            if dead in self._in_arena:
                self._add(Routine(driver.release), dead)
        while start < len(self._words):
            self.subjects[start] = node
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
            self.lengths[step.nodes[-1]] = step.length
            self._add(Routine(driver.verify), step.nodes[-1], step.length)

    def _add_routine(self, step: Step) -> None:
        (node,), reads = step.nodes, step.reads
        scalars = tuple(read.length is None for read in reads[:2])
        if node.op == "accumulate":
            self._verify(step)
        else:
            self._allocate(step)
        if node.op == "bincount":
            self._add(Routine(routines.clear, (node.dtype,)), node)
        if node.op in ("bincount", "accumulate"):
            self._add(Routine(routines.add_at, (reads[1].dtype, node.dtype, scalars)), node, *reads)
        elif _is_float_remainder(node):
            self._add(Routine(routines.float_remainder, (node.dtype, scalars)), node, *reads)
        elif loop := _numpy_loop(node):
            strides = [0 if x.length is None else x.dtype.itemsize for x in (*reads, node)]
            self._add(Routine(routines.ufunc, (len(strides),)), node, *reads, *strides, *loop)
        else:
            write, scratch = ROUTINES[node.op]
            assert step.length is not None
            for slot in _SCRATCH[:scratch]:
                self._add(Routine(driver.allocate), slot, step.length, INDEX.itemsize)
            signature = Signature(tuple(read.dtype for read in reads), node.dtype, node.params)
            self._add(Routine(write, (signature,)), node, *reads, *_SCRATCH[:scratch])
            for slot in _SCRATCH[:scratch]:
                self._add(Routine(driver.release), slot)


def _is_float_remainder(node: Node) -> bool:
    return build.is_map(node, "remainder") and node.dtype.kind == "f"


def _numpy_loop(node: Node) -> tuple[int, int] | None:
    if node.op != "map":
        return None
    return inner_loop(node.params[0], tuple(x.dtype for x in (*node.args, node)))
