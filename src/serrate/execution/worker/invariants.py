"""Taking the work that is the same for every tile out of a stage's program.

Finding the lists of a large lookup table is such work, and so is a string function on a dictionary.
Done for each tile, it could take far longer than the tile's own rows.
"""

from __future__ import annotations

from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass
from typing import Any

from serrate.backends.interpreter import interpret
from serrate.compiler.uses import ELEMENTWISE
from serrate.ir import build
from serrate.ir.exchange import Exchange
from serrate.ir.node import Node
from serrate.ir.primitives.leaves import LEAVES
from serrate.ir.program import Program, substitute

_MOST_REPEATED = 4096
"""Work on buffers of up to this length stays in the program, where it fuses."""


@dataclass(frozen=True)
class Hoisted:
    """The key of a parameter whose value is one of the prelude's outputs."""

    position: int


def split_off_prelude(program: Program, varying: Collection[Hashable]) -> tuple[Program, Program]:
    """Return a *prelude*, and a program that takes its outputs as `Hoisted` parameters.

    ``varying`` has the keys of the parameters that change from tile to tile.
    """
    fixed: set[Node] = set()
    costly: set[Node] = set()
    for node in program.nodes:
        if fixed.issuperset(node.operands) and _depends_on_operands_alone(node, varying):
            fixed.add(node)
            if _is_costly(node) or not costly.isdisjoint(node.operands):
                costly.add(node)
    if not costly:
        return Program(()), program
    outputs: list[Node] = []

    def hoisted(node: Node, length: Node | None) -> Node:
        outputs.append(node)
        return build.node("parameter", (), (Hoisted(len(outputs) - 1),), node.dtype, length)

    def is_hoisted(node: Node) -> bool:
        return node in costly and node.op not in ("arange", "full")

    rest = substitute(program.outputs, is_hoisted, hoisted)
    return Program(outputs), Program(rest.outputs, program.rows)


def run_prelude(
    prelude: Program, arguments: Mapping[Hashable, Any], memory_limit: int
) -> dict[Hashable, Any]:
    """Return the value of each `Hoisted` parameter."""
    return {Hoisted(k): x for k, x in enumerate(interpret(prelude, arguments, memory_limit))}


def _depends_on_operands_alone(node: Node, varying: Collection[Hashable]) -> bool:
    match node.op:
        case "input":
            return node.params[-1] is Exchange.PARTITION
        case "parameter":
            return node.params[-1] not in varying
        case "call":
            return bool(node.params[0].is_pure)
    return node.op != "accumulate"


def _is_costly(node: Node) -> bool:
    """Return whether a node goes through a whole buffer that may be long, and cannot be fused."""
    if node.op in LEAVES or node.op in ELEMENTWISE or node.op in ("pick", "pick_length"):
        return False
    lengths = [build.scalar_value(x.length) for x in (node, *node.args) if x.length is not None]
    return any(length is None or length > _MOST_REPEATED for length in lengths)
