"""hist: filling its own histograms.

Values that exist are simply handed over. Lazy ones go to a twin, and until the trace ends, the
histogram stands for that twin's result plus what it already held.
"""

from __future__ import annotations

import contextlib
import copy
import functools
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any

from serrate.adapters.calls import are_lazy, by_numpy
from serrate.adapters.patching import Target, adapts
from serrate.array.value_requests import remedy_for
from serrate.execution.collection import Collection, Request
from serrate.hist.histogram import Hist

_INSTEAD = "sr.hist.Hist, whose fills are fused"
_BOOKING = frozenset({"axes", "ndim", "name", "label", "metadata", "storage_type", "shape", "size"})

_waiting: ContextVar[dict[int, tuple[Any, Any, Hist]]] = ContextVar("serrate_waiting_histograms")
"""By its id: each histogram that has lazy fills, a copy from before the first, and its twin."""


@adapts("hist.basehist", "BaseHist.fill", "BaseHist.fill_flattened")
def _fill(target: Target, histogram: Any, /, *args: Any, **kwargs: Any) -> Any:
    waiting = _waiting.get(None)
    if waiting is None or not are_lazy(args, kwargs):
        return by_numpy(target, _INSTEAD, histogram, *args, **kwargs)
    if id(histogram) not in waiting:
        twin = Hist(*histogram.axes, storage=histogram.storage)
        waiting[id(histogram)] = histogram, copy.deepcopy(histogram), twin
        histogram.__class__ = _standing_for_twin(histogram.__class__)
    given = {name: x for name, x in kwargs.items() if name != "threads" and x is not None}
    waiting[id(histogram)][2].fill(*args, **given)
    return histogram


@contextlib.contextmanager
def lazy_fills() -> Iterator[None]:
    """Within this block, hist's histograms take lazy arrays. Afterwards they are as they were."""
    token = _waiting.set({})
    try:
        yield
    finally:
        for histogram, before, _ in _waiting.get().values():
            histogram.__class__ = type(before)
        _waiting.reset(token)


def twin_of(value: object) -> tuple[Any, Hist] | None:
    """Return a histogram as it was before its lazy fills, and the twin that has those."""
    found = _waiting.get({}).get(id(value))
    return found and found[1:]


def _added(before: Any, assemble: Callable[[list[Any]], Any], values: list[Any]) -> Any:
    total, filled = copy.deepcopy(before), assemble(values)
    if type(total) is type(filled) and total.empty(flow=True):
        # A sum of histograms would forget that its entries had no weights, and so its variances.
        vars(filled).update({k: x for k, x in vars(total).items() if not k.startswith("_")})
        return filled
    total += filled
    return total


@functools.cache
def _standing_for_twin(theirs: type) -> type:
    """Return a subclass that is computed as Serrate's collections are, and hides its contents."""

    class Waiting(theirs, family=None):  # type: ignore[call-arg, misc]
        __slots__ = ()

        def __getattribute__(self, name: str) -> Any:
            before, twin = _waiting.get()[id(self)][1:]
            if name in _BOOKING or name in vars(before):
                return getattr(before, name)
            if name == "_request":
                return functools.partial(_request, before, twin)
            if name in ("fill", "fill_flattened", "__class__", "_name_to_index"):
                return super().__getattribute__(name)
            remedy = remedy_for("use a histogram that has lazy fills", "it as an output", "")
            raise TypeError(f"cannot use this histogram: its fills have no values yet\n{remedy}")

    Collection.register(Waiting)
    return Waiting


def _request(before: Any, twin: Hist) -> Request:
    request = twin._request()
    return request._replace(assemble=functools.partial(_added, before, request.assemble))
