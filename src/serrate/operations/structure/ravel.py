"""`sr.ravel`."""

from __future__ import annotations

import numpy as np

from serrate.algorithms.structure.concatenate import concatenate_rows
from serrate.algorithms.structure.flatten import flat_values
from serrate.array.array import Array
from serrate.array.dispatch import implements
from serrate.array.operands import ArrayLike, as_operand
from serrate.operations.registration import operation


@implements(np.ravel)
@operation
def ravel(array: ArrayLike) -> Array:
    """Return every value as one flat array, field after field, keeping missing values.

    >>> sr.ravel(sr.Array([[1, None], None, [2]])).to_list()
    [1, None, 2]
    """
    return Array(concatenate_rows(list(flat_values(as_operand(array)[0], keep_missing=True))))
