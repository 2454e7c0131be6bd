"""All the launches of a tile, with their memory laid out and their arguments packed.

Every length has a *capacity*, so each buffer has a fixed place in one block of memory, the
*arena*. To run a tile, only the addresses of the arena and of the inputs need filling in.

The arena begins with the *board*: the status of each launch, every scalar that a kernel makes, and
the histograms. The host fetches it in one copy. Next comes the memory through which blocks share
running sums, which is zeroed together with the board. The rest holds buffers.
"""

from __future__ import annotations

import bisect
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from serrate.backends.cuda import device
from serrate.backends.cuda.kernels.kernel import BLOCK, WARP, Kind, Word
from serrate.backends.cuda.launch_plan import WORD, LaunchPlan
from serrate.backends.cuda.launches import Launch, Subject, extent_of
from serrate.backends.nplike import Buffer
from serrate.compiler.target import Extent
from serrate.ir.functions import INDEX
from serrate.ir.node import Node

_MOST_BLOCKS = 2048
"""Enough to fill any GPU. Longer loops give each block more positions."""
_ITEMS_A_THREAD = 4
"""The items that each thread should get, to repay a block's fixed work before and after them."""


class Submission:
    """A tile's work, for any tile whose lengths are within some capacities. Threads share it.

    Attributes:
        places: Where in the arena each value is, in bytes.
        size: The bytes of the arena.
        buffer_bytes: The bytes that count towards the memory limit: those of the buffers in the
            arena, and of the results that outlive it.
    """

    def __init__(
        self, plan: LaunchPlan, capacities: Mapping[Node, int], expected: Mapping[Node, int]
    ) -> None:
        self.capacities, self._plan = capacities, plan
        self.launches = [
            number
            for number, launch in enumerate(plan.launches)
            if launch.length is None or self.capacity(launch.length) > launch.above
        ]
        self._blocks = [_blocks(plan.launches[number], expected) for number in self.launches]
        self.places: dict[Subject, int] = dict(plan.board)
        self._turns, self._zeroed = [], plan.board_bytes
        for number, blocks in zip(self.launches, self._blocks, strict=True):
            self._turns.append(self._zeroed)
            if scans := plan.launches[number].kernel.scans:
                self._zeroed += WORD * (1 + 2 * scans * blocks)
        start = device.aligned(self._zeroed)
        self.size = self._place_buffers(start)
        self.buffer_bytes = self.size - start + sum(map(self.bytes_of, plan.private))
        self._packed: tuple[NDArray[np.int64], ...] | None = None

    def capacity(self, extent: Extent) -> int:
        """Return the most that a length may be."""
        return self.capacities[extent.scalar] + extent.extra

    def bytes_of(self, buffer: Subject) -> int:
        """Return the room that a buffer has."""
        return device.aligned(self.capacity(extent_of(buffer)) * buffer.dtype.itemsize)

    def _place_buffers(self, start: int) -> int:
        """Give each buffer the first gap that it fits in, and return where the last one ends."""
        end, live = start, list[tuple[int, int]]()
        for born, dead in zip(self._plan.born, self._plan.dead, strict=True):
            for buffer in born:
                size, place = self.bytes_of(buffer), start
                for low, high in live:
                    if place + size <= low:
                        break
                    place = high
                self.places[buffer], end = place, max(end, place + size)
                bisect.insort(live, (place, place + size))
            for buffer in dead:
                live.remove((self.places[buffer], self.places[buffer] + self.bytes_of(buffer)))
        return end

    def submit(
        self,
        functions: Sequence[Any],
        arena: Buffer,
        given: Sequence[int],
        outside: Mapping[Node, Buffer],
    ) -> None:
        """Queue the tile on the current stream.

        Args:
            functions: The kernel of each of the plan's launches.
            given: The word for each value in the plan's ``given``.
            outside: The outputs that are not in the arena.
        """
        if self._packed is None:
            self._packed = self._pack()
        fixed, is_address, given_at, given_numbers = self._packed
        words = fixed + is_address * arena.data.ptr
        words[given_at] = np.array(given, INDEX)[given_numbers]
        device.clear(arena, 0, self._zeroed)
        start = 0
        for number, blocks in zip(self.launches, self._blocks, strict=True):
            for sums in self._plan.cleared[number]:
                if sums in outside:
                    device.clear(outside[sums], 0, outside[sums].nbytes)
                else:
                    device.clear(arena, self.places[sums], self.bytes_of(sums))
            count = len(self._plan.launches[number].kernel.words)
            # CuPy passes an array of one item by value.
            parameter = words[start : start + count].view(f"V{WORD * count}")
            functions[number]((blocks,), (BLOCK,), (parameter,))
            start += count

    def _pack(self) -> tuple[NDArray[np.int64], ...]:
        """Return the words of all the launches, and which of them each tile must fill in."""
        fixed: list[int] = []
        is_address: list[bool] = []
        given_at, given_numbers = [], []
        for turn, number in enumerate(self.launches):
            launch = self._plan.launches[number]
            for word in launch.kernel.words:
                if (source := self._plan.given_for(launch, word)) is not None:
                    given_at.append(len(fixed))
                    given_numbers.append(source)
                fixed.append(0 if source is not None else self._word(turn, launch, word))
                is_address.append(word.kind in (Kind.ADDRESS, Kind.STATUS, Kind.TURNS))
        return tuple(np.array(x, INDEX) for x in (fixed, is_address, given_at, given_numbers))

    def _word(self, turn: int, launch: Launch, word: Word) -> int:
        match word.kind:
            case Kind.STATUS:
                return WORD * (1 + turn)
            case Kind.TURNS:
                return self._turns[turn]
            case Kind.NUMBER:
                return word.argument
        subject = launch.arguments[word.argument]
        if word.kind is Kind.ADDRESS:
            return self.places[subject]
        assert isinstance(subject, Node)
        if word.kind is Kind.VALUE:
            return bits_of(subject.params[0].value)
        return self.capacity(Extent(subject) if subject.length is None else extent_of(subject))


def bits_of(scalar: Any) -> int:
    """Return the word that passes a NumPy scalar."""
    return int.from_bytes(scalar.tobytes(), "little", signed=True)


def _blocks(launch: Launch, expected: Mapping[Node, int]) -> int:
    """Return how many blocks to launch. Any number is correct, so likely lengths decide it."""
    if launch.length is None:
        return 1
    positions = expected[launch.length.scalar]
    blocks = positions // (BLOCK * _ITEMS_A_THREAD)
    if launch.inner:
        # Up to a warp for each list, if the lists have items enough.
        items = max(expected[each.scalar] for each in launch.inner)
        by_items = min(positions // (BLOCK // WARP), items // (BLOCK * _ITEMS_A_THREAD))
        blocks = max(positions // BLOCK, by_items)
    return min(blocks + 1, _MOST_BLOCKS)
