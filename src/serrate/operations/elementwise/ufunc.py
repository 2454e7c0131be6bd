"""NumPy's ufuncs, and so Python's operators."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from serrate.array.array import Array, wrap
from serrate.array.behaviors import find_attribute
from serrate.array.dispatch import implements
from serrate.array.operands import to_layout, to_operands
from serrate.array.operators import OPERATOR_NAMES
from serrate.layouts.axis import Present
from serrate.layouts.broadcast import broadcast, is_list, or_absent
from serrate.layouts.layout import Layout, Leaf, Lists, Option, Record, Union
from serrate.layouts.strings import strings_equal
from serrate.nplikes.base import NumpyLike
from serrate.program.failure import Failure
from serrate.program.functions import UFUNCS

_NEGATIVE_POWER = Failure(
    ValueError,
    "cannot raise an integer to the negative power {}",
    "Convert the base to floating point first.",
)
_SCALARS = (int, float, complex, np.number, np.bool_, np.datetime64)


@implements(np.ufunc)
def apply_ufunc(ufunc: np.ufunc, *inputs: Any, **options: Any) -> Any:
    """Broadcast the inputs, and apply a ufunc to their numbers or through their behaviour."""
    if options:
        raise TypeError(
            f"np.{ufunc.__name__} takes no {', '.join(options)}= on a Serrate array\n"
            "Assign the result instead, as in x = x + y."
        )
    # Scalars stay out of the broadcast, so that Python's keep NumPy's weak promotion.
    arrays = [k for k, value in enumerate(inputs) if not isinstance(value, _SCALARS)]
    layouts, is_item = to_operands([inputs[k] for k in arrays])

    def at_values(inner: Sequence[Layout], axis: int, present: Present) -> Sequence[Layout] | None:
        if any(isinstance(x, Option | Union) or is_list(x) for x in inner):
            return None
        operands = list(inputs)
        for position, layout in zip(arrays, inner, strict=True):
            operands[position] = layout
        if all(isinstance(layout, Leaf) for layout in inner):
            return [_on_numbers(ufunc, inner[0].xp, operands, present)]
        if any(isinstance(layout, Record) for layout in inner):
            return [_on_records(ufunc, operands)]
        return [_on_strings(ufunc, operands)]

    return wrap(broadcast(layouts, at_values)[0], is_item)


def _on_numbers(
    ufunc: np.ufunc, xp: NumpyLike, operands: Sequence[Any], present: Present
) -> Layout:
    if UFUNCS.get(ufunc.__name__) is not ufunc:
        raise NotImplementedError(f"Serrate does not implement the ufunc {ufunc.__name__}")
    values = [x.data if isinstance(x, Leaf) else x for x in operands]
    result = xp.map(ufunc.__name__, *values)
    if ufunc is np.power and xp.dtype(result).kind == "i":
        allowed = xp.greater_equal(values[1], 0)
        if isinstance(operands[1], Leaf):
            allowed = or_absent(xp, allowed, present)
        result = xp.check(result, allowed, _NEGATIVE_POWER, values[1])
    return Leaf(xp, result)


def _on_records(ufunc: np.ufunc, operands: Sequence[Any]) -> Layout:
    values = [Array(x) if isinstance(x, Layout) else x for x in operands]
    for position, method_name in enumerate(OPERATOR_NAMES.get(ufunc, ())):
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


def _on_strings(ufunc: np.ufunc, operands: Sequence[Any]) -> Layout:
    if ufunc not in (np.equal, np.not_equal) or not all(isinstance(x, Lists) for x in operands):
        raise TypeError(
            f"cannot apply np.{ufunc.__name__} to {_described(operands)}\n"
            "Strings can only be compared with strings, by == and !=."
        )
    xp, equal = operands[0].xp, strings_equal(*operands)
    return Leaf(xp, equal if ufunc is np.equal else xp.logical_not(equal))


def _described(operands: Sequence[Any]) -> str:
    return " and ".join(str(x.type) if isinstance(x, Layout) else repr(x) for x in operands)
