"""From a group of elementwise nodes of one length to a loop."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from serrate.compiler.loop import Instruction, Loop
from serrate.ir import build
from serrate.ir.functions import BOOL, INDEX, DType
from serrate.ir.node import Node

# By a known integer, these are several times cheaper.
_LITERAL_LAST = frozenset({"floor_divide", "remainder", "power"})


def elementwise_args(node: Node) -> Sequence[int]:
    """Return the positions of the arguments that a node uses at its own position only."""
    if node.op == "map":
        return [k for k, arg in enumerate(node.args) if arg.length is node.length]
    return (1,) if node.op in ("take", "item", "check") else ()


def is_free(node: Node) -> bool:
    """Return whether computing a node again costs no more than loading it would."""
    return node.op in ("arange", "full") or (node.op == "slice" and _drops_one_end(node))


def _drops_one_end(node: Node) -> bool:
    """Return whether a slice is ``values[:-1]`` or ``values[1:]``, and so needs no bounds."""
    values, start = node.args
    if build.scalar_value(start) not in (0, 1):
        return False
    longer, shorter, one = values.operands[-1], node.operands[-1], build.integer(1)
    return (build.is_map(longer, "add") and longer.args == (shorter, one)) or (
        build.is_map(shorter, "subtract") and shorter.args == (longer, one)
    )


def lower(
    nodes: Sequence[Node],
    writes: Sequence[Node],
    length: Node | None,
    unchecked: Mapping[Node, Node],
) -> tuple[Loop, tuple[Node, ...]]:
    """Return the loop that computes ``nodes`` and stores ``writes``, and the values it reads."""
    body = _Body(length, unchecked)
    for node in nodes:
        body.places[node] = body.compute(node)
    for number, node in enumerate(writes, len(body.reads)):
        body.add("store", node.dtype, (body.places[node],), number)
    return Loop(tuple(body.instructions), length is None), tuple(body.reads)


class _Body:
    def __init__(self, length: Node | None, unchecked: Mapping[Node, Node]) -> None:
        self.instructions: list[Instruction] = []
        self.reads: dict[Node, int] = {}
        self.places: dict[Node, int] = {}
        self._length, self._unchecked = length, unchecked
        self._lengths: dict[Node | None, int] = {}

    def add(self, op: str, dtype: DType, operands: tuple[int, ...] = (), detail: Any = None) -> int:
        self.instructions.append(Instruction(op, dtype, operands, detail))
        return len(self.instructions) - 1

    def compute(self, node: Node) -> int:
        args, dtype = node.args, node.dtype
        match node.op:
            case "arange":
                return self.add("position", INDEX)
            case "full":
                return self._value(args[0])
            case "check":
                return self.add("require", BOOL, (self._value(args[1]),))
            case "take":
                return self._gather(args[0], self._value(args[1]), self._value(args[2]))
            case "item":
                return self._gather(args[0], self._value(args[1]), self._literal(0, dtype))
            case "slice" if _drops_one_end(node):
                op = "load_next" if build.scalar_value(args[1]) else "load"
                return self.add(op, dtype, (), self._argument(args[0]))
            case "slice":
                terms = (self._value(args[1]), self.add("position", INDEX))
                index = self.add("map", INDEX, terms, "add")
                return self._gather(args[0], index, self._literal(0, dtype))
        (function,) = node.params
        known = build.scalar_value(args[-1])
        if function in _LITERAL_LAST and dtype.kind in "iu" and known is not None:
            operands = [self._value(args[0]), self._literal(int(known), dtype)]
        else:
            operands = [self._value(arg) for arg in args]
        return self.add("map", dtype, tuple(operands), function)

    def _literal(self, value: int, dtype: DType) -> int:
        return self.add("literal", dtype, (), value)

    def _gather(self, values: Node, index: int, fill: int) -> int:
        number = self._argument(values)
        if values.length not in self._lengths:
            self._lengths[values.length] = self.add("length", INDEX, (), number)
        return self.add("gather", values.dtype, (index, fill, self._lengths[values.length]), number)

    def _argument(self, node: Node) -> int:
        return self.reads.setdefault(self._unchecked[node], len(self.reads))

    def _value(self, node: Node) -> int:
        node = self._unchecked[node]
        if node not in self.places:
            if node.length not in (None, self._length):
                raise AssertionError(f"a loop cannot load {node}, which has another length")
            op = "scalar" if node.length is None else "load"
            self.places[node] = self.add(op, node.dtype, (), self._argument(node))
        return self.places[node]
