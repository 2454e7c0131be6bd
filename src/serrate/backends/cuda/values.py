"""One tile's values, each on the host, on the device, or on both, and moved only on demand."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from serrate.backends.base import Bindings
from serrate.backends.cuda import device
from serrate.backends.cuda.executable import FAILED, Executable
from serrate.backends.nplike import Buffer, Value
from serrate.ir.failure import CheckFailedError, TooLargeError
from serrate.ir.functions import INDEX
from serrate.ir.node import Node
from serrate.ir.source_line import SourceLine


class Values:
    """Scalars that kernels make wait on the board until some step needs one on the host.

    Attributes:
        host: NumPy arrays and scalars.
    """

    def __init__(self, executable: Executable, bindings: Bindings, memory_limit: int) -> None:
        self._words, self._limit = executable.words, memory_limit
        self.host: dict[Node, Any] = dict(executable.constants)
        self._buffers: dict[Node, Buffer] = {}
        self._board: Buffer = None
        self._unfetched: list[Node] = []
        self._flag_is_stale = False
        self._held = 0
        self._last_request: tuple[int, int, SourceLine | None] = (0, 0, None)
        self._claims: dict[Node, list[tuple[Node, int]]] = {}
        for step in executable.bound:
            (node,) = step.nodes
            self.host[node] = _bound_value(node, bindings)
            if step.length is not None:
                self._claims.setdefault(step.length, []).append((node, len(self.host[node])))
        self._confirm([length for length in self._claims if length in self.host])
        # An input's size tells its length without a wait. The real one is compared when it comes.
        self.host |= {length: INDEX.type(claims[0][1]) for length, claims in self._claims.items()}

    def length(self, node: Node) -> int:
        """Return a length, which after a failed check may have been negative."""
        return max(int(self.on_host(node)), 0)

    def on_host(self, node: Node) -> Any:
        """Return a value in NumPy."""
        if node not in self.host and node.length is None:
            self.fetch()
        elif node not in self.host:
            self.host[node] = device.download(self._buffers[node])
        return self.host[node]

    def argument(self, node: Node) -> Value:
        """Return a value as a kernel takes it."""
        if node.length is None:
            return self.host[node] if node in self.host else self._slot(node)
        if node not in self._buffers:
            self.admit(node, self.host[node].nbytes)
            self._keep(node, device.upload(self.host[node]))
        return self._buffers[node]

    def put(self, node: Node, value: Any) -> None:
        """Record what the host has computed."""
        self.host[node] = value
        self._confirm([node])

    def output(self, node: Node, length: int, zeroed: bool = False) -> Value:
        """Return the place where a kernel is to put a node's value."""
        if node.length is None:
            self._unfetched.append(node)
            return self._word(self._words[node])
        self.admit(node, length * node.dtype.itemsize)
        return self._keep(node, (device.zeros if zeroed else device.empty)(length, node.dtype))

    def flag(self) -> Buffer:
        """Return the word that a kernel is to set if a check fails."""
        self._flag_is_stale = True
        return self._word(FAILED)

    def admit(self, node: Node, size: int) -> None:
        """Raise `TooLargeError` unless the tile may take some more bytes."""
        self._last_request = self._held + size, self._held, node.source
        if self._held + size > self._limit:
            raise TooLargeError(self._held + size, self._limit, node.source)

    def too_large(self, error: MemoryError) -> TooLargeError:
        """Return the error for a refused allocation: CuPy's, RMM's, or one past the limit."""
        return error if isinstance(error, TooLargeError) else TooLargeError(*self._last_request)

    def free(self, nodes: Iterable[Node]) -> None:
        """Drop buffers. CuPy reuses their memory on this stream only, so queued work is safe."""
        for node in nodes:
            if node in self._buffers:
                self._held -= self._buffers.pop(node).nbytes
            if node.length is not None:
                self.host.pop(node, None)

    def clear(self) -> None:
        """Drop all buffers, which a traceback would otherwise keep."""
        self.free(list(self._buffers))

    def fetch(self) -> None:
        """Bring over every scalar made so far, in one wait, and raise if a check has failed."""
        if not (self._unfetched or self._flag_is_stale):
            return
        board = device.download(self._board)
        fetched, self._unfetched, self._flag_is_stale = self._unfetched, [], False
        for node in fetched:
            self.host[node] = board[self._words[node] :].view(node.dtype)[0]
        self._confirm(fetched)
        if board[FAILED]:
            raise CheckFailedError

    def _keep(self, node: Node, buffer: Buffer) -> Buffer:
        self._buffers[node] = buffer
        self._held += buffer.nbytes
        return buffer

    def _slot(self, node: Node) -> device.Slot:
        return device.Slot(self._word(self._words[node]))

    def _word(self, word: int) -> Buffer:
        if self._board is None:
            self._board = device.zeros(len(self._words) + 1, INDEX)
        return self._board[word : word + 1]

    def _confirm(self, scalars: Iterable[Node]) -> None:
        for length in scalars:
            for node, size in self._claims.get(length, ()):
                if size != self.host[length]:
                    raise ValueError(
                        f"{node.op} {node.params[-1]!r} has {size} items where its counts promise "
                        f"{self.host[length]}\n"
                        "The data is damaged, or its columns do not belong together."
                    )


def _bound_value(node: Node, bindings: Bindings) -> Any:
    value = np.asarray(bindings[node.params[-1]])
    if value.dtype != node.dtype or value.ndim != (node.length is not None):
        raise TypeError(
            f"{node} was given {value.dtype} of shape {value.shape}\n"
            "Every partition must have the type that the program was traced with."
        )
    return value[()]
