"""Running an executable tile by tile. Python binds the inputs, and steps in only when asked."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from serrate.backends.base import Bindings, Run, RunOptions
from serrate.backends.cpu.arena import Arena
from serrate.backends.cpu.executable import Executable, small_total_bins
from serrate.backends.cpu.llvm import frame
from serrate.backends.cpu.llvm.frame import Status
from serrate.backends.cpu.nplike import NUMPY
from serrate.backends.interpreter import evaluate_node
from serrate.compiler.schedule import Step
from serrate.ir.failure import CheckFailedError, TooLargeError
from serrate.ir.node import Node

_FIRST_ROWS, _MAX_ROWS = 2048, 1 << 17
_MAX_GROWTH = 8
_TILE_BYTES = 2 << 20
_TILE_BYTES_A_STEP = 1024


class FusedRun(Run):
    """One thread's frame, arena and totals."""

    def __init__(
        self, executable: Executable, options: RunOptions, totals: Sequence[NDArray[Any]] = ()
    ) -> None:
        """Begin a run, or continue one that has reached some ``totals``."""
        self._executable = executable
        self._arena = Arena(options.memory_limit)
        self._frame = executable.template.copy()
        own_values = self._frame[:, frame.VALUE]
        steps = np.arange(len(own_values)) * own_values.strides[0]
        self._frame[:, frame.DATA] = own_values.ctypes.data + steps
        self._pointers = [x.ctypes.data for x in (self._arena.state, self._frame, executable.table)]

        # Values that Python owns, kept alive here while the frame points at them.
        self._constants = {x: self._place(x, value) for x, value in executable.constants.items()}
        self._bound: dict[Node, Any] = {}
        self._computed: dict[Node, Any] = {}

        self._kept = [node for node in executable.outputs if node.op != "accumulate"]
        self._summed = [node for node in executable.outputs if node.op == "accumulate"]
        self._totals: dict[Node, NDArray[Any]] = {}
        self._small_totals = self._pack_small_totals()
        for node, total in zip(self._summed, totals, strict=False):
            self._total(node, len(total))[:] = total

        # A long program needs longer tiles, to repay what each step costs to start.
        wanted = max(_TILE_BYTES, _TILE_BYTES_A_STEP * len(executable.steps))
        self._tile_bytes = min(wanted, options.memory_limit // 4)
        self._rows = _FIRST_ROWS

    def tile_rows(self, available: int) -> int:
        return min(available, self._rows)

    def feed(self, bindings: Bindings, rows: int) -> list[Any]:
        saved = self._small_totals.copy()
        try:
            self._arena.reset()
            for node in self._executable.bound:
                self._bound[node] = self._place(node, bindings[node.params[-1]])
            self._execute()
            self._adapt(rows)
            return [self._read(node) for node in self._kept]
        except BaseException as error:
            self._small_totals[:] = saved
            if isinstance(error, TooLargeError):
                self._rows = max(1, rows // 2)
            raise
        finally:
            self._bound.clear()
            self._computed.clear()

    def totals(self) -> list[NDArray[Any]]:
        return [self._totals[node].copy() for node in self._summed]

    def _adapt(self, rows: int) -> None:
        fitting = rows * self._tile_bytes // max(self._arena.used, 1)
        # Blocks have a least size, so a short tile overstates what each row needs.
        if 2 * rows >= self._rows or self._arena.used > self._tile_bytes:
            self._rows = max(1, min(fitting, _MAX_GROWTH * self._rows, _MAX_ROWS))

    def _execute(self) -> None:
        executable, state = self._executable, self._arena.state
        while True:
            status = executable.drive(*self._pointers)
            position = int(state[frame.POSITION])
            if position == executable.end:
                return
            step = executable.steps[position]
            if status == Status.CHECK_FAILED:
                raise CheckFailedError
            if status == Status.ARENA_FULL:
                self._arena.grow(step.nodes[-1].source)
                continue
            if status == Status.WRONG_LENGTH:
                self._settle_length(step)
            else:
                self._run_on_host(step, position)
            state[frame.POSITION] += executable.table[position + 1]

    def _settle_length(self, step: Step) -> None:
        (node,) = step.nodes
        length = self._length(step)
        if node.op == "accumulate":
            self._total(node, length)
            return
        name = f"{node.op} {node.params[-1]!r}" if node in self._bound else node.op
        raise ValueError(
            f"{name} has {len(self._read(node))} items where its counts promise {length}\n"
            "The data is damaged, or its columns do not belong together."
        )

    def _run_on_host(self, step: Step, position: int) -> None:
        (node,) = step.nodes
        for old in list(self._computed):
            if self._executable.expiry.get(old, position + 1) <= position:
                del self._computed[old]
        args, length = [self._read(read) for read in step.reads], self._length(step)
        if node.op in ("accumulate", "bincount"):
            count = args.pop()
            args = [np.broadcast_to(arg, count) for arg in args]
        if node.op == "accumulate":
            NUMPY.add_at(self._total(node, length), *args)
            return
        if length is not None:
            self._arena.admit(int(length) * node.dtype.itemsize, node.source)
        value = evaluate_node(NUMPY, node, args, length)
        self._computed[node] = value if node.op == "call" else self._place(node, value)

    def _length(self, step: Step) -> Any:
        return None if step.length is None else self._read(step.length)

    def _place(self, node: Node, value: Any) -> NDArray[Any]:
        """Point a node's slot at a value, and return the array that must outlive that."""
        array = np.asarray(value, order="C")
        if array.dtype != node.dtype or array.ndim != (node.length is not None):
            raise TypeError(
                f"{node} was given {array.dtype} of shape {array.shape}\n"
                "Every partition must have the type that the program was traced with."
            )
        if not array.flags.aligned:
            array = array.copy()
        slot = self._frame[self._executable.slots[node]]
        slot[frame.DATA], slot[frame.LENGTH] = array.ctypes.data, array.size
        return array

    def _read(self, node: Node) -> Any:
        """Return a value that stays valid when the arena is reused."""
        for owned in (self._computed, self._bound, self._constants):
            if node in owned:
                return owned[node] if node.op == "call" else owned[node][()]
        address, length, _ = self._frame[self._executable.slots[node]].tolist()
        array = np.empty(length, node.dtype)
        ctypes.memmove(array.ctypes.data, address, array.nbytes)
        return array[0] if node.length is None else array

    def _pack_small_totals(self) -> NDArray[np.int64]:
        """Keep the small totals in one block, so that one copy can undo a tile."""
        sizes = {node: small_total_bins(node) for node in self._summed}
        block = np.zeros(sum(size or 0 for size in sizes.values()), np.int64)
        start = 0
        for node, size in sizes.items():
            if size is None:
                self._frame[self._executable.slots[node], frame.LENGTH] = -1
            else:
                self._totals[node] = self._place(node, block[start : start + size].view(node.dtype))
                start += size
        return block

    def _total(self, node: Node, bins: int) -> NDArray[Any]:
        if node not in self._totals:
            self._totals[node] = self._place(node, np.zeros(bins, node.dtype))
        if len(self._totals[node]) != bins:
            raise AssertionError("the length of an accumulate changed between tiles")
        return self._totals[node]
