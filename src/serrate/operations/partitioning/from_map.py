"""`sr.from_map`."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from serrate.array.array import Array
from serrate.execution.sources.external import MappedSource
from serrate.execution.user_code.capture import capture, capture_value
from serrate.layouts.layout import Layout
from serrate.layouts.types import Type
from serrate.operations.partitioning._declared import admit, declared_type, name_of


def from_map(
    function: Callable[..., Any], /, *iterables: Iterable[Any], type: Any = None, **kwargs: Any
) -> Array:
    """Return a lazy array with a partition for each call of a function, as `map` would call it.

    Args:
        function: Returns one partition, as a Serrate, Awkward or NumPy array, or as lists. It runs
            on a worker, once for each computation. The names that it uses keep the values that
            they have now.
        *iterables: The positional arguments of the calls. All must be equally long.
        type: The type of a row, or its text. It is required, and every result is checked.
        **kwargs: Passed to every call.

    >>> x = sr.from_map(np.arange, [2, 3], type="int64")
    >>> x.npartitions, x.compute().to_list()
    (2, [0, 1, 0, 1, 2])
    """
    name, row = name_of(function), declared_type(type)
    columns = [list(map(capture_value, iterable)) for iterable in iterables]
    lengths = [len(column) for column in columns]
    if len(set(lengths)) != 1 or not lengths[0]:
        raise ValueError(
            f"cannot make partitions from iterables of lengths {lengths}\n"
            "Give each the same number of items, at least one."
        )
    load = functools.partial(_load, capture(function, **kwargs), row, name)
    return Array(MappedSource(row, load, list(zip(*columns, strict=True)), name).trace())


def _load(function: Callable[..., Any], type: Type, name: str, arguments: Sequence[Any]) -> Layout:
    return admit(function(*arguments), type, name)
