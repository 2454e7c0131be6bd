"""The memory from which a run's kernels allocate their buffers.

Native code does the allocating (see `serrate.backends.cpu.llvm.driver`), and returns to Python only
when it needs more room.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from serrate.backends.cpu.llvm import frame
from serrate.backends.host_memory import pooled
from serrate.ir.failure import TooLargeError
from serrate.ir.source_line import SourceLine

_ALIGNMENT = 64
_FIRST_BYTES = 1 << 20


class Arena:
    """One or more slabs of memory, and the state that native code allocates them with.

    A buffer in use cannot move, so the arena grows by adding a slab. Between tiles, several slabs
    are replaced by one larger one.
    """

    def __init__(self) -> None:
        self.state = np.zeros(frame.STATE_WORDS, np.int64)
        self.limit = 0
        self._slabs: list[NDArray[np.uint8]] = []
        self._newest = (0, 0)

    @property
    def used(self) -> int:
        """The bytes that this tile has needed so far."""
        return int(self.state[frame.USED])

    def reset(self, limit: int) -> None:
        """Free every buffer, for a new tile that may take ``limit`` bytes."""
        self.limit = limit
        if len(self._slabs) > 1:
            size = min(self.used * 3 // 2, self.limit)
            self._slabs.clear()
            self._add_slab(size)
        self.state.fill(0)
        self.state[frame.TOP], self.state[frame.END] = self._newest

    def grow(self, source: SourceLine | None) -> None:
        """Make room for the block that a kernel wanted."""
        wanted = int(self.state[frame.WANTED])
        self.admit(wanted, source)
        self._add_slab(min(max(wanted, self.used, _FIRST_BYTES), self.limit - self.used))
        self.state[frame.TOP], self.state[frame.END] = self._newest

    def admit(self, size: int, source: SourceLine | None) -> None:
        """Raise `TooLargeError` if ``size`` more bytes would exceed the limit."""
        if self.used + size > self.limit:
            raise TooLargeError(self.used + size, self.limit, source)

    def _add_slab(self, size: int) -> None:
        slab = pooled(size + _ALIGNMENT, np.uint8)
        self._slabs.append(slab)
        start = slab.ctypes.data + -slab.ctypes.data % _ALIGNMENT
        self._newest = (start, start + size)
