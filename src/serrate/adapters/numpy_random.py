"""NumPy's global random numbers, for analyses that run in several threads of one process.

coffea gives each chunk a process to itself, so processors call ``np.random.seed`` and then draw.
Here, a call of the analysis that seeds gets a generator of its own, which no other thread disturbs.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any

import numpy as np

from serrate.adapters.patching import adapts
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


def _seed(original: Callable[..., Any], seed: Any = None) -> None:
    # SciPy and others reach the global generator by another way.
    original(seed)
    _own.get([])[:] = [np.random.RandomState(seed)]


def _draw(name: str, original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    own = _own.get(None)
    if own is None:
        # Each chunk would draw numbers of its own, which one trace cannot stand for.
        note_request("draw from np.random", "sr.physics.random")
    return (getattr(own[0], name) if own else original)(*args, **kwargs)


for _name in {*np.random.__all__} & {*dir(np.random.RandomState)}:
    _adapter = _seed if _name == "seed" else functools.partial(_draw, _name)
    adapts("numpy.random", _name, every_call=True)(_adapter)
