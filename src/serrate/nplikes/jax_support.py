"""Importing JAX, and what it can hold and compute. Everything else runs on the host."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Any

import numpy as np

from serrate.program.functions import DType

_COMPUTED = frozenset(np.dtype(code) for code in "?bhiqBHIQfd")
_HELD = _COMPUTED | {np.dtype(code) for code in "eFD"}
_MOVES = frozenset(
    "input parameter constant full take slice concat scatter item check".split()  # noqa: SIM905
)
# JAX lacks these, or differs from NumPy in more than rounding.
_HOST_FUNCTIONS = frozenset(
    "complex gcd heaviside isnat lcm ldexp nextafter reciprocal spacing".split()  # noqa: SIM905
)

_first_user: list[int] = []


def library() -> Any:
    """Return the ``jax`` module, ready for use in this process."""
    # Left alone, JAX takes most of a GPU's memory, which other workers may be sharing.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    try:
        import jax
    except ImportError as error:
        raise ImportError(
            f"JAX cannot be imported: {error}\nInstall it with: pip install 'serrate[jax]'"
        ) from error
    if not _first_user:
        _first_user.append(os.getpid())
    if _first_user[0] != os.getpid():
        raise RuntimeError(
            "JAX would hang in this process, which was forked from one that had used it\n"
            "Start processes with the 'spawn' method, as dask does by default."
        )
    return jax


def holds(dtype: DType) -> bool:
    """Return whether a JAX array can have a dtype."""
    return dtype in _HELD


def computes(operation: str, dtypes: Iterable[DType]) -> bool:
    """Return whether JAX runs a primitive, or a map's function, on and to some dtypes."""
    allowed = _HELD if operation in _MOVES else _COMPUTED
    return operation not in _HOST_FUNCTIONS and allowed.issuperset(dtypes)
