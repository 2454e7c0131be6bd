"""`sr.typetracer`."""

from __future__ import annotations

import builtins

from serrate.array.array import Array
from serrate.execution.sources.dataless import DatalessSource
from serrate.layouts.type_parser import parse_type
from serrate.layouts.types import ArrayType, Type


def typetracer(type: str | ArrayType | Type) -> Array:
    """Return a lazy array that has a type and no data.

    Run a function on it to learn the type of the result, and the columns that it would read.
    Computing anything that depends on it is an error.

    Args:
        type: An array's ``.type``, or the text that one prints as. A leading ``100 *`` or ``## *``
            is the number of rows, and is dropped: for rows of 3 numbers, write
            ``"## * 3 * float32"``.

    >>> jets = sr.typetracer("var * {pt: float32, eta: float32, mass: float32}")
    >>> leading = sr.max(jets.pt[abs(jets.eta) < 2.4], axis=1)
    >>> str(leading.type), sorted(sr.necessary_columns(leading))
    ('## * ?float32', ['eta', 'pt'])
    """
    if isinstance(type, str):
        type = parse_type(type)
    elif isinstance(type, ArrayType):
        type = type.content
    elif not isinstance(type, Type):
        raise TypeError(
            f"typetracer needs a type, but got {builtins.type(type).__name__}\n"
            'Pass str(array.type), or text such as "var * {x: float32}".'
        )
    return Array(DatalessSource(type).trace())
