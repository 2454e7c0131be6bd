"""Pickling random generators so that no two workers draw the same numbers.

Eagerly, ``lambda v: rng.normal(v)`` draws new numbers for every row. An ordinary pickle would start
each worker's copy of ``rng`` at the same place, and their partitions would repeat one another. So a
generator travels without its state, and is seeded afresh wherever it arrives.
"""

from __future__ import annotations

import io
import random
import sys
from typing import Any

import cloudpickle
import numpy as np


def is_generator(value: object) -> bool:
    """Return whether a value is one of Python's or NumPy's random generators."""
    kind = type(value)
    # NumPy imports that module on first use, and until then there are none of its generators.
    return kind is random.Random or (
        "numpy.random" in sys.modules
        and issubclass(kind, np.random.Generator | np.random.RandomState | np.random.BitGenerator)
        and kind.__module__.startswith("numpy.")
    )


def dumps_unseeded(value: object) -> bytes:
    """Return a pickle in which each random generator is a new one of the same kind."""
    stream = io.BytesIO()
    _Pickler(stream).dump(value)
    return stream.getvalue()


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        if not is_generator(value):
            return super().reducer_override(value)
        return type(value), (value.bit_generator,) if hasattr(value, "bit_generator") else ()
