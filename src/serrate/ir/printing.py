"""A readable listing of a program."""

from __future__ import annotations

from serrate.ir.failure import Failure
from serrate.ir.node import Node
from serrate.ir.opaque import Opaque
from serrate.ir.program import Program


def listing(program: Program) -> list[str]:
    """Return a line for each node, in order, and one for the outputs.

    A node's source line is shown where it differs from the one before.
    """
    names = {node: f"%{position}" for position, node in enumerate(program.nodes)}
    lines, source = [], None
    for node in program.nodes:
        shape = "" if node.length is None else f"[{names[node.length]}]"
        line = f"{names[node]}: {node.dtype}{shape} = {_expression(node, names)}"
        if node.source not in (None, source) and node.op != "constant":
            source = node.source
            line = f"{line:<60}  # {source}"
        lines.append(line)
    return [*lines, f"return {', '.join(names[output] for output in program.outputs)}"]


def _expression(node: Node, names: dict[Node, str]) -> str:
    args = [names[arg] for arg in node.args]
    if node.op == "constant":
        return repr(node.params[0])
    if node.op == "map":
        return f"{node.params[0]}({', '.join(args)})"
    if node.op == "input":
        return f"input({', '.join([*args, str(node.params[-1])])})"
    return f"{node.op}({', '.join([*args, *map(_parameter, node.params)])})"


def _parameter(value: object) -> str:
    if isinstance(value, Failure):
        return value.kind.__name__
    if isinstance(value, Program):
        return f"<program of {len(value.nodes)}>"
    return value.name if isinstance(value, Opaque) else repr(value)
