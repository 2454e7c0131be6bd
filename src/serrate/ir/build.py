"""Making nodes. Each is simplified as it is made, so that equal lengths become the same node."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from serrate.ir.functions import BOOL, INDEX, DType, evaluate
from serrate.ir.node import Constant, Node, intern

Rule = Callable[[tuple[Node, ...], tuple[Any, ...], DType, Any], Node | None]


def node(
    op: str,
    args: tuple[Node, ...] = (),
    params: tuple[Any, ...] = (),
    dtype: DType = INDEX,
    length: Node | None = None,
) -> Node:
    """Return a node, or a simpler one with the same value, dtype and length."""
    rule = _RULES.get(op)
    simpler = None if rule is None else rule(args, params, dtype, length)
    return intern(op, args, params, dtype, length) if simpler is None else simpler


def constant(value: Any) -> Node:
    """Return a node for a NumPy scalar, or for a copy of a one-dimensional array."""
    held = Constant(value)
    length = integer(len(held.value)) if held.value.ndim else None
    return intern("constant", (), (held,), held.value.dtype, length)


@functools.lru_cache(maxsize=1024)
def integer(value: int) -> Node:
    """Return a constant index or length."""
    return constant(np.int64(value))


@functools.cache
def zero(dtype: DType) -> Node:
    """Return the scalar of a dtype whose bits are all zero."""
    return constant(np.zeros((), dtype))


def apply(function: str, *operands: Node, dtype: DType = INDEX) -> Node:
    """Return a map over operands that already have the function's dtypes and one length."""
    length = next((x.length for x in operands if x.length is not None), None)
    return node("map", operands, (function,), dtype, length)


def spread(value: Node, length: Node | None) -> Node:
    """Return a scalar repeated to a length. A buffer is returned as it is."""
    if length is None or value.length is not None:
        return value
    return node("full", (value,), (), value.dtype, length)


def take(values: Node, index: Node, fill: Node | None = None) -> Node:
    """Return the items at an index, with ``fill``, or else zero, where that is out of range."""
    filler = zero(values.dtype) if fill is None else fill
    return node("take", (values, index, filler), (), values.dtype, index.length)


def offsets_of(counts: Node) -> Node:
    """Return zero, and then the running sums of some counts or flags."""
    longer = apply("add", counts.operands[-1], integer(1))
    return node("cumulative_sum", (counts,), (), INDEX, longer)


def scalar_value(candidate: Node) -> Any:
    """Return the value of a constant scalar, or None for any other node."""
    if candidate.op == "constant" and candidate.length is None:
        return candidate.params[0].value
    return None


def is_map(candidate: Node, function: str) -> bool:
    """Return whether a node is a map of the named function."""
    return candidate.op == "map" and candidate.params[0] == function


def in_range(index: Node, length: Node | None) -> bool:
    """Return whether every item of an index is sure to lie in ``0..length``."""
    match index.op:
        case "arange":
            return index.length is length
        case "nonzero" | "argsort":
            return index.args[0].length is length
        case "expand":
            return length is not None and index.args[0].length is apply("add", length, integer(1))
    return False


def _map(args: tuple[Node, ...], params: tuple[Any, ...], dtype: DType, length: Any) -> Node | None:
    (function,) = params
    operands = tuple([x.args[0] if x.op == "full" else x for x in args])
    values = [*map(scalar_value, operands)]
    if operands[0].length is None and all(x.length is None for x in operands):
        if length is not None:
            return spread(node("map", operands, params, dtype), length)
        if all(value is not None for value in values):
            return constant(evaluate(function, values, dtype))
    simpler = _identity(function, operands, values, dtype)
    if simpler is not None:
        return spread(simpler, length)
    return intern("map", operands, params, dtype, length)


def _identity(
    function: str, operands: tuple[Node, ...], values: list[Any], dtype: DType
) -> Node | None:
    """Apply the identities that are exact: none does arithmetic on floating point."""
    first, last = operands[0], operands[-1]
    if function in ("cast", "bitcast"):
        return first if first.dtype == dtype else None
    if function == "where":
        return _where(operands, values[0])
    if first.dtype.kind not in "biu" or last.dtype != first.dtype:
        return None
    if function == "logical_not" and is_map(first, function) and first.args[0].dtype == BOOL:
        return first.args[0]
    if function in ("equal", "not_equal") and first is last:
        return constant(np.bool_(function == "equal"))
    if function == "equal" and first.dtype == BOOL and values[1]:
        return first
    if function in ("logical_and", "logical_or") and first.dtype == BOOL:
        return _logical(function, operands, values)
    if function in ("add", "multiply") and dtype != BOOL:
        if function == "add" and is_map(last, "subtract") and last.args[1] is first:
            return last.args[0]
        neutral = int(function == "multiply")
        return first if values[1] == neutral else last if values[0] == neutral else None
    if function == "floor_divide":
        return first if values[1] == 1 else None
    if function == "subtract":
        if first is last:
            return zero(dtype)
        if is_map(first, "add") and last in first.args:
            return first.args[first.args[0] is last]
        return first if values[1] == 0 else None
    return None


def _where(operands: tuple[Node, ...], known: Any) -> Node | None:
    condition, chosen, other = operands
    if known is not None:
        return chosen if known else other
    if chosen is other:
        return chosen
    if other is zero(BOOL):
        return apply("logical_and", condition, chosen, dtype=BOOL)
    if is_map(chosen, "where") and chosen.args[0] is condition and chosen.args[2] is other:
        return chosen
    return None


def _logical(function: str, operands: tuple[Node, ...], values: list[Any]) -> Node | None:
    for position, (this, other) in enumerate([operands, operands[::-1]]):
        if values[position] is not None:
            return other if values[position] == (function == "logical_and") else this
        if this is other or (is_map(this, function) and other in this.args):
            return this
        if is_map(this, "logical_not") and this.args[0] is other:
            return constant(np.bool_(function == "logical_or"))
    return None


def _take(args: tuple[Node, ...], _: tuple[Any, ...], dtype: DType, length: Any) -> Node | None:
    values, index, fill = args
    # Masks that are all true fold away. Zeros do not: their take may be a check's only use.
    if values.op == "full" and values.args[0] is fill and fill is not zero(dtype):
        return spread(fill, length)
    if index.op == "full" and index.args[0] is integer(0) and values.length is integer(1):
        return spread(node("item", (values, integer(0)), (), dtype), length)
    if not in_range(index, values.length):
        return None
    if index.op == "arange":
        return values
    if values.op == "arange":
        return index
    if values.op == "full":
        return spread(values.args[0], length)
    return intern("take", (values, index, zero(dtype)), (), dtype, length)


def _slice(args: tuple[Node, ...], _: tuple[Any, ...], dtype: DType, length: Any) -> Node | None:
    values, start = args
    if start is not integer(0):
        return None
    if (size := _one_size(values)) is not None and values.args[0].length is length:
        return apply("multiply", node("arange", length=length), size)
    return values if values.length is length else None


def _expand(args: tuple[Node, ...], _: tuple[Any, ...], dtype: DType, length: Any) -> Node | None:
    size = _one_size(args[0])
    return None if size is None else apply("floor_divide", node("arange", length=length), size)


def _one_size(offsets: Node) -> Node | None:
    """Return the constant size of some lists, if they have one."""
    if offsets.op == "cumulative_sum" and offsets.args[0].op == "full":
        (size,) = offsets.args[0].args
        return size if size.op == "constant" and size.dtype == INDEX else None
    return None


def _concat(args: tuple[Node, ...], _: tuple[Any, ...], dtype: DType, length: Any) -> Node | None:
    return args[0] if len(args) == 1 and args[0].length is length else None


def _nonzero(args: tuple[Node, ...], _: tuple[Any, ...], dtype: DType, length: Any) -> Node | None:
    (mask,) = args
    if mask.op == "full" and scalar_value(mask.args[0]):
        return node("arange", length=length)
    return None


def _item(args: tuple[Node, ...], _: tuple[Any, ...], dtype: DType, length: Any) -> Node | None:
    values, position = args
    if values.op == "constant" and values.length is integer(1) and position is integer(0):
        return constant(values.params[0].value[0])
    if values.op == "cumulative_sum" and dtype == INDEX:
        (counts,) = values.args
        if counts.op == "full" and counts.length is position:
            each = apply("cast", counts.args[0])
            return apply("multiply", position, each)
        if (
            counts.params == ("sum",)
            and counts.length is position
            and counts.args[0].dtype == INDEX
        ):
            # Regrouping counts does not change their total, so nested lists agree on one length.
            inner = counts.args[0]
            return node("item", (offsets_of(inner), inner.operands[-1]))
    return None


def _reduce(args: tuple[Node, ...], params: tuple[Any, ...], dtype: DType, _: Any) -> Node | None:
    values, offsets = args
    counts_items = params == ("sum",) and values.op == "full" and scalar_value(values.args[0]) == 1
    if counts_items and offsets.op == "cumulative_sum" and offsets.args[0].dtype == dtype:
        return offsets.args[0]
    return None


def _check(args: tuple[Node, ...], _: tuple[Any, ...], dtype: DType, length: Any) -> Node | None:
    value, condition = args[:2]
    if condition.op == "full":
        condition = condition.args[0]
    return value if scalar_value(condition) else None


_RULES: dict[str, Rule] = {
    "map": _map,
    "take": _take,
    "slice": _slice,
    "expand": _expand,
    "concat": _concat,
    "nonzero": _nonzero,
    "item": _item,
    "reduce": _reduce,
    "check": _check,
}
