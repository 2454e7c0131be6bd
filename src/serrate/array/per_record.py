"""Functions of an array's records that look at each record alone."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from serrate.algorithms.structure.repeated_records import map_repeated
from serrate.array.array import Array
from serrate.array.attrs import inherit
from serrate.layouts.layout import Layout, Record


def per_record(function: Callable[[Any], list[Any]]) -> Callable[[Any], list[Any]]:
    """Decorate an elementwise function of fields, to trace it once for repeated records.

    In ``sr.combinations(jets, 2)``, both sides repeat the same jets. The function is applied to the
    original jets, and its results are repeated instead.
    """

    def of_records(records: Record) -> Sequence[Layout]:
        return [result._layout for result in function(Array._of(records))]

    @functools.wraps(function)
    def wrapper(array: Any) -> list[Any]:
        is_array = type(array) is Array and not array._is_item
        layouts = map_repeated(array._layout, of_records) if is_array else None
        if layouts is None:
            return function(array)
        return inherit([Array._of(layout) for layout in layouts], (array,))

    return wrapper
