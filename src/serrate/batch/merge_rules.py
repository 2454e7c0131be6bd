"""Working out, from its program, how one output of an analysis merges across datasets.

A computed number does not say whether it is a sum, a maximum or a mean, but its program does. The
program is cut where it stops looking at rows, and the values at the cut are its *states*:

    sum(x) * xsec       grows in step with its state, so the datasets' results are added
    sum(x) / sum(y)     the two states are added over the datasets, and then divided once
    max(x)              the states are combined as those of partitions are

`serrate.batch.merge` applies the rules that are found here.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Any, Literal, NamedTuple

from serrate.algorithms.rows.exchange import GROUPING
from serrate.array.array import Array
from serrate.array.operands import as_operand
from serrate.backends.deferred import Deferred
from serrate.backends.tracer import TYPETRACER, picks
from serrate.execution.collection import Request
from serrate.execution.lazy_pickle import LazyPickle
from serrate.ir import build
from serrate.ir.node import Node
from serrate.ir.primitive import PRIMITIVES
from serrate.ir.program import Program, substitute, walk
from serrate.layouts.buffers import to_buffers

_MOVES = ("item", "slice", "take", "full", "check")
"""The primitives that pass on items of their first argument, chosen by their other arguments."""


class State(NamedTuple):
    """Values that a dataset's job delivers, from which an output can be computed again.

    Attributes:
        kind: A ``sum`` is added over the datasets, a ``fold`` is joined and given to ``combine``,
            and a ``fixed`` value, such as a parameter, must be the same in all of them.
        places: The position of each value among `MergeRules.states`.
    """

    kind: Literal["sum", "fold", "fixed"]
    places: tuple[int, ...]
    combine: Program | None = None


class Recipe(NamedTuple):
    """How to compute an output from its states.

    Attributes:
        program: Takes value ``j`` of state ``k`` as the parameter ``(k, j)``, and the length of a
            fold's value as ``(k, j, "length")``.
    """

    program: LazyPickle[Program]
    states: tuple[State, ...]
    assemble: Callable[[list[Any]], Any]


class Rule(NamedTuple):
    """The ways in which an output can merge. With none of them, ``obstacle`` says why.

    Attributes:
        counts_calls: Whether it is a sum plus a fixed term, or is fixed altogether. Each call of
            the analysis then adds that term again.
    """

    joins: bool = False
    adds: bool = False
    recipe: Recipe | None = None
    obstacle: str = ""
    counts_calls: bool = False


class MergeRules:
    """The rules of one trace's outputs.

    Attributes:
        rules: The rule of each output.
        states: The nodes to compute besides the outputs, each with its position among them.
    """

    def __init__(
        self, outputs: Sequence[Any], requests: Sequence[Request], is_events: Callable[[Node], bool]
    ) -> None:
        self.states: dict[Node, int] = {}
        self._from_events: set[Node] = set()
        self._from_anything: set[Node] = set()
        self._from_collectives: set[Node] = set()
        pairs = list(zip(outputs, requests, strict=True))
        reduced = [request for value, request in pairs if _is_reduced(value)]
        for node in walk(node for request in reduced for node in request.outputs):
            self._note_origins(node, is_events(node))
        self.rules = [self._rule(value, request) for value, request in pairs]

    def _note_origins(self, node: Node, is_events: bool) -> None:
        for found, begins_here in (
            (self._from_events, is_events),
            (self._from_anything, node.op in ("input", "parameter")),
            (self._from_collectives, self._is_collective(node)),
        ):
            if begins_here or not found.isdisjoint(node.operands):
                found.add(node)

    def _is_collective(self, node: Node) -> bool:
        """Return whether a node looks across the dataset's partitions."""
        return PRIMITIVES[node.op].is_collective and not self._from_events.isdisjoint(node.args)

    def _is_cut(self, node: Node) -> bool:
        """Return whether a node is, or is the length of, a value of a state."""
        if node not in self._from_events:
            return node in self._from_anything
        return node.op == "accumulate" or _fold_of(node) is not None

    def _rule(self, value: Any, request: Request) -> Rule:
        if not isinstance(value, Array):
            return Rule(adds=True)  # A histogram, or a write, whose lists of paths add by joining.
        if not _is_reduced(value):
            return Rule(joins=True)
        rows = value._partitioned_rows()
        has_rows = rows is not None and TYPETRACER.known(rows.length) is None
        if self._from_events.isdisjoint(request.outputs):
            return Rule(joins=has_rows, adds=not has_rows, counts_calls=True)
        nodes = walk(request.outputs, self._is_cut)
        cut = [x for x in nodes if x in self._from_events and self._is_cut(x)]
        collectives = {_fold_of(node) or node for node in cut}
        folds = [node for node in collectives if node.op == "fold"]
        adds = self._is_sum(value, nodes)
        # Records have no +, so they are made again from the states.
        if adds and not folds and not value.fields:
            return Rule(adds=True)
        # The state of such a fold is all its rows, which are too many to keep for every dataset.
        if any(node.params[0] is None for node in folds):
            # Distinct values and groups would no longer be distinct once joined.
            counting = walk(request.outputs[:1], self._is_cut)
            joins = has_rows and not any(map(_finds_equal_rows, counting))
            return Rule(joins=joins, obstacle="it picks from the rows by their order or place")
        # For a deferred value, each partition's own positions and totals are what is meant.
        is_lazy = value._layout.xp is TYPETRACER
        if is_lazy and any(not self._from_collectives.isdisjoint(x.operands) for x in collectives):
            obstacle = "it uses the rows' positions, or values that depend on the other rows"
            return Rule(adds=adds, obstacle=obstacle)
        counts_calls = not adds and self._is_sum(value, nodes, with_terms=True)
        return Rule(adds=adds, recipe=self._recipe(request), counts_calls=counts_calls)

    def _is_sum(self, value: Array, nodes: Sequence[Node], with_terms: bool = False) -> bool:
        """Return whether all of an array's numbers are sums, at most scaled by fixed factors.

        ``with_terms`` allows fixed terms to be added too.
        """
        sums: set[Node] = set()
        for node in nodes:
            if node in self._from_events and self._keeps_sums(node, sums, with_terms):
                sums.add(node)
        buffers = to_buffers(as_operand(value)[0])
        return all(key.role == "counts" or node in sums for key, node in buffers.items())

    def _keeps_sums(self, node: Node, sums: set[Node], with_terms: bool) -> bool:
        if node.op == "accumulate":
            return True
        if (fold := _fold_of(node)) is not None:
            return node.op == "pick" and _adds(fold.params[0], node.params[0])
        # Each argument is a sum (s), is fixed (f), or depends on the rows in some other way (?).
        kinds = "".join(
            "s" if x in sums else "?" if x in self._from_events else "f" for x in node.args
        )
        operation = node.params[0] if node.op in ("map", "reduce") else node.op
        if operation in ("add", "subtract", "negative", "complex", "concat"):
            terms = [x for x, kind in zip(node.args, kinds, strict=True) if kind == "f"]
            return "?" not in kinds and (with_terms or all(map(_is_zero, terms)))
        if operation == "cast":
            return kinds == "s" and (
                node.dtype.kind in "fc" or {node.dtype.kind, node.args[0].dtype.kind} <= set("iu")
            )
        if operation == "take" and node.args[2] is not build.zero(node.dtype):
            return False
        if operation in (*_MOVES, "divide", "sum"):
            return kinds.rstrip("f") == "s"
        return operation == "multiply" and kinds in ("sf", "fs")

    def _recipe(self, request: Request) -> Recipe:
        states: dict[Node, State] = {}
        numbers: dict[Node, int] = {}

        def replace(node: Node, length: Node | None) -> Node:
            fold = _fold_of(node) if node in self._from_events else None
            if (owner := fold or node) not in states:
                numbers[owner], states[owner] = len(states), self._state(owner)
            key: tuple[Hashable, ...] = (numbers[owner], node.params[0] if fold else 0)
            if fold and node.op == "pick_length":
                key = (*key, "length")
            return build.node("parameter", (), (key,), node.dtype, length)

        program = substitute(request.outputs, self._is_cut, replace)
        return Recipe(LazyPickle(program), tuple(states.values()), request.assemble)

    def _state(self, node: Node) -> State:
        def places(*nodes: Node) -> tuple[int, ...]:
            return tuple(self.states.setdefault(x, len(self.states)) for x in nodes)

        if node.op == "fold":
            buffers = picks(node, [arg.dtype for arg in node.args], None)
            return State("fold", places(*buffers), node.params[0])
        return State("sum" if node in self._from_events else "fixed", places(node))


def _is_reduced(value: Any) -> bool:
    """Return whether a lazy value is an array that no longer lies in partitions."""
    if not isinstance(value, Array):
        return False
    layout = as_operand(value)[0]
    if isinstance(layout.xp, Deferred):
        return layout.xp.is_reduced(value._request_of_nodes().outputs)
    return not TYPETRACER.partitioned(layout.length)


def _finds_equal_rows(node: Node) -> bool:
    return node.op == "argsort" or (node.op == "call" and node.params[0].name == GROUPING)


def _is_zero(node: Node) -> bool:
    return bool(build.scalar_value(node.args[0] if node.op == "full" else node) == 0)


def _fold_of(node: Node) -> Node | None:
    """Return the fold of which a node is a result, if there is one."""
    is_picked = node.op in ("pick", "pick_length") and node.args[0].op == "fold"
    return node.args[0] if is_picked else None


def _adds(combine: Program | None, position: int) -> bool:
    """Return whether a fold combines one of its buffers by adding its items."""
    if combine is None:
        return False
    node, is_added = combine.outputs[position], False
    while node.op in _MOVES or (node.op, node.params) == ("reduce", ("sum",)):
        node, is_added = node.args[0], is_added or node.op == "reduce"
    return is_added and (node.op, node.params) == ("parameter", (position,))
