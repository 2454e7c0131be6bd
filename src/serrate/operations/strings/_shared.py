"""What the string functions have in common."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from serrate.algorithms.broadcast.descend import Present
from serrate.algorithms.strings.patterns import has_pattern
from serrate.algorithms.strings.values import change_strings, is_optional_string
from serrate.array.array import Array, wrap
from serrate.array.operands import ArrayLike, as_operand, to_layout
from serrate.interop.arrow.string_kernels import apply_kernel
from serrate.layouts.coded import by_dictionary
from serrate.layouts.layout import Layout
from serrate.layouts.move import on_one_nplike


def is_bytes(strings: Layout) -> bool:
    """Return whether strings are bytes, and not text."""
    return strings.parameters.get("__array__") == "bytestring"


def on_strings(array: ArrayLike, change: Callable[[Layout, Present], Layout]) -> Array:
    """Return an array with its strings changed, and all else as it was."""
    layout, is_item = as_operand(array)
    return wrap(change_strings(layout, change), is_item)


def map_strings(
    array: ArrayLike, kernel: str, on_bytes: str = "", *, optional: bool = False, **options: Any
) -> Array:
    """Apply an Arrow kernel to each string. By default, bytes get a UTF-8 kernel's ASCII twin."""
    on_bytes = on_bytes or kernel.replace("utf8_", "ascii_")

    def change(strings: Layout, present: Present) -> Layout:
        name = on_bytes if is_bytes(strings) else kernel
        return apply_kernel(name, [strings], present, options, optional=optional)

    return on_strings(array, change)


def match_edge(array: ArrayLike, edge: str, pattern: str | bytes, ignore_case: bool) -> Array:
    """Return whether each string has a pattern at its ``"start"`` or at its ``"end"``."""
    if ignore_case or not isinstance(pattern, str | bytes):
        return map_strings(array, f"{edge}s_with", pattern=pattern, ignore_case=ignore_case)
    match = functools.partial(has_pattern, edge, pattern)
    return on_strings(array, lambda strings, _: by_dictionary(strings, match))


def look_up(
    array: ArrayLike, kernel: str, value_set: ArrayLike, skip_nones: bool, optional: bool = False
) -> Array:
    """Apply an Arrow kernel that looks for each string, or None, in a set."""
    layout, is_item = as_operand(array)
    layout, table = on_one_nplike([layout, to_layout(value_set)])
    if not is_optional_string(table):
        raise TypeError(
            f"value_set holds items of type {table.type}\nPass a flat list of strings or bytes."
        )

    def change(strings: Layout, present: Present) -> Layout:
        options = {"skip_nulls": skip_nones}
        return apply_kernel(kernel, [strings], present, options, optional=optional, value_set=table)

    return wrap(change_strings(layout, change, with_missing=True), is_item)
