"""Python functions that a program calls but cannot see into, such as a user's own."""

from __future__ import annotations

import contextlib
import uuid
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from serrate.ir.functions import DType

WATCHER: ContextVar[Callable[[], contextlib.AbstractContextManager[None]] | None] = ContextVar(
    "serrate_watcher", default=None
)
"""Gives the context in which users' functions run. A checkpoint uses it to see what they read."""


@dataclass(frozen=True)
class Opaque:
    """A host function from NumPy buffers to a sequence of NumPy buffers of declared dtypes.

    ``extent`` says what the function may be given, and how long its results are:

    - ``"items"``: any run of items; each result is as long as the first argument.
    - ``"rows"``: any run of whole rows; results have lengths of their own.
    - ``"partition"``: a whole partition, so its stage is not tiled; lengths as for ``"rows"``.

    Two calls on the same arguments are merged only if they share a ``token``. Users' functions
    get a fresh one; Serrate's own state theirs.

    A function that ``is_pure`` has no effects and refuses no values. The compiler may then spare
    it the rows that a later cut would reject. Users' functions are never taken to be pure.

    A ``precondition`` is given all the nodes of a plan that has the call, and may refuse it.

    Only a user's function has a ``replay``, since it may not give the same results twice. That
    takes a start and a count, each in a buffer of one item, and then the function's results for a
    whole partition. It returns the results for that many items or rows.
    """

    name: str
    function: Callable[..., Sequence[Any]] = field(compare=False, repr=False)
    dtypes: tuple[DType, ...]
    extent: str = "items"
    token: str = field(default_factory=lambda: uuid.uuid4().hex)
    is_pure: bool = False
    replay: Callable[..., Sequence[Any]] | None = field(default=None, compare=False, repr=False)
    precondition: Callable[[Sequence[Any]], None] | None = field(
        default=None, compare=False, repr=False
    )

    @property
    def is_users(self) -> bool:
        """Whether the function is a user's, which may read anything and draw random numbers."""
        return self.replay is not None

    def __call__(self, *buffers: NDArray[Any]) -> tuple[NDArray[Any], ...]:
        """Call the function, and refuse results that are not as declared."""
        watcher = WATCHER.get() if self.is_users else None
        with contextlib.nullcontext() if watcher is None else watcher():
            returned = self.function(*buffers)
        results = tuple(np.ascontiguousarray(result) for result in returned)
        dtypes = tuple(result.dtype for result in results)
        if dtypes != self.dtypes or any(result.ndim != 1 for result in results):
            raise TypeError(
                f"{self.name} returned {_describe(dtypes)}, but was declared to return "
                f"one-dimensional {_describe(self.dtypes)}\nCorrect the declared type."
            )
        for result in results if self.extent == "items" else ():
            if len(result) != len(buffers[0]):
                raise ValueError(
                    f"{self.name} returned {len(result)} items for {len(buffers[0])}\n"
                    "An elementwise function must return one item for each that it is given."
                )
        return results


def replay_items(
    start: NDArray[Any], count: NDArray[Any], *results: NDArray[Any]
) -> list[NDArray[Any]]:
    """The ``replay`` of a function whose extent is ``"items"``."""
    return [result[start[0] : start[0] + count[0]] for result in results]


def _describe(dtypes: Sequence[DType]) -> str:
    return ", ".join(map(str, dtypes)) or "nothing"
