"""Importing JAX, and what it can hold and compute. Everything else runs on the host."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from serrate.ir.functions import DType
from serrate.ir.node import Node
from serrate.ir.primitives.leaves import LEAVES

_COMPUTED = frozenset(np.dtype(code) for code in "?bhiqBHIQfd")
_HELD = _COMPUTED | {np.dtype(code) for code in "eFD"}
_MOVES = frozenset(
    "input parameter constant full take slice concat scatter item check".split()  # noqa: SIM905
)
_WITHOUT_KERNELS = LEAVES | {"map", "check", "accumulate"}
# JAX lacks these, or differs from NumPy in more than rounding.
_HOST_FUNCTIONS = frozenset(
    "complex gcd heaviside isnat lcm ldexp nextafter reciprocal spacing".split()  # noqa: SIM905
)

_first_user: list[int] = []
_pending: list[Callable[[Any], None]] = []
_starting = threading.Lock()


def on_first_use(action: Callable[[Any], None]) -> Callable[[Any], None]:
    """Have a function called with the ``jax`` module, when Serrate next uses that."""
    _pending.append(action)
    return action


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
    with _starting:
        while _pending:
            _pending.pop()(jax)
    return jax


def holds(dtype: DType) -> bool:
    """Return whether a JAX array can have a dtype."""
    return dtype in _HELD


def computes(operation: str, dtypes: Iterable[DType]) -> bool:
    """Return whether JAX can run a primitive or a map with these operand and result dtypes."""
    allowed = _HELD if operation in _MOVES else _COMPUTED
    return operation not in _HOST_FUNCTIONS and allowed.issuperset(dtypes)


def needs_host(node: Node) -> bool:
    """Return whether a node runs in NumPy. Calls and picks do, because a call's dtype is object."""
    operation = node.params[0] if node.op == "map" else node.op
    return not computes(operation, [node.dtype, *(arg.dtype for arg in node.args)])


def has_kernel(primitive: str) -> bool:
    """Return whether a primitive has been written for JAX. This imports JAX."""
    from serrate.backends.jax import kernels

    return primitive in _WITHOUT_KERNELS or hasattr(kernels, primitive)
