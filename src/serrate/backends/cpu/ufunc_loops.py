"""Finding NumPy's own inner loops, through the documented fields of ``PyUFuncObject``."""

from __future__ import annotations

import ctypes
import functools
import sys

import numpy as np

from serrate.ir.functions import UFUNCS, DType


class _UFuncFields(ctypes.Structure):
    _fields_ = (
        ("nin", ctypes.c_int),
        ("nout", ctypes.c_int),
        ("nargs", ctypes.c_int),
        ("identity", ctypes.c_int),
        ("functions", ctypes.POINTER(ctypes.c_void_p)),
        ("data", ctypes.POINTER(ctypes.c_void_p)),
        ("ntypes", ctypes.c_int),
        ("reserved", ctypes.c_int),
        ("name", ctypes.c_char_p),
        ("types", ctypes.POINTER(ctypes.c_ubyte)),
    )


@functools.cache
def inner_loop(function: str, dtypes: tuple[DType, ...]) -> tuple[int, int] | None:
    """Return the addresses of a loop and its data for some operand and result dtypes, if any."""
    ufunc = UFUNCS.get(function)
    if ufunc is None or sys.implementation.name != "cpython":
        return None
    fields = _UFuncFields.from_address(id(ufunc) + object.__basicsize__)
    # No pointer is followed until the integers around it show that the layout is as expected.
    counts = (fields.nin, fields.nout, fields.nargs, fields.ntypes)
    if counts != (ufunc.nin, ufunc.nout, ufunc.nargs, ufunc.ntypes):
        return None
    if fields.name != function.encode() or not fields.functions:
        return None
    for number, signature in enumerate(ufunc.types):
        listed = tuple(np.dtype(code) for code in signature.replace("->", ""))
        if listed == dtypes:
            stored = fields.types[number * ufunc.nargs : (number + 1) * ufunc.nargs]
            if stored != [dtype.num for dtype in listed] or not fields.functions[number]:
                return None
            return fields.functions[number], (fields.data[number] if fields.data else None) or 0
    return None
