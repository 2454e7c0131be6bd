"""Functions of one item at a time."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from serrate.ir import build
from serrate.ir.functions import BOOL, FUNCTIONS, DType, evaluate, signature
from serrate.ir.node import Node, intern
from serrate.ir.primitive import Args, Argument, Params, Primitive, Rank

_EXPENSIVE = frozenset(
    "sin cos tan sinh cosh tanh arcsin arccos arctan arctan2 arcsinh arccosh arctanh "  # noqa: SIM905
    "exp exp2 expm1 log log2 log10 log1p logaddexp logaddexp2 power float_power cbrt hypot".split()
)
_EXPENSIVE_COST = 20

_CASTS = frozenset({"cast", "bitcast"})
_REMAINING = 3.0
_TYPICAL: dict[str, Callable[..., float]] = {
    "add": operator.add,
    # Combinations subtract to count the items after this one in its list. Most items are in the
    # longer lists, so the difference of the two typical values would be too small.
    "subtract": lambda a, b: max(a - b, _REMAINING),
    "multiply": operator.mul,
    "floor_divide": operator.truediv,
    "minimum": min,
    "maximum": max,
    "cast": float,
    "where": lambda share, a, b: share * a + (1 - share) * b,
}


def is_expensive(node: Node) -> bool:
    """Return whether a node is a map of a transcendental function."""
    return node.op == "map" and node.params[0] in _EXPENSIVE


class Map(Primitive):
    """One of `serrate.ir.functions`, whose dtypes the operands already have. Scalars broadcast."""

    name = "map"
    arguments = (Argument("operands", Rank.EITHER, repeats=True),)
    parameters = ("function",)
    rank = Rank.EITHER

    def faults(self, node: Node) -> Iterator[str]:
        (function,) = node.params
        if function not in FUNCTIONS:
            yield f"{function} is not an elementwise function"
        if {arg.length for arg in node.args} - {None} != {node.length} - {None}:
            yield "a map and its buffers must have one length"
        dtypes = tuple(arg.dtype for arg in node.args)
        if function == "bitcast" and dtypes[0].itemsize != node.dtype.itemsize:
            yield "a bitcast must keep the size of an item"
        is_cast = function in _CASTS
        if not is_cast and signature(function, dtypes) != (*dtypes, node.dtype):
            yield f"these are not the dtypes of a loop of {function}"

    def fold(self, args: Args, params: Params, dtype: DType, length: Any) -> Node | None:
        (function,) = params
        if length is not None and args[0].dtype.kind == "f" and function not in _CASTS:
            # Most maps are of floats, for which no identity holds.
            is_plain = False
            for arg in args:
                if arg.op == "full":
                    break
                is_plain = is_plain or arg.length is not None
            else:
                if is_plain:
                    return None
        operands = tuple([x.args[0] if x.op == "full" else x for x in args])
        values = [*map(build.scalar_value, operands)]
        if operands[0].length is None and all(x.length is None for x in operands):
            if length is not None:
                return build.spread(build.node("map", operands, params, dtype), length)
            if all(value is not None for value in values):
                return build.constant(evaluate(function, values, dtype))
        simpler = _identity(function, operands, values, dtype)
        if simpler is not None:
            return build.spread(simpler, length)
        return intern("map", operands, params, dtype, length)

    def cost(self, node: Node) -> tuple[float, Node]:
        return _EXPENSIVE_COST if is_expensive(node) else 1, node

    def typical(self, node: Node, known: Mapping[Node, float]) -> float | None:
        guess = _TYPICAL.get(node.params[0])
        return None if guess is None else guess(*[known[arg] for arg in node.args])


class Check(Primitive):
    """The value, if the condition holds for every item. The details go into the error."""

    name = "check"
    arguments = (
        Argument("value", Rank.EITHER),
        Argument("condition", Rank.EITHER, BOOL),
        Argument("details", Rank.EITHER, repeats=True),
    )
    parameters = ("failure",)
    rank = Rank.EITHER
    item_cost = 0

    def dtype(self, args: Args, params: Params) -> DType:
        return args[0].dtype

    def length(self, args: Args) -> Node | None:
        return args[0].length

    def fold(self, args: Args, params: Params, dtype: DType, length: Any) -> Node | None:
        value, condition = args[:2]
        if condition.op == "full":
            condition = condition.args[0]
        return value if build.scalar_value(condition) else None

    def typical(self, node: Node, known: Mapping[Node, float]) -> float:
        return known[node.args[0]]

    def evaluate(self, xp: Any, args: Sequence[Any], params: Params, length: Any) -> Any:
        return xp.check(args[0], args[1], params[0], *args[2:])


def _identity(
    function: str, operands: tuple[Node, ...], values: list[Any], dtype: DType
) -> Node | None:
    """Return a simpler node by an exact identity, such as ``x + 0 == x``, if one applies.

    None is applied to float arithmetic, where even that one fails for ``-0.0``. ``values`` has each
    operand's value if it is a constant scalar, and otherwise None.
    """
    first, last = operands[0], operands[-1]
    if function in _CASTS:
        return first if first.dtype == dtype else None
    if function == "where":
        return _where(operands, values[0])
    if first.dtype.kind not in "biu" or last.dtype != first.dtype:
        return None
    if function == "logical_not" and build.is_map(first, function) and first.args[0].dtype == BOOL:
        return first.args[0]
    if function in ("equal", "not_equal") and first is last:
        return build.constant(np.bool_(function == "equal"))
    if function == "equal" and first.dtype == BOOL and values[1]:
        return first
    if function in ("logical_and", "logical_or") and first.dtype == BOOL:
        return _logical(function, operands, values)
    if function in ("add", "multiply") and dtype != BOOL:
        if function == "add" and build.is_map(last, "subtract") and last.args[1] is first:
            return last.args[0]
        neutral = int(function == "multiply")
        return first if values[1] == neutral else last if values[0] == neutral else None
    if function == "minimum":
        return first if build.is_map(first, function) and last in first.args else None
    if function == "floor_divide":
        return first if values[1] == 1 else None
    if function == "subtract":
        if first is last:
            return build.zero(dtype)
        if build.is_map(first, "add") and last in first.args:
            return first.args[first.args[0] is last]
        return first if values[1] == 0 else None
    return None


def _where(operands: tuple[Node, ...], known: Any) -> Node | None:
    condition, chosen, other = operands
    if known is not None:
        return chosen if known else other
    if chosen is other:
        return chosen
    if other is build.zero(BOOL):
        return build.apply("logical_and", condition, chosen, dtype=BOOL)
    if build.is_map(chosen, "where") and chosen.args[0] is condition and chosen.args[2] is other:
        return chosen
    return None


def _logical(function: str, operands: tuple[Node, ...], values: list[Any]) -> Node | None:
    for position, (this, other) in enumerate([operands, operands[::-1]]):
        if values[position] is not None:
            return other if values[position] == (function == "logical_and") else this
        if this is other or (build.is_map(this, function) and other in this.args):
            return this
        if build.is_map(this, "logical_not") and this.args[0] is other:
            return build.constant(np.bool_(function == "logical_or"))
    return None
