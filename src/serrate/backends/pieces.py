"""A buffer that is still in several parts, so that a backend can join them as it copies them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray


class Pieces:
    """One or more NumPy arrays of one dtype, which stand for their concatenation."""

    ndim = 1

    def __init__(self, parts: Sequence[NDArray[Any]]) -> None:
        self.parts, self.dtype, self.shape = parts, parts[0].dtype, (sum(map(len, parts)),)

    def __len__(self) -> int:
        return self.shape[0]

    def joined(self) -> NDArray[Any]:
        """Return the parts as one array."""
        return np.concatenate(self.parts)
