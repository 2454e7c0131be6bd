"""Programs, and the functions that walk, rewrite and pickle them.

Passes are written with `rewrite`; the planner and the compiler cut programs apart with `substitute`
and `rename`. Nothing here recurses, since a real analysis is tens of thousands of nodes deep.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from serrate.ir import build
from serrate.ir.node import Node, intern, origin
from serrate.ir.source_line import SourceLine


class Program:
    """Some output nodes and all that they depend on. So a program never holds dead code.

    Attributes:
        rows: The input that counts a tile's rows, or None. Giving it promises that what a row adds
            to the results depends neither on other rows nor on its own position, which lets
            `serrate.ir.passes.preselect` drop rows early.
        prepared: What each backend has made of it, which so lasts as long as the program does.
    """

    def __init__(self, outputs: Iterable[Node], rows: Node | None = None) -> None:
        self.outputs, self.rows = tuple(outputs), rows
        self.prepared: dict[type, Any] = {}

    @functools.cached_property
    def nodes(self) -> list[Node]:
        """Every node, each after its operands."""
        return walk(self.outputs)

    def select(self, op: str) -> list[Node]:
        """Return the nodes of one primitive, in order."""
        return [node for node in self.nodes if node.op == op]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Program) and (self.outputs, self.rows) == (
            other.outputs,
            other.rows,
        )

    def __hash__(self) -> int:
        return hash(self.outputs)

    def __reduce__(self) -> tuple[Any, ...]:
        number = {node: position for position, node in enumerate(self.nodes)}
        rows = [
            (
                node.op,
                tuple([number[arg] for arg in node.args]),
                node.params,
                node.dtype,
                None if node.length is None else number[node.length],
                node.source,
            )
            for node in self.nodes
        ]
        return _decode, (rows, [number[output] for output in self.outputs])


def _decode(rows: Sequence[tuple[Any, ...]], outputs: Sequence[int]) -> Program:
    nodes: list[Node] = []
    with pinned_origin():
        for op, args, params, dtype, length, origin.source in rows:
            operands = tuple([nodes[arg] for arg in args])
            nodes.append(
                intern(op, operands, params, dtype, None if length is None else nodes[length])
            )
    return Program(nodes[output] for output in outputs)


def walk(roots: Iterable[Node], cut: Callable[[Node], bool] | None = None) -> list[Node]:
    """Return the nodes that ``roots`` reach, operands first.

    At a node for which ``cut`` is true, the walk follows only the length, and not the arguments.
    """
    order: list[Node] = []
    seen: set[Node] = set()
    stack: list[tuple[Node | None, Iterator[Node]]] = []
    node, pending = None, iter(roots)
    while True:
        for operand in pending:
            if operand not in seen:
                seen.add(operand)
                stack.append((node, pending))
                node, below = operand, operand.operands
                pending = iter(below[len(node.args) :] if cut is not None and cut(node) else below)
                break
        else:
            if node is None:
                return order
            order.append(node)
            node, pending = stack.pop()


def rewrite(program: Program, rule: Callable[[Node], Node | None]) -> Program:
    """Rebuild a program from its inputs up, replacing each node for which ``rule`` gives another.

    The rule sees a node whose operands are already rewritten. New nodes inherit the source line
    of the one that they replace.
    """
    new: dict[Node, Node] = {}
    with pinned_origin():
        for node in program.nodes:
            origin.source = node.source
            rebuilt = with_operands(node, new)
            replacement = rule(rebuilt)
            new[node] = rebuilt if replacement is None else replacement
    return Program((new[output] for output in program.outputs), program.rows)


def substitute(
    outputs: Sequence[Node],
    cut: Callable[[Node], bool],
    replace: Callable[[Node, Node | None], Node],
) -> Program:
    """Return a program for ``outputs`` in which each node for which ``cut`` is true is replaced.

    Whatever only those nodes needed is left out. ``replace`` gets the old node and its rebuilt
    length. A length is replaced only if ``cut`` is true of it too, so buffers that shared a length
    still do.
    """
    new: dict[Node, Node] = {}
    with pinned_origin():
        for node in walk(outputs, cut):
            origin.source = node.source
            if cut(node):
                new[node] = replace(node, None if node.length is None else new[node.length])
            else:
                new[node] = with_operands(node, new)
    return Program(new[output] for output in outputs)


def rename(
    outputs: Sequence[Node],
    cut: Callable[[Node], bool],
    replace: Callable[[Node, Node | None], Node],
    line_of: Callable[[Node], SourceLine | None],
) -> Program:
    """A faster `substitute`, for when ``replace`` gives a distinct input or parameter each time.

    Nothing is known about such a value, so no node could simplify further, and the nodes keep their
    order. ``line_of`` chooses the line that a new node names, if several asked for the old one.
    """
    new: dict[Node, Node] = {}
    renamed = new.__getitem__
    with pinned_origin():
        for node in walk(outputs, cut):
            origin.source = line = line_of(node) if node.other_sources else node.source
            length = None if node.length is None else new[node.length]
            if cut(node):
                new[node] = replace(node, length)
            else:
                args = tuple(map(renamed, node.args))
                new[node] = made = intern(node.op, args, node.params, node.dtype, length)
                if made is not node:
                    # An earlier plan may have made this node, but errors must not name its line.
                    made.source = line
    program = Program(map(renamed, outputs))
    program.nodes = list(dict.fromkeys(new.values()))
    return program


def with_operands(node: Node, new: dict[Node, Node]) -> Node:
    """Return a node with each of its operands replaced."""
    operands = tuple(map(new.__getitem__, node.operands))
    if operands == node.operands:
        return node
    if node.length is None:
        return build.node(node.op, operands, node.params, node.dtype)
    return build.node(node.op, operands[:-1], node.params, node.dtype, operands[-1])


@contextmanager
def pinned_origin() -> Iterator[None]:
    """Within this block, new nodes take ``origin.source`` as their line."""
    saved = origin.pinned, origin.source
    origin.pinned = True
    try:
        yield
    finally:
        origin.pinned, origin.source = saved
