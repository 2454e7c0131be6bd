"""Calling a Python function of whole layouts from inside a program.

A program's ``call`` takes flat buffers and returns flat buffers. `call_on_host` takes its arguments
apart, and has them put together again as NumPy layouts for the function, wherever that runs. String
kernels and users' functions go this way.
"""

from __future__ import annotations

import functools
import hashlib
import itertools
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from serrate.algorithms.broadcast.descend import Present
from serrate.backends.cpu.nplike import NUMPY
from serrate.backends.nplike import MISSING, Scalar
from serrate.ir.functions import INDEX
from serrate.ir.opaque import Opaque
from serrate.layouts.flat_form import FlatForm, unpack, unpack_type
from serrate.layouts.layout import Layout
from serrate.layouts.types import Type

HostFunction: TypeAlias = Callable[..., Layout]
"""Takes NumPy layouts, and returns one."""


def call_on_host(
    name: str,
    function: HostFunction,
    arguments: Sequence[Layout],
    result: Type,
    length: Scalar | None = None,
    *,
    extent: str = "rows",
    identity: object = None,
    is_pure: bool = False,
    is_users: bool = False,
) -> Layout:
    """Return the layout that a function makes of some others.

    Args:
        name: What errors and `serrate.explain` call the function.
        result: The type of the items that it returns.
        length: How many it returns, if that is known beforehand.
        extent: Whether it may be given any ``"rows"``, or only a whole ``"partition"``.
        identity: Anything whose repr tells this function from all others. Calls with the same
            identity and arguments are made only once. By default, no calls are merged.
        is_pure: As for `Opaque`.
        is_users: As for `Opaque`. Unless it takes whole partitions, such a function must return a
            row for each row of its first argument.
    """
    xp = arguments[0].xp
    forms, buffers = [], []
    for layout in arguments:
        form, own = unpack(layout, with_unseen=is_users and extent == "partition")
        forms.append(form)
        buffers += [xp.full(1, layout.length), *own]
    form, empty = unpack_type(result)
    dtypes = (INDEX, *(buffer.dtype for buffer in empty))
    spelling = repr((uuid.uuid4() if identity is None else identity, forms, result))
    token = hashlib.sha256(spelling.encode()).hexdigest()
    replay = _replay_partition if extent == "partition" else functools.partial(_replay_rows, form)
    on_buffers = OnBuffers(function, tuple(forms))
    opaque = Opaque(name, on_buffers, dtypes, extent, token, is_pure, replay if is_users else None)
    count, *results = xp.call(opaque, *buffers)
    return form.layout(xp, xp.item(count, 0) if length is None else length, results)


def _replay_rows(
    form: FlatForm, start: NDArray[Any], count: NDArray[Any], *results: NDArray[Any]
) -> Sequence[NDArray[Any]]:
    tile_lengths, *buffers = results
    whole = form.layout(NUMPY, int(tile_lengths.sum()), buffers)
    return [count, *unpack(whole.take(np.arange(start[0], start[0] + count[0])))[1]]


def _replay_partition(
    start: NDArray[Any], count: NDArray[Any], *results: NDArray[Any]
) -> Sequence[NDArray[Any]]:
    return results


def map_on_host(
    name: str,
    function: HostFunction,
    operands: Sequence[Layout],
    result: Type,
    present: Present = None,
    tables: Sequence[Layout] = (),
    is_pure: bool = True,
) -> Layout:
    """Apply a function that gives one item for each item of some equally long layouts.

    The function must be one of Serrate's own, with a repr that tells it from others. Its arguments
    are the ``operands``, cut down to the items that are present, and then the whole of each of the
    ``tables``, which must not be partitioned.
    """
    xp, length = operands[0].xp, operands[0].length
    if present is not None:
        kept = [operand.take(xp.positions(present)) for operand in operands]
        items = map_on_host(name, function, kept, result, None, tables, is_pure)
        return items.take(
            xp.where(present, xp.slice(xp.cumulative_sum(present), 0, length), MISSING)
        )
    arguments = [*operands, *tables]
    return call_on_host(
        name, function, arguments, result, length, identity=function, is_pure=is_pure
    )


@dataclass(frozen=True)
class OnBuffers:
    """Wraps a function of layouts so that it takes and returns flat buffers.

    Each layout travels as a buffer that holds its length, followed by its own buffers.
    """

    function: HostFunction
    forms: tuple[FlatForm, ...]

    def __call__(self, *buffers: NDArray[Any]) -> list[NDArray[Any]]:
        remaining, layouts = iter(buffers), []
        for form in self.forms:
            (length,), *own = itertools.islice(remaining, 1 + len(form.keys))
            layouts.append(form.layout(NUMPY, int(length), own))
        result = self.function(*layouts)
        return [np.full(1, result.length, INDEX), *unpack(result)[1]]
