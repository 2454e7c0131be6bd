"""The users' code in the graphs that dask has been given, for as long as those exist.

``sr.to_dask_array(y)`` and ``sr.to_dask_array(2 * y)`` each have a plan of their own, and Serrate
never learns whether dask computes them together. If it does, the function behind ``y`` must give
both the same values. So a plan checks that, if its code is also in another graph that still exists.
"""

from __future__ import annotations

import contextlib
import threading
import weakref
from collections.abc import Iterator, Set
from contextvars import ContextVar
from typing import Any

from serrate.execution.lazy_pickle import LazyPickle
from serrate.execution.sources.external import UsersCode

_lock = threading.Lock()
_graphs: weakref.WeakKeyDictionary[LazyPickle[Any], tuple[str, Set[UsersCode]]]
_graphs = weakref.WeakKeyDictionary()
"""For each phase that some tasks still hold, the token of its job and that job's code."""

_IS_ALONE: ContextVar[bool] = ContextVar("is_alone", default=False)


@contextlib.contextmanager
def computed_alone() -> Iterator[None]:
    """Within this block, a graph that dask is given is known to be computed with no other."""
    token = _IS_ALONE.set(True)
    try:
        yield
    finally:
        _IS_ALONE.reset(token)


def is_computed_alone() -> bool:
    """Return whether this is within `computed_alone`."""
    return _IS_ALONE.get()


def wrap_and_remember(token: str, code: Set[UsersCode], phase: Any) -> LazyPickle[Any]:
    """Return a phase as its job's tasks hold it, and remember the job's code while they do."""
    wrapped = LazyPickle(phase)
    with _lock:
        _graphs[wrapped] = token, code
    return wrapped


def code_in_graphs(other_than: str | None = None) -> set[UsersCode]:
    """Return the users' code in all the graphs that exist, but for that of the job with a token."""
    with _lock:
        jobs = list(_graphs.values())
    return {each for token, code in jobs if token != other_than for each in code}
