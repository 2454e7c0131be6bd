"""Running a pure function of eager layouts on the host, as one opaque call."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from numpy.typing import NDArray

from serrate.algorithms.broadcast.descend import Present
from serrate.backends.cpu.nplike import NUMPY
from serrate.backends.nplike import MISSING, Buffer, NumpyLike, Scalar
from serrate.ir.opaque import Opaque
from serrate.layouts.buffers import BufferKey, blank, from_buffers, to_buffers
from serrate.layouts.layout import Layout
from serrate.layouts.types import Type

HostFunction: TypeAlias = Callable[..., Layout]
"""Takes NumPy layouts, and returns an item for each of the first's. Its repr identifies it."""


def call_on_host(
    name: str,
    function: HostFunction,
    result: Type,
    operands: Sequence[Layout],
    present: Present = None,
    tables: Sequence[Layout] = (),
) -> Layout:
    """Return a function's item, of type ``result``, for each item of some layouts of one length.

    The function is given the items that are present in any run of rows, and then all of each
    table, which must not be partitioned.
    """
    xp = operands[0].xp
    if present is not None:
        kept = [operand.take(xp.positions(present)) for operand in operands]
        ranks = xp.slice(xp.cumulative_sum(present), 0, operands[0].length)
        items = call_on_host(name, function, result, kept, None, tables)
        return items.take(xp.where(present, ranks, MISSING))

    layouts = [*operands, *tables]
    types = tuple(layout.type for layout in layouts)
    buffers = [
        buffer
        for layout in layouts
        for buffer in (xp.full(1, layout.length), *to_buffers(layout).values())
    ]
    dtypes = tuple(buffer.dtype for buffer in _no_items(result).values())
    token = hashlib.sha256(repr((function, types, result)).encode()).hexdigest()
    results = xp.call(Opaque(name, _OnBuffers(function, types), dtypes, "rows", token), *buffers)
    return _assembled(xp, result, operands[0].length, list(results))


@dataclass(frozen=True)
class _OnBuffers:
    """A host function, taking each layout as its length and then its buffers."""

    function: HostFunction
    types: tuple[Type, ...]

    def __call__(self, *buffers: NDArray[Any]) -> list[NDArray[Any]]:
        remaining = list(buffers)
        layouts = [_assembled(NUMPY, x, int(remaining.pop(0)[0]), remaining) for x in self.types]
        return list(to_buffers(self.function(*layouts)).values())


def _no_items(type: Type) -> dict[BufferKey, NDArray[Any]]:
    return to_buffers(blank(NUMPY, type, 0))


def _assembled(xp: NumpyLike, type: Type, length: Scalar, remaining: list[Buffer]) -> Layout:
    """Return a layout, removing its buffers from the front of a list."""
    named = {key: remaining.pop(0) for key in _no_items(type)}
    return from_buffers(xp, type, length, lambda key, _, count: xp.slice(named[key], 0, count))
