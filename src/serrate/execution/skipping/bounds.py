"""Working out the range of a node's items from those of the inputs, to prove that a mask is false.

    x in [0, 4]    gives    x + 1 in [1, 5]    gives    x + 1 > 7 in [False, False]

Every rule errs on the wide side, and what has no rule may be any value of its dtype. Floats are
worked on in their own dtype, whose rounding keeps their order, so no tolerance is needed.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from serrate.ir import build
from serrate.ir.functions import BOOL, COMPARISONS, INDEX, DType, evaluate_unguarded
from serrate.ir.node import Node
from serrate.ir.program import walk


class Bounds(NamedTuple):
    """Every item is from ``low`` to ``high``, or else NaN if it ``may_be_nan``. Times are ticks."""

    low: Any
    high: Any
    may_be_nan: bool = False

    @classmethod
    def of(cls, values: NDArray[Any]) -> Bounds | None:
        """Return the bounds of some values, if there are any and their dtype has an order."""
        if not (values.size and _is_ordered(values.dtype)):
            return None
        if values.dtype.kind in "mM":
            values = values.view(INDEX)
        low, high = values.min().item(), values.max().item()
        return cls(low, high) if low <= high else None

    def ends(self, dtype: DType) -> NDArray[Any]:
        """Return the low and the high, in a dtype."""
        if dtype.kind in "mM":
            return np.array(self[:2], INDEX).view(dtype)
        return np.array(self[:2], dtype)

    def joined(self, other: Bounds) -> Bounds:
        """Return bounds that hold for the items of both."""
        nan = self.may_be_nan or other.may_be_nan
        return Bounds(min(self.low, other.low), max(self.high, other.high), nan)


ZERO, ONE, EITHER = Bounds(0, 0), Bounds(1, 1), Bounds(0, 1)
_ANY_FLOAT = Bounds(-math.inf, math.inf, True)
_MOVES = frozenset({"full", "check", "slice", "item", "cumulative_sum", "reduce"})
_EXACT: dict[str, Callable[..., int]] = {
    "add": lambda a, b: a + b,
    "subtract": lambda a, b: a - b,
    "multiply": lambda a, b: a * b,
    "floor_divide": lambda a, b: a // b,
    "negative": lambda a: -a,
    "minimum": min,
    "maximum": max,
}
_MONOTONIC = (_EXACT.keys() - {"floor_divide"}) | {"divide", "sqrt", "floor", "ceil", "cast"}
"""The functions of floats that are rounded exactly, and have their extremes at the corners."""
_OF_FLOATS = _MONOTONIC | COMPARISONS | {"absolute"}


class Ranges:
    """Bounds some masks of a program.

    Attributes:
        inputs: The keys of the inputs whose bounds can make a difference.
        given: The global nodes whose values `false_masks` needs.
        constants: Those values, if they are all constants.
    """

    def __init__(self, masks: Sequence[Node]) -> None:
        self._masks = masks
        ruled: set[Node] = set()
        bounded: set[Node] = set()
        for node in walk(masks, lambda x: x.domain is None):
            if _has_rule(node) and _may_be_narrow(node, bounded):
                ruled.add(node)
            is_buffer = node.length is not None
            if node in ruled or node.length in ruled or (node.op == "input" and is_buffer):
                bounded.add(node)
        needed = walk(masks, lambda x: x not in ruled)
        self._nodes = [(x, x in ruled) for x in needed if x in bounded and _is_ordered(x.dtype)]
        self.inputs = [x.params[-1] for x, _ in self._nodes if x.op == "input"]
        args = [x for node, has_rule in self._nodes if has_rule for x in node.args]
        self.given = [x for x in dict.fromkeys(args) if x.domain is None]
        values = [x.params[0].value for x in self.given if x.op == "constant"]
        self.constants = Given(self.given, values) if len(values) == len(self.given) else None

    @np.errstate(all="ignore")
    def false_masks(self, inputs: Mapping[Hashable, Bounds], given: Given) -> list[bool]:
        """Return, for each mask, whether it is sure to have no true item."""
        known = dict(given.bounds)
        for node, has_rule in self._nodes:
            if node.length is not None and known.get(node.length) == ZERO:
                found: Bounds | None = ZERO  # Any bounds hold for no items.
            elif node.op == "input":
                found = inputs.get(node.params[-1])
            elif has_rule:
                args = [known.get(x) or _widest(x.dtype) for x in node.args]
                found = _apply(node, args, given.values.get(node.args[0]))
            else:
                continue
            if found is not None:
                known[node] = found
        return [known.get(mask) == ZERO for mask in self._masks]


class Given:
    """The values of some global nodes, and their bounds."""

    def __init__(self, nodes: Sequence[Node], values: Sequence[Any]) -> None:
        self.values = dict(zip(nodes, values, strict=True))
        found = {node: Bounds.of(np.asarray(value)) for node, value in self.values.items()}
        self.bounds = {node: x for node, x in found.items() if x is not None}


def _is_ordered(dtype: DType) -> bool:
    return dtype.kind in "biumM" or (dtype.kind == "f" and dtype.itemsize <= 8)


def _has_rule(node: Node) -> bool:
    if node.domain is None:
        return False
    if node.op == "searchsorted" and node.args[0].domain is not None:
        return False
    is_known = node.op in _MOVES or node.op in ("map", "take", "searchsorted")
    return is_known and all(_is_ordered(x.dtype) for x in (node, *node.args))


def _may_be_narrow(node: Node, bounded: Collection[Node]) -> bool:
    """Return whether a node's rule is worth applying, given the nodes that may have bounds."""
    own = [x in bounded for x in node.args if x.domain is not None]
    if node.op != "map" or node.params[0] in ("where", "minimum", "maximum"):
        return not own or any(own)
    if node.args[0].dtype == BOOL:
        return any(own)
    is_of_floats = node.args[0].dtype.kind == "f"
    return all(own) and (not is_of_floats or node.params[0] in _OF_FLOATS)


@functools.cache
def _widest(dtype: DType) -> Bounds:
    if dtype.kind == "f":
        return _ANY_FLOAT
    if dtype == BOOL:
        return EITHER
    limits = np.iinfo(INDEX if dtype.kind in "mM" else dtype)
    return Bounds(limits.min, limits.max)


def _apply(node: Node, args: Sequence[Bounds], table: Any) -> Bounds | None:
    """Return a node's bounds. ``table`` is the value of its first argument, if that is global."""
    first = args[0]
    match node.op:
        case "map":
            return _map(node, args)
        case "full" | "check":
            return first
        case "slice" | "item":
            return first.joined(ZERO)
        case "take":
            return _take(node, args, table)
        case "searchsorted":
            if node.args[1].dtype.kind in "mM":
                return None  # NaT has the lowest tick, but is sorted last.
            low, high = np.searchsorted(table, args[1].ends(table.dtype), *node.params).tolist()
            return Bounds(low, len(table) if args[1].may_be_nan else high)
        case "reduce" if node.params[0] != "sum":
            if node.dtype.kind not in "biuf":
                return None
            # An empty list gives the far end of the dtype.
            lowest, highest, _ = _widest(node.dtype)
            ends = {"max": first._replace(low=lowest), "min": first._replace(high=highest)}
            return ends.get(node.params[0])
    return ZERO if first == ZERO else None


def _take(node: Node, args: Sequence[Bounds], table: Any) -> Bounds | None:
    values, index, fill = args
    if table is None:
        return values if build.in_range(node.args[1], node.args[0].length) else values.joined(fill)
    if index.high < 0 or index.low >= len(table):
        return fill
    if index.low > 0 or index.high < len(table) - 1:
        values = Bounds.of(table[max(index.low, 0) : index.high + 1]) or values
    return values if index.low >= 0 and index.high < len(table) else values.joined(fill)


def _map(node: Node, args: Sequence[Bounds]) -> Bounds | None:
    function, dtype, dtypes = node.params[0], node.dtype, [x.dtype for x in node.args]
    first, last = args[0], args[-1]
    if function == "where":
        return args[1] if first == ONE else last if first == ZERO else args[1].joined(last)
    kinds = {x.kind for x in (dtype, *dtypes)}
    if not kinds.isdisjoint("mM"):
        return first if function == "bitcast" and kinds <= {*"imM"} else None
    if function in COMPARISONS:
        return _compare(function, first, last)
    if kinds == {"b"} and function in _LOGIC:
        return _LOGIC[function](first, last)
    # A float zero has a sign, which bounds do not tell.
    pairs = list(zip(args, dtypes, strict=True))
    if all(x.low == x.high and not x.may_be_nan and (x.low or t.kind != "f") for x, t in pairs):
        operands = [t.type(x.low) for x, t in pairs]
        return Bounds.of(np.asarray(evaluate_unguarded(function, operands, dtype)))
    if function == "absolute" and (dtype.kind != "i" or first.low > _widest(dtype).low):
        return first._replace(low=max(first.low, -first.high, 0), high=max(-first.low, first.high))
    if function == "cast" and dtype == BOOL:
        return _compare("not_equal", first, ZERO)
    if function in ("divide", "floor_divide") and last.low <= 0 <= last.high:
        return None
    if dtype.kind == "f":
        return _of_floats(function, pairs, dtype) if function in _MONOTONIC else None
    if dtype == BOOL or "f" in kinds or (function not in _EXACT and function != "cast"):
        return None
    corners = [_EXACT.get(function, int)(*x) for x in itertools.product(*[x[:2] for x in args])]
    lowest, highest, _ = _widest(dtype)
    low, high = min(corners), max(corners)
    return Bounds(low, high) if lowest <= low and high <= highest else None


def _of_floats(function: str, args: Sequence[tuple[Bounds, DType]], dtype: DType) -> Bounds | None:
    ends = [x.ends(own) for x, own in args]
    corners = ends if len(ends) == 1 else [ends[0][:, None], ends[1]]
    found = Bounds.of(evaluate_unguarded(function, corners, dtype))
    # Infinity times zero is NaN, though neither need be at a corner.
    may_be_nan = any(x.may_be_nan or math.isinf(x.low) or math.isinf(x.high) for x, _ in args)
    return None if found is None else found._replace(may_be_nan=may_be_nan)


def _compare(function: str, a: Bounds, b: Bounds) -> Bounds:
    if function == "not_equal":
        equal = _compare("equal", a, b)
        return _not(equal, equal)
    if function in ("greater", "greater_equal"):
        a, b = b, a
    if function == "equal":
        always, ever = a.low == a.high == b.low == b.high, a.low <= b.high and b.low <= a.high
    elif function in ("less", "greater"):
        always, ever = a.high < b.low, a.low < b.high
    else:
        always, ever = a.high <= b.low, a.low <= b.high
    return Bounds(int(always and not (a.may_be_nan or b.may_be_nan)), int(ever))


def _and(a: Bounds, b: Bounds) -> Bounds:
    return Bounds(a.low & b.low, a.high & b.high)


def _or(a: Bounds, b: Bounds) -> Bounds:
    return Bounds(a.low | b.low, a.high | b.high)


def _not(a: Bounds, _: Bounds) -> Bounds:
    return Bounds(1 - a.high, 1 - a.low)


_LOGIC = {
    **dict.fromkeys(("logical_and", "bitwise_and", "multiply"), _and),
    **dict.fromkeys(("logical_or", "bitwise_or", "add"), _or),
    **dict.fromkeys(("logical_not", "invert"), _not),
}
