"""Sending an object to workers so that each decodes it once, and a scheduler never does."""

from __future__ import annotations

import functools
import pickle
import threading
from typing import Any, Generic, TypeVar

import cloudpickle
from dask.sizeof import sizeof

T = TypeVar("T")

_decoding = threading.Lock()


class LazyPickle(Generic[T]):
    """An object that is encoded only if it leaves the process, and decoded only when opened."""

    def __init__(self, content: T | None, encoded: bytes | None = None) -> None:
        self._content, self._encoded = content, encoded

    def open(self) -> T:
        """Return the object."""
        if self._content is None:
            with _decoding:
                self._content = _decode(self._encoded)
        assert self._content is not None
        return self._content

    def __reduce__(self) -> tuple[Any, ...]:
        if self._encoded is None:
            self._encoded = cloudpickle.dumps(self._content)
        return LazyPickle, (None, self._encoded)

    @property
    def nbytes(self) -> int:
        """The cost of sending it on, if it has been sent before."""
        return len(self._encoded or b"")


@functools.lru_cache(maxsize=32)
def _decode(encoded: bytes) -> Any:
    # A process pool sends a task's inputs anew with each task.
    return pickle.loads(encoded)


sizeof.register(LazyPickle, lambda pickled: pickled.nbytes)
