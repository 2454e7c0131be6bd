"""The base class of the primitives, which are the operations that a node can apply.

Each subclass in `serrate.ir.primitives` holds all that the IR knows about one primitive: its
arguments, its result's dtype and length, how to simplify it, what it costs and how to evaluate it.

A node is a *scalar*, or a *buffer* whose length is a scalar node. Indexes and lengths are int64.

Every primitive is *total*: whatever its arguments hold, it neither traps nor reads or writes out of
bounds. So a pass may run it on items that the user never selected.
"""

from __future__ import annotations

import enum
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, TypeAlias

from serrate.ir.functions import DType
from serrate.ir.node import Node

Args: TypeAlias = tuple[Node, ...]
Params: TypeAlias = tuple[Any, ...]

PRIMITIVES: dict[str, Primitive] = {}
"""Every primitive, by the name that its nodes have as their ``op``."""


class Rank(enum.Flag):
    """Whether a value is one item or many."""

    SCALAR = enum.auto()
    BUFFER = enum.auto()
    EITHER = SCALAR | BUFFER


class Argument(NamedTuple):
    """One argument of a primitive. If the last one ``repeats``, any number may be given for it."""

    name: str
    rank: Rank = Rank.BUFFER
    dtype: DType | None = None
    repeats: bool = False


class Primitive:
    """One kind of node: how it is typed, simplified, costed and evaluated.

    Defining a subclass with a ``name`` adds the primitive.

    Attributes:
        parameters: The names of the plain Python values that a node holds.
        takes_length: Whether the caller gives the result's length, as the arguments do not tell it.
        is_collective: Whether it looks at other partitions. The planner ends a stage at these.
        item_cost: The time that an item takes, where one of a vectorised addition takes 1.
    """

    name: ClassVar[str]
    arguments: ClassVar[tuple[Argument, ...]] = ()
    parameters: ClassVar[tuple[str, ...]] = ()
    rank: ClassVar[Rank] = Rank.BUFFER
    takes_length: ClassVar[bool] = False
    is_collective: ClassVar[bool] = False
    item_cost: ClassVar[float] = 4

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            PRIMITIVES[cls.name] = cls()

    # Typing

    def dtype(self, args: Args, params: Params) -> DType | None:
        """Return the result's dtype, or None if whoever makes the node declares it."""
        return None

    def length(self, args: Args) -> Node | None:
        """Return the result's length, if it follows from the arguments."""
        return None

    def faults(self, node: Node) -> Iterator[str]:
        """Yield a message for each of this primitive's own rules that a node breaks.

        The validator has already checked the number, ranks and dtypes of the arguments.
        """
        return iter(())

    # Simplifying

    def fold(self, args: Args, params: Params, dtype: DType, length: Any) -> Node | None:
        """Return a simpler node with exactly the same value, dtype and length, if there is one."""
        return None

    # Estimating

    def cost(self, node: Node) -> tuple[float, Node]:
        """Return the time for one item, and the buffer whose length is the number of items."""
        return self.item_cost, node

    def typical(self, node: Node, known: Mapping[Node, float]) -> float | None:
        """Guess an integer or boolean node's typical item from those of its operands."""
        return None

    # Evaluating

    def evaluate(self, xp: Any, args: Sequence[Any], params: Params, length: Any) -> Any:
        """Return the value on an nplike, which by default has a method of the same name."""
        return getattr(xp, self.name)(*args, *params, *[length] * self.takes_length)
