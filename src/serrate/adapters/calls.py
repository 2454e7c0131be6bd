"""The ways to call a library's own code on Serrate's arrays."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from serrate.adapters.patching import Target, arrays_in
from serrate.algorithms.host_call import call_on_host
from serrate.algorithms.rows.align import align_rows
from serrate.array.array import Array
from serrate.array.attrs import inherit
from serrate.array.dispatch import fall_back
from serrate.array.operands import HoldsLayout, is_awkward_array, to_layouts
from serrate.array.value_requests import asking
from serrate.backends.cpu.nplike import NUMPY
from serrate.backends.deferred import Deferred
from serrate.backends.tracer import TYPETRACER, TypeTracer
from serrate.interop.awkward import layout_from_awkward, layout_to_awkward
from serrate.layouts.buffers import blank
from serrate.layouts.layout import Layout, Leaf, Record
from serrate.layouts.types import Type
from serrate.operations.conversion._fallback import mapped
from serrate.operations.partitioning._declared import admit


def are_lazy(*values: Any) -> bool:
    """Return whether some of the arrays among some values can have no values yet."""
    return any(array._layout.xp is TYPETRACER for array in arrays_in(*values))


def are_traced(*values: Any) -> bool:
    """Return whether some are lazy or deferred, so that a twin would be fused."""
    return any(isinstance(array._layout.xp, TypeTracer) for array in arrays_in(*values))


def by_value(target: Target, /, *args: Any, **kwargs: Any) -> Any:
    """Call a function with Awkward arrays."""
    return fall_back(target.name, target.__call__, args, kwargs)


def by_numpy(target: Target, instead: str, /, *args: Any, **kwargs: Any) -> Any:
    """Like `by_value`, but give flat numbers as NumPy arrays, which the function would make."""
    layouts = [x._layout for x in arrays_in(args, kwargs) if not x._is_item]
    flat = [x for x in layouts if isinstance(x, Leaf) and not x.unknown]
    if len(flat) < len(layouts) or are_lazy(args, kwargs):
        with asking(f"call {target.name}", instead):
            return by_value(target, *args, **kwargs)

    def plain(value: Any) -> Any:
        if not isinstance(value, HoldsLayout):
            return value
        array: Any = Array._of(value._layout, value._is_item)
        return array.__array__(copy=None if isinstance(value._layout.xp, Deferred) else True)[()]

    with asking(f"call {target.name}", instead):
        # In one request, so that the arguments share their loops.
        for xp in {x.xp for x in flat if isinstance(x.xp, Deferred)}:
            xp.values([x.data for x in flat if x.xp is xp])
        return target(*mapped(plain, args), **mapped(plain, kwargs))


class _Slot(NamedTuple):
    """The place of an array among a call's arguments or its results."""

    position: int


def by_rows(target: Target, /, *args: Any, **kwargs: Any) -> Any:
    """Call a function whose result for each row depends on that row alone.

    For lazy arrays it becomes an opaque call. Its result's type is found by giving it no rows.
    """
    arrays = arrays_in(args, kwargs)
    if not are_lazy(arrays) or any(array._is_item for array in arrays):
        return by_value(target, *args, **kwargs)
    layouts = align_rows(to_layouts(arrays), stretch=False)
    call = _RowCall(target, *_with_slots((args, kwargs), HoldsLayout)[0])
    returned = call.on(*(blank(NUMPY, layout.type, 0) for layout in layouts))
    is_iterator = isinstance(returned, Iterator)
    shape, results = _results_in(returned)
    typed = _RowCall(target, call.args, call.kwargs, results.type)
    fused = call_on_host(
        target.name, typed, layouts, results.type, layouts[0].length, is_users=True
    )
    assert isinstance(fused, Record)
    filled = _filled(shape, [inherit(Array(fused.field(k)), arrays) for k in fused.fields])
    return iter(filled) if is_iterator else filled


@dataclass(frozen=True)
class _RowCall:
    """A call that lacks only its arrays. It returns its result's arrays as fields of records."""

    target: Target
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    type: Type | None = None

    def on(self, *layouts: Layout) -> Any:
        args, kwargs = _filled((self.args, self.kwargs), [*map(layout_to_awkward, layouts)])
        return self.target(*args, **kwargs)

    def __call__(self, *layouts: Layout) -> Layout:
        assert self.type is not None
        return admit(Array(_results_in(self.on(*layouts))[1]), self.type, self.target.name)


def _results_in(returned: Any) -> tuple[Any, Record]:
    shape, arrays = _with_slots(list(returned) if isinstance(returned, Iterator) else returned)
    fields = {f"result{k}": layout_from_awkward(array) for k, array in enumerate(arrays)}
    return shape, Record(NUMPY, fields, len(arrays[0]))


def _with_slots(value: Any, kind: type | None = None) -> tuple[Any, list[Any]]:
    """Return containers with a slot for each array of a kind, by default Awkward's; and those."""
    arrays: list[Any] = []

    def slot(item: Any) -> Any:
        if not (is_awkward_array(item) if kind is None else isinstance(item, kind)):
            return item
        arrays.append(item)
        return _Slot(len(arrays) - 1)

    return mapped(slot, value), arrays


def _filled(value: Any, arrays: list[Any]) -> Any:
    return mapped(lambda item: arrays[item.position] if type(item) is _Slot else item, value)
