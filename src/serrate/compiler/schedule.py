"""Fusing a program's nodes into loops, and ordering those as the *steps* that run for each tile.

Running one node at a time would write every intermediate buffer to memory and read it back. For
``sqrt(x * x + y * y)`` that is four loops and four buffers, where one of each is enough.

The scheduler visits the nodes in order. A node that a loop can compute is left *pending* until it
is needed, either by a sink (see `serrate.compiler.loop`) or in memory. Then it is placed in a loop,
together with the pending nodes that it depends on. If the target allows, that is the latest loop of
the same length, provided that all they read is ready by then; otherwise it is a new loop. A loop
stores only the values that later steps read. Any other node is a step of its own.

On a target that ``recomputes``, a cheap node stays pending even when it is indexed or reduced. The
node that uses it then computes it at the positions that it wants, and it is never stored.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from itertools import filterfalse
from typing import NamedTuple

from serrate.compiler.loop import Loop
from serrate.compiler.lowering import lower
from serrate.compiler.repeats import repeats
from serrate.compiler.target import Target
from serrate.compiler.uses import (
    How,
    Use,
    can_be_sink,
    is_fill,
    is_free,
    sink_uses,
    unchecked,
    value_uses,
)
from serrate.ir.node import Node
from serrate.ir.passes.estimate import Estimates
from serrate.ir.primitives.elementwise import is_expensive
from serrate.ir.primitives.leaves import LEAVES
from serrate.ir.program import Program

# Work is counted in additions. To store an item and load it again takes about this many.
_WORK_OF_STORING = 16
_EXPENSIVE_WORK = 20
# A value that is computed again adds its code to each loop that uses it.
_LARGEST_REPEATED, _LARGEST_INDEXED = 48, 128


@dataclass
class Step:
    """One loop, or one node that the backend must provide.

    No step reads a ``check``: it reads the checked value, and never runs before the check does.

    Attributes:
        nodes: What the step computes. A loop's sinks come last.
        loop: The kernel, unless the step is a single node.
        length: How many positions the loop has, or the length of the single node.
        writes: The values that the step stores. They are a loop's first arguments.
        reads: The values that it reads from memory. They are a loop's remaining arguments.
        frees: The buffers that nothing needs after this step.
    """

    nodes: tuple[Node, ...]
    loop: Loop | None
    length: Node | None
    writes: tuple[Node, ...]
    reads: tuple[Node, ...]
    frees: list[Node] = field(default_factory=list)


class Schedule(NamedTuple):
    """Steps in order, the values that are there from the start, and where each output ends up."""

    steps: list[Step]
    leaves: list[Node]
    outputs: list[Node]


def schedule(program: Program, target: Target, estimates: Estimates | None = None) -> Schedule:
    """Return the steps that compute a section's program, in time linear in its size."""
    scheduler = _Scheduler(program, target, estimates or Estimates())
    outputs = [unchecked(output) for output in program.outputs]
    steps = scheduler.steps(outputs)
    later = set(outputs)
    for step in reversed(steps):
        used = dict.fromkeys((*step.writes, *step.reads))
        step.frees += [node for node in used if node.length is not None and node not in later]
        later.update(used)
    return Schedule(steps, scheduler.leaves, outputs)


@dataclass
class _Draft:
    """A step that nodes may still join.

    Attributes:
        single: The step's only node, if it is not a loop.
        size: An entry for each value that the loop computes or reads, by each route that reaches
            it. The target limits the number of entries.
        bins: How many of the target's private bins the loop has used.
    """

    length: Node | None
    single: Node | None = None
    values: list[Node] = field(default_factory=list)
    sinks: list[Node] = field(default_factory=list)
    size: set[Hashable] = field(default_factory=set)
    bins: int = 0


class _Cone(NamedTuple):
    """What a loop needs in order to compute one node.

    Attributes:
        own: The pending nodes that it uses at its own position, in order, and then itself.
        size: As for a `_Draft`.
        earliest: The first step by which all that it reads is ready.
    """

    own: list[Node]
    size: set[Hashable]
    earliest: int


class _Scheduler:
    def __init__(self, program: Program, target: Target, estimates: Estimates) -> None:
        self._target = target
        self._inlined: set[Node] = set()
        self._sinks: set[Node] = set()
        self._uses = self._find_uses(program)
        self._repeats = {}
        if target.recomputes:
            self._repeats = repeats(self._uses, self._inlined, program.outputs, estimates)

        self.leaves: list[Node] = []
        self._drafts: list[_Draft] = []
        self._latest: dict[Hashable, int] = {}
        self._last_check = 0
        self._step_of: dict[Node, int] = {}
        # For each pending node, upper bounds on the size of its loop and on the work for an item.
        self._sizes: dict[Node, int] = {}
        self._work: dict[Node, int] = {}
        self._recomputed: set[Node] = set()

    def _find_uses(self, program: Program) -> dict[Node, list[Use]]:
        """Return the uses of each node that is needed, which leaves out the details of checks."""
        needed, uses = set(program.outputs), {}
        for node in reversed(program.nodes):
            if node not in needed:
                continue
            if node.op == "check" or (can_be_sink(node) and self._target.sinks(node)):
                self._sinks.add(node)
                uses[node] = sink_uses(node)
            elif node.op not in LEAVES and self._target.inlines(node):
                self._inlined.add(node)
                uses[node] = value_uses(node)
            else:
                uses[node] = [Use(arg, How.STORED) for arg in node.args]
            needed.update([use.operand for use in uses[node]], node.operands[len(node.args) :])
            if node.op == "check":
                needed.add(node.args[0])
        return dict(reversed(uses.items()))

    def steps(self, outputs: list[Node]) -> list[Step]:
        deferred = []
        for node in self._uses:
            if node.length is not None:
                self._store(self._target.extent(node.length).scalar)
            if self._target.fills_apart and is_fill(node):
                for arg in filterfalse(is_free, node.args):
                    self._store(arg)
            if node.op == "accumulate" and self._target.defers(node):
                deferred.append(node)
            else:
                self._visit(node)
        for output in outputs:
            self._store(output)
        for node in deferred:
            # In a loop of its own, after which nothing is allocated and no check can fail.
            self._last_check = len(self._drafts)
            self._visit(node)
        return self._lowered(outputs)

    def _visit(self, node: Node) -> None:
        if node.op in LEAVES:
            self.leaves.append(node)
            length = None if node.length is None else self._target.extent(node.length).scalar
            self._step_of[node] = -1 if length is None else self._step_of[length]
            return
        for operand, how, _ in self._uses[node]:
            if how is How.LENGTH:
                self._store(self._target.extent(operand).scalar)
            elif how is How.STORED or (
                how is How.ELSEWHERE and not self._recomputes(operand, node)
            ):
                self._store(operand)
        if node in self._inlined:
            self._postpone(node)
        elif node in self._sinks:
            if node.op == "nonzero":
                self._store(node.args[0])
            self._place(node, self._bounded_cone(node))
        else:
            self._step_of[node] = len(self._drafts)
            self._drafts.append(_Draft(node.length, node))

    def _postpone(self, node: Node) -> None:
        """Leave a node pending, unless the loop that would compute it is already nearly full."""
        size = sum(
            2 if how is How.LENGTH else self._sizes.get(unchecked(operand), 1)
            for operand, how, _ in self._uses[node]
        )
        work = _own_work(node) + sum(self._work.get(each, 0) for each in self._worked_on(node))
        self._sizes[node], self._work[node] = size + 1, min(work, 2**32)
        # The bound counts a shared node once for each path to it.
        if size >= self._target.largest_loop:
            cone = self._bounded_cone(node)
            self._sizes[node] = len(cone.size)
            if 4 * len(cone.size) > 3 * self._target.largest_loop:
                self._place(node, cone)

    def _worked_on(self, node: Node) -> list[Node]:
        """Return the operands whose work counts towards a node's own.

        A take's index is left out, because many takes share one.
        """
        uses = self._uses[node]
        return [unchecked(x) for x, how, _ in uses if node.op != "take" or how is not How.OWN]

    def _recomputes(self, node: Node, user: Node) -> bool:
        """Return whether a user should compute a node at the positions where it wants it."""
        node = unchecked(node)
        if not self._target.recomputes or node not in self._sizes:
            return False
        if node in self._recomputed:
            return True
        own, size, _ = self._cone(node)
        if any(each.op == "reduce" for each in own):
            return False
        if node.length is None:
            return self._is_light(node)
        repeated, counted = 0.0, {node}
        for each in reversed(own):
            if each in counted:
                repeated += _own_work(each) * max(self._repeats[each] - 1, 0)
                counted.update(self._worked_on(each))
        if repeated <= _WORK_OF_STORING and len(size) <= _LARGEST_INDEXED:
            self._recomputed.add(node)
            return True
        return repeated <= _WORK_OF_STORING and user.op == "reduce" and node is user.args[0]

    def _is_light(self, node: Node) -> bool:
        """Return whether each loop that uses a node at its own position should compute it anew."""
        if not self._target.recomputes:
            return is_free(node)
        is_small = self._sizes.get(node, 0) <= _LARGEST_REPEATED
        return is_small and self._work.get(node, 0) <= _WORK_OF_STORING // 2

    def _store(self, node: Node) -> None:
        """Place a node in a loop if it is still pending, so that later steps can read it."""
        if (node := unchecked(node)) in self._sizes:
            self._place(node, self._bounded_cone(node))

    def _bounded_cone(self, node: Node) -> _Cone:
        """Return a node's cone, having stored its operands if they would make that too large."""
        cone = self._cone(node)
        if len(cone.size) <= self._target.largest_loop:
            return cone
        for operand, how, _ in self._uses[node]:
            if how is not How.LENGTH:
                self._store(operand)
        return self._cone(node)

    def _cone(self, root: Node) -> _Cone:
        own: list[Node] = []
        # A sink has up to three arguments, and a length comes with its capacity.
        size: set[Hashable] = {(root, k) for k in range(3 if root in self._sinks else 0)}
        earliest = 0
        stack: list[tuple[Node, Hashable, Iterator[Use]]] = []

        def enter(node: Node, route: Hashable) -> None:
            size.add((node, route))
            stack.append((node, route, iter(self._uses[node])))

        def need_length(length: Node) -> None:
            nonlocal earliest
            scalar = self._target.extent(length).scalar
            size.update([(scalar, "scalar"), (scalar, "capacity")])
            earliest = max(earliest, self._step_of[scalar] + 1)

        if (length := self._loop_length(root)) is not None:
            need_length(length)
        enter(root, None)
        while stack:
            node, route, uses = stack[-1]
            for operand, how, turn in uses:
                if how is How.LENGTH:
                    need_length(operand)
                    continue
                operand, where = unchecked(operand), route
                if how is not How.OWN:
                    where = "scalar" if operand.length is None else (route, turn)
                if (operand, where) in size:
                    continue
                if operand in self._sizes or (where is None and self._is_view(operand)):
                    enter(operand, where)
                    break
                size.add((operand, where))
                in_registers = where is None and operand in self._inlined
                earliest = max(earliest, self._step_of[operand] + (not in_registers))
            else:
                stack.pop()
                if route is None:
                    own.append(node)
        return _Cone(own, size, earliest)

    def _is_view(self, node: Node) -> bool:
        return node in self._inlined and is_free(node)

    def _loop_length(self, root: Node) -> Node | None:
        length = self._uses[root][0].operand.length if root in self._sinks else root.length
        return None if length is None else unchecked(length)

    def _place(self, root: Node, cone: _Cone) -> None:
        """Put a node, and the pending nodes that it needs, in a loop."""
        length, bins = self._loop_length(root), self._target.bins_kept(root)
        kind = self._target.fills_apart and is_fill(root)
        number = self._latest.get((length, kind), -1) if kind or self._target.siblings else -1
        if number < max(cone.earliest, self._last_check) or not self._has_room(number, cone, bins):
            number = self._latest[length, kind] = len(self._drafts)
            self._drafts.append(_Draft(length))
        draft = self._drafts[number]
        draft.size |= cone.size
        draft.bins += bins
        for node in cone.own:
            if node in self._sizes and (node is root or not self._is_light(node)):
                del self._sizes[node], self._work[node]
                self._step_of[node] = number
                draft.values.append(node)
        if root in self._sinks:
            self._step_of[root] = number
            draft.sinks.append(root)
        if root.op == "check":
            # Later nodes may compute an absurd length from bad data, so none may run before this.
            self._last_check = number

    def _has_room(self, number: int, cone: _Cone, bins: int) -> bool:
        draft, target = self._drafts[number], self._target
        size = len(draft.size) + len(cone.size - draft.size)
        return size <= target.largest_loop and draft.bins + bins <= target.private_bins

    def _lowered(self, outputs: list[Node]) -> list[Step]:
        """Return the steps. The last is made first, since each stores what later ones read."""
        wanted = set(outputs)
        wanted.update(self._target.extent(x.length).scalar for x in self._uses if x.length)
        steps = []
        for number, draft in reversed(list(enumerate(self._drafts))):

            def in_memory(node: Node, number: int = number) -> bool:
                return self._step_of.get(node, number) < number

            if (node := draft.single) is not None:
                reads = tuple(map(unchecked, node.args))
                steps.append(Step((node,), None, draft.length, (node,), reads))
            else:
                wanted.update(unchecked(x.args[0]) for x in draft.sinks if x.op == "nonzero")
                writes = [node for node in draft.values if node in wanted]
                writes += [node for node in draft.sinks if node.op != "check"]
                parts = draft.values, draft.sinks
                loop, reads = lower(*parts, writes, draft.length, in_memory, self._target)
                steps.append(Step((*parts[0], *parts[1]), loop, draft.length, (*writes,), reads))
            wanted.update(steps[-1].reads)
        return steps[::-1]


def _own_work(node: Node) -> int:
    is_search = node.op in ("searchsorted", "reduce")
    return _EXPENSIVE_WORK if is_search or is_expensive(node) else 1
