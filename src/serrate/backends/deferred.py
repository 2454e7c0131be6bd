"""The nplike of *deferred* arrays, which are traced like lazy ones but have values on demand.

Code such as ``if ak.any(mask)`` needs a value, so it cannot be traced once for a whole dataset. A
batch run then calls it for each partition, on arrays of this nplike. To the user they are eager.
But their operations are only recorded, and run as fused kernels when a value is asked for.

Each partition has an nplike of its own, so arrays from two of them cannot be mixed by mistake.
`serrate.execution.deferred` computes the values.
"""

from __future__ import annotations

import abc
import weakref
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from serrate.backends.nplike import Buffer, Combine, Scalar
from serrate.backends.tracer import TypeTracer, as_node
from serrate.ir import build
from serrate.ir.functions import INDEX, DType
from serrate.ir.node import Node

Supplier: TypeAlias = Callable[[Sequence[Any]], Mapping[Any, NDArray[Any]]]
"""Given some keys, returns their buffers. It is called when they are first needed."""

_LONGEST_TABLE = 1024
"""A longer NumPy array is taken for data, and kept out of programs so that they can be reused."""


@dataclass(frozen=True)
class Supplied:
    """The key of an input node: who has its buffer, and by what name."""

    supplier: Supplier
    key: Hashable


class Deferred(TypeTracer):
    """Buffers and scalars are nodes, which belong to one partition.

    Attributes:
        computed: The value of each node that has one, for as long as the node is in use.
    """

    name = "numpy"

    def __init__(self) -> None:
        self.computed: weakref.WeakKeyDictionary[Node, Any] = weakref.WeakKeyDictionary()
        self._lengths: weakref.WeakValueDictionary[int, Node] = weakref.WeakValueDictionary()

    @abc.abstractmethod
    def values(self, nodes: Sequence[Node]) -> list[Any]:
        """Return the NumPy values of some nodes. They are shared, and must not be changed."""

    def supplied(self, supplier: Supplier, key: Hashable, dtype: DType, length: Scalar) -> Node:
        """Return a buffer that a supplier will be asked for, if it is ever needed."""
        return build.node("input", (), (None, Supplied(supplier, key)), dtype, as_node(length))

    def count(self, length: Scalar) -> int:
        """Return the value of a length."""
        node = as_node(length)
        count = int(self.values([node])[0])
        if count > 1:
            self._lengths.setdefault(count, node)
        return count

    def length_of(self, count: int) -> Node:
        """Return the length for a NumPy array of so many items.

        After ``np.ones(len(events))`` that is the events' own, so the two combine with no check.
        """
        if (length := self._lengths.get(count)) is not None:
            return length
        return build.integer(count) if count <= _LONGEST_TABLE else self.new_length(count)

    def new_length(self, count: int) -> Node:
        """Return a length whose value is known now, but is no part of any program."""
        length = self.holding(INDEX.type(count), None)
        self.count(length)
        return length

    def constant(self, table: NDArray[Any]) -> Buffer:
        length = self.length_of(len(table))
        if length.op == "constant":
            return super().constant(table)
        return self.holding(np.array(table), length)

    def holding(self, value: Any, length: Node | None) -> Node:
        """Return an input whose value is a NumPy scalar or array, which is not copied."""
        node = build.node("input", (), (None, object()), value.dtype, length)
        self.computed[node] = value
        return node

    # One partition needs no collectives. They are recorded all the same, since they show how a
    # result merges with those of other partitions: see `serrate.batch.merge_rules`.

    def accumulate(self, index: Buffer, weights: Buffer, length: Scalar) -> Buffer:
        return self.primitive("accumulate", index, weights, length=length)

    def fold(self, buffers: Sequence[Buffer], combine: Combine | None = None) -> Sequence[Buffer]:
        return buffers if combine is None else self._fold(buffers, combine)

    def total(self, count: Scalar) -> Scalar:
        if self.known(count) is not None:
            return count
        return self.item(self.accumulate(self.zeros(1), self.full(1, count), 1), 0)

    def is_reduced(self, nodes: Sequence[Node]) -> bool:
        """Return whether some nodes depend on the rows, but only through collectives."""
        pending, seen, is_reduced = list(nodes), set(nodes), False
        while pending:
            node = pending.pop()
            if node.op == "input":
                return False
            if node.op in ("accumulate", "fold"):
                is_reduced = True
            else:
                pending += [x for x in node.operands if x not in seen]
                seen.update(node.operands)
        return is_reduced
