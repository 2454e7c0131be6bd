"""Types that a user declares, and holding what their code returns to them."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from serrate.algorithms.merge import common_type, conform
from serrate.array.operands import as_operand, to_layout
from serrate.backends.tracer import TYPETRACER
from serrate.execution.user_code.capture import capture
from serrate.layouts.layout import Layout
from serrate.layouts.move import to_host
from serrate.layouts.type_parser import parse_type
from serrate.layouts.types import ArrayType, Type


def declared_type(type: Any) -> Type:
    """Return the type of a row, from a Serrate or Awkward type, or its text."""
    if type is None:
        raise TypeError(
            "the type of the rows is not known, and finding it would mean computing some\n"
            'Pass type=, such as type="var * float64" or the .type of a similar array.'
        )
    if isinstance(type, ArrayType):
        return type.content
    return type if isinstance(type, Type) else parse_type(str(type))


def name_of(function: Any) -> str:
    """Return what errors call a user's function."""
    if not callable(function):
        raise TypeError(f"cannot call {function!r:.60}\nPass a function as the first argument.")
    return str(getattr(function, "__name__", function.__class__.__name__))


def bound(
    function: Callable[..., Any], keywords: Mapping[str, Any], layouts: Sequence[Layout]
) -> Callable[..., Any]:
    """Return a user's function with its keywords. If it is to run later, it is captured now."""
    is_lazy = any(layout.xp is TYPETRACER for layout in layouts)
    return capture(function, **keywords) if is_lazy else functools.partial(function, **keywords)


def rows_of(result: Any) -> Layout:
    """Return the rows of a user's result. A dict holds columns, and a single value is one row."""
    is_table = isinstance(result, Mapping) and not all(as_operand(x)[1] for x in result.values())
    return to_layout(result) if is_table else as_operand(result)[0]


def admit(result: Any, type: Type, maker: str) -> Layout:
    """Return a user's result as a NumPy layout of a declared type, which may be the wider one."""
    layout = rows_of(result)
    if layout.xp is TYPETRACER:
        raise TypeError(
            f"{maker} returned a lazy array\n"
            "Pass lazy arrays to it as arguments, or compute them inside it."
        )
    if common_type([type, layout.type], mergebool=False) != type:
        raise TypeError(
            f"{maker} returned rows of type {layout.type}, but {type} was expected\n"
            "Correct type=, or convert the result, for instance with sr.values_astype."
        )
    return conform(to_host(layout), type)
