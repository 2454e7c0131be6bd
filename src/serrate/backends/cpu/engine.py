"""Running a `StepTable` on one tile after another.

Python points the frame at the tile's inputs, and makes one call into native code. That returns
early only if a check fails, the arena is full, or a buffer has the wrong length. The engine also
chooses the length of the next tile, so that its buffers stay in the CPU's cache.
"""

from __future__ import annotations

import ctypes
from typing import Any

import numpy as np
from numpy.typing import NDArray

from serrate.backends.base import Bindings, RunOptions
from serrate.backends.cpu.arena import Arena
from serrate.backends.cpu.llvm import frame
from serrate.backends.cpu.llvm.frame import Status
from serrate.backends.cpu.step_table import StepTable
from serrate.backends.driver import Engine, require_length
from serrate.backends.host_memory import pooled
from serrate.compiler.uses import unchecked
from serrate.ir.failure import CheckFailedError
from serrate.ir.node import Node

_FIRST_ROWS = 2048
_MAX_GROWTH = 8
_TILE_BYTES = 2 << 20
_TILE_BYTES_PER_CALL = 1024
_TILE_BYTES_WITH_HOST_WORK = 16 << 20
"""A model, or any other call into Python, is much faster on large batches."""
_OVER_FIXED = 4
"""A tile's rows should take this many times the memory of the work that any tile repeats."""
_MOST_OVERSHOOT = 16
"""A tile that takes this many times the memory wanted is split. Native code cannot be interrupted,
so a tile of gigabytes would hold up Ctrl-C for many seconds."""


class NativeEngine(Engine):
    """One thread's frame, arena and totals."""

    def __init__(self, code: StepTable, options: RunOptions) -> None:
        super().__init__()
        self._code, self._arena = code, Arena()
        self._frame = code.template.copy()
        # Each tile sets a few words, which a memoryview does faster than NumPy.
        self._words = self._frame.data
        own_values = self._frame[:, frame.VALUE]
        offsets = np.arange(len(own_values)) * own_values.strides[0]
        self._frame[:, frame.DATA] = own_values.ctypes.data + offsets
        self._pointers = [x.ctypes.data for x in (self._arena.state, self._frame, code.table)]

        # Values that Python owns, kept alive here while the frame points at them.
        self._constants = {x: self._place(x, value) for x, value in code.constants.items()}
        self._bound: dict[Node, Any] = {}

        self._kept = [node for node in code.outputs if node.op != "accumulate"]
        self._small_totals = self._pack_small_totals()

        # A long program needs longer tiles, to repay the fixed cost of each call to a kernel.
        least = _TILE_BYTES_WITH_HOST_WORK if options.has_host_work else _TILE_BYTES
        self._wanted_bytes = max(least, _TILE_BYTES_PER_CALL * code.size)
        self._rows, self._options = _FIRST_ROWS, options
        self._fixed = [(code.slots[node], node.dtype.itemsize) for node in code.fixed]

    def tile_rows(self, available: int) -> int:
        return min(available, self._rows)

    def run(self, bindings: Bindings, rows: int) -> list[Any]:
        saved = self._small_totals.copy()
        try:
            self._arena.reset(self._limit(rows))
            for node in self._code.bound:
                self._bound[node] = self._place(node, bindings[node.params[-1]])
            self._execute(bindings, rows)
            self._adapt(rows)
            return [self._read(node) for node in self._kept]
        except BaseException:
            self._small_totals[:] = saved
            raise
        finally:
            self._bound.clear()

    def add(self, node: Node, sums: NDArray[Any]) -> None:
        self._total(node, len(sums))[:] += sums

    def _limit(self, rows: int) -> int:
        if rows > 1 and self._options.may_split:
            return min(_MOST_OVERSHOOT * self._wanted_bytes, self._options.memory_limit)
        return self._options.memory_limit

    def _adapt(self, rows: int) -> None:
        """Choose the next tile's number of rows, from the memory that grew with this tile's."""
        fixed = sum(self._words[slot, frame.LENGTH] * width for slot, width in self._fixed)
        self._wanted_bytes = max(self._wanted_bytes, _OVER_FIXED * fixed)
        room = min(self._wanted_bytes, self._options.memory_limit // 4)
        growing = max(self._arena.used - fixed, 1)
        # Blocks have a least size, so a short tile overstates what each row needs.
        if 2 * rows >= self._rows or growing > room:
            most = min(_MAX_GROWTH * self._rows, self._code.most_rows)
            self._rows = max(1, min(rows * room // growing, most))

    def _execute(self, bindings: Bindings, rows: int) -> None:
        code, state = self._code, self._arena.state
        while (status := code.drive(*self._pointers)) != Status.FINISHED:
            if status == Status.CHECK_FAILED:
                raise CheckFailedError
            node = code.subjects[int(state[frame.POSITION])]
            if status == Status.ARENA_FULL:
                if node in code.fixed:  # A shorter tile would need it too.
                    wanted = _OVER_FIXED * int(state[frame.WANTED])
                    self._wanted_bytes = max(self._wanted_bytes, wanted)
                    self._arena.limit = self._limit(rows)
                self._arena.grow(node.source)
                continue
            length = self._read(unchecked(node.operands[-1]))
            if node.op == "accumulate":
                self._total(node, length)
            else:
                require_length(node, bindings, length)

    def _place(self, node: Node, value: Any) -> NDArray[Any]:
        """Point a node's slot at a value. The caller must keep the returned array alive."""
        array = np.asarray(value, order="C")
        if not array.flags.aligned:
            array = array.copy()
        slot, words = self._code.slots[node], self._words
        words[slot, frame.DATA], words[slot, frame.LENGTH] = array.ctypes.data, array.size
        return array

    def _read(self, node: Node) -> Any:
        """Return a value that stays valid when the arena is reused."""
        for owned in (self._bound, self._constants):
            if node in owned:
                return owned[node][()]
        address, length, _ = self._frame[self._code.slots[node]].tolist()
        array = (pooled if length > _FIRST_ROWS else np.empty)(length, node.dtype)
        ctypes.memmove(array.ctypes.data, address, array.nbytes)
        return array[0] if node.length is None else array

    def _pack_small_totals(self) -> NDArray[np.int64]:
        """Keep the small totals in one block, so that one copy can undo a tile."""
        sizes = self._code.small_totals
        block, start = np.zeros(sum(sizes.values()), np.int64), 0
        for node, size in sizes.items():
            self.totals[node] = self._place(node, block[start : start + size].view(node.dtype))
            start += size
        for node in self._code.outputs:
            if node.op == "accumulate" and node not in sizes:
                # No length is negative, so the driver will stop and ask for this one.
                self._frame[self._code.slots[node], frame.LENGTH] = -1
        return block

    def _total(self, node: Node, bins: int) -> NDArray[Any]:
        if node not in self.totals:
            self.totals[node] = self._place(node, np.zeros(bins, node.dtype))
        if len(self.totals[node]) != bins:
            raise AssertionError("the length of an accumulate changed between tiles")
        return self.totals[node]
