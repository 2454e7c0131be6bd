"""The memory that a run's kernels carve their buffers from."""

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
    """Blocks never move, so the arena grows by adding a chunk; between tiles it becomes one."""

    def __init__(self, limit: int) -> None:
        self.state = np.zeros(frame.STATE_WORDS, np.int64)
        self._limit = limit
        self._chunks: list[NDArray[np.uint8]] = []
        self._newest = (0, 0)

    @property
    def used(self) -> int:
        """The bytes that this tile has needed so far."""
        return int(self.state[frame.USED])

    def reset(self) -> None:
        """Free every buffer, for a new tile."""
        if len(self._chunks) > 1:
            size = min(self.used * 3 // 2, self._limit)
            self._chunks.clear()
            self._add_chunk(size)
        self.state.fill(0)
        self.state[frame.TOP], self.state[frame.END] = self._newest

    def grow(self, source: SourceLine | None) -> None:
        """Make room for the block that a kernel wanted."""
        wanted = int(self.state[frame.WANTED])
        self.admit(wanted, source)
        self._add_chunk(min(max(wanted, self.used, _FIRST_BYTES), self._limit - self.used))
        self.state[frame.TOP], self.state[frame.END] = self._newest

    def admit(self, size: int, source: SourceLine | None) -> None:
        """Raise if so many more bytes would pass the limit."""
        if self.used + size > self._limit:
            raise TooLargeError(self.used + size, self._limit, source)

    def _add_chunk(self, size: int) -> None:
        chunk = pooled(size + _ALIGNMENT, np.uint8)
        self._chunks.append(chunk)
        start = chunk.ctypes.data + -chunk.ctypes.data % _ALIGNMENT
        self._newest = (start, start + size)
