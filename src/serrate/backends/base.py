"""The interface that a backend implements.

A `Backend` supplies an nplike for eager arrays, moves buffers to and from the host, and starts a
`Run` of a program, to which a task feeds one tile at a time. A backend that compiles need not write
its own `Run`: see `serrate.backends.driver`.
"""

from __future__ import annotations

import abc
from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from numpy.typing import NDArray

from serrate.backends.nplike import Buffer, NumpyLike
from serrate.ir.program import Program

Bindings: TypeAlias = Mapping[Hashable, Any]
"""Host arrays and NumPy scalars for a program's inputs and parameters, by each node's key."""


@dataclass(frozen=True)
class RunOptions:
    """How a program is to be run.

    Attributes:
        compile: ``"always"``, ``"never"``, or ``"auto"`` to interpret small inputs.
        memory_limit: The most bytes that one tile's intermediate buffers may take.
        least_rows: How many rows are known to be coming, over all tiles.
        later_runs: How many more runs of about as many rows this process can expect.
        host_memory_limit: The same limit, for work that a backend with memory of its own leaves
            to the host.
        may_split: Whether the caller halves a tile of several rows that is refused as too large.
        has_host_work: Whether each tile also goes through Python, as for a user's function.
    """

    compile: str = "auto"
    memory_limit: int = 2**62
    least_rows: int = 0
    host_memory_limit: int = 2**62
    may_split: bool = False
    has_host_work: bool = False
    later_runs: int = 0

    @property
    def likely_rows(self) -> int:
        """How many rows this run and the later ones are likely to have."""
        return self.least_rows * (1 + self.later_runs)


class Run(abc.ABC):
    """The running of one program over the tiles of one task. It belongs to one thread.

    The program has no collectives, except that some outputs may be ``accumulate`` nodes. Those
    are summed over all tiles, in order; every other output is returned tile by tile.

    Attributes:
        compile_seconds: The time that this run has spent on compiling.
    """

    compile_seconds = 0.0

    @abc.abstractmethod
    def tile_rows(self, available: int) -> int:
        """Return how many of the rows at hand the next tile should hold.

        On the host, the answer depends on the program and the tiles so far, never on the machine.
        """

    @abc.abstractmethod
    def feed(self, bindings: Bindings, rows: int) -> list[Any]:
        """Run one tile, and return its outputs other than ``accumulate``, as host values to keep.

        Raises:
            CheckFailedError: If a check fails.
            TooLargeError: If the tile does not fit. The totals are then as they were.
        """

    @abc.abstractmethod
    def totals(self) -> list[NDArray[Any]]:
        """End the run, after at least one tile, and return the ``accumulate`` outputs."""


class Backend(abc.ABC):
    """A place where arrays live and programs run.

    Making one takes no arguments, and must work where its library is missing: `problem` says so.
    A process has one of each, which its threads share.
    """

    name: str
    nplike: NumpyLike
    reads_ahead = False
    """Whether a task reads its next chunk, in a second thread, while this one is computed."""

    def problem(self) -> str | None:
        """Return why this backend cannot run here, or None if it can.

        The cause is on the first line and the remedy on the last. Every task asks, so remember
        an answer that is slow to find.
        """
        return None

    def hardware_present(self) -> bool:
        """Return whether this machine has the backend's device, usable or not.

        ``auto`` warns about a `problem` only if so.
        """
        return True

    def device(self) -> str:
        """Return the name of the device that this thread would use, given no `problem`."""
        return "cpu"

    @abc.abstractmethod
    def start(self, program: Program, options: RunOptions) -> Run:
        """Begin a run. What can be prepared once for a program is cached between runs."""

    @abc.abstractmethod
    def to_host(self, buffer: Buffer) -> NDArray[Any]:
        """Return a buffer as a NumPy array."""

    def from_host(self, array: NDArray[Any]) -> Buffer:
        """Return a one-dimensional NumPy array as a buffer."""
        return self.nplike.constant(array)

    def from_array(self, array: Any) -> Buffer:
        """Return an array of the backend's own library as a buffer, in C order, copied at need."""
        return array.reshape(-1)

    def to_array(self, buffer: Buffer, shape: tuple[int, ...]) -> Any:
        """Return a buffer as an array of the backend's own library, without a copy."""
        return buffer.reshape(shape)

    def __repr__(self) -> str:
        return f"<{self.name} backend>"


class Gain(NamedTuple):
    """What running a program on a device is estimated to change, in seconds of one thread.

    Attributes:
        saved: The time that a row would have taken on the CPU.
        spent: The time that a row takes, for copies and for its share of the device.
        per_task: What a task spends, however few its rows.
    """

    saved: float
    spent: float
    per_task: float


class Kept(abc.ABC):
    """Buffers that a backend holds for later stages. It may move them to the host at any time.

    Attributes:
        device: The number of the device that has them now, or None for the host.
    """

    device: int | None

    @abc.abstractmethod
    def buffers(self, keys: Iterable[Any]) -> dict[Any, Buffer]:
        """Return the buffers that it has for these keys, without moving them."""

    @abc.abstractmethod
    def on_host(self, keys: Iterable[Any]) -> dict[Any, NDArray[Any]]:
        """Return the buffers that it has for these keys, as NumPy arrays."""


class DeviceBackend(Backend):
    """A backend with memory of its own, for which a tile has a high fixed cost.

    Its runs are fed long tiles, whose buffers may be `Pieces` of several chunks, or its own arrays.

    Attributes:
        tile_bytes: The most that a tile's inputs should take, if they come from the host.
    """

    tile_bytes: int

    @abc.abstractmethod
    def chosen_device(self) -> int | None:
        """Return the device that the user made current in this thread; None for the default."""

    @abc.abstractmethod
    def using(self, number: int) -> AbstractContextManager[Any]:
        """Return a block in which a device is current in this thread."""

    @abc.abstractmethod
    def memory(self) -> int:
        """Return the bytes that the current device has."""

    @abc.abstractmethod
    def gain(
        self, program: Program, samples: Sequence[Bindings], rows: int, limit: int, threads: int
    ) -> Gain | None:
        """Estimate the gain from running a program here for ``threads`` threads.

        Each of the ``samples`` is a tile of ``rows`` rows. Return None if they cannot be run, for
        instance within ``limit`` bytes.
        """

    @abc.abstractmethod
    def setup_seconds(self, program: Program, threads: int) -> float:
        """Estimate the time that the threads would yet spend on starting up and compiling."""

    @abc.abstractmethod
    def passed_over(self, program: Program, rows: int) -> int:
        """Record that ``rows`` ran elsewhere to avoid the setup time, and return the total."""

    @abc.abstractmethod
    def keep(self, arrays: Mapping[Any, NDArray[Any]]) -> Kept:
        """Put some buffers on the current device, if there is room."""
