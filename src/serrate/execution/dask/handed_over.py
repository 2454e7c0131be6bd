"""The users' code in the graphs that dask has been given, for as long as those exist.

``sr.to_dask_array(y)`` and ``sr.to_dask_array(2 * y)`` each have a plan of their own, and Serrate
never learns whether dask computes them together. If it does, the function behind ``y`` must give
both the same values. So a plan checks that, if its code is also in another graph that still exists.
"""

from __future__ import annotations

import contextlib
import gc
import threading
import weakref
from collections.abc import Iterator, Set
from contextvars import ContextVar
from typing import Any

from serrate.execution.lazy_pickle import LazyPickle
from serrate.execution.plan.repeats import UsersCode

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


def may_meet_others() -> bool:
    """Return whether a graph that dask is given now might be computed with others."""
    return not _IS_ALONE.get()


def wrap_and_remember(token: str, code: Set[UsersCode], phase: Any) -> LazyPickle[Any]:
    """Return a phase as its job's tasks hold it, and remember the job's code while they do."""
    wrapped = LazyPickle(phase)
    with _lock:
        _graphs[wrapped] = token, code
    return wrapped


def in_other_graphs(token: str, code: Set[UsersCode]) -> set[UsersCode]:
    """Return those of a job's users' functions that another job's graph would call too."""

    def shared() -> set[UsersCode]:
        with _lock:
            others = list(_graphs.values())
        return {x for other, own in others if other != token for x in code & own}

    # A graph that has been computed may be waiting for the garbage collector.
    if shared():
        gc.collect()
    return shared()
