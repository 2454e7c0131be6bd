"""`sr.str.repeat`."""

from __future__ import annotations

import numbers
from collections.abc import Sequence

from serrate.algorithms.broadcast.broadcast import broadcast, or_absent
from serrate.algorithms.broadcast.descend import Present
from serrate.array.array import Array, wrap
from serrate.array.operands import ArrayLike, to_operands
from serrate.interop.arrow.string_kernels import apply_kernel
from serrate.ir.failure import Failure
from serrate.ir.functions import INDEX
from serrate.layouts.layout import Layout, Leaf, Option
from serrate.layouts.types import has_strings
from serrate.operations.registration import operation

_NEGATIVE = Failure(ValueError, "cannot repeat a string {} times", "Use counts of zero or more.")


@operation
def repeat(array: ArrayLike, num_repeats: ArrayLike) -> Array:
    """Repeat each string a number of times: one integer, or integers that broadcast to the strings.

    >>> sr.str.repeat(sr.Array([["ab", "c"], ["d"]]), [2, 3]).to_list()
    [['abab', 'cc'], ['ddd']]
    """
    if isinstance(num_repeats, numbers.Integral) and int(num_repeats) < 0:
        raise _NEGATIVE.error([num_repeats])

    def at_strings(inner: Sequence[Layout], _: int, present: Present) -> Sequence[Layout] | None:
        strings, counts = inner
        if not has_strings(strings.type):
            return [strings]
        if not strings.is_string or isinstance(counts, Option):
            return None
        if not isinstance(counts, Leaf) or counts.dtype.kind not in "iu":
            raise TypeError(f"num_repeats holds {counts.type}\nPass an integer for each string.")
        xp = counts.xp
        times = xp.astype(counts.data, INDEX)
        times = xp.check(
            times, or_absent(xp, xp.greater_equal(times, 0), present), _NEGATIVE, times
        )
        return [apply_kernel("binary_repeat", [strings, Leaf(xp, times)], present)]

    layouts, is_item = to_operands([array, num_repeats])
    return wrap(broadcast(layouts, at_strings, right=False)[0], is_item)
