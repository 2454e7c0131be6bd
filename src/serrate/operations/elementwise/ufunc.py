"""NumPy's ufuncs and anyone else's, and so Python's operators."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from serrate.algorithms.broadcast.broadcast import broadcast, is_list
from serrate.algorithms.broadcast.descend import Present
from serrate.algorithms.merge import common_parameters
from serrate.algorithms.strings.patterns import has_pattern
from serrate.algorithms.strings.values import strings_equal
from serrate.array import foreign
from serrate.array.array import Array
from serrate.array.behaviors import find_attribute
from serrate.array.dispatch import NUMPY, fall_back, implements
from serrate.array.operands import HoldsLayout, to_layout
from serrate.array.operators import OPERATOR_NAMES
from serrate.array.standard_array import StandardArray, like_arguments
from serrate.layouts.coded import by_dictionary
from serrate.layouts.layout import Layout, Leaf, Lists, Option, Record, Union
from serrate.layouts.time_zones import with_common_zone
from serrate.operations.elementwise._loops import run_ufunc
from serrate.operations.elementwise._numbers import Inputs, combine_same_nesting

_EXPONENTS = {np.square: 2, np.sqrt: 1 / 2, np.cbrt: 1 / 3}
"""The ufuncs that a behaviour's ``__pow__`` answers."""


@implements(np.ufunc)
def apply_ufunc(ufunc: np.ufunc, *inputs: Any, **options: Any) -> Any:
    """Broadcast the inputs, and apply a ufunc to their numbers or through their behaviour."""
    if ufunc is np.matmul and isinstance(inputs[0], HoldsLayout):
        method = find_attribute(inputs[0]._layout.type.record_name, "__matmul__")
        if method is not None:
            return method(*inputs)
    if (ufunc, "__call__") in NUMPY:
        return like_arguments(NUMPY[ufunc, "__call__"](*inputs, **options), inputs)
    if ufunc.signature is not None:
        raise NotImplementedError(
            f"Serrate does not implement {ufunc.__name__}, which is not elementwise\n"
            "Write it as a product and a sum, as in sr.sum(a * b, axis=-1)."
        )
    if options and (refused := options.keys() - {"dtype", "casting"}):
        raise TypeError(
            f"{ufunc.__name__} takes no {'= or '.join(sorted(refused))}= on a Serrate array\n"
            "Assign the result, as in x = x + y, and choose among values with sr.where."
        )

    def at_leaves(first: Leaf, operands: Sequence[Any], present: Present) -> Leaf:
        return Leaf(first.xp, run_ufunc(ufunc, operands, present, options)[0])

    if ufunc.nout == 1 and (combined := combine_same_nesting(inputs, at_leaves)) is not None:
        return combined
    if any(map(foreign.has_operators, inputs)):
        return fall_back(f"np.{ufunc.__name__} on these records", ufunc, inputs, options)
    given = Inputs(inputs)

    def at_values(inner: Sequence[Layout], axis: int, present: Present) -> Sequence[Layout] | None:
        if any(isinstance(x, Option | Union) or is_list(x) for x in inner):
            return None
        operands = given.replaced(inner)
        if all(isinstance(layout, Leaf) for layout in inner):
            every = [x.parameters for x in operands if isinstance(x, Leaf)]
            shared = common_parameters(every)
            # Those that say what kind of array it is, such as of categories, no longer hold.
            kept = {key: x for key, x in shared.items() if not key.startswith("__")}
            results = run_ufunc(ufunc, operands, present, options)
            leaves = [Leaf(inner[0].xp, x, with_common_zone(kept, x.dtype, every)) for x in results]
            if ufunc is np.floor_divide and any(isinstance(x, StandardArray) for x in inputs):
                return [_with_infinite_quotients(leaves[0], operands)]
            return leaves
        if any(isinstance(layout, Record) for layout in inner):
            return [_on_records(ufunc, operands)]
        return [_on_strings(ufunc, operands, inputs)]

    layouts = broadcast(given.layouts, at_values)
    results = tuple(like_arguments(given.wrapped(x), inputs) for x in layouts)
    return results[0] if len(results) == 1 else results


def _with_infinite_quotients(floored: Leaf, operands: Sequence[Any]) -> Leaf:
    """The standard has ``inf // 2`` be inf and ``1 // -inf`` be -0; NumPy has NaN and -1."""
    xp, dtype = floored.xp, floored.dtype
    if dtype.kind != "f":
        return floored
    x, y = (xp.astype(x.data if isinstance(x, Leaf) else x, dtype) for x in operands)
    infinite = xp.logical_or(xp.map("isinf", x), xp.map("isinf", y))
    return Leaf(xp, xp.where(infinite, xp.divide(x, y), floored.data))


def _on_records(ufunc: np.ufunc, operands: Sequence[Any]) -> Layout:
    values = [Array(x) if isinstance(x, Layout) else x for x in operands]
    names = OPERATOR_NAMES.get(ufunc, ())
    if ufunc in _EXPONENTS:
        names, values = ("__pow__",), [*values, _EXPONENTS[ufunc]]
    for position, method_name in enumerate(names):
        operand = operands[position]
        name = operand.type.record_name if isinstance(operand, Record) else None
        method = find_attribute(name, method_name)
        result = NotImplemented if method is None else method(*values[:: -1 if position else 1])
        if result is not NotImplemented:
            return to_layout(result)
    raise ValueError(
        f"cannot apply np.{ufunc.__name__} to {_described(operands)}\n"
        "Select a field, or name the records after a behaviour that has this operator."
    )


def _on_strings(ufunc: np.ufunc, operands: Sequence[Any], inputs: Sequence[Any]) -> Layout:
    if ufunc not in (np.equal, np.not_equal) or not all(isinstance(x, Lists) for x in operands):
        raise TypeError(
            f"cannot apply np.{ufunc.__name__} to {_described(operands)}\n"
            "Strings can only be compared with strings, by == and !=."
        )
    xp, literals = operands[0].xp, [k for k, x in enumerate(inputs) if isinstance(x, str | bytes)]
    if literals:
        match = functools.partial(has_pattern, "whole", inputs[literals[0]])
        found = by_dictionary(operands[1 - literals[0]], match)
        assert isinstance(found, Leaf)
        equal = found.data
    else:
        equal = strings_equal(*operands)
    return Leaf(xp, equal if ufunc is np.equal else xp.logical_not(equal))


def _described(operands: Sequence[Any]) -> str:
    return " and ".join(str(x.type) if isinstance(x, Layout) else repr(x) for x in operands)
