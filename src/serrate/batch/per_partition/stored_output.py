"""A partition's output as a checkpoint's entry: JSON and flat buffers, and never a pickle.

Anyone who can write to a checkpoint's folder could make a pickle run their code. So only the types
that are listed here are stored, each as ``[tag, *contents]``. An output with any other is computed
again.
"""

from __future__ import annotations

import importlib
import json
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from serrate.array.array import Array
from serrate.batch.per_partition import accumulate
from serrate.execution.worker.partial import Partial
from serrate.ir.functions import INDEX
from serrate.operations.conversion.from_buffers import from_buffers
from serrate.operations.conversion.to_awkward import to_awkward
from serrate.operations.conversion.to_buffers import to_buffers


class UnstorableError(Exception):
    """An output holds something that only a pickle could."""


class _Kind(NamedTuple):
    """How to take a value apart into simpler ones, and to make it from its class and those."""

    parts: Callable[[Any], list[Any]]
    made: Callable[..., Any]


def _histogram_parts(histogram: Any) -> list[Any]:
    from hist.serialization import to_uhi

    parts = to_uhi(histogram)
    again = _histogram(type(histogram), parts)
    # The format has no place for some axes, such as those with a transform.
    is_same = again == histogram and again.axes.traits == histogram.axes.traits
    if not is_same or (again.variances() is None) != (histogram.variances() is None):
        raise UnstorableError("a histogram has an axis or a storage that cannot be stored")
    return [parts]


def _histogram(cls: type, parts: Any) -> Any:
    from hist.serialization import from_uhi

    return from_uhi(parts)


def _array_parts(array: Any) -> list[Any]:
    form, length, buffers = to_buffers(Array(array))
    return [form.to_json(), length, dict(buffers)]


_ITEMS = _Kind(lambda x: [*x], lambda cls, *items: cls(items))
_PAIRS = _Kind(lambda x: [*x.items()], lambda cls, *pairs: cls(dict(pairs)))
_WITH_FACTORY = _Kind(lambda x: [x.default_factory, *x.items()], lambda cls, f, *x: cls(f, dict(x)))
_ACCUMULATORS = "coffea.processor.accumulator"


def _attributes(*names: str) -> _Kind:
    return _Kind(lambda x: [getattr(x, name) for name in names], lambda cls, *parts: cls(*parts))


_KINDS: dict[str, _Kind] = {
    **dict.fromkeys([f"builtins.{name}" for name in ("list", "tuple", "set", "frozenset")], _ITEMS),
    **dict.fromkeys(["builtins.dict", "collections.Counter", "collections.OrderedDict"], _PAIRS),
    "builtins.bytes": _Kind(lambda x: [np.frombuffer(x, np.uint8)], lambda cls, x: x.tobytes()),
    "builtins.complex": _attributes("real", "imag"),
    "collections.defaultdict": _WITH_FACTORY,
    "hist.hist.Hist": _Kind(_histogram_parts, _histogram),
    "serrate.array.array.Array": _Kind(_array_parts, lambda cls, *parts: from_buffers(*parts)),
    "awkward.highlevel.Array": _Kind(_array_parts, lambda cls, *x: to_awkward(from_buffers(*x))),
    f"{accumulate.__name__}.Rows": _attributes("items"),
    f"{accumulate.__name__}.AwkwardRows": _attributes("items"),
    f"{_ACCUMULATORS}.column_accumulator": _attributes("value"),
    f"{_ACCUMULATORS}.defaultdict_accumulator": _WITH_FACTORY,
    f"{_ACCUMULATORS}.dict_accumulator": _PAIRS,
    f"{_ACCUMULATORS}.list_accumulator": _ITEMS,
    f"{_ACCUMULATORS}.set_accumulator": _ITEMS,
    f"{_ACCUMULATORS}.value_accumulator": _attributes("default_factory", "value"),
    "coffea.analysis_tools.WeightStatistics": _attributes("sumw", "sumw2", "minw", "maxw", "n"),
}
_FACTORIES = {x.__name__: x for x in (bool, int, float, complex, str, list, set, dict)}


def to_entry(output: Any) -> Partial:
    """Return an output as the sums of an entry: the JSON, and then the buffers that it numbers."""
    buffers: list[NDArray[Any]] = []

    def encoded(value: Any) -> Any:
        cls = type(value)
        if value is None or cls in (bool, int, float, str):
            return value
        if (cls is np.ndarray or isinstance(value, np.generic)) and value.dtype.kind in "biufcmMSU":
            buffers.append(np.ravel(value))
            return ["numpy", len(buffers), np.shape(value), cls is np.ndarray]
        if cls is type and value in _FACTORIES.values():
            return ["type", value.__name__]
        if (tag := f"{cls.__module__}.{cls.__qualname__}") not in _KINDS:
            what = "a maximum, a mean or the like" if cls is accumulate.Reduction else f"a {tag}"
            raise UnstorableError(f"the output holds {what}, which cannot be stored safely")
        return [tag, *map(encoded, _KINDS[tag].parts(value))]

    text = np.frombuffer(json.dumps(encoded(output)).encode(), np.uint8)
    return Partial([text, *buffers], [], np.zeros((1, 0), INDEX))


def from_entry(entry: Partial) -> Any:
    """Undo `to_entry`."""

    def decoded(value: Any) -> Any:
        match value:
            case ["numpy", number, shape, is_array]:
                array = entry.sums[number].reshape(shape)
                return array if is_array else array[()]
            case ["type", name]:
                return _FACTORIES[name]
            case [tag, *parts]:
                kind, (module, _, name) = _KINDS[tag], tag.rpartition(".")
                return kind.made(
                    getattr(importlib.import_module(module), name), *map(decoded, parts)
                )
        return value

    return decoded(json.loads(entry.sums[0].tobytes()))
