"""The loop IR: code that runs once for each position of one length.

A loop names no node and holds no user's value, so programs that differ in their scalars share it.
Its *arguments* are numbered: first what it writes, then what it reads. In the tables, ``i`` is the
position and ``a`` is the argument that ``detail`` names.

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
segment     item, length         The list that holds an item, where ``a`` is so many offsets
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
    """A number of items: a scalar argument, or zero if that is negative, and some more."""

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
    """The argument that holds some sums, and their number if a private copy may be kept."""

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
