"""`sr.require`."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from serrate.algorithms.broadcast.broadcast import broadcast, is_list, or_absent
from serrate.algorithms.broadcast.descend import Present
from serrate.array.array import Array, wrap
from serrate.array.operands import ArrayLike, to_operands
from serrate.backends.nplike import Buffer, Value
from serrate.ir.failure import Failure
from serrate.ir.source_line import SourceLine
from serrate.layouts.layout import Layout, Leaf, Lists, Option, Union
from serrate.operations.registration import operation

_SHOWN_BYTES = 48
_NOT_TEXT = -1


@operation
def require(
    array: ArrayLike,
    condition: ArrayLike,
    message: str,
    *details: ArrayLike,
    remedy: str = "Select or mask such items first.",
    error: type[Exception] = ValueError,
) -> Array:
    """Return an array of numbers that raises an error, once computed, where a condition is false.

    The arguments are broadcast as for a ufunc, and missing items pass. The test is fused with the
    work around it, and runs only if the result is used. The error of a lazy array names the line
    of code, the file and the row.

    Args:
        array: The numbers that rely on the condition.
        condition: What must hold for each of them.
        message: The error's first line, with a ``{}`` for each detail.
        *details: Arrays of numbers or strings, shown at the first item that fails.
        remedy: The error's last line.
        error: The class of the error.

    >>> pt = sr.Array([[20.0, -1.5], []])
    >>> np.log(sr.require(pt, pt > 0, "a jet has pt {}", pt, remedy="Drop such jets."))
    Traceback (most recent call last):
    ValueError: a jet has pt -1.5
    Drop such jets.
    """

    def at_values(inner: Sequence[Layout], _: int, present: Present) -> Sequence[Layout] | None:
        if any(isinstance(x, Option | Union) or is_list(x) for x in inner):
            return None
        values, flags, *shown = inner
        if not isinstance(values, Leaf) or not isinstance(flags, Leaf):
            raise TypeError(
                f"cannot require a condition of type {flags.type} of items of type {values.type}\n"
                "Pass an array of numbers, such as one field, and a comparison."
            )
        xp = values.xp
        holds = or_absent(xp, xp.astype(flags.data, bool), present)
        numbers = [number for detail in shown for number in _as_numbers(detail, holds)]
        failure = _DescribedFailure(error, message, remedy)
        return [Leaf(xp, xp.check(values.data, holds, failure, *numbers), values.parameters)]

    layouts, is_item = to_operands([array, condition, *details])
    return wrap(broadcast(layouts, at_values)[0], is_item)


def _as_numbers(detail: Layout, holds: Buffer) -> list[Value]:
    """A check carries only numbers, so a string goes as its length and its first bytes."""
    if isinstance(detail, Leaf):
        return [_NOT_TEXT, detail.data]
    if not (isinstance(detail, Lists) and isinstance(detail.content, Leaf)):
        raise TypeError(f"cannot show items of type {detail.type}\nPass numbers or strings.")
    xp, text = detail.xp, detail.content.data
    first = xp.item(xp.positions(xp.logical_not(holds)), 0)
    start = xp.item(detail.segments.starts, first)
    characters = [xp.item(text, xp.add(start, k)) for k in range(_SHOWN_BYTES)]
    return [xp.item(detail.counts, first), *characters]


class _DescribedFailure(Failure):
    """A failure whose details went through `_as_numbers`."""

    def error(self, details: Sequence[Any], *places: SourceLine | str | None) -> Exception:
        shown, rest = [], iter(details)
        for size in rest:
            if size == _NOT_TEXT:
                shown.append(next(rest))
                continue
            characters = np.array(list(itertools.islice(rest, _SHOWN_BYTES)), np.uint8)[:size]
            cut = "..." if size > _SHOWN_BYTES else ""
            shown.append(characters.tobytes().decode(errors="replace") + cut)
        return super().error(shown, *places)
