"""Which nodes a loop can compute by itself and get exactly NumPy's result, on any device.

An addition or a square root has one correctly rounded answer. The last bit of ``sin`` or ``exp``
depends on the maths library, so each backend decides what to do about those.
"""

from __future__ import annotations

import numpy as np

from serrate.ir.functions import BOOL, COMPARISONS
from serrate.ir.node import Node

NATIVE_DTYPES = frozenset(map(np.dtype, "? i1 i2 i4 i8 u1 u2 u4 u8 f4 f8".split()))  # noqa: SIM905

_FUNCTIONS_BY_KINDS = {
    "biuf": "add multiply absolute minimum maximum floor ceil trunc isnan isinf isfinite "
    "logical_and logical_or logical_xor logical_not where cast " + " ".join(COMPARISONS),
    "iuf": "subtract negative positive square sign bitcast",
    "biu": "bitwise_and bitwise_or bitwise_xor invert",
    "iu": "floor_divide remainder power left_shift right_shift",
    "f": "divide reciprocal sqrt fabs rint copysign signbit",
}

EXACT_FUNCTIONS = {
    function: kinds for kinds, names in _FUNCTIONS_BY_KINDS.items() for function in names.split()
}
"""The functions that have one right answer, each with the kinds of operand for which it does."""


def is_native(node: Node) -> bool:
    """Return whether a node and its arguments all have dtypes that machines compute in."""
    return node.dtype in NATIVE_DTYPES and all(arg.dtype in NATIVE_DTYPES for arg in node.args)


def is_exact(node: Node) -> bool:
    """Return whether a map of native dtypes is among `EXACT_FUNCTIONS`."""
    (function,) = node.params
    dtype = node.args[-1].dtype
    if function == "bitcast" and node.dtype == BOOL:
        return False
    if function != "where" and node.args[0].dtype != dtype:
        return False
    return dtype.kind in EXACT_FUNCTIONS.get(function, "")
