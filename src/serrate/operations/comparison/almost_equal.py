"""`sr.almost_equal`."""

from __future__ import annotations

import functools

from serrate.algorithms.structure.compare import Comparison, numbers_close
from serrate.array.array import Array, wrap
from serrate.array.operands import ArrayLike, to_layouts
from serrate.operations.registration import operation


@operation
def almost_equal(
    left: ArrayLike,
    right: ArrayLike,
    *,
    rtol: float = 1e-5,
    atol: float = 1e-8,
    dtype_exact: bool = True,
    check_parameters: bool = True,
    check_regular: bool = True,
    check_named_axis: bool = True,
) -> Array:
    """Return whether two arrays have the same type and lengths, and close values.

    Numbers may differ by ``atol + rtol * abs(right)``, and NaN is close to nothing. The other
    arguments, and the result for lazy arrays, are those of `sr.array_equal`.

    >>> bool(sr.almost_equal(sr.Array([[0.1 + 0.2], []]), sr.Array([[0.3], []])))
    True
    """
    close = functools.partial(numbers_close, rtol=rtol, atol=atol)
    compare = Comparison(close, dtype_exact, check_parameters, check_regular)
    return wrap(compare(*to_layouts([left, right])), is_item=True)
