"""Translating the nodes that the scheduler has put in one loop into the loop IR.

A node that an earlier step stored is loaded. Any other is computed inside the loop, at whichever
index it is wanted: if ``x + 1`` was never stored, ``take(x + 1, j)`` becomes ``x[j[i]] + 1``. An
instruction is referred to by its *place*, which is its number in the body.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from serrate.compiler.loop import Bins, Emit, InnerLoop, Instruction, Length, Loop, Search
from serrate.compiler.target import Target
from serrate.compiler.uses import drops_one_end, is_free, totalled, unchecked
from serrate.ir import build
from serrate.ir.functions import BOOL, INDEX, DType
from serrate.ir.node import Node

_At: TypeAlias = int | None
"""Where a value is wanted: at the index that an instruction gives, or at the loop's position."""

# These are several times cheaper if their last operand, an integer, is compiled in as a literal.
_LITERAL_LAST = frozenset({"floor_divide", "remainder", "power"})


def lower(
    values: Sequence[Node],
    sinks: Sequence[Node],
    writes: Sequence[Node],
    length: Node | None,
    in_memory: Callable[[Node], bool],
    target: Target,
) -> tuple[Loop, tuple[Node, ...]]:
    """Return a loop, and the values that it reads.

    Args:
        values: Nodes to compute at each position, each after those of them that it uses.
        sinks: Nodes that combine the positions.
        writes: The values to store, and the sinks that have a result.
        in_memory: Whether an earlier step has stored a node. Any other is computed where needed.
    """
    arguments = {node: number for number, node in enumerate(writes)}
    body = _Body(arguments, in_memory, target)
    body.reduce([node for node in values if node.op == "reduce"])
    for node in values:
        place = body.value(node)
        if arguments.get(node, len(writes)) < len(writes):
            body.add("store", node.dtype, (place,), arguments[node])
    for node in sinks:
        body.sink(node)
    loop = Loop(tuple(body.instructions), None if length is None else body.measure(length))
    return loop, tuple(arguments)[len(writes) :]


class _Body:
    """The instructions of one loop, as they are built. Equal instructions are added only once."""

    def __init__(
        self,
        arguments: dict[Node, int],
        in_memory: Callable[[Node], bool],
        target: Target,
        offsets: Node | None = None,
    ) -> None:
        """Begin a loop's body or, given the ``offsets`` of its lists, an inner loop's."""
        self._arguments, self._in_memory, self._target = arguments, in_memory, target
        self._offsets = offsets
        self.instructions: dict[Instruction, int] = {}
        self._places: dict[tuple[Node, _At], int] = {}

    def add(self, op: str, dtype: DType, operands: tuple[int, ...] = (), detail: Any = None) -> int:
        """Return the place of an instruction, which is added unless the body has it."""
        instruction = Instruction(op, dtype, operands, detail)
        return self.instructions.setdefault(instruction, len(self.instructions))

    def measure(self, length: Node) -> Length:
        scalar, extra = self._target.extent(length)
        return Length(self._argument(scalar), extra)

    def value(self, node: Node, at: _At = None) -> int:
        node = unchecked(node)
        key = node, None if node.length is None else at
        if key not in self._places:
            self._places[key] = self._find(*key)
        return self._places[key]

    def reduce(self, nodes: Sequence[Node]) -> None:
        """Add an inner loop for each set of lists, shared by all that reduce those lists."""
        by_lists: dict[tuple[Node, Node], list[Node]] = {}
        for node in nodes:
            values, offsets = node.args
            by_lists.setdefault((unchecked(offsets), values.operands[-1]), []).append(node)
        for (offsets, items), together in by_lists.items():
            inner = _Body(self._arguments, self._in_memory, self._target, offsets)
            reducers = tuple((node.params[0], inner.value(node.args[0])) for node in together)
            here = self._position(None)
            after = self.add("map", INDEX, (here, self._literal(1, INDEX)), "add")
            bounds = (self._gather(offsets, here), self._gather(offsets, after))
            detail = InnerLoop(tuple(inner.instructions), reducers)
            lists = self.add("lists", INDEX, (*bounds, self._length(items)), detail)
            for number, node in enumerate(together):
                self._places[node, None] = self.add("reduced", node.dtype, (lists,), number)

    def sink(self, node: Node) -> None:
        if node.op == "check":
            self.add("require", BOOL, (self.value(node.args[1]),))
            return
        out, first = self._argument(node), self.value(totalled(node) or node.args[0])
        match node.op:
            case "item":
                self.add("total", node.dtype, (first,), out)
            case "cumulative_sum":
                self.add("running_sum", node.dtype, (self._length(node.operands[-1]), first), out)
            case "nonzero":
                self.add("emit", INDEX, (first,), Emit(out, self._argument(node.args[0])))
            case _:
                operands = (first, self._inside(first, node), self.value(node.args[1]))
                self.add("bin", node.dtype, operands, Bins(out, self._target.bins_kept(node)))

    def _find(self, node: Node, at: _At) -> int:
        if not self._in_memory(node) or (at is None and is_free(node)):
            return self._compute(node, at)
        if at is not None:
            return self._gather(node, at)
        op = "scalar" if node.length is None else "load"
        return self.add(op, node.dtype, (), self._argument(node))

    def _compute(self, node: Node, at: _At) -> int:
        args, dtype = node.args, node.dtype
        match node.op:
            case "arange":
                return self._position(at)
            case "full":
                return self.value(args[0])
            case "take":
                return self._gather(args[0], self.value(args[1], at), self.value(args[2]))
            case "item":
                return self._gather(args[0], self.value(args[1]))
            case "slice":
                return self._slice(node, at)
            case "concat":
                return self._concat(args, self._position(at))
            case "expand" if at is None and unchecked(args[0]) is self._offsets:
                return self.add("list", INDEX)
            case "expand":
                operands = (self._position(at), self._length(args[0].operands[-1]))
                return self.add("segment", INDEX, operands, self._argument(args[0]))
            case "searchsorted":
                operands = (self.value(args[1], at), self._length(args[0].operands[-1]))
                table = Search(self._argument(args[0]), node.params[0])
                return self.add("search", INDEX, operands, table)
        (function,) = node.params
        known = build.scalar_value(args[-1])
        if function in _LITERAL_LAST and dtype.kind in "iu" and known is not None:
            places = [self.value(args[0], at), self._literal(int(known), dtype)]
        else:
            places = [self.value(arg, at) for arg in args]
        return self.add("map", dtype, tuple(places), function)

    def _slice(self, node: Node, at: _At) -> int:
        values, start = node.args
        if at is None and drops_one_end(node) and self._in_memory(unchecked(values)):
            op = "load_next" if build.scalar_value(start) else "load"
            return self.add(op, node.dtype, (), self._argument(values))
        index = self._position(at)
        if start is not build.integer(0):
            index = self.add("map", INDEX, (self.value(start), index), "add")
        return self._gather(values, index)

    def _concat(self, buffers: Sequence[Node], index: int) -> int:
        """Return the item at an index of several buffers laid end to end.

        It is a gather from the first buffer, whose fill is the same look-up in the remaining ones.
        """
        first, *others = buffers
        if not others:
            return self._gather(first, index)
        past = self.add("map", INDEX, (index, self._length(first.operands[-1])), "subtract")
        return self._gather(first, index, self._concat(others, past))

    def _gather(self, values: Node, index: int, fill: int | None = None) -> int:
        inside = self._inside(index, values)
        fill = self._literal(0, values.dtype) if fill is None else fill
        if self._in_memory(unchecked(values)):
            return self.add("gather", values.dtype, (index, inside, fill), self._argument(values))
        return self.add("map", values.dtype, (inside, self.value(values, index), fill), "where")

    def _inside(self, index: int, buffer: Node) -> int:
        return self.add("inside", BOOL, (index, self._length(buffer.operands[-1])))

    def _length(self, length: Node) -> int:
        return self.add("length", INDEX, (), self.measure(length))

    def _position(self, at: _At) -> int:
        return self.add("position", INDEX) if at is None else at

    def _literal(self, value: int, dtype: DType) -> int:
        return self.add("literal", dtype, (), value)

    def _argument(self, node: Node) -> int:
        return self._arguments.setdefault(unchecked(node), len(self._arguments))
