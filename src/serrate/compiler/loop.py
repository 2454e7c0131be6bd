"""The loop IR: straight-line code, run once for each position of one length.

A loop names no node and holds no user's value, so programs that differ in their scalars share it.
Its *arguments* are numbered: first what it reads, then what it writes. Positions are independent
of each other, and no argument that is written is also read.

=========== ============== ====================================================================
Operation   Operands       Value, where ``a`` is argument number ``detail``
=========== ============== ====================================================================
position                   ``i``
literal                    The integer ``detail``
scalar                     ``a``, a scalar
load                       ``a[i]``
load_next                  ``a[i + 1]``, where ``a`` is one item longer than the loop
length                     The number of items in ``a``, which some gather reads
gather      index, fill,   ``a[index]``, or ``fill`` unless ``0 <= index < length``. Buffers of one
            length         length share that operand, and so one test of a shared index.
map         its operands   The function of `serrate.ir.functions` that ``detail`` names
store       value          Nothing; sets ``a[i]``
require     condition      Nothing; the loop fails if the condition is false at any position
=========== ============== ====================================================================
"""

from __future__ import annotations

from typing import Any, NamedTuple

from serrate.ir.functions import DType

_ACCESSES = frozenset({"scalar", "load", "load_next", "gather", "store"})


class Instruction(NamedTuple):
    """One operation. ``operands`` are the places of earlier instructions in the body."""

    op: str
    dtype: DType
    operands: tuple[int, ...] = ()
    detail: Any = None


class Loop(NamedTuple):
    """A kernel. A ``scalar`` one runs once, at position zero, and writes scalars."""

    body: tuple[Instruction, ...]
    scalar: bool

    @property
    def argument_count(self) -> int:
        """The number of values that the loop reads or writes."""
        return len({x.detail for x in self.body if x.op in _ACCESSES})
