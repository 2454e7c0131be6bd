"""A checker for programs. Tests run it after every pass."""

from __future__ import annotations

from collections.abc import Iterator

from serrate.ir import build
from serrate.ir.functions import BOOL, FUNCTIONS, INDEX, signature
from serrate.ir.node import Node
from serrate.ir.primitives import PRIMITIVES, REDUCERS
from serrate.ir.printing import listing
from serrate.ir.program import Program

_SCALAR_ARGS = frozenset({"fill", "start", "count", "position", "results"})
_ANY_RANK_ARGS = frozenset({"*upstream", "*operands", "*details", "value", "condition"})
_INDEX_ARGS = frozenset({"index", "offsets", "start", "position"})
_SCALARS = frozenset({"item", "call", "fold", "pick_length", "before"})
_ANY_RANK = frozenset({"input", "parameter", "constant", "map", "check"})

# For each primitive, the arguments that have the node's dtype, and those that have its length.
_SHARED = {
    "full": ("value", ""),
    "take": ("values fill", "index"),
    "slice": ("values", ""),
    "concat": ("*buffers", ""),
    "scatter": ("base values", "base"),
    "argsort": ("", "values"),
    "searchsorted": ("", "values"),
    "item": ("values", ""),
    "check": ("value", "value"),
}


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
    names, params, _ = PRIMITIVES[node.op]
    if names and names[-1].startswith("*"):
        names = names[:-1] + names[-1:] * (len(node.args) - len(names) + 1)
    if len(names) != len(node.args) or len(params) != len(node.params):
        yield f"{node.op} has the wrong number of arguments or parameters"
    if node.length is not None and (node.length.length is not None or node.length.dtype != INDEX):
        yield "a length must be an int64 scalar"
    if node.op not in _ANY_RANK and (node.length is None) != (node.op in _SCALARS):
        yield f"{node.op} must be a {'scalar' if node.op in _SCALARS else 'buffer'}"
    same_dtype, same_length = (text.split() for text in _SHARED.get(node.op, ("", "")))
    for name, arg in zip(names, node.args, strict=True):
        if name not in _ANY_RANK_ARGS and (arg.length is None) != (name in _SCALAR_ARGS):
            yield f"{name} must be a {'scalar' if name in _SCALAR_ARGS else 'buffer'}"
        if name in _INDEX_ARGS and arg.dtype != INDEX:
            yield f"{name} must be int64"
        if name in ("mask", "condition") and arg.dtype != BOOL:
            yield f"{name} must be boolean"
        if name in same_dtype and arg.dtype != node.dtype:
            yield f"{name} must have the node's dtype"
        if name in same_length and arg.length is not node.length:
            yield f"{name} must have the node's length"
    yield from _own_faults(node)


def _own_faults(node: Node) -> Iterator[str]:
    args = node.args
    match node.op:
        case "map":
            yield from _map_faults(node)
        case "full" if args[0].length is not None:
            yield "value must be a scalar"
        case "reduce" if node.params[0] not in REDUCERS:
            yield f"{node.params[0]} is not a reducer"
        case "scatter" | "bincount" | "accumulate" if args[-2].length is not args[-1].length:
            yield "the index and its values must have one length"
        case "searchsorted" if args[0].dtype != args[1].dtype:
            yield "the table and the values must have one dtype"
        case "pick" | "pick_length" if args[0].op not in ("call", "fold"):
            yield "results must be a call or a fold"
        case "cumulative_sum":
            if node.length is not build.apply("add", args[0].operands[-1], build.integer(1)):
                yield "running sums must be one item longer than their values"


def _map_faults(node: Node) -> Iterator[str]:
    (function,) = node.params
    if function not in FUNCTIONS:
        yield f"{function} is not an elementwise function"
    if {arg.length for arg in node.args} - {None} != {node.length} - {None}:
        yield "a map and its buffers must have one length"
    dtypes = tuple(arg.dtype for arg in node.args)
    if function == "bitcast" and dtypes[0].itemsize != node.dtype.itemsize:
        yield "a bitcast must keep the size of an item"
    if function not in ("cast", "bitcast") and signature(function, dtypes) != (*dtypes, node.dtype):
        yield f"these are not the dtypes of a loop of {function}"
