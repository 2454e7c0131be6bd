"""The reference interpreter, which runs a program in NumPy one node at a time.

Passes and kernels are tested against it. It also runs small inputs, which are not worth compiling
for, and the sections that a backend leaves to the host.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from serrate.backends.base import Bindings, Run, RunOptions
from serrate.backends.cpu.nplike import NUMPY, failed_details
from serrate.backends.nplike import NumpyLike, Value
from serrate.ir.failure import CheckFailedError, TooLargeError
from serrate.ir.functions import evaluate_unguarded
from serrate.ir.node import Node
from serrate.ir.primitive import PRIMITIVES
from serrate.ir.program import Program

_TILE_ROWS = 16_384


def evaluate_node(xp: NumpyLike, node: Node, args: Sequence[Value], length: Any) -> Value:
    """Return a node's value from those of its operands. Not for inputs or parameters."""
    if node.op == "map":
        return xp.apply(node.params[0], args, node.dtype)
    return PRIMITIVES[node.op].evaluate(xp, args, node.params, length)


def interpret(
    program: Program,
    bindings: Bindings,
    memory_limit: int = 2**62,
    announce: Callable[[Node, int], None] | None = None,
) -> list[Any]:
    """Return a program's outputs in NumPy; for an ``accumulate``, its index, weights and length.

    ``announce`` is called with each buffer's node and size before the buffer is made.
    """
    last_user = {operand: node for node in program.nodes for operand in node.operands}
    for output in program.outputs:
        last_user.pop(output, None)
    values: dict[Node, Any] = {}
    sizes: dict[Node, int] = {}
    live = 0
    users_warnings = np.geterr()
    with np.errstate(all="ignore"):
        for node in program.nodes:
            op, args = node.op, [*map(values.__getitem__, node.args)]
            length = None if node.length is None else values[node.length]
            if length is not None and (op == "map" or _takes_room(node)):
                sizes[node] = size = int(length) * node.dtype.itemsize
                live += size
                if live > memory_limit:
                    raise TooLargeError(live, memory_limit, node.source)
                if announce:
                    announce(node, size)
            elif announce and length is not None and op == "concat":
                announce(node, int(length) * node.dtype.itemsize)
            if op == "map":
                values[node] = evaluate_unguarded(node.params[0], args, node.dtype)
            elif op == "call":
                with np.errstate(**users_warnings):
                    values[node] = evaluate_node(NUMPY, node, args, length)
            else:
                values[node] = _value(node, args, length, bindings)
            for operand in node.operands:
                if last_user.get(operand) is node:
                    values.pop(operand, None)
                    live -= sizes.pop(operand, 0)
    return [values[output] for output in program.outputs]


def _value(node: Node, args: Sequence[Value], length: Any, bindings: Bindings) -> Value:
    match node.op:
        case "input" | "parameter":
            return bindings[node.params[-1]]
        case "accumulate":
            return (*args, length)
        case "check":
            if not np.all(args[1]):
                details = failed_details(args[1], args[2:])
                raise CheckFailedError(node.params[0], details, node.source)
            return args[0]
    return evaluate_node(NUMPY, node, args, length)


def _takes_room(node: Node) -> bool:
    """Return whether a buffer counts against the memory limit.

    Values that the program is given do not, and nor does a concatenation of parameters, which are
    the results of earlier stages.
    """
    if node.op == "concat":
        return any(arg.op != "parameter" for arg in node.args)
    return node.op not in ("input", "parameter", "accumulate", "check", "constant", "pick")


class InterpretedRun(Run):
    """Runs tiles through `interpret`.

    Attributes:
        cost: That of the latest tile's items, by the ``item_cost`` of each primitive.
    """

    def __init__(
        self, program: Program, options: RunOptions, item_cost: Callable[[str], int] = lambda _: 1
    ) -> None:
        self._program, self._options, self._item_cost = program, options, item_cost
        self._sums: dict[int, NDArray[Any]] = {}
        self.cost = 0

    def tile_rows(self, available: int) -> int:
        return min(available, _TILE_ROWS)

    def feed(self, bindings: Bindings, rows: int) -> list[Any]:
        self.cost = 0
        values = interpret(self._program, bindings, self._options.memory_limit, self._count)
        kept = []
        for position, (output, value) in enumerate(zip(self._program.outputs, values, strict=True)):
            if output.op == "accumulate":
                index, weights, length = value
                if position not in self._sums:
                    self._sums[position] = np.zeros(length, output.dtype)
                NUMPY.add_at(self._sums[position], index, weights)
                self.cost += len(index) * self._item_cost(output.op)
            else:
                kept.append(value)
        return kept

    def _count(self, node: Node, size: int) -> None:
        self.cost += size // (node.dtype.itemsize or 1) * self._item_cost(node.op)

    def totals(self) -> list[NDArray[Any]]:
        return list(self._sums.values())
