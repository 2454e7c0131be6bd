"""`sr.array_equal`."""

from __future__ import annotations

import functools

import numpy as np

from serrate.algorithms.structure.compare import Comparison, numbers_equal
from serrate.array.array import Array, wrap
from serrate.array.dispatch import implements
from serrate.array.operands import ArrayLike, to_layouts
from serrate.operations.registration import operation


@implements(np.array_equal)
@operation
def array_equal(
    a1: ArrayLike,
    a2: ArrayLike,
    equal_nan: bool = False,
    dtype_exact: bool = True,
    same_content_types: bool = True,
    check_parameters: bool = True,
    check_regular: bool = True,
    check_named_axis: bool = True,
) -> Array:
    """Return whether two arrays have the same type, lengths and values: a lazy bool if one is lazy.

    If their rows are partitioned differently, the second passes through one task.

    Args:
        equal_nan: Whether NaN equals NaN, and NaT equals NaT.
        dtype_exact: If false, all integers are one type; so are all floats, and all complex.
        same_content_types: If false, a union may equal an array of the one variant that it uses.
        check_parameters: Whether parameters, such as record names, must be the same.
        check_regular: Whether lists of a fixed size differ from lists of any length. If false,
            so is ``same_content_types``.
        check_named_axis: Has no effect, since axes have no names.

    >>> bool(sr.array_equal(sr.Array([[1, 2], []]), sr.Array([[1], [2]])))
    False
    """
    compare = Comparison(
        functools.partial(numbers_equal, equal_nan=equal_nan),
        dtype_exact,
        check_parameters,
        check_regular,
        check_unions=same_content_types and check_regular,
    )
    return wrap(compare(*to_layouts([a1, a2])), is_item=True)
