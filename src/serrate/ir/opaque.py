"""Python functions that a program calls but cannot see into, such as a user's own."""

from __future__ import annotations

import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from serrate.ir.functions import DType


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
    """

    name: str
    function: Callable[..., Sequence[Any]] = field(compare=False, repr=False)
    dtypes: tuple[DType, ...]
    extent: str = "items"
    token: str = field(default_factory=lambda: uuid.uuid4().hex)
    is_pure: bool = False
    precondition: Callable[[Sequence[Any]], None] | None = field(
        default=None, compare=False, repr=False
    )

    def __call__(self, *buffers: NDArray[Any]) -> tuple[NDArray[Any], ...]:
        """Call the function, and refuse results that are not as declared."""
        results = tuple(np.ascontiguousarray(result) for result in self.function(*buffers))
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


def _describe(dtypes: Sequence[DType]) -> str:
    return ", ".join(map(str, dtypes)) or "nothing"
