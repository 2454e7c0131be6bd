"""Sending an object to workers so that each unpickles it once, and the scheduler never does.

A dask scheduler unpickles the graph that it is sent. Programs can be large, and users' functions
may need modules that the scheduler lacks, so they travel as bytes inside a `LazyPickle`.
"""

from __future__ import annotations

import functools
import pickle
import threading
from typing import Any, Generic, TypeVar

import cloudpickle
from dask.sizeof import sizeof

from serrate.execution.user_code.generators import dumps_unseeded

T = TypeVar("T")

_decoding = threading.Lock()


class LazyPickle(Generic[T]):
    """Holds an object that is pickled only if it leaves the process, and unpickled by `open`.

    Random generators in it are seeded afresh in each process, unless it ``keeps_seeds``.
    """

    def __init__(
        self, content: T | None, encoded: bytes | None = None, keeps_seeds: bool = False
    ) -> None:
        self._content, self._encoded, self._keeps_seeds = content, encoded, keeps_seeds

    def open(self) -> T:
        """Return the object."""
        if self._content is None:
            with _decoding:
                self._content = _decode(self._encoded)
        assert self._content is not None
        return self._content

    def __reduce__(self) -> tuple[Any, ...]:
        if self._encoded is None:
            dumps = cloudpickle.dumps if self._keeps_seeds else dumps_unseeded
            self._encoded = dumps(self._content)
        return LazyPickle, (None, self._encoded)

    @property
    def nbytes(self) -> int:
        """The size of the pickle, or 0 if the object has not been pickled yet."""
        return len(self._encoded or b"")


@functools.lru_cache(maxsize=32)
def _decode(encoded: bytes) -> Any:
    # Cached, because a process pool sends the same bytes again with each task.
    return pickle.loads(encoded)


sizeof.register(LazyPickle, lambda pickled: pickled.nbytes)
