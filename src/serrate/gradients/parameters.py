"""Users' parameters: dicts, lists and tuples of real numbers and small arrays."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from serrate.array.array import wrap
from serrate.backends.tracer import TYPETRACER
from serrate.ir import build
from serrate.ir.functions import FLOAT
from serrate.ir.node import Node
from serrate.ir.source_line import current_line
from serrate.layouts.layout import Leaf, with_shape


def map_leaves(function: Callable[[str, Any], Any], tree: Any, name: str = "p") -> Any:
    """Return the same containers around ``function(name, leaf)``. A name reads like ``p['a']``."""
    if isinstance(tree, Mapping):
        return {key: map_leaves(function, x, f"{name}[{key!r}]") for key, x in tree.items()}
    if isinstance(tree, list | tuple):
        items = [map_leaves(function, x, f"{name}[{k}]") for k, x in enumerate(tree)]
        return getattr(tree, "_make", type(tree))(items)
    return None if tree is None else function(name, tree)


def values_of(tree: Any) -> dict[str, NDArray[np.float64]]:
    """Return a private float64 copy of each leaf, by its name."""
    values: dict[str, NDArray[np.float64]] = {}

    def collect(name: str, leaf: Any) -> None:
        value = np.asarray(leaf)
        if value.dtype.kind != "f":
            is_number = value.dtype.kind in "biuc"
            remedy = "Pass floats, such as 40.0 for 40" if is_number else "Pass floats or arrays"
            line = current_line()
            raise TypeError(
                f"cannot differentiate with respect to {name}, which is of type "
                f"{value.dtype if is_number else type(leaf).__name__}\n"
                + (f"  {line}\n" if line else "")
                + f"{remedy}, alone or in dicts, lists and tuples."
            )
        values[name] = value.astype(FLOAT)

    map_leaves(collect, tree)
    return values


def parameter_node(name: str, shape: tuple[int, ...]) -> Node:
    """Return the node for a parameter: a scalar, or a buffer of all its items."""
    length = build.integer(int(np.prod(shape))) if shape else None
    return build.node("parameter", (), (name,), FLOAT, length)


def lazy_parameter(name: str, shape: tuple[int, ...]) -> Any:
    """Return a parameter as the loss sees it."""
    node = parameter_node(name, shape)
    if not shape:
        return wrap(Leaf(TYPETRACER, TYPETRACER.full(1, node)), is_item=True)
    return wrap(with_shape(Leaf(TYPETRACER, node), shape))
