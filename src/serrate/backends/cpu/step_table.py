"""Turning a schedule into a table of calls that native code can run without Python.

Each step of the schedule becomes a few calls: to allocate its results, to run its kernel, and to
free the buffers that are now dead. Their arguments name slots of the *frame*, which holds the
address and length of each value (see `serrate.backends.cpu.llvm.frame`). One native loop then makes
all of a tile's calls, with the GIL released.
"""

from __future__ import annotations

import ctypes
from collections import defaultdict
from typing import Any, ClassVar

import numpy as np

from serrate.backends.cpu.llvm import driver, frame, jit, routines
from serrate.backends.cpu.llvm.kernel import ROUTINES, Kernel, Routine, Signature
from serrate.backends.cpu.llvm.loops import LOADS, LoopKernel
from serrate.backends.cpu.ufunc_loops import inner_loop
from serrate.compiler.inlining import is_exact, is_native
from serrate.compiler.schedule import Step, schedule
from serrate.compiler.sections import Section
from serrate.compiler.target import Target
from serrate.compiler.uses import ELEMENTWISE, can_be_sink, unchecked
from serrate.ir import build
from serrate.ir.functions import INDEX
from serrate.ir.node import Node
from serrate.ir.primitives.leaves import LEAVES
from serrate.ir.program import Program

_SMALL_TOTAL = 4096
_SCRATCH = (0, 1)
"""The slots that hold no node, for a routine to work in."""
_STEP = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p)


def _small_total_bins(node: Node) -> int | None:
    """Return the size of an ``accumulate`` that is cheap to copy before every tile, else None.

    Those are filled as soon as their values exist. The others wait until the tile cannot fail.
    """
    bins = build.scalar_value(node.operands[-1])
    fits = bins is not None and 0 <= bins <= _SMALL_TOTAL
    return int(bins) if fits else None


def _inlines(node: Node) -> bool:
    return is_native(node) and (is_exact(node) if node.op == "map" else node.op in ELEMENTWISE)


# A tile stays in the cache, so storing a value costs little, and losing the vector units costs
# much. docs/compiler.md has what each other kind of fusion measured.
TARGET = Target(
    inlines=_inlines,
    sinks=lambda node: node.op not in ("cumulative_sum", "nonzero"),
    largest_loop=340,
    fills_apart=True,
    defers=lambda node: _small_total_bins(node) is None,
)


class StepTable:
    """A compiled program. It never changes, so threads share it; each run has its own frame.

    Attributes:
        table: For each call, the kernel's address, the entry's size in words, and the arguments.
        size: The number of those calls.
        subjects: For each position at which native code may return early, the node concerned.
        slots: Where in the frame each value is.
        template: A frame that holds the scalar constants.
        constants: The other constants.
        bound: The inputs and parameters.
        small_totals: The size of each ``accumulate`` that `_small_total_bins` accepts.
        fixed: The stored buffers whose lengths do not depend on the tile's rows.
    """

    most_rows: ClassVar[int] = 1 << 17

    @staticmethod
    def needs_host(node: Node) -> bool:
        if not is_native(node):
            return True
        if node.op == "map":
            return not (is_exact(node) or _is_float_remainder(node) or _numpy_loop(node))
        return not (node.op in LEAVES | ELEMENTWISE or node.op in ROUTINES or can_be_sink(node))

    def __init__(self, section: Section) -> None:
        plan = schedule(section.program, TARGET)
        self.outputs = plan.outputs
        self.slots: dict[Node, int] = {}
        self.subjects: dict[int, Node] = {}
        self.size = 0
        self.bound = [node for node in plan.leaves if node.op != "constant"]
        sizes = {x: _small_total_bins(x) for x in plan.outputs if x.op == "accumulate"}
        self.small_totals = {node: size for node, size in sizes.items() if size is not None}
        self._words: list[int] = []
        self._kernels: dict[Kernel, list[int]] = {}
        self._in_arena: set[Node] = set()
        # An input is verified as soon as its length is known, and so before anything reads it.
        promised: defaultdict[Node, list[Node]] = defaultdict(list)
        for node in self.bound:
            self._slot(node)
            if node.length is not None:
                promised[unchecked(node.length)].append(node)
        for step in (None, *plan.steps):
            if step is not None:
                self._assemble(step)
            for length in plan.leaves if step is None else step.writes:
                for node in promised.get(length, ()):
                    self._verify(node)
        self._add(Routine(driver.finish))
        self.fixed = self._in_arena - _of_varying_length(section.program)

        addresses = jit.addresses([Routine(driver.drive), *self._kernels])
        self.drive = _STEP(addresses[Routine(driver.drive)])
        self.table = np.array(self._words, np.int64)
        for kernel, positions in self._kernels.items():
            self.table[positions] = addresses[kernel]
        self._lay_out_constants([node for node in plan.leaves if node.op == "constant"])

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

    def _add(self, kernel: Kernel, *arguments: Node | int, subject: Node | None = None) -> None:
        if subject is not None:
            self.subjects[len(self._words)] = subject
        self._kernels.setdefault(kernel, []).append(len(self._words))
        self._words += [0, 2 + len(arguments)]
        self._words += [x if isinstance(x, int) else self._slot(x) for x in arguments]
        self.size += 1

    def _assemble(self, step: Step) -> None:
        self._limit_unstored(step)
        for node in step.writes:
            if node.op == "accumulate":
                self._verify(node)
            elif node.length is not None:
                self._in_arena.add(node)
                self._allocate(node, node.length, node.dtype.itemsize, node)
            if node.op == "bincount":
                self._add(Routine(routines.clear, (node.dtype,)), node)
        if step.loop is None:
            self._add_routine(step)
        else:
            arguments = (*step.writes, *step.reads)
            loaded = [x.detail for x in step.loop.body if x.op in LOADS]
            unpadded = frozenset(k for k in loaded if arguments[k] not in self._in_arena)
            self._add(LoopKernel(step.loop, unpadded), *arguments)
        for dead in step.frees:
            if dead in self._in_arena:
                self._add(Routine(driver.release), dead)

    def _limit_unstored(self, step: Step) -> None:
        """Make a loop that touches no buffer of its own length allocate a byte for each position.

        A loop of an absurd length then fails at the memory limit, and does not run for ever.
        """
        lengths = [unchecked(x.length) for x in (*step.writes, *step.reads) if x.length is not None]
        if step.length is not None and unchecked(step.length) not in lengths:
            self._allocate(_SCRATCH[0], step.length, 1, step.nodes[-1])
            self._add(Routine(driver.release), _SCRATCH[0])

    def _allocate(self, slot: Node | int, length: Node, itemsize: int, subject: Node) -> None:
        self._add(Routine(driver.allocate), slot, unchecked(length), itemsize, subject=subject)

    def _verify(self, node: Node) -> None:
        self._add(Routine(driver.verify), node, unchecked(node.operands[-1]), subject=node)

    def _add_routine(self, step: Step) -> None:
        (node,), reads = step.nodes, step.reads
        scalars = tuple(read.length is None for read in reads[:2])
        if _is_float_remainder(node):
            self._add(Routine(routines.float_remainder, (node.dtype, scalars)), node, *reads)
        elif loop := _numpy_loop(node):
            strides = [0 if x.length is None else x.dtype.itemsize for x in (*reads, node)]
            self._add(Routine(routines.ufunc, (len(strides),)), node, *reads, *strides, *loop)
        else:
            write, scratch = ROUTINES[node.op]
            assert step.length is not None
            for slot in _SCRATCH[:scratch]:
                self._allocate(slot, step.length, INDEX.itemsize, node)
            signature = Signature(tuple(read.dtype for read in reads), node.dtype, node.params)
            self._add(Routine(write, (signature,)), node, *reads, *_SCRATCH[:scratch])
            for slot in _SCRATCH[:scratch]:
                self._add(Routine(driver.release), slot)


def _of_varying_length(program: Program) -> set[Node]:
    varying: set[Node] = set()
    for node in program.nodes:
        if node.op == "input" or not varying.isdisjoint(node.operands):
            varying.add(node)
    return {node for node in varying if node.length in varying}


def _is_float_remainder(node: Node) -> bool:
    return build.is_map(node, "remainder") and node.dtype.kind == "f"


def _numpy_loop(node: Node) -> tuple[int, int] | None:
    if node.op != "map":
        return None
    return inner_loop(node.params[0], tuple(x.dtype for x in (*node.args, node)))
