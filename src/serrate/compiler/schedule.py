"""Fusion, ordering and liveness: from a program to the steps of one tile, for any device.

An elementwise node stays *pending* until something needs it in memory. It and the pending nodes
behind it then become one loop, which also stores those of them that have other users.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from serrate.compiler.inlining import is_exact, is_native
from serrate.compiler.loop import Loop
from serrate.compiler.lowering import elementwise_args, is_free, lower
from serrate.ir.node import Node
from serrate.ir.program import Program

MAX_OPERATIONS = 256
"""Compile time grows faster than a loop's size, so a loop is cut when it gets about this long."""

ELEMENTWISE = frozenset({"map", "take", "slice", "item", "arange", "full"})


@dataclass
class Step:
    """One loop, or one node that is not elementwise.

    No step reads a ``check``: it reads the checked value, and runs after the loop that checks it.

    Attributes:
        nodes: What the step computes.
        loop: The kernel, or None if the step is a single node that the backend must provide.
        length: The scalar that holds the length of the step's nodes, or None for scalars.
        reads: A loop's first arguments; else the node's arguments. For a ``bincount`` or an
            ``accumulate``, a ``full`` is given as its scalar, and the item count comes third.
        writes: A loop's other arguments; else the node.
        frees: The values that nothing needs after this step.
    """

    nodes: tuple[Node, ...]
    loop: Loop | None
    length: Node | None
    reads: tuple[Node, ...]
    writes: tuple[Node, ...]
    frees: list[Node] = field(default_factory=list)


@dataclass
class Schedule:
    """Steps in order, the constants that they read, and where each output is afterwards."""

    steps: list[Step]
    constants: list[Node]
    outputs: list[Node]


def schedule(
    program: Program,
    inlines: Callable[[Node], bool] = is_exact,
    defers: Callable[[Node], bool] = lambda _: False,
) -> Schedule:
    """Return the steps that compute a stage's program, in time linear in its size.

    Args:
        program: Local primitives, and ``accumulate`` nodes among the outputs.
        inlines: Whether a map of native dtypes may be part of a loop.
        defers: Whether an ``accumulate`` must wait until every other step has succeeded.
    """
    nodes = _needed(program)
    fuser = _Fuser(program, nodes)
    deferred: list[Step] = []
    for node in nodes:
        if node.op == "check":
            fuser.require(node)
        elif node.op in ELEMENTWISE and is_native(node) and (node.op != "map" or inlines(node)):
            fuser.postpone(node)
        elif node.op != "constant":
            step = fuser.single(node)
            (deferred if node.op == "accumulate" and defers(node) else fuser.steps).append(step)
    outputs = [fuser.stored(output) for output in program.outputs]
    steps = fuser.steps + deferred
    mark_last_uses(steps, outputs)
    return Schedule(steps, [node for node in nodes if node.op == "constant"], outputs)


def _needed(program: Program) -> list[Node]:
    """Leave out what only the messages of checks use."""
    needed = set(program.outputs)
    for node in reversed(program.nodes):
        if node in needed:
            needed.update(node.args[:2] if node.op == "check" else node.operands)
    return [node for node in program.nodes if node in needed]


def mark_last_uses(steps: list[Step], outputs: list[Node]) -> None:
    """Fill in the ``frees`` of steps that are in their final order."""
    later: set[Node | None] = {None, *outputs}
    for step in reversed(steps):
        for node in (*step.reads, *step.writes, step.length):
            if node is not None and node not in later:
                later.add(node)
                step.frees.append(node)


class _Fuser:
    def __init__(self, program: Program, nodes: list[Node]) -> None:
        self.steps: list[Step] = []
        self._unchecked: dict[Node, Node] = {}
        self._users: defaultdict[Node, list[Node | None]] = defaultdict(list)
        self._pending: dict[Node, int] = {}  # with a bound on the size of each one's loop
        self._free: set[Node] = set()
        for node in nodes:
            is_check = node.op == "check"
            self._unchecked[node] = self._unchecked[node.args[0]] if is_check else node
            for operand in node.args[1:2] if is_check else node.operands:
                self._users[self._unchecked[operand]].append(node)
        for output in program.outputs:
            self._users[self._unchecked[output]].append(None)

    def stored(self, node: Node) -> Node:
        """Return the node that holds a value in memory, after any step needed to put it there."""
        node = self._unchecked[node]
        if node in self._pending:
            self._emit(self._cone(node), node)
        return node

    def postpone(self, node: Node) -> None:
        inline = elementwise_args(node)
        for position, operand in enumerate(node.operands):
            if position not in inline:
                self.stored(operand)
        if is_free(node):
            self._free.add(node)
        size = 1 + sum(self._pending.get(arg, 0) for arg in set(self._inline_args(node)))
        self._pending[node] = size
        if size > MAX_OPERATIONS:
            # The bound counts a shared node once for each path to it.
            cone = self._cone(node)
            self._pending[node] = len(cone)
            if len(cone) > MAX_OPERATIONS // 2:
                self._emit(cone, node)

    def require(self, check: Node) -> None:
        self._emit(self._cone(check), check)

    def single(self, node: Node) -> Step:
        args = list(node.args)
        if node.op in ("bincount", "accumulate"):
            args = [arg.args[0] if arg.op == "full" else arg for arg in args]
            args.append(node.args[0].operands[-1])
        reads = tuple([self.stored(arg) for arg in args])
        length = None if node.length is None else self.stored(node.length)
        return Step((node,), None, length, reads, (node,))

    def _inline_args(self, node: Node) -> list[Node]:
        return [self._unchecked[node.args[position]] for position in elementwise_args(node)]

    def _cone(self, root: Node) -> list[Node]:
        """Return a node after the pending nodes that it uses item by item."""
        order, seen = [], {root}
        stack = [(root, iter(self._inline_args(root)))]
        while stack:
            for arg in stack[-1][1]:
                if arg not in seen and (arg in self._pending or arg in self._free):
                    seen.add(arg)
                    stack.append((arg, iter(self._inline_args(arg))))
                    break
            else:
                order.append(stack.pop()[0])
        return order

    def _emit(self, cone: list[Node], root: Node) -> None:
        inside = set(cone)
        writes = []
        for node in cone:
            if node.op != "check" and (node is root or node not in self._free):
                del self._pending[node]
                if node is root or not inside.issuperset(self._users[node]):
                    writes.append(node)
        own_length = root.args[1].length if root.op == "check" else root.length
        length = None if own_length is None else self.stored(own_length)
        loop, reads = lower(cone, writes, own_length, self._unchecked)
        self.steps.append(Step(tuple(cone), loop, length, reads, tuple(writes)))
