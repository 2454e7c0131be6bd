"""INT96 times, as Spark, Hive and Impala write them: a day, and nanoseconds within it.

No 64-bit dtype holds them all. Nanoseconds end in the year 2262, and pyarrow lets later times wrap
around; microseconds drop the last digits. So such a column is read in both units.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from serrate.io.errors import WrongTypeError
from serrate.io.files.paths import File
from serrate.ir.functions import INDEX

MICROSECONDS, NANOSECONDS = np.dtype("M8[us]"), np.dtype("M8[ns]")


def exact_times(nano: NDArray[Any], micro: NDArray[Any], file: File, column: str) -> NDArray[Any]:
    """Return the same times in whichever unit changes none of them, preferring microseconds."""
    nano, micro = nano.view(INDEX), micro.view(INDEX)
    # The product wraps around just as pyarrow's did.
    if np.array_equal(micro * 1000, nano):
        return micro.view(MICROSECONDS)
    if np.abs(micro).max() < np.iinfo(INDEX).max // 1000:
        return nano.view(NANOSECONDS)
    raise WrongTypeError(
        f"column {column!r} of {file.name} has nanoseconds, and years beyond 1678 to 2262\n"
        "Write it in microseconds, or leave the column out of the computation."
    )
