"""`sr.str.join`."""

from __future__ import annotations

from collections.abc import Sequence

from serrate.algorithms.broadcast.broadcast import broadcast
from serrate.algorithms.broadcast.descend import Present
from serrate.algorithms.strings.values import is_optional_string
from serrate.array.array import Array, wrap
from serrate.array.operands import ArrayLike, to_operands
from serrate.interop.arrow.string_kernels import apply_kernel
from serrate.layouts.layout import Layout, Lists, Option
from serrate.layouts.types import has_strings
from serrate.operations.registration import operation


@operation
def join(array: ArrayLike, separator: ArrayLike) -> Array:
    """Join each innermost list of strings, with one separator or with a separator for each list.

    A list that has a missing string gives None; to skip such strings, use `sr.drop_none` first.

    >>> sr.str.join(sr.Array([["a", "b"], [], ["c"]]), "-").to_list()
    ['a-b', '', 'c']
    """

    def at_lists(inner: Sequence[Layout], _: int, present: Present) -> Sequence[Layout] | None:
        lists, separators = inner
        if lists.is_string or not has_strings(lists.type):
            return [lists]
        is_innermost = isinstance(lists, Lists) and is_optional_string(lists.content)
        if not is_innermost or isinstance(separators, Option):
            return None
        assert isinstance(lists, Lists)
        if not separators.is_string:
            raise TypeError(f"the separator holds {separators.type}\nPass a string for each list.")
        optional = isinstance(lists.content, Option)
        return [apply_kernel("binary_join", inner, present, optional=optional)]

    layouts, is_item = to_operands([array, separator])
    return wrap(broadcast(layouts, at_lists, right=False)[0], is_item)
