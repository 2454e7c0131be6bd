"""Finding a request's program again, so that it is compiled for the first partition only.

Each partition records its own nodes, but mostly in the same *shape*: the same primitives, joined in
the same way. A `Template` is the program for one shape. Its parameters are the values that were
computed earlier, and those constants that have been seen to vary, as ``1 / len(events)`` does.
"""

from __future__ import annotations

import functools
from collections.abc import Container, Hashable, Mapping, Sequence
from typing import NamedTuple

from serrate.execution.deferred.liveness import still_in_use
from serrate.ir import build
from serrate.ir.node import Constant, Node
from serrate.ir.program import Program, rewrite, substitute
from serrate.ir.source_line import current_line


class Template(NamedTuple):
    """A program for some nodes. All its numbers are positions among those.

    Attributes:
        results: For each node that is computed, the program's output that has its value.
        parameters: The nodes whose values it takes, each under its position.
        constants: The values that are built into it.
    """

    program: Program
    results: Mapping[int, int]
    parameters: Sequence[int]
    constants: Mapping[int, Constant]


@functools.lru_cache(maxsize=4096)
def _latest(shape: Hashable) -> list[Template]:
    return []


def template_for(order: list[Node], wanted: Sequence[Node], computed: Container[Node]) -> Template:
    """Return the program that computes the ``wanted`` nodes, and any others that are in use.

    ``order`` has every node that they need, as `still_in_use` takes it.
    """
    shape, constants = _shape(order, wanted, computed)
    # What is in use depends on where the request is made.
    latest = _latest((shape, current_line()))
    if not latest:
        results = still_in_use(order, computed)
        results += [order.index(node) for node in wanted]
    elif constants.items() >= (earlier := latest[0]).constants.items():
        return earlier
    else:
        results = list(earlier.results)
        constants = {k: x for k, x in earlier.constants.items() if x == constants[k]}
    latest[:] = [template := make_template(order, results, computed, constants)]
    return template


def _shape(
    order: Sequence[Node], wanted: Sequence[Node], computed: Container[Node]
) -> tuple[Hashable, dict[int, Constant]]:
    positions = {node: position for position, node in enumerate(order)}
    shape: list[Hashable] = []
    constants = {}
    for position, node in enumerate(order):
        if (is_given := node in computed) or node.op == "constant":
            shape.append((is_given, node.dtype, node.length and positions[node.length]))
            if not is_given:
                constants[position] = node.params[0]
        else:
            operands = map(positions.__getitem__, node.operands)
            shape.append((node.op, node.params, node.dtype, node.length is None, *operands))
    return (*shape, *map(positions.__getitem__, wanted)), constants


def make_template(
    order: Sequence[Node],
    results: Sequence[int],
    computed: Container[Node],
    constants: Mapping[int, Constant],
) -> Template:
    """Return a new program, whose checks name the lines of these very nodes."""
    parameters = {
        node: position
        for position, node in enumerate(order)
        if node in computed or (node.op == "constant" and position not in constants)
    }

    def parameter(node: Node, length: Node | None) -> Node:
        return build.node("parameter", (), (parameters[node],), node.dtype, length)

    program = substitute([order[k] for k in results], parameters.__contains__, parameter)
    outputs = rewrite(program, _in_one_partition).outputs
    distinct = {node: k for k, node in enumerate(dict.fromkeys(outputs))}
    places = dict(zip(results, map(distinct.__getitem__, outputs), strict=True))
    return Template(Program(distinct), places, [*parameters.values()], constants)


def _in_one_partition(node: Node) -> Node | None:
    """Return what a collective comes to when there are no other partitions."""
    if node.op == "accumulate":
        return build.typed("bincount", *node.args, length=node.length)
    if node.op in ("pick", "pick_length"):
        buffer: Node = node.args[0].args[node.params[0]]
        return buffer if node.op == "pick" else buffer.length
    return None
