"""A program, and walking, rewriting and pickling one. Nothing here recurses."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from serrate.ir import build
from serrate.ir.node import Node, intern, origin
from serrate.ir.source_line import Lines


class Program:
    """Some output nodes and all that they reach: a program is pruned by construction.

    Attributes:
        rows: The input that counts a tile's rows, given as a promise that no row's share of the
            results depends on any other row, or on its own position.
    """

    def __init__(self, outputs: Iterable[Node], rows: Node | None = None) -> None:
        self.outputs, self.rows = tuple(outputs), rows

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

    Of a ``cut`` node's operands, only the length is followed.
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
    """Return ``outputs`` with each ``cut`` node replaced, and what lies behind it left out.

    ``replace`` gets the old node and its new length. A buffer's length is kept unless it is cut
    in its own right, so that lengths that were one node still are.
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
    lines: Lines | None = None,
) -> Program:
    """Like `substitute`, where each ``cut`` node becomes an input or a parameter of its own.

    Nothing is known of such a value, so no node can simplify, and the nodes keep their order.
    With ``lines``, new nodes name no source line but those.
    """
    new: dict[Node, Node] = {}
    renamed = new.__getitem__
    with pinned_origin():
        for node in walk(outputs, cut):
            origin.source = node.source if lines is None else node.source_among(lines)
            length = None if node.length is None else new[node.length]
            if cut(node):
                new[node] = replace(node, length)
            else:
                args = tuple(map(renamed, node.args))
                new[node] = intern(node.op, args, node.params, node.dtype, length)
                if new[node] is not node:
                    # An earlier plan may have made this node, but errors must not name its line.
                    new[node].source = origin.source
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
