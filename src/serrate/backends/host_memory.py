"""Host buffers that are made and dropped for every chunk."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike, NDArray


def pooled(count: int, dtype: DTypeLike) -> NDArray[Any]:
    """Return an uninitialised array, from Arrow's memory pool.

    NumPy's allocator hands large blocks back to the system, so each new one faults its pages in
    again. That took a third of a simple query's time.
    """
    return np.frombuffer(pa.allocate_buffer(count * np.dtype(dtype).itemsize), dtype)
