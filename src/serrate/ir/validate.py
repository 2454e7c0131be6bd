"""A checker for programs. Tests run it after every pass."""

from __future__ import annotations

from collections.abc import Iterator

from serrate.ir.functions import INDEX
from serrate.ir.node import Node
from serrate.ir.primitive import PRIMITIVES, Rank
from serrate.ir.printing import listing
from serrate.ir.program import Program


class InvalidProgramError(AssertionError):
    """A program breaks a rule of the IR: a bug in whatever built it."""


def validate(program: Program) -> None:
    """Raise `InvalidProgramError` at the first node that is not well formed."""
    for position, node in enumerate(program.nodes):
        fault = next(_faults(node), None)
        if fault is not None:
            raise InvalidProgramError(f"{fault}\n  {listing(program)[position]}")


def _faults(node: Node) -> Iterator[str]:
    if node.op not in PRIMITIVES:
        yield f"{node.op} is not a primitive"
    primitive = PRIMITIVES[node.op]
    arguments = primitive.arguments
    if arguments and arguments[-1].repeats:
        arguments = arguments[:-1] + arguments[-1:] * (len(node.args) - len(arguments) + 1)
    if len(arguments) != len(node.args) or len(primitive.parameters) != len(node.params):
        yield f"{node.op} has the wrong number of arguments or parameters"
    if node.length is not None and (node.length.length is not None or node.length.dtype != INDEX):
        yield "a length must be an int64 scalar"
    if _rank(node) not in primitive.rank:
        yield f"{node.op} cannot be a {str(_rank(node).name).lower()}"
    for argument, arg in zip(arguments, node.args, strict=True):
        if _rank(arg) not in argument.rank:
            yield f"{argument.name} cannot be a {str(_rank(arg).name).lower()}"
        if argument.dtype is not None and arg.dtype != argument.dtype:
            yield f"{argument.name} must be {argument.dtype}"
    dtype = primitive.dtype(node.args, node.params)
    if dtype is not None and dtype != node.dtype:
        yield f"these arguments give {dtype}"
    if primitive.length(node.args) not in (None, node.length):
        yield "these arguments give another length"
    yield from primitive.faults(node)


def _rank(node: Node) -> Rank:
    return Rank.SCALAR if node.length is None else Rank.BUFFER
