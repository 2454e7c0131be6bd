"""The loop IR: a description of one fused loop, which the CPU and CUDA backends both render.

A loop's body is a list of instructions, which runs once for each position up to the loop's length.
Buffers and scalars come in as numbered *arguments*: first those that it writes, then those that it
reads. So programs that differ only in their scalars share one compiled loop. ``y = x * s`` is::

    0  load    detail=1                          argument 1 is x
    1  scalar  detail=2                          argument 2 is s
    2  map     detail="multiply", operands=(0, 1)
    3  store   detail=0, operands=(2,)           argument 0 is y

In the tables, ``i`` is the position and ``a`` is the argument that ``detail`` names.

These operations give a value:

=========== ==================== =============================================================
Operation   Operands             Value
=========== ==================== =============================================================
position                         ``i``
literal                          The integer ``detail``
scalar                           ``a``, a scalar
length                           The `Length` in ``detail``
load                             ``a[i]``
load_next                        ``a[i + 1]``, where ``a`` is one item longer than the loop
inside      index, length        Whether ``0 <= index < length``
gather      index, inside, fill  ``a[index]`` if it is inside, else ``fill``
map         its operands         The function of `serrate.ir.functions` that ``detail`` names
segment     item, length         The list that holds an item; ``a`` has ``length`` offsets
search      value, length        Where a value goes in a sorted table; ``detail`` is a `Search`
lists       start, stop, length  Nothing; runs the inner loop ``detail`` over one list's items
list                             In an inner loop, the outer loop's position
reduced     lists                The result of that inner loop's reducer number ``detail``
=========== ==================== =============================================================

*Sinks* are where values end. All but ``store`` combine what many positions give them:

=========== ==================== =============================================================
Sink        Operands             Effect
=========== ==================== =============================================================
store       value                Sets ``a[i]``
require     condition            Fails the loop if the condition is false at any position
total       value                Sets the scalar ``a`` to the sum of the integers
running_sum length, value        Sets ``a`` to zero and then the running sums of the integers
emit        condition            Lists the positions where it holds; ``detail`` is an `Emit`
bin         index, inside,       Adds the weight to a bin, if that is inside; ``detail`` is a
            weight               `Bins`
=========== ==================== =============================================================
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from serrate.ir.functions import DType

_VARYING = frozenset({"position", "load", "load_next", "list"})


class Instruction(NamedTuple):
    """One operation. ``operands`` are the places of earlier instructions in the same body."""

    op: str
    dtype: DType
    operands: tuple[int, ...] = ()
    detail: Any = None


class Length(NamedTuple):
    """A number of items: the scalar ``argument``, or zero if that is negative, plus ``extra``."""

    argument: int
    extra: int = 0


class Search(NamedTuple):
    """The argument that is a sorted table, and the side on which equal values go."""

    argument: int
    side: str


class Emit(NamedTuple):
    """The argument that gets the positions, and the one that holds the conditions."""

    argument: int
    mask: int


class Bins(NamedTuple):
    """The argument that holds a histogram's sums.

    If ``private`` is not zero, the kernel may fill a copy with room for that many bins in fast
    memory.
    """

    argument: int
    private: int = 0


class InnerLoop(NamedTuple):
    """A body that runs for each item of a list, and the reducers that take its values."""

    body: tuple[Instruction, ...]
    reducers: tuple[tuple[str, int], ...]


class Loop(NamedTuple):
    """A kernel. One with no ``length`` runs once, at position zero, and stores scalars."""

    body: tuple[Instruction, ...]
    length: Length | None


def varying(body: Sequence[Instruction]) -> set[int]:
    """Return the places of the values that may differ from one position to the next."""
    found: set[int] = set()
    for place, instruction in enumerate(body):
        if instruction.op in _VARYING or not found.isdisjoint(instruction.operands):
            found.add(place)
    return found
