"""`sr.map_partitions`."""

from __future__ import annotations

import copy
import functools
import itertools
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from serrate.algorithms.rows.align import align_rows
from serrate.array.array import Array
from serrate.array.attrs import inherit
from serrate.array.operands import HoldsLayout
from serrate.array.packing import unpack
from serrate.backends.cpu.nplike import NUMPY
from serrate.backends.tracer import TYPETRACER
from serrate.execution.collection import outputs_in, request_of
from serrate.interop.awkward import import_awkward
from serrate.ir.functions import INDEX
from serrate.ir.opaque import Opaque
from serrate.layouts.buffers import blank
from serrate.layouts.layout import Layout
from serrate.layouts.types import Type
from serrate.operations.conversion.to_awkward import to_awkward
from serrate.operations.partitioning._declared import admit, declared_type, name_of, rows_of

_Arguments = Mapping[int | str, Any]
"""Positional arguments by position, then the others by name."""

_registering = threading.Lock()


def map_partitions(
    function: Callable[..., Any],
    /,
    *args: Any,
    type: Any = None,
    awkward: bool = False,
    keeps_rows: bool = False,
    **kwargs: Any,
) -> Array:
    """Call any function on each partition, and return its results end to end.

    Each lazy array among the arguments is replaced by the eager rows of one partition, and each
    lazy scalar by its value. Everything else is passed whole. All fields of the arrays are read, so
    select first. The function may get an empty partition, may run more than once, and must not
    change its arguments. With no lazy argument, it is called once, now.

    Args:
        function: Returns a Serrate, Awkward or NumPy array, lists, or a dict of columns. A single
            value counts as one row.
        *args: Its arguments. Lazy arrays from different sources must have equally many rows.
        type: The type of a row of the result, or its text. Every result is checked against it.
            By default, it is found by calling ``function`` once on the lazy arguments.
        awkward: Whether to pass Awkward arrays, which Numba kernels accept.
        keeps_rows: Whether the result has a row for each row of the first array. It then combines
            with that array at no cost. The number of rows is checked.
        **kwargs: Its keyword arguments, which may be lazy too.

    >>> x = sr.Array([[3, 1], [], [2]]).repartition(npartitions=2)
    >>> sr.map_partitions(len, x, type="int64").compute()
    <Array [1, 2] type='2 * int64'>
    >>> texts = sr.map_partitions(
    ...     lambda rows: [str(row) for row in rows.to_list()], x, type="string", keeps_rows=True
    ... )
    >>> texts[sr.num(x) > 0].compute().to_list()
    ['[3, 1]', '[2]']
    """
    name = name_of(function)
    arguments: dict[int | str, Any] = {**dict(enumerate(args)), **kwargs}  # type: ignore[dict-item]
    lazy = {key: x for key, x in arguments.items() if isinstance(x, Array) and request_of(x)}
    fixed = {key: x for key, x in arguments.items() if key not in lazy}
    if outputs_in(list(fixed.values())):
        raise TypeError(
            f"cannot pass {name} a lazy histogram, or a lazy array inside a container\n"
            "Pass each lazy array as an argument of its own, or join them with sr.zip."
        )
    arrays = [key for key, x in (lazy or fixed).items() if isinstance(x, Array) and not x._is_item]
    if keeps_rows and not arrays:
        raise TypeError("there is no array whose rows could be kept\nLeave out keeps_rows=True.")
    row = None if type is None else declared_type(type)
    if lazy and row is None:
        row = _traced_type(function, arguments, name)
    call = _Call(function, name, fixed, row, awkward, arrays[0] if keeps_rows else None)
    if not lazy:
        return inherit(Array(call.run({})), args)

    layouts = {key: x._layout for key, x in lazy.items()}
    rows = [layouts[key] for key in arrays if key in lazy]
    if not all(TYPETRACER.together(rows[0].length, x.length) for x in rows):
        layouts.update(zip(arrays, align_rows(rows, stretch=False), strict=True))
    return inherit(Array(_trace(call, lazy, layouts)), args)


def _traced_type(function: Callable[..., Any], arguments: _Arguments, name: str) -> Type:
    own = {key: copy.copy(x) if isinstance(x, Array) else x for key, x in arguments.items()}
    try:
        return rows_of(_apply(function, own)).type
    except Exception as error:
        cause = str(error).partition("\n")[0]
        raise TypeError(
            f"cannot tell what {name} returns by calling it on lazy arrays\n"
            f"  {error.__class__.__name__}: {cause}\n"
            'If it needs real values, pass the type of a row, such as type="var * float64".'
        ) from error


def _apply(function: Callable[..., Any], arguments: _Arguments) -> Any:
    positions = sorted(key for key in arguments if isinstance(key, int))
    named = {key: value for key, value in arguments.items() if isinstance(key, str)}
    return function(*[arguments[position] for position in positions], **named)


@functools.cache
def _register_with_numba() -> None:
    """Numba does this at a kernel's first call, but lets other threads go ahead meanwhile."""
    import_awkward().numba.register_and_check()


@dataclass(frozen=True)
class _Call:
    """A user's function with its eager arguments. ``kept`` names the one whose rows it keeps."""

    function: Callable[..., Any]
    name: str
    fixed: _Arguments
    type: Type | None
    awkward: bool
    kept: int | str | None

    def run(self, own: _Arguments) -> Layout:
        """Return the checked result, given the values of the lazy arguments."""
        arguments = {**self.fixed, **own}
        if self.awkward and "numba" in sys.modules:
            with _registering:
                _register_with_numba()
        convert = to_awkward if self.awkward else copy.copy
        passed = {k: convert(x) if isinstance(x, HoldsLayout) else x for k, x in arguments.items()}
        result = _apply(self.function, passed)
        layout = rows_of(result) if self.type is None else admit(result, self.type, self.name)
        if self.kept is not None and layout.length != len(arguments[self.kept]):
            raise ValueError(
                f"{self.name} returned {layout.length} rows for {len(arguments[self.kept])}\n"
                "Return a row for each row, or leave out keeps_rows=True."
            )
        return layout


@dataclass(frozen=True)
class _OnBuffers:
    """A call on flat buffers. Each array, in or out, is its length and then its buffers."""

    call: _Call
    assemblers: Mapping[int | str, tuple[Callable[[list[Any]], Any], int]]

    def __call__(self, *buffers: NDArray[Any]) -> Sequence[NDArray[Any]]:
        remaining, own = iter(buffers), {}
        for key, (assemble, count) in self.assemblers.items():
            (length,), *values = itertools.islice(remaining, count)
            own[key] = assemble([length, *values])
        layout = self.call.run(own)
        return [np.full(1, layout.length, INDEX), *unpack(layout)[1]]


def _trace(
    call: _Call, lazy: Mapping[int | str, Array], layouts: Mapping[int | str, Layout]
) -> Layout:
    xp, buffers, assemblers = TYPETRACER, [], {}
    for key, layout in layouts.items():
        request = request_of(lazy[key])
        assert request is not None
        own = [xp.full(1, layout.length), *unpack(layout)[1]]
        assemblers[key] = (request.assemble, len(own))
        buffers += own
    assert call.type is not None
    form, empty = unpack(blank(NUMPY, call.type, 0))
    dtypes = (INDEX, *[buffer.dtype for buffer in empty])
    opaque = Opaque(call.name, _OnBuffers(call, assemblers), dtypes, extent="partition")
    count, *results = xp.call(opaque, *buffers)
    length = xp.item(count, 0) if call.kept is None else layouts[call.kept].length
    return form.layout(xp, [length, *results])
