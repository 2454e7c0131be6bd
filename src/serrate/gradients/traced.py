"""A loss and its gradient, traced for parameters of some shapes."""

from __future__ import annotations

import math
import sys
import traceback
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import dask.base
import numpy as np
from numpy.typing import NDArray

from serrate.array.operands import HoldsLayout, as_operand
from serrate.backends.tracer import TYPETRACER, as_node
from serrate.execution.collection import request_of
from serrate.gradients.parameters import lazy_parameter, map_leaves, parameter_node
from serrate.gradients.prepared import Prepared
from serrate.gradients.reverse import differentiate, where_slope_ends
from serrate.ir.functions import FLOAT
from serrate.ir.node import Node
from serrate.ir.program import walk
from serrate.ir.source_line import current_line
from serrate.layouts.layout import Leaf, unmask
from serrate.layouts.move import move


class Traced:
    """One plan for a loss, its gradient, and whatever else its function returns."""

    def __init__(self, function: Callable[[Any], Any], tree: Any, has_aux: bool) -> None:
        nodes: dict[str, Node] = {}

        def lazy(name: str, leaf: Any) -> Any:
            nodes[name] = parameter_node(name, np.shape(leaf))
            return lazy_parameter(name, np.shape(leaf))

        result, aux = function(map_leaves(lazy, tree)), None
        if has_aux:
            if not (isinstance(result, tuple | list) and len(result) == 2):
                remedy = "Return (loss, aux), or leave out has_aux=True."
                raise _bad_result(function, "a pair", type(result).__name__, remedy)
            result, aux = result
        loss, gradients = differentiate(loss_node(function, result), list(nodes.values()))
        sloped = {name: x for name, x in zip(nodes, gradients, strict=True) if x is not None}
        _warn_if_flat(loss, {name: x for name, x in nodes.items() if name not in sloped})

        self._sloped = list(sloped)
        self._collections, self._repack = dask.base.unpack_collections(aux)
        self._requests = [request_of(collection) for collection in self._collections]
        others = [node for request in filter(None, self._requests) for node in request.outputs]
        self._prepared = Prepared([loss, *sloped.values(), *others])

    def compute(
        self, values: Mapping[str, NDArray[Any]], backend: str | None, **dask_options: Any
    ) -> tuple[Any, dict[str, Any], Any]:
        """Return the loss, the gradient by the names of the parameters, and the rest."""
        results = iter(self._prepared.compute(values, backend, **dask_options))
        loss, sloped = next(results), {name: next(results) for name in self._sloped}
        gradient = {
            name: np.array(sloped.get(name, np.zeros(value.shape))).reshape(value.shape)[()]
            for name, value in values.items()
        }
        computed = [
            each if request is None else request.assemble([next(results) for _ in request.outputs])
            for each, request in zip(self._collections, self._requests, strict=True)
        ]
        (aux,) = self._repack(computed)
        return loss, gradient, aux


def loss_node(function: Callable[[Any], Any], result: Any) -> Node:
    """Return what a function gave as a float64 scalar, which is NaN if it is missing."""
    if not isinstance(result, HoldsLayout | float | int | np.number):
        remedy = "Return one number. To return more beside it, pass has_aux=True."
        raise _bad_result(function, "a real scalar", type(result).__name__, remedy)
    layout, is_item = as_operand(result)
    xp, (valid, leaf) = TYPETRACER, unmask(move(layout, TYPETRACER))
    if not (is_item and isinstance(leaf, Leaf) and leaf.dtype.kind in "biuf"):
        found = f"{'a value of type' if is_item else 'an array of'} {layout.type}"
        raise _bad_result(function, "a real scalar", found, "Reduce it, as with sr.sum.")
    data = xp.astype(leaf.data, FLOAT)
    return as_node(xp.item(data if valid is None else xp.where(valid, data, math.nan), 0))


def _bad_result(function: Any, wanted: str, found: str, remedy: str) -> TypeError:
    lines = [f"the function to differentiate must return {wanted}, but returned {found}"]
    if code := getattr(function, "__code__", None):
        lines.append(f"  {function.__name__}, defined at {code.co_filename}:{code.co_firstlineno}")
    if line := current_line():
        lines.append(f"  {line}")
    return TypeError("\n".join([*lines, remedy]))


def _warn_if_flat(loss: Node, unsloped: Mapping[str, Node]) -> None:
    nodes: Sequence[Node] = walk([loss]) if unsloped else ()
    reached = set(nodes)
    names = [name for name, node in unsloped.items() if node in reached]
    if names:
        line = where_slope_ends(nodes, unsloped[names[0]])
        warnings.warn(
            f"the gradient for {', '.join(names)} is zero: the loss depends on it only through "
            "comparisons, bins or rounding\n"
            + (f"  {line}\n" if line else "")
            + "Use sr.smooth_cut for a cut, and sr.smooth_fill for a histogram.",
            stacklevel=_depth_of_user(),
        )


def _depth_of_user() -> int:
    """Return the ``stacklevel`` of the first frame outside this package, as the caller counts."""
    frames = traceback.walk_stack(sys._getframe(1))
    return next(
        k for k, (x, _) in enumerate(frames, 1) if x.f_globals.get("__package__") != __package__
    )
