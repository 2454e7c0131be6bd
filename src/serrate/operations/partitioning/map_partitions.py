"""`sr.map_partitions`."""

from __future__ import annotations

import copy
import functools
import sys
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from serrate.algorithms.host_call import call_on_host
from serrate.algorithms.rows.align import align_rows
from serrate.array.array import Array, computed
from serrate.array.attrs import inherit, lasting, with_lines_of
from serrate.array.dispatch import also_method
from serrate.array.operands import HoldsLayout
from serrate.backends.deferred import Deferred
from serrate.backends.tracer import TYPETRACER
from serrate.execution.collection import outputs_in, request_of
from serrate.execution.user_code.capture import capture, capture_value
from serrate.interop.awkward import import_awkward
from serrate.layouts.layout import Layout
from serrate.layouts.move import move
from serrate.layouts.types import Type
from serrate.operations.conversion.to_awkward import to_awkward
from serrate.operations.partitioning._declared import admit, declared_type, name_of, rows_of

_Arguments = Mapping[int | str, Any]
"""Positional arguments by position, then the others by name."""

_registering = threading.Lock()


@also_method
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
    select first. The function may get an empty partition, and must not change its arguments. The
    names that it uses keep the values that they have now. With no lazy argument, it is called once,
    now.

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
    if lazy:
        row = _traced_type(function, arguments, name) if row is None else row
        function, fixed = capture(function), {key: capture_value(x) for key, x in fixed.items()}
    kept = arrays[0] if keeps_rows else None
    notes = {key: (x._is_item, lasting(x._attrs)) for key, x in lazy.items()}
    call = _Call(function, name, fixed, notes, row, awkward, kept)
    if not lazy:
        nplikes = [fixed[key]._layout.xp for key in arrays]
        xp = next((x for x in nplikes if isinstance(x, Deferred)), None)
        return inherit(Array(call() if xp is None else move(call(), xp)), args)

    layouts = {key: x._layout for key, x in lazy.items()}
    rows = [layouts[key] for key in arrays if key in lazy]
    if not all(TYPETRACER.together(rows[0].length, x.length) for x in rows):
        layouts.update(zip(arrays, align_rows(rows, stretch=False), strict=True))
    assert row is not None
    length = None if kept is None else layouts[kept].length
    result = call_on_host(
        name, call, [*layouts.values()], row, length, extent="partition", is_users=True
    )
    return with_lines_of(inherit(Array(result), args), kwargs.values())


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
    """A user's function, ready for the values of its lazy arguments.

    Attributes:
        fixed: The eager arguments.
        lazy: For each of the others, whether it is a single value, and its attrs.
        kept: The argument whose rows the result keeps.
    """

    function: Callable[..., Any]
    name: str
    fixed: _Arguments
    lazy: Mapping[int | str, tuple[bool, dict[str, Any]]]
    type: Type | None
    awkward: bool
    kept: int | str | None

    def __call__(self, *layouts: Layout) -> Layout:
        arguments = dict(self.fixed)
        for (key, notes), layout in zip(self.lazy.items(), layouts, strict=True):
            arguments[key] = computed(layout, *notes)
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
