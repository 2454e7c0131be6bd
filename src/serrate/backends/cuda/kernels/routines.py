"""The launches for each primitive that the loop IR cannot express. routines.cuh has their code."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

from serrate.backends.cuda.kernels.kernel import type_of
from serrate.ir.functions import INDEX, DType
from serrate.ir.node import Node

_FIRST_WAYS, _LATER_WAYS = 64, 8
_LONGEST_SORT = 1 << 40


class Scratch(NamedTuple):
    """Memory for a routine to work in. A buffer is uninitialised, and a scalar starts at 0."""

    owner: Node
    number: int
    length: Node | None
    dtype: DType = INDEX


class Call(NamedTuple):
    """One launch of a function in routines.cuh.

    Attributes:
        arguments: Each buffer is passed as a ``Buffer``, a scalar as a pointer, an int as it is.
        over: The buffer that has an item for each thread.
        above: The launch is needed only if that buffer may be longer than this.
    """

    function: str
    arguments: tuple[Node | Scratch | int, ...]
    over: Node
    above: int = -1


def _scatter(node: Node, base: Node, index: Node, values: Node) -> Iterator[Call]:
    item = type_of(node.dtype)
    yield Call(f"copy<{item}>", (node, base), node)
    yield Call(f"scatter<{item}>", (node, index, values), index)


def _argsort(node: Node, values: Node, offsets: Node) -> Iterator[Call]:
    function = f"merge_runs<{type_of(values.dtype)}, {int(bool(node.params[0]))}>"
    runs, merged = Scratch(node, 0, node.length), Scratch(node, 1, node.length)
    longest, width, ways = Scratch(node, 2, None), 1, _FIRST_WAYS
    while width < _LONGEST_SORT:
        arguments = (node, values, offsets, runs, merged, longest, width, ways)
        yield Call(function, arguments, node, width if width > 1 else -1)
        runs, merged, width, ways = merged, runs, width * ways, _LATER_WAYS


ROUTINES: dict[str, Callable[..., Iterator[Call]]] = {"scatter": _scatter, "argsort": _argsort}
"""By primitive. Each takes the node, and then the values that hold its arguments."""
