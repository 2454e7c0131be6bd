"""NumPy's global random numbers, for analyses that run in several threads of one process.

coffea gives each chunk a process to itself, so processors call ``np.random.seed`` and then draw.
Here, a call of the analysis that seeds gets a generator of its own, which no other thread disturbs.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any

import numpy as np

from serrate.adapters.patching import Target, adapts
from serrate.array.value_requests import note_request

_own: ContextVar[list[np.random.RandomState]] = ContextVar("serrate_own_random_state")


@contextlib.contextmanager
def own_random_state() -> Iterator[None]:
    """Within this block, the numbers that follow a seed are this thread's alone."""
    token = _own.set([])
    try:
        yield
    finally:
        _own.reset(token)


@adapts("numpy.random", "seed", every_call=True)
def _seed(target: Target, original: Callable[..., Any], seed: Any = None) -> None:
    # SciPy and others reach the global generator by another way.
    original(seed)
    _own.get([])[:] = [np.random.RandomState(seed)]


@adapts(
    "numpy.random",
    *{*np.random.__all__} & {*dir(np.random.RandomState)} - {"seed"},
    every_call=True,
)
def _draw(target: Target, original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    own = _own.get(None)
    if own is None:
        # Each chunk would draw numbers of its own, which one trace cannot stand for.
        note_request("draw from np.random", "sr.physics.random")
    return (getattr(own[0], target.name) if own else original)(*args, **kwargs)
