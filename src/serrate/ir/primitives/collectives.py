"""The collectives: primitives whose value depends on other partitions than the current one.

No backend runs ``fold`` or ``before``. The planner cuts a program into stages at the collectives,
and carries their values from one stage to the next.
"""

from __future__ import annotations

from serrate.ir.primitive import Argument, Primitive, Rank
from serrate.ir.primitives.segments import Bincount


class Accumulate(Bincount):
    """A bincount over all partitions."""

    name = "accumulate"
    is_collective = True


class Fold(Primitive):
    """Every partition's buffers, joined, and passed through a program or a `Drain` if it has one.

    Only a pick can use them.
    """

    name = "fold"
    arguments = (Argument("buffers", repeats=True),)
    parameters = ("combine",)
    rank = Rank.SCALAR
    is_collective = True


class Before(Primitive):
    """The sum of a scalar over all earlier partitions."""

    name = "before"
    arguments = (Argument("count", Rank.SCALAR),)
    rank = Rank.SCALAR
    is_collective = True
